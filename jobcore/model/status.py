"""A Job's status, to and from JSON."""

from __future__ import annotations

from enum import StrEnum
from typing import Literal

from attrs import field, frozen

from jobcore.model.indexes import NO_INDEXES, IndexSet
from jobcore.model.values import evolve
from jobcore.model.wire import Json, format_time, parse_time

STATUS_FIELDS = frozenset(
    {
        *("conditions", "startTime", "completionTime", "active", "ready", "terminating"),
        *("succeeded", "failed", "completedIndexes", "failedIndexes", "uncountedTerminatedPods"),
    }
)


class FailureReason(StrEnum):
    """The reasons for which a Job fails, as its Failed condition and its last event give them."""

    BACKOFF_LIMIT_EXCEEDED = "BackoffLimitExceeded"
    CANCELLED = "Cancelled"
    DEADLINE_EXCEEDED = "DeadlineExceeded"
    FAILED_INDEXES = "FailedIndexes"
    MAX_FAILED_INDEXES_EXCEEDED = "MaxFailedIndexesExceeded"
    POD_FAILURE_POLICY = "PodFailurePolicy"


@frozen(slots=False)
class Condition:
    """One of a Job's conditions. Times are seconds since the epoch."""

    type: str
    status: str
    reason: str = ""
    message: str = ""
    probed_at: float | None = None
    changed_at: float | None = None
    # A condition that was read is written back as it was, since it may be somebody else's.
    _source: Json | None = field(default=None, eq=False, repr=False)

    @classmethod
    def from_json(cls, condition: Json) -> Condition:
        return cls(
            condition["type"],
            condition["status"],
            condition.get("reason") or "",
            condition.get("message") or "",
            _read_time(condition.get("lastProbeTime")),
            _read_time(condition.get("lastTransitionTime")),
            condition,
        )

    def to_json(self) -> Json:
        if self._source is not None:
            return self._source
        fields = {
            "type": self.type,
            "status": self.status,
            "reason": self.reason,
            "message": self.message,
            "lastProbeTime": _write_time(self.probed_at),
            "lastTransitionTime": _write_time(self.changed_at),
        }
        return {key: value for key, value in fields.items() if value}


@frozen(slots=False)
class JobStatus:
    """Times are seconds since the epoch."""

    conditions: tuple[Condition, ...] = ()
    start_time: float | None = None
    completion_time: float | None = None
    active: int = 0
    ready: int = 0
    terminating: int = 0
    succeeded: int = 0
    failed: int = 0
    completed_indexes: IndexSet = NO_INDEXES
    failed_indexes: IndexSet | None = None  # None unless the Job has a backoffLimitPerIndex.
    uncounted_succeeded: tuple[str, ...] = ()
    uncounted_failed: tuple[str, ...] = ()

    def condition(self, type: str, status: str = "True") -> Condition | None:
        """The condition of this type, if it has this status."""
        for each in self.conditions:
            if each.type == type and each.status == status:
                return each
        return None

    def with_condition(
        self, type: str, reason: str, message: str, now: float, *, value: str = "True"
    ) -> JobStatus:
        """A copy that has the condition. Its transition time moves only if its status does."""
        old = self.condition(type, value)
        if old and (old.reason, old.message) == (reason, message):
            return self
        new = Condition(type, value, reason, message, int(now), old.changed_at if old else int(now))
        conditions = tuple(new if each.type == type else each for each in self.conditions)
        return evolve(self, conditions=conditions if new in conditions else (*conditions, new))

    @property
    def verdict(self) -> Condition | None:
        """SuccessCriteriaMet or FailureTarget, once it is settled how the Job will end."""
        if not self.conditions:
            return None
        return self.condition("SuccessCriteriaMet") or self.condition("FailureTarget")

    @property
    def outcome(self) -> Literal["Complete", "Failed"] | None:
        """How the Job ended, or None while it has not."""
        outcome: Literal["Failed"] | None = None
        for each in self.conditions:
            if each.type == "Complete" and each.status == "True":
                return "Complete"
            if each.type == "Failed" and each.status == "True":
                outcome = "Failed"
        return outcome

    @classmethod
    def from_json(cls, status: Json) -> JobStatus:
        uncounted = status.get("uncountedTerminatedPods") or {}
        failed_indexes = status.get("failedIndexes")
        return cls(
            conditions=tuple(map(Condition.from_json, status.get("conditions") or ())),
            start_time=_read_time(status.get("startTime")),
            completion_time=_read_time(status.get("completionTime")),
            active=int(status.get("active") or 0),
            ready=int(status.get("ready") or 0),
            terminating=int(status.get("terminating") or 0),
            succeeded=int(status.get("succeeded") or 0),
            failed=int(status.get("failed") or 0),
            completed_indexes=IndexSet.parse(status.get("completedIndexes") or ""),
            failed_indexes=None if failed_indexes is None else IndexSet.parse(failed_indexes),
            uncounted_succeeded=tuple(uncounted.get("succeeded") or ()),
            uncounted_failed=tuple(uncounted.get("failed") or ()),
        )

    def to_json(self) -> Json:
        """Empty fields are written or left out as the built-in controller does it."""
        status: Json = {}
        if self.conditions:
            status["conditions"] = [each.to_json() for each in self.conditions]
        for key, time in ("startTime", self.start_time), ("completionTime", self.completion_time):
            if time is not None:
                status[key] = format_time(time)
        for key, count in (
            ("active", self.active),
            ("succeeded", self.succeeded),
            ("failed", self.failed),
        ):
            if count:
                status[key] = count
        if self.completed_indexes:
            status["completedIndexes"] = str(self.completed_indexes)
        status["ready"], status["terminating"] = self.ready, self.terminating
        uncounted = status["uncountedTerminatedPods"] = {}
        if self.uncounted_succeeded:
            uncounted["succeeded"] = list(self.uncounted_succeeded)
        if self.uncounted_failed:
            uncounted["failed"] = list(self.uncounted_failed)
        if self.failed_indexes is not None:
            status["failedIndexes"] = str(self.failed_indexes)
        return status


def _read_time(text: str | None) -> float | None:
    return parse_time(text) if text else None


def _write_time(seconds: float | None) -> str | None:
    return None if seconds is None else format_time(seconds)
