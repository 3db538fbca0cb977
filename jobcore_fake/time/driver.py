"""The one thing that moves a cluster's clock, or gives up."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, Protocol

from attrs import define, field, frozen

from jobcore import Json
from jobcore.model.wire import format_duration
from jobcore_fake.time.cluster_clock import ClusterClock
from jobcore_fake.time.errors import StuckError
from jobcore_fake.time.limits import GiveUpReason, RunningTotals, Stall, WaitLimits
from jobcore_fake.time.reactions import ReactionTime

_REAL_SLICE = 0.002
_REAL_SLICES = 500  # About a second.
_NEARLY_PRESENT = 60
_WALL_CLOCK_TICK = 0.02
_UNSEEN = "async code has waited a real second for something other than the cluster's clock"


class OneJob(NamedTuple):
    """A Job as it now is, and after how many container runs the scripts only repeat."""

    job: Callable[[], Json]
    runs_until_repeating: Callable[[], float]


@frozen
class Goal:
    """What a test waits for."""

    reached: Callable[[], Awaitable[bool]]
    """Asked whenever the cluster has settled."""
    explain: Callable[[GiveUpReason], str]
    may_await_real_things: Callable[[], bool]
    """Whether the user's code is running, which may wait for what the clock cannot see."""
    only: OneJob | None = None
    may_be_a_client: bool = False
    """Whether the test awaits its own code, which may send HTTP requests."""
    needs_quiet_clients: bool = False
    """Whether the goal counts as reached only once HTTP clients have had time to undo that."""


class WaitDriver(Protocol):
    """What a test's waits need: `Driver`, or its counterpart on real time."""

    def is_idle(self) -> bool: ...
    async def run(self, goal: Goal, timeout: float | None) -> None: ...
    async def wait_for(self, seconds: float, check: Callable[[], None]) -> None: ...
    async def wait_for_next_timer(self) -> bool: ...


def seconds_in(timeout: float | None) -> float:
    if timeout is not None and not timeout >= 0:
        raise ValueError(f"timeout must be seconds, from 0, not {timeout!r}")
    return math.inf if timeout is None else timeout


def timed_out(goal: Goal, timeout: float) -> TimeoutError:
    passed = f"the timeout of {format_duration(timeout)} has passed"
    return TimeoutError(goal.explain(GiveUpReason(passed, timed_out=True)))


@define
class Driver:
    """A test's waits go through `run` and `wait_for`. `clients.Pacer` uses `advance`."""

    clock: ClusterClock
    limits: WaitLimits
    _totals: RunningTotals
    _unfinished_jobs: Callable[[], Sequence[Json]]
    _keeps_up_with_present: bool = field(default=False, init=False)

    def is_idle(self) -> bool:
        return self.clock.idle and not self.clock.held

    def stall(self) -> Stall:
        """Start to measure a wait for the cluster as a whole."""
        return Stall(self.limits, self._totals, self.clock, self._unfinished_jobs)

    def stall_of(self, job: Callable[[], Json], runs_until_repeating: Callable[[], float]) -> Stall:
        """Start to measure a wait for one Job."""
        return Stall(self.limits, self._totals, self.clock, lambda: [job()], runs_until_repeating)

    async def run(self, goal: Goal, timeout: float | None) -> None:
        """Go from timer to timer until the goal is reached. Raises StuckError or TimeoutError."""
        seconds = seconds_in(timeout)
        with self.clock.clients.during_wait(seconds) as reactions:
            await self._run(goal, seconds, reactions)

    async def _run(self, goal: Goal, timeout: float, reactions: ReactionTime) -> None:
        clock, client_seconds, real_slices = self.clock, self.limits.client_seconds, 0
        deadline = clock.monotonic() + timeout
        stall = self.stall_of(*goal.only) if goal.only else self.stall()
        if goal.may_be_a_client and clock.clients.servers:
            clock.clients.quiet_for = 0  # Its request may be on the way.
        while True:
            await clock.settle()
            if await reactions.ask(goal.reached):
                if goal.needs_quiet_clients and await reactions.pause_before_returning():
                    continue
                return
            left, due = round(deadline - clock.monotonic(), 6), clock.next_timer()
            if due is None and not clock.held:
                if await reactions.pause_before_giving_up(client_seconds):
                    continue
                unseen = _UNSEEN if goal.may_await_real_things() else ""
                if not unseen or (real_slices := real_slices + 1) > _REAL_SLICES:
                    raise self._noting_clients(StuckError(goal.explain(GiveUpReason(unseen))))
                await asyncio.sleep(_REAL_SLICE)
            elif left <= 0:
                if not clock.held and await reactions.pause_before_giving_up(client_seconds):
                    continue
                raise timed_out(goal, timeout)
            elif due is None or clock.held:  # A real process sets the pace, and has no limit.
                real_slices = 0
                await clock.step()
            elif await reactions.pause_before_moving():
                continue
            elif given_up := stall.given_up():
                error = StuckError(goal.explain(given_up))
                error.add_note(self.limits.hint)
                raise error
            else:
                real_slices = 0
                stall.count_timer()
                reactions.note_move()
                await self._move_towards(deadline)

    async def _move_towards(self, deadline: float) -> None:
        """Move to the next timer or the deadline, or to news for clients, whichever is first."""
        clock, quiet_for = self.clock, self.clock.clients.quiet_for
        while clock.clients.quiet_for >= quiet_for and not clock.held:
            left, due = round(deadline - clock.monotonic(), 6), clock.next_timer()
            if due is None or left <= 0:
                return
            stop = min(due, left)
            if clock.clients.servers and (clock.next_timer(background=True) or stop) < stop:
                await clock.step(background=True)
            else:
                await (clock.advance(left) if due > left else clock.step())
                return

    def _noting_clients(self, error: StuckError) -> StuckError:
        if self.clock.clients.servers and self.clock.clients.has_streamed:
            error.add_note(f"HTTP clients were given real time to act. {self.limits.hint}")
        return error

    async def wait_for(self, seconds: float, check: Callable[[], None]) -> None:
        """A test's `advance`. `check` is called before each move, and may raise to end it."""
        clock = self.clock
        with clock.clients.during_wait(seconds) as reactions:

            async def before_move() -> None:
                await self._let_clients_react(reactions)
                check()

            await clock.advance(seconds, before_move)
            while not clock.held and await reactions.pause_before_returning():
                await clock.settle()

    async def wait_for_next_timer(self) -> bool:
        """A test's `step`."""
        with self.clock.clients.during_wait(math.inf) as reactions:
            await self.clock.settle()
            await self._let_clients_react(reactions)
            return await self.clock.step()

    async def _let_clients_react(self, reactions: ReactionTime) -> None:
        while not self.clock.held and await reactions.pause_before_moving():
            await self.clock.settle()
        reactions.note_move()

    async def advance(self, seconds: float) -> None:
        await self.clock.advance(seconds)

    async def follow_process(self) -> None:
        """Let a real process that holds the clock run on, until it or a timer has news."""
        await self.clock.step()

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
