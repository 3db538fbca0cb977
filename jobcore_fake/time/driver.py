"""The one thing that moves a cluster's clock, or gives up."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Sequence

from attrs import define, field, frozen

from jobcore import Json
from jobcore.model.wire import format_duration
from jobcore_fake.time.cluster_clock import ClusterClock
from jobcore_fake.time.collector import collecting_less_often
from jobcore_fake.time.errors import StuckError
from jobcore_fake.time.limits import GiveUpReason, RunningTotals, Stall, WaitLimits

_REAL_SLICE = 0.002
_REAL_SLICES = 500  # About a second.
_NEARLY_PRESENT = 60
_WALL_CLOCK_TICK = 0.02
_UNSEEN = "async code has waited a real second for something other than the cluster's clock"


@frozen
class Goal:
    """What a test waits for."""

    reached: Callable[[], Awaitable[bool]]
    """Asked whenever the cluster has settled."""
    stall: Stall
    explain: Callable[[GiveUpReason], str]
    may_await_real_things: Callable[[], bool]
    """Whether the user's code is running, which may wait for what the clock cannot see."""


@define
class Driver:
    """A test's waits go through `run`. `clients.Pacer` asks for single moves, for HTTP clients."""

    clock: ClusterClock
    limits: WaitLimits
    _totals: RunningTotals
    _unfinished_jobs: Callable[[], Sequence[Json]]
    _keeps_up_with_present: bool = field(default=False, init=False)

    def stall(self) -> Stall:
        """Start to measure a wait for the cluster as a whole."""
        return Stall(self.limits, self._totals, self.clock, self._unfinished_jobs)

    def stall_of(self, job: Callable[[], Json], runs_until_repeating: Callable[[], float]) -> Stall:
        """Start to measure a wait for one Job."""
        return Stall(self.limits, self._totals, self.clock, lambda: [job()], runs_until_repeating)

    async def run(self, goal: Goal, timeout: float | None) -> None:
        """Go from timer to timer until the goal is reached. Raises StuckError or TimeoutError."""
        if timeout is not None and not timeout >= 0:
            raise ValueError(f"timeout must be seconds, from 0, not {timeout!r}")
        with collecting_less_often():
            await self._run(goal, timeout)

    async def _run(self, goal: Goal, timeout: float | None) -> None:
        clock, real_slices = self.clock, 0
        deadline = clock.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            await clock.settle()
            if await goal.reached():
                return
            left, due = round(deadline - clock.monotonic(), 6), clock.next_timer()
            if due is None and not clock.held:
                if not goal.may_await_real_things():
                    raise StuckError(goal.explain(GiveUpReason()))
                if (real_slices := real_slices + 1) > _REAL_SLICES:
                    raise StuckError(goal.explain(GiveUpReason(_UNSEEN)))
                await asyncio.sleep(_REAL_SLICE)
            elif left <= 0:
                passed = f"the timeout of {format_duration(timeout or 0)} has passed"
                raise TimeoutError(goal.explain(GiveUpReason(passed, timed_out=True)))
            elif due is None or clock.held:  # A real process sets the pace, and has no limit.
                real_slices = 0
                await self.step()
            elif given_up := goal.stall.given_up():
                error = StuckError(goal.explain(given_up))
                error.add_note(self.limits.hint)
                raise error
            else:
                real_slices = 0
                goal.stall.count_timer()
                await (self.advance(left) if due > left else self.step())

    async def advance(self, seconds: float, check: Callable[[], None] = lambda: None) -> None:
        with collecting_less_often():
            await self.clock.advance(seconds, check)

    async def step(self) -> bool:
        """Move to the next timer or, while a real process runs, by a slice of real time."""
        return await self.clock.step()

    def meet_clients(self, *, may_set_date: bool) -> bool:
        """Whether the clock suits clients that compare timestamps with the machine's clock."""
        if not self._keeps_up_with_present:
            if may_set_date:
                self.clock.set_date(time.time())
            self._keeps_up_with_present = abs(time.time() - self.clock.now()) < _NEARLY_PRESENT
        return self._keeps_up_with_present

    async def follow_wall_clock(self) -> None:
        """Keep pace with real time until cancelled, for a controller in another process."""
        behind = 0 if self._keeps_up_with_present else time.time() - self.clock.now()
        while True:
            await self.advance(max(time.time() - behind - self.clock.now(), 0))
            await asyncio.sleep(_WALL_CLOCK_TICK)

    async def catch_up_with_present(self) -> None:
        """An idle cluster's clock stands still, and its next Job would be born old."""
        lag = int(time.time() - self.clock.now())
        if self._keeps_up_with_present and lag > 1 and self.clock.idle and not self.clock.held:
            await self.advance(lag)
