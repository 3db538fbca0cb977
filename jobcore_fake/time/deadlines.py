"""The moments at which a deadline ends a Job or pod, or a TTL deletes a Job.

Skipping past one takes away something that an HTTP client may still want to look at.
"""

from __future__ import annotations

from collections.abc import Iterator

from attrs import define, frozen

from jobcore import PODS, Json, Resource
from jobcore.model.wire import parse_time
from jobcore_fake.jobs import JobKinds, ObjectKey, key_of

GRACE = 1.0
"""Real seconds for which a client may look at something before skipping can end it."""

UNREAD_GRACE = 15.0
"""Real seconds for a client to come back and see that its Job has ended. Most poll within 10."""


@frozen
class Waiter:
    """A client that has been waiting on one object, without news, since a real time."""

    key: ObjectKey
    since: float


@define
class _Expiry:
    due: float
    is_ttl: bool
    known_since: float
    read_at: float | None = None


class Deadlines:
    """`due`, `start` and `end` are virtual times. All other times are real."""

    def __init__(self, kinds: JobKinds) -> None:
        self._kinds = kinds
        self._deadlines: dict[ObjectKey, _Expiry] = {}
        self._running: set[ObjectKey] = set()

    def observe(self, resource: Resource, obj: Json, *, gone: bool, now: float) -> None:
        if resource != PODS and resource not in self._kinds.by_resource:
            return
        key, finished = key_of(resource, obj), self._kinds.has_ended(resource, obj)
        work = obj if resource == PODS else self._kinds.as_job(obj)
        spec, status = work["spec"], work["status"]
        if gone or finished or spec.get("suspend"):
            self._running.discard(key)
        else:
            self._running.add(key)
        if not finished:
            due = _after(status.get("startTime"), spec.get("activeDeadlineSeconds"))
        elif (ttl := spec.get("ttlSecondsAfterFinished")) is not None:
            due = _after(self._kinds.final_condition(obj).get("lastTransitionTime"), ttl)
        else:
            due = None
        if gone or due is None:
            self._deadlines.pop(key, None)
        elif key not in self._deadlines or self._deadlines[key].due != due:
            self._deadlines[key] = _Expiry(due, finished, now)

    def note_read(self, key: ObjectKey, now: float) -> None:
        if (deadline := self._deadlines.get(key)) and deadline.read_at is None:
            deadline.read_at = now

    def allow(self, start: float, end: float, now: float, waiters: list[Waiter]) -> bool:
        """Whether time may skip from start to end, for clients that are shown each state."""
        return all(self._may_cross(*each, now, waiters) for each in self._between(start, end))

    def allow_finishing(self, start: float, end: float, now: float) -> bool:
        """The same, for a client that wants only a Job's end. Other Jobs' TTLs still count."""
        return all(
            now >= (ttl.known_since + UNREAD_GRACE if ttl.read_at is None else ttl.read_at + GRACE)
            for _, ttl in self._between(start, end)
            if ttl.is_ttl
        )

    def _between(self, start: float, end: float) -> Iterator[tuple[ObjectKey, _Expiry]]:
        # Timestamps are cut to seconds, so a timer may come up to a second after its deadline.
        return (each for each in self._deadlines.items() if start - 1 < each[1].due <= end)

    def _may_cross(self, key: ObjectKey, it: _Expiry, now: float, waiters: list[Waiter]) -> bool:
        if now - it.known_since < GRACE:
            return False
        if not it.is_ttl or self._running:
            return True
        # A client that starts to wait on a finished Job, and keeps at it, wants to see it go.
        return any(w.key == key and it.known_since <= w.since <= now - GRACE for w in waiters)


def _after(timestamp: object, seconds: object) -> float | None:
    """None unless both are set and well formed: a custom resource may hold anything."""
    if isinstance(timestamp, str) and isinstance(seconds, int):
        try:
            return parse_time(timestamp) + seconds
        except ValueError:
            return None
    return None
