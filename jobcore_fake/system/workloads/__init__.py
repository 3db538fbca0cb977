"""The controllers of CronJobs, Deployments, ReplicaSets, StatefulSets and DaemonSets.

Each is a Reconciler, in a module named for its resource. It is imported and started when the first
object of its kind is created.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib import import_module

from jobcore import CRON_JOBS, BackendWrapper, Json, Resource
from jobcore.runtime import Manager
from jobcore.runtime.errors import log_error
from jobcore.runtime.service import Service
from jobcore_fake.api import ApiServer
from jobcore_fake.api.kinds.workloads import DAEMON_SETS, DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS
from jobcore_fake.backend import FakeBackend
from jobcore_fake.system.workloads.cron_clock import CronClock
from jobcore_fake.system.workloads.watchdogs import ClockWithoutWatchdogs

_MODULES = {
    CRON_JOBS: "cron_jobs",
    DAEMON_SETS: "daemon_sets",
    DEPLOYMENTS: "deployments",
    REPLICA_SETS: "replica_sets",
    STATEFUL_SETS: "stateful_sets",
}


class WorkloadControllers(Service):
    """Use it in an `async with`."""

    def __init__(self, api: ApiServer) -> None:
        self.cron_clock = CronClock(api.clock)
        self._api = api
        self._unstarted = {resource.plural for resource in _MODULES}
        self._tasks: list[asyncio.Task[None]] = []

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        for resource in filter(self._api.count, _MODULES):
            self._start(resource)
        unsubscribe = self._api.subscribe(None, self._on_write)
        try:
            yield
        finally:
            unsubscribe()
            self._unstarted.clear()
            for task in self._tasks:
                task.cancel()
            if self._tasks:
                await asyncio.wait(self._tasks)

    def _on_write(self, _: str, resource: Resource, old: Json | None, new: Json | None) -> None:
        if resource.plural in self._unstarted and resource in _MODULES:
            self._api.clock.call_later(0, partial(self._start, resource))

    def _start(self, resource: Resource) -> None:
        if resource.plural in self._unstarted:
            self._unstarted.remove(resource.plural)
            name = f"controller of {resource}"
            self._tasks.append(asyncio.create_task(self._run(resource), name=name))

    async def _run(self, resource: Resource) -> None:
        api = self._api
        clock = self.cron_clock if resource == CRON_JOBS else ClockWithoutWatchdogs(api.clock)
        # By the inner backend's clock, a logged error finds the test that it is to fail.
        backend = BackendWrapper(FakeBackend(api, copy=False), clock=clock)
        try:
            reconciler = import_module(f"{__name__}.{_MODULES[resource]}").reconciler()
            async with Manager(backend, reconciler):
                await asyncio.Future()
        except Exception as error:
            log_error(backend, error, "The controller of %s has stopped", resource)
