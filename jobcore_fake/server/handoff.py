"""Running a coroutine on the cluster's loop, for a caller on any thread or loop."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class BlockedError(RuntimeError):
    """The cluster's loop did not take up a request, and never will."""

    def __init__(self) -> None:
        super().__init__(
            "the fake cluster's event loop is blocked, most likely by this very call: a "
            "synchronous client cannot run on the loop of an async test. Call it through "
            "asyncio.to_thread, or use SyncFakeCluster (the jobcore_sync_cluster fixture)"
        )


class Handoff(Generic[T]):
    """Wait for it once. The result is None if the loop has closed, or cancels the work.

    Work that the loop has not taken up within `pickup` seconds is never begun, and the wait
    raises BlockedError. A caller that stops waiting cancels the work.
    """

    def __init__(
        self, loop: asyncio.AbstractEventLoop, work: Callable[[], Coroutine[Any, Any, T]]
    ) -> None:
        self._loop, self._work = loop, work
        self._claim = threading.Lock()  # Goes to the loop that begins, or the caller that gives up.
        self._task: asyncio.Task[T] | None = None

    async def wait(self, pickup: float | None = None) -> T | None:
        if (here := asyncio.get_running_loop()) is self._loop:
            return await self._work()
        ended, is_blocked = asyncio.Event(), False

        def give_up_unless_begun() -> None:
            nonlocal is_blocked
            if is_blocked := self._claim.acquire(blocking=False):
                ended.set()

        timer = here.call_later(pickup, give_up_unless_begun) if pickup else None
        try:
            if call_soon(self._loop, self._begin, lambda _: call_soon(here, ended.set)):
                await ended.wait()
            if is_blocked:
                raise BlockedError
            return self._result()
        finally:
            if timer:
                timer.cancel()
            self._cancel()

    def wait_blocking(self, timeout: float | None, pickup: float | None = None) -> T | None:
        """Raises TimeoutError."""
        if asyncio._get_running_loop() is self._loop:
            raise BlockedError
        ended = threading.Event()
        try:
            if not call_soon(self._loop, self._begin, lambda _: ended.set()):
                return None
            if pickup and (timeout is None or pickup <= timeout):
                if not ended.wait(pickup) and self._claim.acquire(blocking=False):
                    raise BlockedError
                timeout = timeout and timeout - pickup
            if not ended.wait(timeout):
                raise TimeoutError
            return self._result()
        finally:
            self._cancel()

    def _begin(self, on_end: Callable[[object], object]) -> None:
        if self._claim.acquire(blocking=False):
            self._task = self._loop.create_task(self._work())
            self._task.add_done_callback(on_end)

    def _result(self) -> T | None:
        return self._task.result() if self._task and not self._task.cancelled() else None

    def _cancel(self) -> None:
        if not (self._claim.acquire(blocking=False) or (self._task and self._task.done())):
            call_soon(self._loop, lambda: self._task and self._task.cancel())


def call_soon(
    loop: asyncio.AbstractEventLoop, callback: Callable[..., object], *arguments: object
) -> bool:
    """From any thread. False if the loop is closed."""
    with suppress(RuntimeError):
        loop.call_soon_threadsafe(callback, *arguments)
        return True
    return False
