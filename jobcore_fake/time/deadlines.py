"""The moments at which a deadline or a TTL takes something away, which skipping must respect."""

from __future__ import annotations

from attrs import frozen

from jobcore.model.resources import BATCH_JOBS, JOBS, PODS, Resource
from jobcore.model.wire import Json, parse_time

GRACE = 1.0
"""Real seconds for which a client may look at something before skipping can end it."""

Key = tuple[Resource, str | None, str]
"""A resource, a namespace and a name."""


@frozen
class Waiter:
    """A client that has been waiting on one object, without news, since a real time."""

    key: Key
    since: float


@frozen
class _Deadline:
    due: float
    known_since: float
    is_ttl: bool


class Deadlines:
    def __init__(self) -> None:
        self._deadlines: dict[Key, _Deadline] = {}
        self._unfinished: set[Key] = set()

    def observe(self, resource: Resource, obj: Json, *, gone: bool, real_time: float) -> None:
        if resource not in (JOBS, BATCH_JOBS, PODS):
            return
        key = (resource, obj["metadata"].get("namespace"), obj["metadata"]["name"])
        spec, status = _section(obj, "spec"), _section(obj, "status")
        end = _end_of(status)
        finished = end is not None or status.get("phase") in ("Succeeded", "Failed")
        if gone or finished or spec.get("suspend"):
            self._unfinished.discard(key)
        else:
            self._unfinished.add(key)
        if finished:
            due = _after(end, spec.get("ttlSecondsAfterFinished"))
        else:
            due = _after(status.get("startTime"), spec.get("activeDeadlineSeconds"))
        if gone or due is None:
            self._deadlines.pop(key, None)
        elif key not in self._deadlines or self._deadlines[key].due != due:
            self._deadlines[key] = _Deadline(due, real_time, finished)

    def allow(self, start: float, end: float, real_time: float, waiters: list[Waiter]) -> bool:
        """Whether time may skip from start to end."""
        return all(
            self._may_cross(key, deadline, real_time, waiters)
            for key, deadline in self._deadlines.items()
            # Timestamps are cut to seconds, so a timer may come up to a second after its deadline.
            if start - 1 < deadline.due <= end
        )

    def _may_cross(self, key: Key, deadline: _Deadline, now: float, waiters: list[Waiter]) -> bool:
        if now - deadline.known_since < GRACE:
            return False
        if not deadline.is_ttl or self._unfinished:
            return True
        # Who starts to wait on a finished Job, and keeps at it, is waiting for it to go.
        return any(w.key == key and deadline.known_since <= w.since <= now - GRACE for w in waiters)


def _section(obj: Json, name: str) -> Json:
    section = obj.get(name)
    return section if isinstance(section, dict) else {}


def _end_of(status: Json) -> object:
    conditions = status.get("conditions")
    for condition in conditions if isinstance(conditions, list) else ():
        match condition:
            case {"type": "Complete" | "Failed", "status": "True"}:
                return condition.get("lastTransitionTime", "")
    return None


def _after(timestamp: object, seconds: object) -> float | None:
    """None unless both are set and well formed: a custom resource may hold anything."""
    if isinstance(timestamp, str) and isinstance(seconds, int):
        try:
            return parse_time(timestamp) + seconds
        except ValueError:
            return None
    return None
