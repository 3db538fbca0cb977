"""One pod's life on the node: the order in which its containers start, restart and stop."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from hashlib import sha256

from jobcore.backend import ApiError
from jobcore.clock import Timer
from jobcore.model.resources import PODS
from jobcore.model.wire import Json, format_duration, format_time
from jobcore_fake.api.kinds.pods import with_condition
from jobcore_fake.node import status
from jobcore_fake.node.container import Container
from jobcore_fake.node.environment import ConfigError
from jobcore_fake.node.execution import SIGKILL_EXIT, Execution, play
from jobcore_fake.node.node import SCHEDULER, Node
from jobcore_fake.node.status import ContainerState
from jobcore_fake.node.steps import FOREVER, Behaviour, Exec, ImageError, Scripted, Unschedulable

_TERMINAL = ("Succeeded", "Failed")
_FIRST_BACKOFF = 10.0
_LONGEST_BACKOFF = 300.0
_FORGIVEN_AFTER = 600.0
_SHORTEST_GRACE = 2  # The kubelet allows this much even when asked for none.
_CREATING = {"reason": "ContainerCreating"}
_INITIALIZING = {"reason": "PodInitializing"}
_PAST_DEADLINE = {
    "reason": "DeadlineExceeded",
    "message": "Pod was active on the node longer than the specified deadline",
}
_NODE_PRESSURE = {"reason": "Evicted", "message": "The node was low on resource: memory."}


class PodWorker:
    """Whatever happens ends in `sync`, which acts on the new state and reports it once."""

    def __init__(self, node: Node, pod: Json) -> None:
        self._node = node
        self._api, self._clock = node.api, node.api.clock
        self.pod = pod
        self.removed = False
        self.over = False
        self._number = node.scripts.count_pod(pod)
        inits = pod["spec"].get("initContainers") or ()
        waiting = _INITIALIZING if inits else _CREATING
        self._mains = [ContainerState(spec, "main", waiting) for spec in pod["spec"]["containers"]]
        self._inits = [
            ContainerState(s, "sidecar" if s.get("restartPolicy") == "Always" else "init", waiting)
            for s in inits
        ]
        self.containers = self._inits + self._mains
        self._placement: Json = {}
        self._placed_at = 0.0
        self._refusal: Unschedulable | None = None
        self._refused = False
        self._deadline: int | None = None
        self._verdict: Json | None = None  # Why the kubelet itself fails the pod.
        self._kill_at: float | None = None
        self._timers: dict[str | ContainerState, Timer] = {}
        self._syncing = self._stale = False

    def update(self, pod: Json) -> bool:
        """Take a newer version of the pod, and say whether it calls for a sync."""
        old, self.pod = self.pod, pod
        if _grace(pod) != _grace(old):
            return True
        return not self.over and (
            pod["status"].get("phase") in _TERMINAL
            or (not self._placement and "nodeName" in pod["spec"])
            or pod["spec"].get("activeDeadlineSeconds") != old["spec"].get("activeDeadlineSeconds")
            or pod["spec"].get("schedulingGates") != old["spec"].get("schedulingGates")
        )

    def sync(self) -> None:
        self._stale = True
        if self._syncing:
            return
        self._syncing = True
        try:
            if not self.over and (self._placement or self._schedule()):
                while self._stale:
                    self._stale = False
                    self._act()
                self._report()
            if self.over and _grace(self.pod):
                self._delete(gracePeriodSeconds=0)
        finally:
            self._syncing = False

    def abandon(self) -> None:
        """Kill whatever runs, and report nothing more."""
        self.over = True
        self._cancel_timers()
        self._kill()

    # Scheduling

    def _schedule(self) -> bool:
        metadata, spec = self.pod["metadata"], self.pod["spec"]
        if self.removed or self.pod["status"].get("phase") in _TERMINAL:
            self.abandon()
            return False
        if not spec.get("nodeName"):
            if "deletionTimestamp" in metadata or spec.get("schedulingGates"):
                return False
            if spec.get("schedulerName", SCHEDULER) != SCHEDULER:
                return False
            if self._node.scripts.may_refuse_pods and not self._refused:
                self._consider_refusing()
            if self._refusal:
                return False
        self._placement, self._placed_at = self._node.place(), self._clock.now()
        return True

    def _placed(self) -> Json:
        """The pod on the node. To save a write, it is bound together with its first status."""
        pod = self.pod
        if "podIP" in pod["status"] and "nodeName" in pod["spec"]:
            return pod
        spec = {"nodeName": self._node.name, **pod["spec"]}
        return {**pod, "spec": spec, "status": {**pod["status"], **self._placement}}

    def _consider_refusing(self) -> None:
        for container in self.containers:
            refusal = self._node.scripts.take_refusal(
                self._view(container), container.role == "sidecar"
            )
            if refusal:
                self._refusal, self._refused = refusal, True
                self._set_condition("PodScheduled", False, "Unschedulable", refusal.message)
                self._node.warn(self.pod, "FailedScheduling", refusal.message, SCHEDULER)
                self._set_timer("scheduling", refusal.lasts, self._make_room)
                return

    def _make_room(self) -> None:
        self._refusal = None
        self.sync()

    # Running

    def _act(self) -> None:
        metadata, spec = self.pod["metadata"], self.pod["spec"]
        if self.pod["status"].get("phase") in _TERMINAL:  # Somebody else has said so.
            self.abandon()
            return
        if spec.get("activeDeadlineSeconds") != self._deadline:
            self._watch_deadline()
        if self.removed or "deletionTimestamp" in metadata:
            self._stop_within(0 if self.removed else _grace(self.pod) or 0)
        elif self._kill_at is None and (self._verdict or self._outcome()):
            self._stop_within(spec.get("terminationGracePeriodSeconds", 30))
        if self._kill_at is None:
            self._start_next()
        else:
            self._terminate_next()

    def _outcome(self) -> str:
        """PodCompleted or PodFailed, once nothing but sidecars is left to run."""
        if self._verdict:
            return "PodFailed"
        policy = self.pod["spec"].get("restartPolicy")
        if policy == "Never":
            if any(c.failed and c.role == "init" for c in self._inits):
                return "PodFailed"
        elif policy != "OnFailure" and self._kill_at is None:
            return ""
        failed = False
        for main in self._mains:
            if main.latest is None or main.running:
                return ""
            failed |= main.failed
        if not failed:
            return "PodCompleted"
        return "PodFailed" if policy == "Never" or self._kill_at is not None else ""

    def _start_next(self) -> None:
        for container in self._inits:
            if not container.claimed:
                self._begin(container)
            if not container.ready and not self._mains[0].claimed and not self._passed(container):
                return
        for container in self._mains:
            if not container.claimed:
                self._begin(container)

    def _passed(self, container: ContainerState) -> bool:
        return self.containers[self.containers.index(container) + 1].claimed

    def _begin(self, container: ContainerState, *, pulled: bool = False) -> None:
        container.claimed = True
        view = self._view(container)
        step = self._node.scripts.take(view, container.role == "sidecar", pulled=pulled)
        if isinstance(step, ImageError):
            self._fail_to_pull(container, step)
        else:
            self._start(container, step)

    def _fail_to_pull(self, container: ContainerState, step: ImageError) -> None:
        image = container.spec.get("image", "")
        message = {
            "ImagePullBackOff": f'Back-off pulling image "{image}"',
            "ErrImageNeverPull": (
                f'Container image "{image}" is not present with pull policy of Never'
            ),
        }.get(step.reason, f'failed to pull and unpack image "{image}": not found')
        self._wait(container, step.reason, message)
        self._set_timer(container, step.lasts, partial(self._begin, container, pulled=True))

    def _start(self, container: ContainerState, step: Behaviour) -> None:
        if self._kill_at is not None or self.over:
            return
        node = self._node
        if not isinstance(step, Scripted) and not self._can_start(container, step):
            return
        view = None if isinstance(step, Scripted) else self._view(container)
        container.restarts += container.latest is not None
        identity = f"{self.pod['metadata']['uid']}/{container.name}/{container.restarts}"
        execution = Execution(
            self._clock,
            "containerd://" + sha256(identity.encode()).hexdigest(),
            partial(self._exited, container),
        )
        container.earlier, container.latest, container.waiting = container.latest, execution, None
        if isinstance(step, Scripted):
            play(step, execution, self._evict_soon)
        elif view and isinstance(step, Exec):
            node.processes.start(step, view, execution, container.role == "sidecar")
        elif view and callable(step):
            node.functions.start(step, view, execution, self._evict_soon)

    def _can_start(self, container: ContainerState, step: Behaviour) -> bool:
        """Only a container that really runs needs its ConfigMaps, its Secrets and a place."""
        retry = partial(self._in_sync, partial(self._start, container, step))
        try:
            _ = self._view(container).env
        except ConfigError as error:
            self._wait(container, "CreateContainerConfigError", str(error))
            self._node.awaiting_config.append(retry)
            return False
        processes, uid = self._node.processes, self.pod["metadata"]["uid"]
        if isinstance(step, Exec) and not processes.has_room(uid, step.concurrency):
            container.waiting = _INITIALIZING if self._inits else _CREATING
            processes.call_when_room(uid, step.concurrency, retry)
            return False
        return True

    def _view(self, container: ContainerState) -> Container:
        pod = self._placed() if self._placement else self.pod
        attempt = self._number + container.restarts + (container.latest is not None)
        return Container(pod, container.spec, container.name, attempt, self._api)

    def _wait(self, container: ContainerState, reason: str, message: str) -> None:
        container.waiting = {"reason": reason, "message": message}
        event = "BackOff" if reason.endswith("BackOff") else "Failed"
        self._node.warn(self.pod, event, message, "kubelet")

    # Restarting

    def _exited(self, container: ContainerState) -> None:
        policy = self.pod["spec"].get("restartPolicy") or "Always"
        restarts = (
            container.role == "sidecar"
            or (container.failed and policy != "Never")
            or (container.role == "main" and policy == "Always")
        )
        if restarts and self._kill_at is None and not self.over:
            if container.latest and container.latest.reason == "StartError":
                self._wait(container, "RunContainerError", container.latest.message)
            # On a later turn, so that the exit is reported by itself first.
            self._set_timer(container, 0, partial(self._back_off, container))
        self.sync()

    def _back_off(self, container: ContainerState) -> None:
        latest, metadata = container.latest, self.pod["metadata"]
        forgiven = latest and latest.finished_at - latest.started_at > _FORGIVEN_AFTER
        delay = 0.0 if forgiven else container.backoff
        container.backoff = min(2 * delay or _FIRST_BACKOFF, _LONGEST_BACKOFF)
        if not delay:
            self._begin(container)
            return
        stated = format_duration(delay)
        message = (
            f"back-off {stated if stated.endswith('s') else stated + '0s'} restarting failed "
            f"container={container.name} "
            f"pod={metadata['name']}_{metadata['namespace']}({metadata['uid']})"
        )
        self._wait(container, "CrashLoopBackOff", message)
        self._set_timer(container, delay, partial(self._begin, container))

    # Stopping

    def _watch_deadline(self) -> None:
        self._deadline = self.pod["spec"].get("activeDeadlineSeconds")
        left = self._placed_at + (self._deadline or FOREVER) - self._clock.now()
        if left > 0:
            self._set_timer("deadline", left, partial(self._fail, _PAST_DEADLINE))
        else:
            self._fail(_PAST_DEADLINE)

    def _fail(self, verdict: Json) -> None:
        self._verdict = self._verdict or verdict

    def _stop_within(self, grace: float) -> None:
        grace = max(grace, _SHORTEST_GRACE)
        if self._kill_at is not None and self._kill_at <= self._clock.now() + grace:
            return
        self._kill_at = self._clock.now() + grace
        self._cancel_timers()
        if any(container.running for container in self.containers):
            self._set_timer("grace", grace, self._kill)

    def _terminate_next(self) -> None:
        """Sidecars go last, and in the reverse of their order."""
        running = [container for container in self.containers if container.running]
        for container in [c for c in running if c.role != "sidecar"] or running[-1:]:
            if container.latest:
                container.latest.terminate()

    def _kill(self) -> None:
        for container in self.containers:
            if container.latest:
                container.latest.exit(SIGKILL_EXIT)

    def _evict_soon(self, by: str) -> None:
        self._set_timer("eviction", 0, partial(self._evict, by))

    def _evict(self, by: str) -> None:
        metadata = self.pod["metadata"]
        if self.removed:
            return
        if by == "api":
            self._api.evict(metadata["namespace"], metadata["name"], {})
        elif by == "scheduler":
            message = f"{SCHEDULER}: preempting to accommodate a higher priority pod"
            self._set_condition("DisruptionTarget", True, "PreemptionByScheduler", message)
            self._delete()
        else:
            message = _NODE_PRESSURE["message"]
            self._set_condition("DisruptionTarget", True, "TerminationByKubelet", message)
            self._fail(_NODE_PRESSURE)

    def _delete(self, **options: object) -> None:
        metadata = self.pod["metadata"]
        options["preconditions"] = {"uid": metadata["uid"]}
        with suppress(ApiError):  # It has gone already.
            self._api.delete(PODS, metadata["namespace"], metadata["name"], options)

    # Reporting

    def _report(self) -> None:
        if self.over:
            return
        pod, containers, outcome = self._placed(), self.containers, self._outcome()
        if self._kill_at is not None and not any(c.running for c in containers):
            self.over = True
            self._cancel_timers()
            for container in containers:
                container.give_up()
            phase = "Succeeded" if outcome == "PodCompleted" else "Failed"
        else:
            phase = "Running" if all(main.latest for main in self._mains) else "Pending"
        if self.removed:
            return
        new = {
            **pod["status"],
            "observedGeneration": pod["metadata"].get("generation", 1),
            "phase": phase,
            "conditions": status.pod_conditions(
                pod, containers, outcome, self.over, self._clock.now()
            ),
            "containerStatuses": [status.container_status(c) for c in self._mains],
        }
        if self._inits:
            new["initContainerStatuses"] = [status.container_status(c) for c in self._inits]
        if self.over and self._verdict:
            new |= self._verdict
        self._api.overwrite(PODS, {**pod, "status": new})

    def _set_condition(self, kind: str, holds: bool, reason: str, message: str) -> None:
        condition = {"type": kind, "status": str(holds), "reason": reason, "message": message}
        now = format_time(self._clock.now())
        self._api.overwrite(PODS, with_condition(self.pod, condition, now))

    # Timers

    def _set_timer(
        self, key: str | ContainerState, delay: float, action: Callable[[], object]
    ) -> None:
        if earlier := self._timers.pop(key, None):
            earlier.cancel()
        if delay != FOREVER:
            self._timers[key] = self._clock.call_later(delay, partial(self._in_sync, action))

    def _cancel_timers(self) -> None:
        while self._timers:
            self._timers.popitem()[1].cancel()

    def _in_sync(self, action: Callable[[], object]) -> None:
        """Act and then sync, so that all that the action causes is reported in one write."""
        self._syncing = True
        try:
            action()
        finally:
            self._syncing = False
        self.sync()


def _grace(pod: Json) -> int | None:
    seconds: int | None = pod["metadata"].get("deletionGracePeriodSeconds")
    return seconds
