"""One process that runs controllers: its lease, its endpoint, and its start and stop."""

from __future__ import annotations

import asyncio
import logging
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import chain
from random import Random
from typing import TYPE_CHECKING

from attrs import evolve

from jobcore.backend import ApiError, Backend, BackendError
from jobcore.model.resources import LEASES
from jobcore.runtime.leader import LeaderElector, LeadershipLost
from jobcore.runtime.manager.runnable import ManagerContext, Runnable, RunnableFunc, RunnableGroup
from jobcore.runtime.queue import QueueMetrics
from jobcore.runtime.rights import LEASE_RIGHT, Right
from jobcore.runtime.service import Service, supervised
from jobcore.runtime.signals import is_stop_signal, stopped_by

if TYPE_CHECKING:
    from prometheus_client import CollectorRegistry

    from jobcore.runtime.manager.metrics import RuntimeMetrics

logger = logging.getLogger(__name__)

_OUTAGE_PAUSE = (1, 3)


class Manager(Service):
    """Runs reconcilers and Job controllers, with one list and watch for each resource.

    A runnable is a Reconciler, a `jobcore.Controller` that has not been entered, or an async
    function that takes the backend. Such a function is called once the caches are filled, and is
    cancelled when the lease ends.

    Use `await manager.run()` in a program, and `async with` in a test. Entering waits for the
    lease and for the caches. If a runnable dies, the others are stopped, the block is cancelled,
    and the runnable's error is raised. Leaving the block, even with an error, starts no new call,
    and gives running calls 10 s to finish while the lease is still held.

    `namespaces` narrows what is watched. With a `lease`, given as (namespace, name), only one
    replica works at a time. A lease that lapses in an outage is taken up again, with empty
    caches. If another replica has taken it, LeadershipLost is raised.

    `listen`, a (host, port), serves /metrics, /healthz and /readyz, and needs the metrics extra.
    The metrics go in `registry`, or in a new one. To measure the Reconcilers' queues in another
    way, let `queue_metrics(name)` return a QueueMetrics for each.

    `preflight` is awaited once the endpoint is up, before anything else. A missing CRD is logged
    and waited for while the other runnables work, or is an ApiError without `wait_for_crds`.

    `rights` are what your own code needs beyond what its Reconcilers declare.

    `namespaces`, `lease`, `listen` and `preflight` are also attributes, which a command line may
    change before the start.
    """

    def __init__(
        self,
        backend: Backend,
        *runnables: Runnable | RunnableFunc,
        namespaces: Collection[str] = (),
        lease: tuple[str, str] | None = None,
        listen: tuple[str, int] | None = None,
        registry: CollectorRegistry | None = None,
        queue_metrics: Callable[[str], QueueMetrics] | None = None,
        preflight: Callable[[], Awaitable[object]] | None = None,
        wait_for_crds: bool = True,
        rights: Iterable[Right] = (),
    ) -> None:
        for name, pair, shape in (
            ("lease", lease, "namespace, name"),
            ("listen", listen, "host, port"),
        ):
            if pair is not None and not (isinstance(pair, tuple) and len(pair) == 2):
                raise TypeError(f"{name} must be a ({shape}) pair, not {pair!r}")
        self._backend = backend
        self.namespaces = [namespaces] if isinstance(namespaces, str) else list(namespaces)
        self.lease, self.listen, self._registry = lease, listen, registry
        self._queue_metrics, self._more_rights = queue_metrics, list(rights)
        self.preflight, self._wait_for_crds = preflight, wait_for_crds
        self._metrics: RuntimeMetrics | None = None
        self._group: RunnableGroup | None = None
        self._standing_by = False
        self._started = asyncio.Event()
        self._stopping = False
        self._runnables: list[Runnable | RunnableFunc] = []
        for runnable in runnables:
            self.add(runnable)

    def add(self, runnable: Runnable | RunnableFunc) -> None:
        """Add one more runnable, before the start."""
        if self._context is not None:
            raise RuntimeError("this Manager has started: add its runnables before that")
        if isinstance(runnable, type) or not (isinstance(runnable, Runnable) or callable(runnable)):
            raise TypeError(
                f"add a Reconciler(...), a Controller(...) or an async function, not {runnable!r}"
            )
        if isinstance(runnable, Runnable):
            runnable._check_joins(self._backend, self._runnables)
        self._runnables.append(runnable)

    @property
    def runnables(self) -> list[Runnable | RunnableFunc]:
        """What it has been given to run."""
        return [*self._runnables]

    def rights(self) -> list[Right]:
        """What it needs to be allowed, each with its namespaces, or with none for the cluster."""
        own = (each._rights() for each in self._runnables if isinstance(each, Runnable))
        placed = [
            evolve(
                right,
                namespaces=(right.namespaces or self.namespaces)
                if right.resource.namespaced
                else (),
            )
            for right in chain(*own, self._more_rights)
        ]
        if self.lease:
            placed.append(evolve(LEASE_RIGHT, namespaces=self.lease[:1]))
        return list(dict.fromkeys(placed))

    @property
    def ready(self) -> bool:
        """What /readyz says: every runnable is working, or this replica waits for the lease.

        A standby counts as ready, or a rolling update would wait for ever for it to lead.
        """
        return self._standing_by or (self._group is not None and self._group.ready)

    async def run(self) -> None:
        """Work until SIGTERM or SIGINT. Then let running calls finish, and hand the lease over."""
        with stopped_by(signal.SIGTERM, signal.SIGINT):
            async with self:
                await asyncio.Future()
        logger.info("Stopped")

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        if not self._runnables:
            raise ValueError("this Manager has nothing to run: give it a Reconciler or Controller")
        async with AsyncExitStack() as stack:
            await self._serve_metrics(stack)
            if self.preflight:
                await self.preflight()
            work = self._lead(*self.lease) if self.lease else self._work(self._backend)
            async with supervised(work) as working:
                try:
                    await self._started.wait()
                    yield
                except asyncio.CancelledError as error:
                    if is_stop_signal(error):
                        await self._stop_cleanly(working)
                    raise
                except (Exception, SystemExit):
                    await self._stop_cleanly(working)
                    raise
                await self._stop_cleanly(working)

    async def _stop_cleanly(self, working: asyncio.Task[None]) -> None:
        """With no runnable running, as on a standby, there is nothing to wait for."""
        self._stopping = True
        if self._group:
            self._group.ask_to_stop()
            await working

    async def _serve_metrics(self, stack: AsyncExitStack) -> None:
        if not self.listen and self._registry is None:
            return
        try:
            from jobcore.runtime.manager.endpoint import process_registry, serve_endpoint
            from jobcore.runtime.manager.metrics import RuntimeMetrics
        except ImportError as error:
            raise ImportError(f"{error}: listen= needs `pip install 'jobcore[metrics]'`") from None
        registry = process_registry() if self._registry is None else self._registry
        self._metrics = RuntimeMetrics(registry)
        if self.lease:
            self._metrics.show_leadership(self.lease[1], lambda: self._group is not None)
        if self.listen:
            endpoint = serve_endpoint(*self.listen, registry, lambda: self.ready)
            await stack.enter_async_context(endpoint)

    async def _lead(self, namespace: str, name: str) -> None:
        identity = None
        while True:
            logger.info("Waiting for the lease %s/%s", namespace, name)
            leader = LeaderElector(self._backend, namespace, name, identity=identity)
            identity = leader.identity
            self._standing_by = True
            try:
                with suppress(LeadershipLost):
                    async with leader:
                        self._standing_by = False
                        return await self._work(leader.backend)
            finally:
                self._standing_by = False
            logger.warning("Stopped all work: the lease %s/%s is no longer ours", namespace, name)
            if self._stopping:
                return None
            holder = await self._holder_once_reachable(namespace, name)
            if holder != identity:
                rival = holder or "another process"
                raise LeadershipLost(f"lost the lease {namespace}/{name} to {rival}")

    async def _work(self, backend: Backend) -> None:
        """Run the runnables until one dies, they are asked to stop, or this task is cancelled."""
        context = ManagerContext(
            backend,
            self.namespaces,
            metrics=self._metrics,
            queue_metrics=self._queue_metrics,
            wait_for_crds=self._wait_for_crds,
        )
        self._group = RunnableGroup(context, self._runnables)
        try:
            async with self._group:
                self._started.set()
                await self._group.until_asked_to_stop()
        finally:
            self._group = None

    async def _holder_once_reachable(self, namespace: str, name: str) -> str | None:
        clock = self._backend.clock
        random = Random(clock.now())
        while True:
            try:
                stored = await self._backend.get(LEASES, namespace, name)
            except BackendError as error:
                if isinstance(error, ApiError) and error.code == 404:
                    return None
                logger.warning("Cannot read the lease: %s", error)
                await clock.sleep(max(error.retry_after, random.uniform(*_OUTAGE_PAUSE)))
            else:
                holder: str | None = stored.get("spec", {}).get("holderIdentity")
                return holder
