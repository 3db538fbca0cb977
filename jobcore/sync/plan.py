"""What one sync will do: its actions, why the Job is waiting, and when to sync again."""

import math
from collections.abc import Iterable
from enum import IntEnum, auto
from itertools import islice

from jobcore.model.pod import Cause
from jobcore.sync.actions import Action, RecordEvent, WakeAfter

MAX_PER_SYNC = 500  # Of each kind of pod write, as in the built-in controller.
_SHORTEST_SLEEP = 0.001  # A shorter sleep may be lost to rounding, and end at the same time.


class Wait(IntEnum):
    """The reasons for which a Job can wait. Its Waiting condition shows the first that holds."""

    # Its owner must correct it.
    HELD = auto()
    # Something outside it must change.
    REFUSED_POD_WRITE = auto()
    REPLACING_TOO_FAST = auto()
    REFUSED_CREATE = auto()
    REFUSED_CREATE_EARLIER = auto()
    POD_NOT_TERMINATING = auto()
    POD_CANNOT_START = auto()
    # It needs no more pods, so its bad annotation is only a warning.
    HELD_AFTER_VERDICT = auto()
    # Time must pass.
    BACKOFF = auto()


class Plan:
    """Rules only add to it, so no rule depends on what another has decided."""

    __slots__ = ("_reasons", "_wake_time", "actions")

    def __init__(self) -> None:
        self.actions: list[Action] = []
        self._reasons: dict[Wait, Cause] = {}
        self._wake_time = math.inf

    def add(self, writes: Iterable[Action]) -> None:
        """Ask for writes of one kind. Those past the limit are left to the next sync."""
        self.actions += islice(writes, MAX_PER_SYNC)

    def warn(self, reason: str, message: str) -> None:
        self.actions.append(RecordEvent("Warning", reason, message))

    def wait(self, rank: Wait, cause: Cause | None) -> None:
        if cause:
            self._reasons[rank] = cause

    def wake_at(self, time: float) -> None:
        if time < self._wake_time:
            self._wake_time = time

    @property
    def reason_to_wait(self) -> Cause | None:
        return self._reasons[min(self._reasons)] if self._reasons else None

    def with_wake_up(self, now: float) -> tuple[Action, ...]:
        if self._wake_time == math.inf:
            return tuple(self.actions)
        return *self.actions, WakeAfter(max(self._wake_time - now, _SHORTEST_SLEEP))
