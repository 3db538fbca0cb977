"""Real time, with a record of the timers that are set."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from typing import NoReturn

from jobcore import SystemClock, Timer


class RealClock(SystemClock):
    """`on_error` hears what a timer raises, and `refuse` raises NeedsFake."""

    def __init__(
        self, on_error: Callable[[Exception], object], refuse: Callable[[str], NoReturn]
    ) -> None:
        self._on_error, self._refuse = on_error, refuse
        self._started = time.monotonic()
        self._foreground: dict[_RealTimer, float] = {}

    def start_counting(self) -> None:
        self._started = time.monotonic()

    def monotonic(self) -> float:
        return time.monotonic() - self._started

    def call_later(
        self, delay: float, callback: Callable[[], object], *, background: bool = False
    ) -> Timer:
        def fire() -> None:
            timer.cancel()
            try:
                callback()
            except Exception as error:
                self._on_error(error)

        timer = _RealTimer(asyncio.get_running_loop().call_later(delay, fire), self._foreground)
        if not background:
            self._foreground[timer] = time.monotonic() + delay
        return timer

    def next_timer(self) -> float | None:
        """Seconds until the next timer that is not a background one."""
        return min(self._foreground.values()) - time.monotonic() if self._foreground else None

    def cancel_timers(self) -> None:
        for timer in [*self._foreground]:
            timer.cancel()

    async def advance(self, seconds: float) -> None:
        self._refuse("a clock that a test can move")

    async def step(self) -> bool:
        self._refuse("a clock that a test can move")


class _RealTimer:
    def __init__(self, handle: asyncio.TimerHandle, pending: dict[_RealTimer, float]) -> None:
        self._handle, self._pending = handle, pending

    def cancel(self) -> None:
        self._handle.cancel()
        self._pending.pop(self, None)
