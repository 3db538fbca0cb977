"""The Job controllers that a cluster runs by itself."""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Mapping
from typing import Any

from jobcore import JOB, Backend, Controller, Json, Resource
from jobcore.model.keys import BUILTIN_MANAGER, DEFAULT_MANAGER
from jobcore_fake.api import Objects
from jobcore_fake.jobs import JobKinds

EVERY_MANAGER = (None, BUILTIN_MANAGER, DEFAULT_MANAGER)


def managers_in(options: Mapping[str, Any]) -> list[str | None]:
    managed_by = options["managed_by"]
    return [managed_by] if managed_by is None or isinstance(managed_by, str) else [*managed_by]


def check_options(controller: bool, options: Mapping[str, object]) -> None:
    if options and not controller:
        raise TypeError(f"with controller=False, nothing takes {', '.join(options)}")


class Controllers:
    """One for Jobs, and one for each custom kind from the moment that such an object exists.

    Each runs in a task of its own, since a fixture is set up and torn down by different tasks.
    """

    def __init__(
        self, api: Objects, backend: Backend, kinds: JobKinds, options: Mapping[str, Any]
    ) -> None:
        self._api = api
        self._backend = backend
        self._options = options
        self._unstarted = dict(kinds.by_resource)
        self._tasks: list[asyncio.Task[None]] = []
        self._stopped = False

    @property
    def managers(self) -> Collection[str | None]:
        return managers_in(self._options)

    async def start(self) -> None:
        ready = self._launch(JOB.resource)
        try:
            await ready.wait()
            self.check()
        except BaseException:
            await self.stop()
            raise
        for resource in self._unstarted:
            self._api.subscribe(resource, self._on_write)

    async def stop(self) -> None:
        self._stopped = True
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)

    def check(self) -> None:
        """Raise, once, whatever has stopped a controller."""
        for task in self._tasks:
            if task.done() and not task.cancelled():
                self._tasks.remove(task)
                task.result()

    def _on_write(self, _: str, resource: Resource, old: Json | None, new: Json | None) -> None:
        self._api.clock.call_later(0, lambda: self._launch_once(resource))

    def _launch_once(self, resource: Resource) -> None:
        if resource in self._unstarted and not self._stopped:
            self._launch(resource)

    def _launch(self, resource: Resource) -> asyncio.Event:
        controller = Controller(self._backend, kind=self._unstarted.pop(resource), **self._options)
        ready = asyncio.Event()

        async def run() -> None:
            async with controller:
                ready.set()
                await controller.run_forever()

        self._tasks.append(task := asyncio.create_task(run(), name=f"controller of {resource}"))
        task.add_done_callback(lambda _: ready.set())
        return ready
