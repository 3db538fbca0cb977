"""What a part is, and how several run together for as long as this process may work."""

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
    Sequence,
)
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeAlias, TypeVar

from attrs import define

from jobcore.backend import Backend
from jobcore.model.resources import Resource
from jobcore.runtime.informer import Informer
from jobcore.runtime.queue import QueueMetrics, WorkQueue
from jobcore.runtime.service import Service, background
from jobcore.runtime.store import JsonInformer
from jobcore.runtime.watches import SharedWatches

if TYPE_CHECKING:
    from jobcore.runtime.telemetry import Telemetry

K = TypeVar("K", bound=Hashable)
Task: TypeAlias = Callable[[Backend], Awaitable[object]]


@define
class ControlLoop(Generic[K]):
    """Workers that take keys from a queue once the informers that fill it have listed."""

    queue: WorkQueue[K]
    handle: Callable[[K], Awaitable[None]]
    workers: int
    informers: Sequence[Informer[Any]]
    service: AbstractAsyncContextManager[object]  # Entered before the workers, and left after.
    grace: float  # The seconds that keys in hand get at a clean stop.
    slow_after: float | None = None  # A key that takes longer gives up its place among the workers.
    on_error: Callable[[K, BaseException], object] | None = None
    running: bool = False


class Shared:
    """What the parts of one process have in common."""

    def __init__(
        self,
        backend: Backend,
        namespaces: Collection[str] = (),
        telemetry: Telemetry | None = None,
        queue_metrics: Callable[[str], QueueMetrics] | None = None,
    ) -> None:
        self.backend = backend
        self.namespaces = namespaces
        self.telemetry = telemetry
        self.queue_metrics = queue_metrics or (telemetry.queue if telemetry else None)
        self._informers: dict[Resource, JsonInformer] = {}

    def informer(self, resource: Resource) -> JsonInformer:
        """Made on first use, so that no JSON is kept of a resource that no reconciler reads."""
        if resource not in self._informers:
            self._informers[resource] = JsonInformer(self.backend, resource, self.namespaces)
        return self._informers[resource]


class Part(ABC):
    """Something that a Manager can run: a Reconciler, or the Job controller."""

    @abstractmethod
    def _build_loop(self, shared: Shared) -> ControlLoop[Any]:
        """A loop that remembers nothing. Each term as leader gets a new one."""


class RunningParts(Service):
    """Entering waits until every cache is filled or waits for a CRD, and raises what stops that.

    Leaving stops the loops side by side: each takes no new key, and gives the keys in hand its
    grace period. Then they all leave their services. Watches and functions run until then. If the
    block is cancelled or a part has died, everything is cancelled at once.
    """

    def __init__(self, shared: Shared, parts: Sequence[Part | Task], *, wait_for_crds: bool):
        self._backend = shared.backend
        self._functions = [part for part in parts if not isinstance(part, Part)]
        self._loops = [part._build_loop(shared) for part in parts if isinstance(part, Part)]
        self._watches = SharedWatches(shared.backend, wait_for_crds=wait_for_crds)
        informers = dict.fromkeys(each for loop in self._loops for each in loop.informers)
        self._reflectors = {each: each._share(self._watches) for each in informers}
        self._tasks: list[asyncio.Task[None]] = []
        self._stop_asked, self._left = asyncio.Event(), asyncio.Event()
        self._all_at_rest = asyncio.Barrier(len(self._loops) or 1)

    @property
    def ready(self) -> bool:
        return bool(self._tasks) and all(loop.running for loop in self._loops)

    async def until_failure(self) -> NoReturn:
        """Wait for a watch or a part to die, and raise what killed it."""
        await asyncio.wait(self._tasks, return_when=asyncio.FIRST_COMPLETED)
        if not self._left.is_set():
            self._raise_failure()
        raise asyncio.CancelledError  # Another task has left the block, so this wait is void.

    def ask_to_stop(self) -> None:
        """Make `until_asked_to_stop` return, and entering stop waiting for the caches."""
        self._stop_asked.set()

    async def until_asked_to_stop(self, *or_until: Coroutine[Any, Any, None]) -> None:
        """If a watch or a part dies first, raise what killed it."""
        async with background(self._stop_asked.wait(), *or_until) as waits:
            await asyncio.wait([*waits, *self._tasks], return_when=asyncio.FIRST_COMPLETED)
        self._raise_failure()

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        loops, functions = map(self._run_loop, self._loops), map(self._call, self._functions)
        async with background(*loops, *self._watches.start(), *functions) as self._tasks:
            await self.until_asked_to_stop(self._watches.answered())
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
        self._left.set()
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
                await self._all_at_rest.abort()
                raise
            # A reconciler's last call may delete a Job, whose pods another loop's service releases.
            with suppress(asyncio.BrokenBarrierError):
                await self._all_at_rest.wait()

    async def _work_until_stopped(self, loop: ControlLoop[Any]) -> None:
        async with background(self._work(loop), self._left.wait()) as tasks:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if loop.running:
                with suppress(TimeoutError):
                    async with self._backend.clock.shutdown_timeout(loop.grace):
                        await asyncio.wait(tasks)

    async def _work(self, loop: ControlLoop[Any]) -> None:
        try:
            for informer in loop.informers:
                for reflector in self._reflectors[informer]:
                    await reflector.filled.wait()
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

    async def _call(self, function: Task) -> None:
        await self._watches.answered()
        await function(self._backend)
        await asyncio.Future()  # Having finished is not having died.

    def _raise_failure(self) -> None:
        for task in self._tasks:
            if task.done():
                error = None if task.cancelled() else task.exception()
                raise error or RuntimeError("a part was cancelled from outside its Manager")
