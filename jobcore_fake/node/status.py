"""The status that the kubelet reports for a pod."""

from __future__ import annotations

from functools import lru_cache

from jobcore.model.wire import Json, format_time
from jobcore_fake.node.execution import SIGKILL_EXIT, Execution
from jobcore_fake.node.state import ContainerState, PodState

_OWN_CONDITIONS = frozenset(
    {"PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"}
)
_NEVER_FOUND = {
    "exitCode": SIGKILL_EXIT,
    "reason": "ContainerStatusUnknown",
    "message": "The container could not be located when the pod was terminated",
    "startedAt": None,
    "finishedAt": None,
}
_timestamp = lru_cache(maxsize=256)(format_time)


def pod_status(state: PodState, pod: Json) -> Json:
    outcome = state.outcome()
    if state.over:
        phase = "Succeeded" if outcome == "PodCompleted" else "Failed"
    else:
        phase = "Running" if all(main.latest for main in state.mains) else "Pending"
    status = {
        **pod["status"],
        "observedGeneration": pod["metadata"].get("generation", 1),
        "phase": phase,
        "conditions": _conditions(pod, state.containers, outcome, state.over, state.node.now()),
        "containerStatuses": [_container_status(c) for c in state.mains],
    }
    if state.inits:
        status["initContainerStatuses"] = [_container_status(c) for c in state.inits]
    if state.over and state.failure:
        status |= state.failure
    return status


def rejected_status(pod: Json, reason: str, message: str) -> Json:
    """The kubelet never took the pod in, so it has no addresses, conditions or containers."""
    return {
        "observedGeneration": pod["metadata"].get("generation", 1),
        "phase": "Failed",
        "reason": reason,
        "message": f"Pod was rejected: {message}",
        **{key: pod["status"][key] for key in ("startTime", "qosClass") if key in pod["status"]},
    }


def _container_status(container: ContainerState) -> Json:
    latest, last_state = container.latest, container.last_state
    if container.waiting:
        state = {"waiting": container.waiting}
    elif latest is None:
        state = {"terminated": _NEVER_FOUND}
    elif latest.exit_code is None:
        state = {"running": {"startedAt": _timestamp(latest.started_at)}}
    else:
        state = {"terminated": _terminated(latest)}
    status = {
        "name": container.name,
        "state": state,
        "lastState": {"terminated": _terminated(last_state)} if last_state else {},
        "ready": container.ready,
        "restartCount": container.restarts,
        "image": container.spec.get("image", ""),
        "imageID": container.spec.get("image", "") if latest else "",
        "started": container.running,
    }
    if latest:
        status["containerID"] = latest.id
    return status


def _terminated(execution: Execution) -> Json:
    never_ran = execution.reason == "StartError"
    state = {
        "exitCode": execution.exit_code,
        "reason": execution.reason,
        "startedAt": _timestamp(0 if never_ran else execution.started_at),
        "finishedAt": _timestamp(execution.finished_at),
        "containerID": execution.id,
    }
    if execution.message:
        state["message"] = execution.message
    return state


def _conditions(
    pod: Json, containers: list[ContainerState], outcome: str, over: bool, now: float
) -> list[Json]:
    """`outcome` is PodCompleted or PodFailed once a run, or the kubelet, has decided it."""
    stored = pod["status"].get("conditions") or ()
    before = {condition.get("type"): condition for condition in stored}
    generation = pod["metadata"].get("generation", 1)

    def condition(kind: str, holds: bool, reason: str = "", message: str = "") -> Json:
        status, old = "True" if holds else "False", before.get(kind)
        since = old.get("lastTransitionTime") if old and old.get("status") == status else None
        new = {
            "type": kind,
            "observedGeneration": generation,
            "status": status,
            "lastProbeTime": None,
            "lastTransitionTime": since or _timestamp(now),
        }
        if reason:
            new["reason"] = reason
        if message:
            new["message"] = message
        return new

    if containers[-1].begun:
        initialized = condition("Initialized", True, outcome if outcome == "PodCompleted" else "")
    else:
        names = " ".join(c.name for c in containers if c.role != "main" and not c.ready)
        message = f"containers with incomplete status: [{names}]"
        initialized = condition("Initialized", False, "ContainersNotInitialized", message)
    ready: tuple[bool, str, str] = (not outcome, outcome, "")
    if not outcome and (
        unready := [c.name for c in containers if c.role != "init" and not c.ready]
    ):
        message = f"containers with unready status: [{' '.join(unready)}]"
        ready = (False, "ContainersNotReady", message)
    return [
        *(other for other in stored if other.get("type") not in _OWN_CONDITIONS),
        condition("PodReadyToStartContainers", not over),
        initialized,
        condition("Ready", *ready),
        condition("ContainersReady", *ready),
        condition("PodScheduled", True),
    ]
