"""A test's waits on real time: they end, give up, or say that they need the fake."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from attrs import define

from jobcore.model.wire import format_duration
from jobcore_fake.real.clock import RealClock
from jobcore_fake.real.outlook import Outlook, Pending
from jobcore_fake.time.driver import Goal, seconds_in, timed_out
from jobcore_fake.time.errors import StuckError
from jobcore_fake.time.limits import GiveUpReason

_POLL = 0.03
# The seconds without a write after which a cluster counts as settled, as idle, and as stuck.
_SETTLED, _IDLE, _STUCK = 0.1, 0.5, 5
_LONGEST_SETTLING = 0.5  # A wide Job is never quiet.
_LONGEST_START = 20


@define
class RealDriver:
    """One wait may take `limit` seconds. `is_working` tells of this process's own work."""

    _clock: RealClock
    _outlook: Outlook
    _limit: float
    _is_working: Callable[[], bool]
    _refuse: Callable[[str], NoReturn]
    _counts_schedules: bool = False
    _waits: int = 0
    _last_waited_at: float = 0
    _last_change: float = 0
    _polls_at_rest: int = 0

    def is_idle(self) -> bool:
        """Asked once in each poll.

        It counts polls, and not the time since the last change. A slow write or a stalled process
        can use up that time, and what follows from it is then still to come.
        """
        last_change, self._last_change = self._last_change, self._outlook.changed_at
        is_at_rest = last_change == self._last_change and self._next() is None
        self._polls_at_rest = self._polls_at_rest + 1 if is_at_rest else 0
        return self._polls_at_rest * _POLL > _IDLE

    async def run(self, goal: Goal, timeout: float | None) -> None:
        seconds, began = seconds_in(timeout), self._clock.monotonic()
        self._polls_at_rest = 0
        with self._waiting():
            while not await goal.reached():
                waited = self._clock.monotonic() - began
                if waited >= seconds:
                    raise timed_out(goal, seconds)
                is_overdue = min(self._quiet_for(), waited) > _STUCK or waited > self._limit
                if is_overdue and not self._polls_at_rest:  # Rest is what an idle wait is for.
                    self._give_up_unless_hopeful(goal, waited, seconds)
                await asyncio.sleep(_POLL)

    async def wait_for(self, seconds: float, check: Callable[[], None]) -> None:
        if not seconds >= 0:
            raise ValueError(f"cannot advance by {seconds}: give seconds, from 0")
        if seconds > self._limit:
            self._refuse(f"a jump of {format_duration(seconds)}")
        end = self._clock.monotonic() + seconds
        with self._waiting():
            while (left := end - self._clock.monotonic()) > 0:
                check()
                await asyncio.sleep(min(left, _POLL))
            await self.settle()

    async def wait_for_next_timer(self) -> bool:
        self._refuse("step(), which knows every controller's timers")

    async def settle(self) -> None:
        began = self._clock.monotonic()
        while True:
            await asyncio.sleep(_POLL)
            waited = self._clock.monotonic() - began
            if min(waited, self._quiet_for()) > _SETTLED or waited > _LONGEST_SETTLING:
                pending = self._outlook.pending(schedules=False)
                if waited > _LONGEST_START or not any(each.is_prompt for each in pending):
                    return

    def check_absent_test(self) -> None:
        """Raises NeedsFake if the test seems to wait, in code of its own, for time to pass."""
        absent = 0 if self._waits else self._clock.monotonic() - self._last_waited_at
        if min(absent, self._quiet_for()) > _STUCK or absent > self._limit:
            pending = self._next()
            if pending and pending.seconds > self._limit - absent:
                self._needs_time_for(pending)

    @contextmanager
    def through_schedules(self) -> Iterator[None]:
        before, self._counts_schedules = self._counts_schedules, True
        try:
            yield
        finally:
            self._counts_schedules = before

    def _give_up_unless_hopeful(self, goal: Goal, waited: float, timeout: float) -> None:
        pending = self._next()
        if pending is None and self._quiet_for() > _STUCK and not goal.may_await_real_things():
            raise StuckError(goal.explain(GiveUpReason()))
        if pending is None and waited > self._limit:
            limit = f"gave up after {format_duration(self._limit)} of real time"
            raise StuckError(goal.explain(GiveUpReason(limit)))
        if pending and timeout > self._limit < waited + pending.seconds:
            self._needs_time_for(pending)

    def _needs_time_for(self, pending: Pending) -> NoReturn:
        due = f", due in {format_duration(round(pending.seconds))}" if pending.seconds > 1 else ""
        limit = format_duration(self._limit)
        self._refuse(f"virtual time: a wait may take {limit}, and this is for {pending.what}{due}")

    def _next(self) -> Pending | None:
        pending = [*self._outlook.pending(schedules=self._counts_schedules)]
        if self._is_working():
            pending.append(Pending("a container or a request"))
        if (timer := self._clock.next_timer()) is not None and timer < math.inf:
            pending.append(Pending("a timer of the node or of a controller", timer))
        return min(pending, key=lambda each: each.seconds, default=None)

    def _quiet_for(self) -> float:
        return self._clock.monotonic() - self._outlook.changed_at

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        self._waits += 1
        try:
            yield
        finally:
            self._waits -= 1
            self._last_waited_at = self._clock.monotonic()
