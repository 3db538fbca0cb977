"""A cluster's virtual clock, which also has to get along with real time."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from itertools import count
from uuid import NAMESPACE_OID, UUID, uuid5

from jobcore_fake.time.clock import VirtualClock
from jobcore_fake.time.reactions import ClientActivity
from jobcore_fake.time.settling import BusyObserver

_SLICE = 0.01


class ClusterClock(VirtualClock):
    """While it is `held` by a real process, `advance` and `step` keep to the wall clock's pace."""

    def __init__(
        self, is_held: Callable[[], bool], start: float | None = None, seed: int = 0
    ) -> None:
        super().__init__(start)
        self.clients = ClientActivity()
        self._is_held = is_held
        self._followed_until = 0.0
        self._seed, self._uuids = seed, count()

    @property
    def held(self) -> bool:
        return self._is_held()

    def new_uuid(self) -> UUID:
        return uuid5(NAMESPACE_OID, f"{self._seed} {next(self._uuids)}")

    def report_busy_spells_to(self, observer: BusyObserver) -> None:
        self._probe.observer = observer

    def set_date(self, now: float) -> None:
        """Change what `now` reads, by whole seconds. No time passes, so no timer fires."""
        self._start += int(now - self.now())

    async def advance(
        self, seconds: float, before_move: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        """`before_move` may take real time, or raise to end a long wait early."""
        if not 0 < seconds < float("inf"):
            return await super().advance(seconds)
        target = self.monotonic() + seconds
        await self.settle()
        # Any timer may start a process, so time moves from one timer to the next.
        while round(target - self.monotonic(), 6) > 0:
            if before_move:
                await before_move()
            left = round(target - self.monotonic(), 6)
            if self.held:
                left = min(left, await self._real_slice(), target - self.monotonic())
            await super().advance(max(0, min(left, self.next_timer(background=True) or left)))
        return None

    async def step(self, *, background: bool = False) -> bool:
        await self.settle()
        if not self.held:
            return await super().step(background=background)
        elapsed = await self._real_slice()
        await super().advance(min(elapsed, self.next_timer(background=True) or elapsed))
        return True

    async def _real_slice(self) -> float:
        """Let real time pass, and say how much of it no other caller has accounted for."""
        began = time.monotonic()
        await asyncio.sleep(_SLICE)
        now = time.monotonic()
        elapsed, self._followed_until = now - max(began, self._followed_until), now
        return elapsed
