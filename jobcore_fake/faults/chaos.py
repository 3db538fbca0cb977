"""Faults for the controllers that a test runs in Python, and disturbances for their cluster."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

from jobcore import BATCH_JOBS, JOBS, Backend, Resource
from jobcore.runtime.service import Service
from jobcore_fake.cluster import FakeCluster
from jobcore_fake.cluster.base import Cluster
from jobcore_fake.faults.base import BaseChaos
from jobcore_fake.faults.chaos_monkey import ChaosMonkey
from jobcore_fake.faults.injector import FaultInjector
from jobcore_fake.faults.process import Main, Process
from jobcore_fake.faults.schedule import FaultSchedule
from jobcore_fake.faults.values import (
    DISTURBANCES,
    Disturbance,
    Fault,
    Faults,
    Injection,
    chances_of,
    require_among,
)


class Chaos(Service, BaseChaos):
    """Injects faults into a FakeCluster for the length of an `async with`.

    The same seed, cluster seed and code give the same run. Requests go through `backend`, which
    is the cluster's own unless given. `owners` are the resources that count as Jobs.

    Only the processes of `start` meet request faults. For HTTP clients, use `cluster.server.chaos`.
    The block raises RuntimeError at its end if request faults were set and no process made a call.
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
        if isinstance(cluster, Cluster):
            cluster._require_fake("fault injection")
        if not isinstance(cluster, FakeCluster):
            raise TypeError(f"Chaos needs an async FakeCluster, not a {type(cluster).__name__}")
        self._schedule = FaultSchedule(cluster.clock, cluster.timeline, seed)
        self._injector = FaultInjector(cluster.api, self._schedule)
        self._backend = backend or cluster.backend
        known = cluster._kinds.by_resource
        job_kinds = [kind for resource, kind in known.items() if resource in owners]
        other_owners = [resource for resource in owners if resource not in known]
        self._monkey = ChaosMonkey(cluster.api, self._schedule, job_kinds, other_owners)
        self._processes: list[Process] = []
        self._cleared_faults: list[Fault] = []
        self._is_running = False
        self.faults = faults or Faults()

    def start(self, main: Main, name: str | None = None) -> Process:
        """Run `await main(backend)` as a process whose requests and watches meet faults.

        `main` is called again after a crash, and after it raises BackendError. Any other error
        ends the process, and is raised at the end of the block.
        """
        self._require_running()
        name = name or f"process-{len(self._processes) + 1}"
        process = Process(self._injector, self._backend, main, name)
        self._processes.append(process)
        return process

    def disturb(self, fault: Disturbance, name: str | None = None) -> Injection:
        """Disturb the pod or Job of that name now. With no name, the seed picks the object."""
        require_among("fault", fault, DISTURBANCES)
        self._require_running()
        injection = self._monkey.disturb(fault, name)
        if injection is None:
            raise LookupError(f"no object{f' named {name!r}' if name else ''} suits {fault}")
        return injection

    def calm(self) -> None:
        """Start no more faults, and resume Jobs that `edit_spec` suspended.

        Faults under way run their course: late writes still land, and crashed processes restart.
        """
        self._require_running()
        self._cleared_faults += self._faults_asked_for()
        self._clear_faults()
        self._monkey.calm()

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        self._is_running = True
        self._monkey.start()
        try:
            yield
        finally:
            self._is_running = False
            self._monkey.stop()
            await self._end_processes()
        self._require_a_client_for_request_faults()

    async def _end_processes(self) -> None:
        supervisors = [process._supervisor for process in self._processes]
        for task in supervisors:
            task.cancel()
        tasks = [*supervisors, *self._injector.cancel_delayed_writes()]
        # A process's error replaces the block's own error, which it has most likely caused.
        for outcome in await asyncio.gather(*tasks, return_exceptions=True):
            if isinstance(outcome, Exception):
                raise outcome

    def _require_a_client_for_request_faults(self) -> None:
        asked = dict.fromkeys((*self._cleared_faults, *self._faults_asked_for()))
        unused = [fault for fault in asked if fault not in DISTURBANCES]
        if unused and not self._injector.has_seen_requests:
            raise RuntimeError(
                f"could not inject {', '.join(unused)}: no request came through the backend that "
                "chaos.start gives a process. For HTTP clients, use cluster.server.chaos"
            )

    def _faults_asked_for(self) -> list[Fault]:
        return [*chances_of(self.faults), *(shot.fault for shot in self._schedule.one_shots)]

    def _why_not_injectable(self, fault: Fault, resource: Resource | None) -> str | None:
        if fault in DISTURBANCES and not self._monkey.has_resources_for(fault):
            return "`owners` has no resource that the cluster runs as a Job"
        return None

    def _require_running(self) -> None:
        if not self._is_running:
            raise RuntimeError("use Chaos inside its `async with` block")
