"""What a Manager can run, and how several runnables start and stop together."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Collection,
    Coroutine,
    Hashable,
    Iterable,
    Sequence,
)
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeAlias, TypeVar

from attrs import define

from jobcore.backend import Backend
from jobcore.runtime.informer import Informer, SharedInformerFactory
from jobcore.runtime.queue import QueueMetrics, WorkQueue
from jobcore.runtime.rights import Right
from jobcore.runtime.service import Service, background

if TYPE_CHECKING:
    from jobcore.runtime.manager.metrics import RuntimeMetrics

K = TypeVar("K", bound=Hashable)
RunnableFunc: TypeAlias = Callable[[Backend], Awaitable[object]]


@define
class ControlLoop(Generic[K]):
    """Workers that take keys from a queue, once the informers' caches have synced."""

    queue: WorkQueue[K]
    handle: Callable[[K], Awaitable[None]]
    workers: int
    informers: Sequence[Informer[Any]]
    service: AbstractAsyncContextManager[object]  # Entered before the workers, and left after.
    grace: float  # The seconds that running calls get at a clean stop.
    slow_after: float | None = None  # This and `on_error` go to `WorkQueue.process`.
    on_error: Callable[[K, BaseException], object] | None = None
    running: bool = False


class ManagerContext:
    """What a Manager gives its runnables. Each term as leader has a new one, with empty caches."""

    def __init__(
        self,
        backend: Backend,
        namespaces: Collection[str] = (),
        *,
        metrics: RuntimeMetrics | None = None,
        queue_metrics: Callable[[str], QueueMetrics] | None = None,
        wait_for_crds: bool = False,
    ) -> None:
        self.backend, self.namespaces, self.metrics = backend, namespaces, metrics
        self.queue_metrics = queue_metrics or (metrics.queue if metrics else None)
        self.informers = SharedInformerFactory(backend, namespaces, wait_for_crds=wait_for_crds)


class Runnable(ABC):
    """A controller that a Manager can run: a Reconciler, or the Job controller."""

    @abstractmethod
    def _build_loop(self, context: ManagerContext) -> ControlLoop[Any]:
        """Called for each term as leader. The new loop must remember nothing of the last."""

    def _rights(self) -> Iterable[Right]:
        return ()

    @abstractmethod
    def _check_joins(self, backend: Backend, others: Sequence[object]) -> None:
        """Raise ValueError if it cannot run in a Manager with this backend and these runnables."""


class RunnableGroup(Service):
    """Entering waits for the first lists, and raises the error of a list that the server refuses.

    Leaving stops the loops together. First each takes no new key, and gives its running calls a
    grace period. When all workers have stopped, the loops leave their services. Watches and
    functions run until then. If the block is cancelled or a runnable has died, everything is
    cancelled at once.
    """

    def __init__(
        self, context: ManagerContext, runnables: Sequence[Runnable | RunnableFunc]
    ) -> None:
        self._backend, self._informers = context.backend, context.informers
        self._functions = [each for each in runnables if not isinstance(each, Runnable)]
        self._loops = [
            each._build_loop(context) for each in runnables if isinstance(each, Runnable)
        ]
        self._tasks: list[asyncio.Task[None]] = []
        self._stop_asked, self._stopping = asyncio.Event(), asyncio.Event()
        self._all_workers_stopped = asyncio.Barrier(len(self._loops) or 1)

    @property
    def ready(self) -> bool:
        return bool(self._tasks) and all(loop.running for loop in self._loops)

    async def until_failure(self) -> NoReturn:
        """Wait for a watch or a runnable to die, and raise its error."""
        await asyncio.wait(self._tasks, return_when=asyncio.FIRST_COMPLETED)
        if not self._stopping.is_set():
            self._raise_failure()
        raise asyncio.CancelledError  # Another task has left the block, and nothing can fail now.

    def ask_to_stop(self) -> None:
        """Make `until_asked_to_stop` return. Entering then stops waiting for the lists too."""
        self._stop_asked.set()

    async def until_asked_to_stop(self, *or_until: Coroutine[Any, Any, None]) -> None:
        """If a watch or a runnable dies first, raise its error."""
        async with background(self._stop_asked.wait(), *or_until) as waits:
            await asyncio.wait([*waits, *self._tasks], return_when=asyncio.FIRST_COMPLETED)
        self._raise_failure()

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        watches = self._informers.start(each for loop in self._loops for each in loop.informers)
        loops, functions = map(self._run_loop, self._loops), map(self._call, self._functions)
        async with background(*loops, *watches, *functions) as self._tasks:
            await self.until_asked_to_stop(self._informers.wait_for_first_lists())
            try:
                yield
            except (Exception, SystemExit):
                if not any(task.done() for task in self._tasks):
                    await self._stop_loops()
                raise
            else:
                await self._stop_loops()
            finally:
                self._take_no_more_keys()

    def _take_no_more_keys(self) -> None:
        self._stopping.set()
        for loop in self._loops:
            loop.queue._abandon()

    async def _stop_loops(self) -> None:
        self._take_no_more_keys()
        if self._loops:
            await asyncio.wait(self._tasks[: len(self._loops)])

    async def _run_loop(self, loop: ControlLoop[Any]) -> None:
        async with loop.service:
            try:
                await self._work_until_stopped(loop)
            except BaseException:
                await self._all_workers_stopped.abort()
                raise
            # A reconciler's last call may delete a Job. The Job controller's service must not
            # finish before that, or the Job's pods would keep their finalizer.
            with suppress(asyncio.BrokenBarrierError):
                await self._all_workers_stopped.wait()

    async def _work_until_stopped(self, loop: ControlLoop[Any]) -> None:
        async with background(self._work(loop), self._stopping.wait()) as tasks:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if loop.running:
                with suppress(TimeoutError):
                    async with self._backend.clock.shutdown_timeout(loop.grace):
                        await asyncio.wait(tasks)

    async def _work(self, loop: ControlLoop[Any]) -> None:
        try:
            await self._informers.wait_for_cache_sync(loop.informers)
            loop.running = True
            await loop.queue.process(
                loop.handle,
                workers=loop.workers,
                slow_after=loop.slow_after,
                on_error=loop.on_error,
            )
        finally:
            loop.running = False
            loop.queue.shut_down()

    async def _call(self, function: RunnableFunc) -> None:
        await self._informers.wait_for_first_lists()
        await function(self._backend)
        await asyncio.Future()  # A function may return, but a task that ends counts as dead.

    def _raise_failure(self) -> None:
        for task in self._tasks:
            if task.done():
                error = None if task.cancelled() else task.exception()
                raise error or RuntimeError("a runnable was cancelled from outside its Manager")
