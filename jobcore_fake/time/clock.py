"""Virtual time, on an ordinary event loop: it stands still until a caller moves it."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from heapq import heapify, heappop, heappush
from itertools import count

from jobcore import Clock, Timer
from jobcore.runtime import service
from jobcore_fake.time.errors import SpinError
from jobcore_fake.time.settling import IdleProbe

_DEFAULT_START = 1_767_225_600  # 2026-01-01T00:00:00Z
_TICKS_PER_SECOND = 1_000_000  # Whole ticks, so that sums of delays do not drift.
_LONGEST_DELAY = 1e11  # Keeps an infinite delay finite, and its date printable.


class VirtualClock(Clock):
    """A clock that moves only by `advance` and `step`.

    `start` is in seconds since the epoch, cut to a whole one. The default is 2026-01-01T00:00:00Z.

    It patches nothing: `asyncio.sleep` and sockets stay on real time, and a task that waits for
    one of them counts as blocked. `max_turns` is how many turns of the event loop may pass at one
    instant before `settle` raises SpinError.
    """

    def __init__(self, start: float | None = None, *, max_turns: int = 300_000) -> None:
        self._start = _DEFAULT_START if start is None else int(start)
        self._ticks = 0
        self._order = count()
        self._foreground = _Schedule()
        self._background = _Schedule()
        self._probe = IdleProbe(max_turns)
        self._targets: list[int] = []  # Where the calls to `advance` now under way will stop.

    def now(self) -> float:
        return self._start + self._ticks / _TICKS_PER_SECOND

    def monotonic(self) -> float:
        return self._ticks / _TICKS_PER_SECOND

    def call_later(
        self, delay: float, callback: Callable[[], object], *, background: bool = False
    ) -> Timer:
        if delay <= 0 and (loop := asyncio._get_running_loop()):
            return loop.call_soon(callback)
        schedule = self._background if background else self._foreground
        return schedule.add(self._ticks + _to_ticks(delay), next(self._order), callback)

    @asynccontextmanager
    async def shutdown_timeout(self, delay: float) -> AsyncIterator[None]:
        async def expire_at_standstill() -> None:
            with suppress(SpinError):  # A hot loop would never end either.
                await self._standstill()
            limit.reschedule(0)

        async with (
            self.timeout(delay),
            asyncio.timeout(None) as limit,
            service.background(expire_at_standstill()),
        ):
            yield

    def next_timer(self, *, background: bool = False) -> float | None:
        """Seconds until the next timer, if any. Background timers count only when asked for."""
        due = self._next_due(background)
        return None if due is None else (due - self._ticks) / _TICKS_PER_SECOND

    @property
    def idle(self) -> bool:
        """Whether only background timers are pending. Call `settle` first."""
        return self._foreground.first() is None

    async def settle(self) -> None:
        """Return once every other task is blocked. Time does not move."""
        await self._probe.wait()
        while self._next_due(background=True) == self._ticks:
            self._fire_next()
            await self._probe.wait()

    async def _standstill(self) -> None:
        """Return once every other task is blocked, and none is about to move time."""
        await self._probe.wait(last=True)

    async def advance(self, seconds: float) -> None:
        """Move time on, stopping at each timer to let its consequences play out."""
        if not 0 <= seconds <= _LONGEST_DELAY:
            raise ValueError(f"cannot advance by {seconds}: give 0 to {_LONGEST_DELAY:g} seconds")
        await self._run_to(self._ticks + _to_ticks(seconds))

    async def step(self, *, background: bool = False) -> bool:
        """Move to the next timer and settle. False, with time unmoved, if there is none.

        Background timers fire on the way, but are a place to stop only when asked for.
        """
        await self.settle()
        if self._next_due(background) is None:
            return False
        # A background timer may add or cancel the timer that we are heading for.
        while (due := self._next_due(background)) is not None:
            await self._move_on()
            if self._ticks >= due:
                break
        return True

    async def _run_to(self, target: int) -> None:
        # As a timer, the target also stops other callers from jumping over it.
        marker = self._background.add(target, next(self._order), lambda: None)
        self._targets.append(target)
        try:
            await self.settle()
            while self._ticks < target:
                await self._move_on()
        finally:
            self._targets.remove(target)
            marker.cancel()

    async def _move_on(self) -> None:
        # A caller that has reached its target gets to see that time first.
        if self._ticks not in self._targets:
            self._fire_next()
        await self.settle()

    def _next_due(self, background: bool) -> int | None:
        schedule = self._earliest() if background else self._foreground
        first = schedule.first()
        return first[0] if first else None

    def _earliest(self) -> _Schedule:
        foreground, background = self._foreground.first(), self._background.first()
        if background and (not foreground or background < foreground):
            return self._background
        return self._foreground

    def _fire_next(self) -> None:
        """Jump to the earliest instant with timers, and fire them in the order they were set."""
        instant = self._next_due(background=True)
        while (first := (schedule := self._earliest()).first()) and first[0] == instant:
            self._ticks = first[0]
            schedule.pop()()


def _to_ticks(seconds: float) -> int:
    if seconds <= 0:
        return 0
    return round(min(seconds, _LONGEST_DELAY) * _TICKS_PER_SECOND) or 1


class _Schedule:
    """Timers in order of (due tick, order of creation)."""

    def __init__(self) -> None:
        self._heap: list[tuple[int, int]] = []
        self._callbacks: dict[int, Callable[[], object]] = {}

    def add(self, due: int, order: int, callback: Callable[[], object]) -> Timer:
        heappush(self._heap, (due, order))
        self._callbacks[order] = callback
        return _VirtualTimer(self, order)

    def first(self) -> tuple[int, int] | None:
        heap = self._heap
        while heap and heap[0][1] not in self._callbacks:
            heappop(heap)
        return heap[0] if heap else None

    def pop(self) -> Callable[[], object]:
        """Remove the timer that `first` has just given."""
        return self._callbacks.pop(heappop(self._heap)[1])

    def cancel(self, order: int) -> None:
        self._callbacks.pop(order, None)
        if len(self._heap) > 2 * len(self._callbacks) + 64:
            self._heap = [entry for entry in self._heap if entry[1] in self._callbacks]
            heapify(self._heap)


class _VirtualTimer:
    __slots__ = ("_order", "_schedule")

    def __init__(self, schedule: _Schedule, order: int) -> None:
        self._schedule = schedule
        self._order = order

    def cancel(self) -> None:
        self._schedule.cancel(self._order)
