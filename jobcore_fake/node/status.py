"""The status that the kubelet reports for a pod."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import TypeAlias

from jobcore.model.wire import Json, format_time
from jobcore_fake.node.execution import SIGKILL_EXIT, Execution
from jobcore_fake.node.state import ContainerState, PodState

_Wanted: TypeAlias = tuple[str, bool, str, str]  # A condition's type, status, reason and message.

_OWN_CONDITIONS = frozenset(
    {"PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"}
)
_SCHEDULED = ("PodScheduled", True, "", "")
_NEVER_FOUND = {
    "exitCode": SIGKILL_EXIT,
    "reason": "ContainerStatusUnknown",
    "message": "The container could not be located when the pod was terminated",
    "startedAt": None,
    "finishedAt": None,
}
_latest_run = attrgetter("latest")
_timestamp = lru_cache(maxsize=256)(format_time)
# Stored objects are never changed, so pods that move in step share their conditions.
_shared_conditions: dict[object, tuple[list[Json], object]] = {}
_MOST_SHARED = 256


def pod_status(state: PodState, pod: Json) -> Json:
    outcome = state.outcome()
    if state.over:
        phase = "Succeeded" if outcome == "PodCompleted" else "Failed"
    else:
        phase = "Running" if all(map(_latest_run, state.mains)) else "Pending"
    status = {
        **pod["status"],
        "observedGeneration": pod["metadata"].get("generation", 1),
        "phase": phase,
        "conditions": _conditions(state, pod, outcome),
        "containerStatuses": [*map(_container_status, state.mains)],
    }
    if not state.mounted:
        status = {key: value for key, value in status.items() if key not in ("podIP", "podIPs")}
    if state.inits:
        status["initContainerStatuses"] = [*map(_container_status, state.inits)]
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


def _conditions(state: PodState, pod: Json, outcome: str) -> list[Json]:
    """`outcome` is PodCompleted or PodFailed once a run, or the kubelet, has decided it."""
    ready = _ready(state, outcome)
    wanted = (
        ("PodReadyToStartContainers", state.mounted and not state.over, "", ""),
        ("Initialized", *_initialized(state, outcome)),
        ("Ready", *(_gates(pod) if ready[0] and "readinessGates" in pod["spec"] else ready)),
        ("ContainersReady", *ready),
    )
    generation, server_time = pod["metadata"].get("generation", 1), state.node.clock.now()
    # The API server's clock stamps a binding, not the node's.
    bound_at, now = _timestamp(server_time), _timestamp(server_time + state.node.skew)
    stored = pod["status"].get("conditions")
    key = id(stored), wanted, generation, now, bound_at
    if (shared := _shared_conditions.get(key)) is None:
        if len(_shared_conditions) >= _MOST_SHARED:
            _shared_conditions.clear()
        conditions = _next_conditions(stored or (), wanted, generation, now, bound_at)
        # `stored` is kept, or another list could take its id.
        shared = _shared_conditions[key] = conditions, stored
    return shared[0]


def _next_conditions(
    stored: Sequence[Json], wanted: Sequence[_Wanted], generation: int, now: str, bound_at: str
) -> list[Json]:
    conditions = [other for other in stored if other.get("type") not in _OWN_CONDITIONS]
    since = {(c.get("type"), c.get("status")): c.get("lastTransitionTime") for c in stored}
    for each in wanted:
        conditions.append(_condition(each, generation, since.get((each[0], str(each[1]))) or now))
    bound_at = since.get(("PodScheduled", "True")) or bound_at
    return [*conditions, _condition(_SCHEDULED, generation, bound_at)]


def _initialized(state: PodState, outcome: str) -> tuple[bool, str, str]:
    if state.containers[-1].begun or not state.inits:
        return True, outcome if outcome == "PodCompleted" else "", ""
    names = " ".join(c.name for c in state.inits if not c.lets_next_start)
    return False, "ContainersNotInitialized", f"containers with incomplete status: [{names}]"


def _ready(state: PodState, outcome: str) -> tuple[bool, str, str]:
    if outcome:
        return False, outcome, ""
    if names := [c.name for c in state.containers if c.role != "init" and not c.ready]:
        return False, "ContainersNotReady", f"containers with unready status: [{' '.join(names)}]"
    return True, "", ""


def _gates(pod: Json) -> tuple[bool, str, str]:
    held = {c.get("type"): c.get("status") for c in pod["status"].get("conditions") or ()}
    shut = [
        f'the status of pod readiness gate "{gate}" is not "True", but {held[gate]}'
        if gate in held
        else f'corresponding condition of pod readiness gate "{gate}" does not exist.'
        for gate in (each["conditionType"] for each in pod["spec"]["readinessGates"])
        if held.get(gate) != "True"
    ]
    return (False, "ReadinessGatesNotReady", ", ".join(shut)) if shut else (True, "", "")


@lru_cache(maxsize=256)
def _condition(wanted: _Wanted, generation: int, since: str) -> Json:
    kind, holds, reason, message = wanted
    condition = {
        "type": kind,
        "observedGeneration": generation,
        "status": str(holds),
        "lastProbeTime": None,
        "lastTransitionTime": since,
    }
    if reason:
        condition["reason"] = reason
    if message:
        condition["message"] = message
    return condition
