"""Time as one run of a process sees it, from its start to its crash."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from uuid import UUID, uuid5

from jobcore.clock import Clock, Timer


class ProcessClock(Clock):
    """A paused process runs no timer, and finds on waking that time has passed."""

    def __init__(self, clock: Clock, seed: int = 0) -> None:
        self.over = False
        self.inner = clock
        self._seed = seed
        self._pauses: list[Timer] = []
        self._deferred: list[Callable[[], object]] = []

    def now(self) -> float:
        return self.inner.now()

    def monotonic(self) -> float:
        return self.inner.monotonic()

    def call_later(
        self, delay: float, callback: Callable[[], object], *, background: bool = False
    ) -> Timer:
        timer = _PausableTimer(callback)
        timer.inner = self.inner.call_later(
            delay, lambda: self._when_awake(timer.ring), background=background
        )
        return timer

    def shutdown_timeout(self, delay: float) -> AbstractAsyncContextManager[object]:
        return self.inner.shutdown_timeout(delay)

    def new_uuid(self) -> UUID:
        return uuid5(self.inner.new_uuid(), str(self._seed))

    def pause(self, seconds: float) -> None:
        def resume() -> None:
            self._pauses.remove(timer)
            self._run_deferred()

        self._pauses.append(timer := self.inner.call_later(seconds, resume))

    def end(self) -> None:
        self.over = True
        while self._pauses:
            self._pauses.pop().cancel()
        self._run_deferred()

    async def awake(self) -> None:
        """Wait out a pause. After a crash, end the calling task, even in a `finally` block."""
        while self._pauses:
            woken = asyncio.Event()
            self._deferred.append(woken.set)
            await woken.wait()
        if self.over and (task := asyncio.current_task()):
            task.cancel("the process has crashed")
            await asyncio.sleep(0)

    def _when_awake(self, callback: Callable[[], object]) -> None:
        self._deferred.append(callback)
        self._run_deferred()

    def _run_deferred(self) -> None:
        while self._deferred and not self._pauses:
            self._deferred.pop(0)()


class _PausableTimer:
    """A timer that can be cancelled even after it has come due during a pause."""

    inner: Timer

    def __init__(self, callback: Callable[[], object]) -> None:
        self._callback: Callable[[], object] | None = callback

    def ring(self) -> None:
        if self._callback:
            self._callback()

    def cancel(self) -> None:
        self._callback = None
        self.inner.cancel()
