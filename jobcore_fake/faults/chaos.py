"""The user's handle on all faults of one cluster."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import asynccontextmanager, suppress

from jobcore import BATCH_JOBS, JOBS, Backend, BackendError, Resource
from jobcore.runtime.service import Service
from jobcore_fake.cluster import FakeCluster
from jobcore_fake.faults.backend import Surroundings
from jobcore_fake.faults.dice import Dice, Scripted
from jobcore_fake.faults.disturber import Disturber
from jobcore_fake.faults.process import Main, Process
from jobcore_fake.faults.values import (
    DISTURBANCES,
    FAULTS_OF,
    REQUEST_FAULTS,
    Disturbance,
    Faults,
    Injection,
    RequestFault,
    Verb,
    require_seconds,
)


class Chaos(Service):
    """Injects faults into a FakeCluster for the length of an `async with`.

    The same seed, cluster seed and code give the same run. Requests go through `backend`, which
    is the cluster's own unless given. `owners` are the resources that count as Jobs.
    """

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
        self._around = Surroundings(
            cluster.api, backend or cluster.backend, self._dice, self._send_later
        )
        self._owners = owners
        self._disturber: Disturber | None = None
        self._processes: list[Process] = []
        self._late_writes: list[asyncio.Task[None]] = []

    @property
    def faults(self) -> Faults:
        """The chances now in force. Assign to change them."""
        return self._dice.faults

    @faults.setter
    def faults(self, faults: Faults) -> None:
        if not isinstance(faults, Faults):
            raise TypeError(f"give the chances as Faults(...), not {faults!r}")
        self._dice.faults = faults

    @property
    def injected(self) -> Sequence[Injection]:
        """Every fault so far, in order. The cluster's timeline shows them too."""
        return self._dice.injected

    def start(self, main: Main, name: str | None = None) -> Process:
        """Run `await main(backend)` as a process whose requests and watches meet faults.

        It is called anew after a crash, and after it raises BackendError. Anything else that it
        raises ends the process, and is raised at the end of the block.
        """
        self._require_running()
        process = Process(self._around, main, name or f"process-{len(self._processes) + 1}")
        self._processes.append(process)
        return process

    def once(
        self,
        fault: RequestFault,
        verb: Verb | None = None,
        resource: Resource | None = None,
        *,
        skip: int = 0,
        seconds: float | None = None,
    ) -> None:
        """Strike the next request or watch event that matches, after letting `skip` of them by."""
        _require_among("fault", fault, REQUEST_FAULTS)
        if verb is not None:
            _require_among("verb", verb, FAULTS_OF)
            if fault not in FAULTS_OF[verb]:
                raise ValueError(f"{fault} cannot strike a {verb}")
        if not isinstance(resource, Resource | None):
            raise TypeError(f"resource must be a Resource, such as jobcore.PODS, not {resource!r}")
        if not (isinstance(skip, int) and skip >= 0):
            raise ValueError(f"skip must be a whole number from 0, not {skip!r}")
        if seconds is not None:
            require_seconds("seconds", seconds)
        self._dice.script.append(Scripted(fault, verb, resource, skip, seconds))

    def disturb(self, fault: Disturbance, name: str | None = None) -> Injection:
        """Do it now, to the pod or Job of that name, or else to one that the seed picks."""
        _require_among("fault", fault, DISTURBANCES)
        injection = self._require_running().disturb(fault, name)
        if injection is None:
            raise LookupError(f"no object{f' named {name!r}' if name else ''} suits {fault}")
        return injection

    def calm(self) -> None:
        """Start no more faults, and resume Jobs that `edit_spec` suspended.

        Those under way run their course: late writes still land, and crashed processes restart.
        """
        self.faults = Faults(longest=self.faults.longest)
        self._dice.script.clear()
        self._require_running().calm()

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        self._disturber = disturber = Disturber(self._around.api, self._dice, self._owners)
        try:
            yield
        finally:
            self._disturber = None
            disturber.close()
            tasks = [*(process._supervisor for process in self._processes), *self._late_writes]
            for task in tasks:
                task.cancel()
            # Also over the block's own error, which a process that died has most likely caused.
            for outcome in await asyncio.gather(*tasks, return_exceptions=True):
                if isinstance(outcome, Exception):
                    raise outcome

    def _send_later(self, seconds: float, send: Callable[[], Awaitable[object]]) -> None:
        async def land() -> None:
            await self._around.api.clock.sleep(seconds)
            with suppress(BackendError):
                await send()

        self._late_writes.append(asyncio.create_task(land()))

    def _require_running(self) -> Disturber:
        if self._disturber is None:
            raise RuntimeError("use Chaos inside its `async with` block")
        return self._disturber


def _require_among(name: str, value: str, allowed: Collection[str]) -> None:
    if value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
