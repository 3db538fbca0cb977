"""One pod's life: it gets a node, runs, is stopped, and has its status reported."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial

from jobcore import NODES
from jobcore.backend import ApiError
from jobcore.clock import Timer
from jobcore.model.resources import PODS
from jobcore.model.wire import Json
from jobcore_fake.node import disruptions, fit
from jobcore_fake.node.caveats import caveats_of
from jobcore_fake.node.demand import Demand, demand_of
from jobcore_fake.node.execution import NODE_DEATH
from jobcore_fake.node.host import Host
from jobcore_fake.node.messages import rejection_message
from jobcore_fake.node.node import NOTICED_AFTER, SCHEDULER, UNREACHABLE, Node
from jobcore_fake.node.references import Missing, missing_from_volumes, missing_pull_secrets
from jobcore_fake.node.runner import ContainerRunner
from jobcore_fake.node.scheduler import NoNode
from jobcore_fake.node.state import PodState
from jobcore_fake.node.status import pod_status, rejected_status
from jobcore_fake.node.steps import FOREVER, Rejected, Unschedulable

_TERMINAL = ("Succeeded", "Failed")
_GRACE = "deletionGracePeriodSeconds"
_SHORTEST_GRACE = 2  # The kubelet allows these seconds even for a grace period of 0.
_DEAD_NODE_TAINTS = ({"key": UNREACHABLE, "effect": "NoExecute"},)
_PAST_DEADLINE = {
    "reason": "DeadlineExceeded",
    "message": "Pod was active on the node longer than the specified deadline",
}


class PodWorker:
    """Runs one pod. Every event ends in `sync`, which acts on it and writes one status."""

    def __init__(self, host: Host, pod: Json) -> None:
        self._host = host
        self._api, self._clock = host.api, host.api.clock
        self.state = PodState(pod)
        self._runner = ContainerRunner(host, self.state, self)
        self._placed_at = 0.0
        self._unschedulable = self._was_unschedulable = False
        self._mount_failures: Collection[str] = ()
        self._tolerated = FOREVER
        self._deadline: int | None = None
        self._timers: dict[object, Timer] = {}
        self._syncing = self._changed = False

    def update(self, pod: Json) -> bool:
        """Take a newer version of the pod, and say whether it calls for a sync."""
        state = self.state
        old, state.pod = state.pod, pod
        if pod["metadata"].get(_GRACE) != old["metadata"].get(_GRACE):
            return True
        if state.over:
            return False
        spec, old_spec = pod["spec"], old["spec"]
        if spec.get("tolerations") != old_spec.get("tolerations"):
            if not state.placement:
                return True
            self.heed_taints()
        return (
            pod["status"].get("phase") in _TERMINAL
            or (not state.placement and "nodeName" in spec)
            or spec.get("activeDeadlineSeconds") != old_spec.get("activeDeadlineSeconds")
            or spec.get("schedulingGates") != old_spec.get("schedulingGates")
            or ("readinessGates" in spec and pod["status"] != old["status"])
        )

    def sync(self) -> None:
        self._changed = True
        if self._syncing:
            return
        self._syncing = True
        state = self.state
        try:
            if not state.over and (state.placement or self._schedule()):
                while self._changed:
                    self._changed = False
                    self._act()
                self._report()
            if state.over and _grace(state.pod) and not state.on_dead_node:
                disruptions.delete(self._api, state.pod, gracePeriodSeconds=0)
        finally:
            self._syncing = False

    def act_and_sync(self, action: Callable[[], object]) -> None:
        """All that the action causes is reported in one write."""
        self._syncing = True
        try:
            action()
        finally:
            self._syncing = False
        self.sync()

    def set_timer(self, key: object, delay: float, action: Callable[[], object]) -> None:
        """Replace the timer of this key. All timers end when the pod begins to stop."""
        if earlier := self._timers.pop(key, None):
            earlier.cancel()
        if delay != FOREVER:
            self._timers[key] = self._clock.call_later(delay, partial(self.act_and_sync, action))

    def disrupt(self, by: str) -> None:
        self.set_timer("disruption", 0, partial(self._disrupt, by))

    def abandon(self) -> None:
        """Kill whatever runs, and report nothing more."""
        self._end()
        self._runner.kill()

    # Scheduling

    def _schedule(self) -> bool:
        state = self.state
        if state.removed or state.pod["status"].get("phase") in _TERMINAL:
            self.abandon()
            return False
        spec = state.pod["spec"]
        demand = demand_of(spec)
        node = self._named_node(spec["nodeName"]) if "nodeName" in spec else self._find_node(demand)
        if node is None:
            return False
        for caveat in caveats_of(spec):
            self._host.notes.caveat(caveat)
        state.node, state.placement, self._placed_at = node, node.placement(), self._clock.now()
        if not node.alive:
            self.lose_node()
        elif rejection := self._runner.take_pod_step(Rejected) or self._misfit(demand):
            self._reject(rejection)
        else:
            node.add(self, demand.requests, spec.get("priority", 0))
            if node.taints:
                self.heed_taints()
        return not state.over

    def _named_node(self, name: str) -> Node | None:
        host = self._host
        if not self._api.peek(NODES, None, name):
            missing = Missing(NODES, "", name, message="")
            if host.unassumed([missing]):
                host.await_object(missing, self, self.sync)
                host.nodes.collect_orphans_of(name)
                return None
        return host.nodes.named(name)

    def _find_node(self, demand: Demand) -> Node | None:
        pod, host = self.state.pod, self._host
        if self._unschedulable or not host.scheduler.is_due(pod):
            return None
        if not self._was_unschedulable and (step := self._runner.take_pod_step(Unschedulable)):
            self._unschedulable = self._was_unschedulable = True
            self._report_unschedulable(step.message)
            self.set_timer("scheduling", step.lasts, self._make_room)
            return None
        found = host.scheduler.find_node(pod, demand)
        if not isinstance(found, NoNode):
            return found
        if host.backlog.add(pod, demand, found.message, self.sync):
            self._report_unschedulable(found.message)
        return None

    def _report_unschedulable(self, message: str) -> None:
        pod = self.state.pod
        disruptions.set_condition(self._api, pod, "PodScheduled", False, "Unschedulable", message)
        self._host.warn(pod, "FailedScheduling", message, SCHEDULER)

    def _misfit(self, demand: Demand) -> Rejected | None:
        skipped_scheduler = "nodeName" in self.state.pod["spec"]
        if skipped_scheduler and not self._host.notes.assume:
            return fit.rejection(demand, self.state.node)
        return None

    def _reject(self, step: Rejected) -> None:
        self._end()
        pod, message = self.state.placed(), step.message or rejection_message(step.reason)
        self._host.warn(pod, step.reason, message, "kubelet")
        self._api.overwrite(PODS, {**pod, "status": rejected_status(pod, step.reason, message)})

    def _make_room(self) -> None:
        self._unschedulable = False

    # Running and stopping

    def _act(self) -> None:
        state = self.state
        metadata, spec = state.pod["metadata"], state.pod["spec"]
        if state.pod["status"].get("phase") in _TERMINAL:  # Another client has ended the pod.
            self.abandon()
            return
        if spec.get("activeDeadlineSeconds") != self._deadline:
            self._watch_deadline()
        if state.removed or "deletionTimestamp" in metadata:
            self._stop_within(0 if state.removed else _grace(state.pod) or 0)
        elif state.kill_at is None and state.outcome():
            self._stop_within(spec.get("terminationGracePeriodSeconds", 30))
        if state.kill_at is None:
            if state.mounted or self._mount():
                self._runner.start_next()
        elif state.any_running():
            self._runner.terminate_next()

    def _mount(self) -> bool:
        host, pod = self._host, self.state.pod
        failures = host.unassumed(missing_from_volumes(self._api, pod))
        for each in failures:
            host.await_object(each, self, self.sync)
            if each.message not in self._mount_failures:
                host.warn(pod, "FailedMount", each.message, "kubelet")
        if failures:
            self._mount_failures = {each.message for each in failures}
            return False
        if "imagePullSecrets" in pod["spec"] and not host.notes.assume:
            self._warn_of_pull_secrets()
        self.state.mounted = True
        return True

    def _warn_of_pull_secrets(self) -> None:
        """The kubelet goes on without them, since the image may be public."""
        if names := missing_pull_secrets(self._api, self.state.pod):
            message = (
                f"Unable to retrieve some image pull secrets ({', '.join(names)}); "
                "attempting to pull the image may not succeed."
            )
            self._host.warn(self.state.pod, "FailedToRetrieveImagePullSecret", message, "kubelet")
            self._host.notes.caveat(f"images are pulled without the missing Secret {names[0]}")

    def heed_taints(self) -> None:
        tolerated = disruptions.tolerated_for(self.state.pod, self.state.node.taints)
        if tolerated != self._tolerated:
            self._tolerated = tolerated
            self.set_timer("taint", tolerated, self._evict_for_taint)

    def _evict_for_taint(self) -> None:
        if not self.state.removed:
            disruptions.evict_for_taint(self._api, self.state.pod)

    def _watch_deadline(self) -> None:
        self._deadline = self.state.pod["spec"].get("activeDeadlineSeconds")
        left = self._placed_at + (self._deadline or FOREVER) - self._clock.now()
        if left > 0:
            self.set_timer("deadline", left, partial(self._fail, _PAST_DEADLINE))
        else:
            self._fail(_PAST_DEADLINE)

    def _fail(self, failure: Json) -> None:
        self.state.failure = self.state.failure or failure

    def _disrupt(self, by: str) -> None:
        if by == NODE_DEATH:
            self._host.nodes.kill(self.state.node.name)
        elif not self.state.removed:
            try:
                disruptions.evict(self._api, self.state.pod, by)
            except ApiError as refusal:
                self._host.notes.caveat(f"a scripted eviction waits, as a drain would: {refusal}")
                self.set_timer("eviction", disruptions.DRAIN_RETRY, partial(self._disrupt, by))
            if by == "kubelet":
                self._fail(disruptions.NODE_PRESSURE)

    def _stop_within(self, grace: float) -> None:
        state, grace = self.state, max(grace, _SHORTEST_GRACE)
        if state.kill_at is not None and state.kill_at <= self._clock.now() + grace:
            return
        state.kill_at = self._clock.now() + grace
        self._cancel_timers()
        if state.any_running():
            self.set_timer("grace", grace, self._runner.kill)

    def _report(self) -> None:
        state = self.state
        if state.over:
            return
        if state.kill_at is not None and not state.any_running():
            self._end()
            for container in state.containers:
                container.give_up()
        if not state.removed:
            pod = state.placed()
            self._api.overwrite(PODS, {**pod, "status": pod_status(state, pod)})

    def _end(self) -> None:
        state = self.state
        state.over = True
        self._cancel_timers()
        if state.placement:
            state.node.remove(self)
            self._host.backlog.retry_soon()

    def _cancel_timers(self) -> None:
        while self._timers:
            self._timers.popitem()[1].cancel()

    # On a dead node, only the control plane still acts.

    def lose_node(self) -> None:
        self.abandon()
        if not self.state.removed and (died_at := self.state.node.died_at) is not None:
            left = max(died_at + NOTICED_AFTER - self._clock.now(), 0)
            self.set_timer("dead node", left, self._notice_dead_node)

    def _notice_dead_node(self) -> None:
        disruptions.mark_not_ready(self._api, self.state.pod)
        tolerated = disruptions.tolerated_for(self.state.pod, _DEAD_NODE_TAINTS)
        self.set_timer("dead node", tolerated, self._evict_for_taint)


def _grace(pod: Json) -> int | None:
    seconds: int | None = pod["metadata"].get(_GRACE)
    return seconds
