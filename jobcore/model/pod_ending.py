"""Reading how and when a pod ended, or began to. None of this is read of a live pod."""

from collections.abc import Mapping, Sequence
from typing import Any

from jobcore.model import keys
from jobcore.model.wire import Json, parse_time

CLOCK_TOLERANCE = 2  # Timestamps are in whole seconds, so clocks that agree can seem this far out.
_DEFAULT_GRACE_SECONDS = 30
_NOTHING: Mapping[str, Any] = {}


def reasons(
    status: Mapping[str, Any], conditions: Mapping[str, Json], of_containers: Sequence[str]
) -> tuple[str, ...]:
    target = conditions.get("DisruptionTarget", _NOTHING)
    disrupted = target.get("reason") if target.get("status") == "True" else None
    return tuple(dict.fromkeys(filter(None, (status.get("reason"), disrupted, *of_containers))))


def memory_limits(spec: Mapping[str, Any], statuses: Sequence[Json]) -> tuple[tuple[str, str], ...]:
    """After a resize in place, the spec has the size asked for and the status the one in force."""
    containers = (*(spec.get("initContainers") or ()), *(spec.get("containers") or ()), *statuses)
    limits = ((c["name"], (c.get("resources") or _NOTHING).get("limits")) for c in containers)
    sizes = {name: limit["memory"] for name, limit in limits if limit and "memory" in limit}
    return tuple(sizes.items())


def end_of_grace(meta: Json, spec: Mapping[str, Any]) -> float | None:
    """When a pod that was deleted or stopped should have ended at the latest."""
    ends = []
    if deadline := meta.get("deletionTimestamp"):
        ends.append(parse_time(deadline))
    if stopped_at := _stop_time(meta):
        grace = spec.get("terminationGracePeriodSeconds")
        ends.append(stopped_at + (_DEFAULT_GRACE_SECONDS if grace is None else grace))
    return min(ends, default=None)


def disruption(status: Mapping[str, Any], conditions: Mapping[str, Json]) -> str | None:
    source = status if status.get("reason") else conditions.get("DisruptionTarget")
    if not source:
        return None
    return ": ".join(filter(None, (source.get("reason"), source.get("message")))) or None


def lead_of_node(
    created_at: float,
    status: Mapping[str, Any],
    conditions: Mapping[str, Json],
    containers: Sequence[Json],
) -> float:
    """A node takes a pod up just after the API server has bound it, and each notes the time."""
    first_stamp = status.get("startTime")
    if not first_stamp:
        ends = [
            (each.get("state") or _NOTHING).get("terminated") or _NOTHING for each in containers
        ]
        stamps = (end.get("startedAt") or end.get("finishedAt") for end in ends)
        first_stamp = min(filter(None, stamps), default=None)
    if not first_stamp:
        return 0
    bound = conditions.get("PodScheduled", _NOTHING).get("lastTransitionTime")
    return parse_time(first_stamp) - max(created_at, parse_time(bound) if bound else 0)


def end_time(
    meta: Json,
    phase: str,
    conditions: Mapping[str, Json],
    containers: Sequence[Json],
    node_lead: float,
) -> float | None:
    """The best evidence of when a pod ended, or began to, by the API server's clock."""
    # A lead may be only a slow start. A lag can be nothing but a wrong clock.
    lag = -node_lead if node_lead < -CLOCK_TOLERANCE else 0
    times, all_have_ended = [], True
    for container in containers:
        if not (end := (container.get("state") or _NOTHING).get("terminated")):
            all_have_ended = False
        elif finished_at := end.get("finishedAt"):
            times.append(parse_time(finished_at))
    if times and (phase == "Failed" or all_have_ended):
        return max(times) + lag
    if stopped_at := _stop_time(meta):
        return stopped_at
    ready = conditions.get("Ready", _NOTHING)
    if ready.get("status") == "False" and ready.get("lastTransitionTime"):
        return parse_time(ready["lastTransitionTime"]) + lag
    if deadline := meta.get("deletionTimestamp"):
        return parse_time(deadline) - int(meta.get("deletionGracePeriodSeconds") or 0)
    return None


def _stop_time(meta: Json) -> float | None:
    text = (meta.get("annotations") or _NOTHING).get(keys.STOPPED_AT)
    try:
        return parse_time(text) if text else None
    except ValueError:
        return None
