"""What a part is, and how several run together for as long as this process may work."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Hashable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeAlias, TypeVar

from attrs import define

from jobcore.backend import Backend
from jobcore.model.resources import Resource
from jobcore.runtime.informer import Informer
from jobcore.runtime.queue import WorkQueue
from jobcore.runtime.service import Service, background
from jobcore.runtime.store import JsonInformer
from jobcore.runtime.watches import SharedWatches

if TYPE_CHECKING:
    from jobcore.runtime.telemetry import Telemetry

K = TypeVar("K", bound=Hashable)
Task: TypeAlias = Callable[[Backend], Awaitable[object]]

SLOW_SECONDS = 5  # A key that takes longer gives up its place among the workers.


@define
class ControlLoop(Generic[K]):
    """Workers that take keys from a queue once the informers that fill it have listed."""

    queue: WorkQueue[K]
    handle: Callable[[K], Awaitable[None]]
    workers: int
    informers: Sequence[Informer[Any]]
    service: AbstractAsyncContextManager[object]  # Entered before the workers, and left after.
    running: bool = False


class Shared:
    """What the parts of one process have in common."""

    def __init__(
        self, backend: Backend, namespaces: Collection[str] = (), telemetry: Telemetry | None = None
    ) -> None:
        self.backend = backend
        self.namespaces = namespaces
        self.telemetry = telemetry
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
    """Entering waits until every cache is filled or waits for a CRD, and raises what stops that."""

    def __init__(self, shared: Shared, parts: Sequence[Part | Task], *, wait_for_crds: bool):
        self._backend = shared.backend
        self._functions = [part for part in parts if not isinstance(part, Part)]
        self._loops = [part._build_loop(shared) for part in parts if isinstance(part, Part)]
        self._watches = SharedWatches(shared.backend, wait_for_crds=wait_for_crds)
        informers = dict.fromkeys(each for loop in self._loops for each in loop.informers)
        self._reflectors = {each: each._share(self._watches) for each in informers}
        self._tasks: list[asyncio.Task[None]] = []
        self._left = False

    @property
    def ready(self) -> bool:
        return bool(self._tasks) and all(loop.running for loop in self._loops)

    async def until_failure(self) -> NoReturn:
        """Wait for a watch or a part to die, and raise what killed it."""
        await asyncio.wait(self._tasks, return_when=asyncio.FIRST_COMPLETED)
        if not self._left:
            self._raise_failure()
        raise asyncio.CancelledError  # Another task has left the block, so this wait is void.

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for loop in self._loops:
                await stack.enter_async_context(loop.service)
                stack.callback(loop.queue.shut_down)
            work = *map(self._work, self._loops), *map(self._call, self._functions)
            self._tasks = await stack.enter_async_context(background(*self._watches.start(), *work))
            async with background(self._watches.answered()) as answered:
                await asyncio.wait([*answered, *self._tasks], return_when=asyncio.FIRST_COMPLETED)
            self._raise_failure()
            try:
                yield
            finally:
                self._left = True

    async def _work(self, loop: ControlLoop[Any]) -> None:
        for informer in loop.informers:
            for reflector in self._reflectors[informer]:
                await reflector.filled.wait()
        loop.running = True
        try:
            await loop.queue.process(loop.handle, workers=loop.workers, slow_after=SLOW_SECONDS)
        finally:
            loop.running = False

    async def _call(self, function: Task) -> None:
        await self._watches.answered()
        await function(self._backend)
        await asyncio.Future()  # Having finished is not having died.

    def _raise_failure(self) -> None:
        for task in self._tasks:
            if task.done():
                error = None if task.cancelled() else task.exception()
                raise error or RuntimeError("a part was cancelled from outside its Manager")
