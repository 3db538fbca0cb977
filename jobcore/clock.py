"""Time, as everything outside the pure core sees it."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Protocol
from uuid import UUID, uuid4


class Timer(Protocol):
    """A callback that `Clock.call_later` has scheduled."""

    def cancel(self) -> None:
        """Keep the callback from running, if it has not yet."""


class Clock(ABC):
    """A source of time and timers.

    `background` marks housekeeping that goes on for ever, such as renewing a lease. A virtual
    clock still fires such a timer, but counts a cluster with no other timer as idle.
    """

    @abstractmethod
    def now(self) -> float:
        """Seconds since the epoch, for timestamps."""

    @abstractmethod
    def monotonic(self) -> float:
        """Seconds that never go back, for intervals."""

    @abstractmethod
    def call_later(
        self, delay: float, callback: Callable[[], object], *, background: bool = False
    ) -> Timer:
        """Run the callback on the event loop once the delay has passed."""

    async def sleep(self, delay: float, *, background: bool = False) -> None:
        woken = asyncio.Event()
        timer = self.call_later(delay, woken.set, background=background)
        try:
            await woken.wait()
        finally:
            timer.cancel()

    @asynccontextmanager
    async def timeout(self, delay: float, *, background: bool = False) -> AsyncIterator[None]:
        """`asyncio.timeout` on this clock."""
        async with asyncio.timeout(None) as limit:
            timer = self.call_later(delay, lambda: limit.reschedule(0), background=background)
            try:
                yield
            finally:
                timer.cancel()

    def shutdown_timeout(self, delay: float) -> AbstractAsyncContextManager[object]:
        """A timeout for a wait during shutdown, when nobody moves a virtual clock any more.

        On a virtual clock it expires as soon as every task is blocked and time stands still.
        """
        return asyncio.timeout(delay)

    def new_uuid(self) -> UUID:
        """An ID that no other call returns, in any process that follows the same time.

        Draw identities and jitter from here, and a run on simulated time can be replayed.
        """
        return uuid4()


class SystemClock(Clock):
    """Real time."""

    def now(self) -> float:
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    def call_later(
        self, delay: float, callback: Callable[[], object], *, background: bool = False
    ) -> Timer:
        return asyncio.get_running_loop().call_later(delay, callback)
