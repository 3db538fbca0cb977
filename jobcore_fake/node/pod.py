"""One pod's life: it gets a node, runs, is stopped, and has its status reported."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from jobcore.clock import Timer
from jobcore.model.resources import PODS
from jobcore.model.wire import Json
from jobcore_fake.node import disruptions
from jobcore_fake.node.host import Host
from jobcore_fake.node.node import SCHEDULER
from jobcore_fake.node.runner import ContainerRunner
from jobcore_fake.node.state import PodState
from jobcore_fake.node.status import pod_status
from jobcore_fake.node.steps import FOREVER

_TERMINAL = ("Succeeded", "Failed")
_SHORTEST_GRACE = 2  # The kubelet allows this much even when asked for none.
_PAST_DEADLINE = {
    "reason": "DeadlineExceeded",
    "message": "Pod was active on the node longer than the specified deadline",
}


class PodWorker:
    """Whatever happens ends in `sync`, which acts on the new state and reports it once."""

    def __init__(self, host: Host, pod: Json) -> None:
        self._host = host
        self._api, self._clock = host.api, host.api.clock
        self.state = PodState(pod, host.scripts.count_pod(pod))
        self._runner = ContainerRunner(host, self.state, self)
        self._placed_at = 0.0
        self._unschedulable = self._was_unschedulable = False
        self._deadline: int | None = None
        self._timers: dict[object, Timer] = {}
        self._syncing = self._changed = False

    def update(self, pod: Json) -> bool:
        """Take a newer version of the pod, and say whether it calls for a sync."""
        state = self.state
        old, state.pod = state.pod, pod
        if _grace(pod) != _grace(old):
            return True
        return not state.over and (
            pod["status"].get("phase") in _TERMINAL
            or (not state.placement and "nodeName" in pod["spec"])
            or pod["spec"].get("activeDeadlineSeconds") != old["spec"].get("activeDeadlineSeconds")
            or pod["spec"].get("schedulingGates") != old["spec"].get("schedulingGates")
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
            if state.over and _grace(state.pod):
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
        self.set_timer("eviction", 0, partial(self._evict, by))

    def abandon(self) -> None:
        """Kill whatever runs, and report nothing more."""
        self.state.over = True
        self._cancel_timers()
        self._runner.kill()

    # Scheduling

    def _schedule(self) -> bool:
        state = self.state
        metadata, spec = state.pod["metadata"], state.pod["spec"]
        if state.removed or state.pod["status"].get("phase") in _TERMINAL:
            self.abandon()
            return False
        if not spec.get("nodeName"):
            if "deletionTimestamp" in metadata or spec.get("schedulingGates"):
                return False
            if spec.get("schedulerName", SCHEDULER) != SCHEDULER:
                return False
            if self._host.scripts.may_refuse_pods and not self._was_unschedulable:
                self._keep_off_nodes_if_scripted()
            if self._unschedulable:
                return False
        state.node = self._host.node
        state.placement, self._placed_at = state.node.placement(), self._clock.now()
        return True

    def _keep_off_nodes_if_scripted(self) -> None:
        pod = self.state.pod
        for container in self.state.containers:
            step = self._host.scripts.take_refusal(
                self._runner.next_run(container), container.role == "sidecar"
            )
            if step:
                self._unschedulable = self._was_unschedulable = True
                cause = "Unschedulable", step.message
                disruptions.set_condition(self._api, pod, "PodScheduled", False, *cause)
                self._host.warn(pod, "FailedScheduling", step.message, SCHEDULER)
                self.set_timer("scheduling", step.lasts, self._make_room)
                return

    def _make_room(self) -> None:
        self._unschedulable = False

    # Running and stopping

    def _act(self) -> None:
        state = self.state
        metadata, spec = state.pod["metadata"], state.pod["spec"]
        if state.pod["status"].get("phase") in _TERMINAL:  # Another client has written that.
            self.abandon()
            return
        if spec.get("activeDeadlineSeconds") != self._deadline:
            self._watch_deadline()
        if state.removed or "deletionTimestamp" in metadata:
            self._stop_within(0 if state.removed else _grace(state.pod) or 0)
        elif state.kill_at is None and state.outcome():
            self._stop_within(spec.get("terminationGracePeriodSeconds", 30))
        if state.kill_at is None:
            self._runner.start_next()
        else:
            self._runner.terminate_next()

    def _watch_deadline(self) -> None:
        self._deadline = self.state.pod["spec"].get("activeDeadlineSeconds")
        left = self._placed_at + (self._deadline or FOREVER) - self._clock.now()
        if left > 0:
            self.set_timer("deadline", left, partial(self._fail, _PAST_DEADLINE))
        else:
            self._fail(_PAST_DEADLINE)

    def _fail(self, failure: Json) -> None:
        self.state.failure = self.state.failure or failure

    def _evict(self, by: str) -> None:
        if not self.state.removed:
            disruptions.evict(self._api, self.state.pod, by)
            if by == "kubelet":
                self._fail(disruptions.NODE_PRESSURE)

    def _stop_within(self, grace: float) -> None:
        state, grace = self.state, max(grace, _SHORTEST_GRACE)
        if state.kill_at is not None and state.kill_at <= self._clock.now() + grace:
            return
        state.kill_at = self._clock.now() + grace
        self._cancel_timers()
        if any(container.running for container in state.containers):
            self.set_timer("grace", grace, self._runner.kill)

    def _report(self) -> None:
        state = self.state
        if state.over:
            return
        if state.kill_at is not None and not any(c.running for c in state.containers):
            state.over = True
            self._cancel_timers()
            for container in state.containers:
                container.give_up()
        if not state.removed:
            pod = state.placed()
            self._api.overwrite(PODS, {**pod, "status": pod_status(state, pod)})

    def _cancel_timers(self) -> None:
        while self._timers:
            self._timers.popitem()[1].cancel()


def _grace(pod: Json) -> int | None:
    seconds: int | None = pod["metadata"].get("deletionGracePeriodSeconds")
    return seconds
