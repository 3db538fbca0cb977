"""Work that runs in the background for the length of an `async with`."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from types import TracebackType
from typing import Any, Self

_STOPS = (asyncio.CancelledError, KeyboardInterrupt, SystemExit)


class ListenError(OSError):
    """An endpoint's address is taken, or is not one of this machine's."""


class Service(ABC):
    _context: AbstractAsyncContextManager[None] | None = None

    @abstractmethod
    def _running(self) -> AbstractAsyncContextManager[None]: ...

    async def __aenter__(self) -> Self:
        if self._context is not None:
            raise RuntimeError(f"this {type(self).__name__} was already started: make a new one")
        self._context = self._running()
        await self._context.__aenter__()
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        assert self._context is not None
        await self._context.__aexit__(kind, error, traceback)


@asynccontextmanager
async def background(*work: Coroutine[Any, Any, Any]) -> AsyncIterator[list[asyncio.Task[Any]]]:
    """Run tasks beside a block, and end them with it.

    Unlike a TaskGroup it leaves the block's exceptions unwrapped, and may be left from another
    task than the one that entered it, as test fixtures do.
    """
    tasks = [asyncio.create_task(each) for each in work]
    try:
        yield tasks
    finally:
        for task in tasks:
            task.cancel()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    for outcome in outcomes:
        # Any BaseException, because `pytest.fail` raises one. The event loop has already raised a
        # task's KeyboardInterrupt or SystemExit.
        if isinstance(outcome, BaseException) and not isinstance(outcome, _STOPS):
            raise outcome


@asynccontextmanager
async def supervised(work: Coroutine[Any, Any, None]) -> AsyncIterator[asyncio.Task[None]]:
    """Like `background`, but if the task fails, cancel the block at once and raise its error."""
    in_block = True

    def interrupt(task: asyncio.Task[None]) -> None:
        if in_block and not task.cancelled() and task.exception():
            block.reschedule(0)

    # An expiring timeout cancels the block, and tells our cancellation from anyone else's.
    async with background(work) as (task,):
        try:
            async with asyncio.timeout(None) as block:
                task.add_done_callback(interrupt)
                yield task
        except TimeoutError:
            if not block.expired():
                raise
        finally:
            in_block = False


def is_cancellation(error: BaseException) -> bool:
    """Whether this task is being cancelled, and did not merely await something that was."""
    task = asyncio.current_task()
    return isinstance(error, asyncio.CancelledError) and bool(task and task.cancelling())
