"""The user's handle on all faults of one cluster."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager, suppress

from jobcore import BATCH_JOBS, JOBS, Backend, BackendError, Resource
from jobcore.runtime.service import Service
from jobcore_fake.cluster import FakeCluster
from jobcore_fake.faults.backend import SharedParts
from jobcore_fake.faults.dice import Dice
from jobcore_fake.faults.disturber import Disturber
from jobcore_fake.faults.injector import Injector, require_among
from jobcore_fake.faults.process import Main, Process
from jobcore_fake.faults.values import (
    DISTURBANCES,
    FAULTS_OF,
    Disturbance,
    Faults,
    Injection,
)


class Chaos(Service, Injector):
    """Injects faults into a FakeCluster for the length of an `async with`.

    The same seed, cluster seed and code give the same run. Requests go through `backend`, which
    is the cluster's own unless given. `owners` are the resources that count as Jobs.
    """

    _faults_of = FAULTS_OF

    def __init__(
        self,
        cluster: FakeCluster,
        faults: Faults | None = None,
        *,
        seed: int = 0,
        backend: Backend | None = None,
        owners: Collection[Resource] = (JOBS, BATCH_JOBS),
    ) -> None:
        if not isinstance(cluster, FakeCluster):
            raise TypeError(f"Chaos needs an async FakeCluster, not a {type(cluster).__name__}")
        self._dice = Dice(cluster.clock, cluster.timeline, Faults(), seed)
        self.faults = faults or Faults()
        self._shared = SharedParts(
            cluster.api, backend or cluster.backend, self._dice, self._send_later
        )
        self._job_kinds = [kind for r, kind in cluster._kinds.by_resource.items() if r in owners]
        self._other_owners = [each for each in owners if each not in cluster._kinds.by_resource]
        self._disturber: Disturber | None = None
        self._processes: list[Process] = []
        self._late_writes: list[asyncio.Task[None]] = []

    def start(self, main: Main, name: str | None = None) -> Process:
        """Run `await main(backend)` as a process whose requests and watches meet faults.

        It is called anew after a crash, and after it raises BackendError. Anything else that it
        raises ends the process, and is raised at the end of the block.
        """
        self._require_running()
        process = Process(self._shared, main, name or f"process-{len(self._processes) + 1}")
        self._processes.append(process)
        return process

    def disturb(self, fault: Disturbance, name: str | None = None) -> Injection:
        """Do it now, to the pod or Job of that name, or else to one that the seed picks."""
        require_among("fault", fault, DISTURBANCES)
        injection = self._require_running().disturb(fault, name)
        if injection is None:
            raise LookupError(f"no object{f' named {name!r}' if name else ''} suits {fault}")
        return injection

    def calm(self) -> None:
        """Start no more faults, and resume Jobs that `edit_spec` suspended.

        Those under way run their course: late writes still land, and crashed processes restart.
        """
        self._stop_striking()
        self._require_running().calm()

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        disturber = Disturber(self._shared.api, self._dice, self._job_kinds, self._other_owners)
        self._disturber = disturber
        try:
            yield
        finally:
            self._disturber = None
            disturber.close()
            tasks = [*(process._supervisor for process in self._processes), *self._late_writes]
            for task in tasks:
                task.cancel()
            # A process's error replaces the block's own, of which it is most likely the cause.
            for outcome in await asyncio.gather(*tasks, return_exceptions=True):
                if isinstance(outcome, Exception):
                    raise outcome

    def _send_later(self, seconds: float, send: Callable[[], Awaitable[object]]) -> None:
        async def land() -> None:
            await self._shared.api.clock.sleep(seconds)
            with suppress(BackendError):
                await send()

        self._late_writes.append(asyncio.create_task(land()))

    def _require_running(self) -> Disturber:
        if self._disturber is None:
            raise RuntimeError("use Chaos inside its `async with` block")
        return self._disturber
