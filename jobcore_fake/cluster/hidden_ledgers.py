"""Where the fake's own controller keeps the ledger of an ordinary Job.

On a real cluster such a Job is run by the built-in controller, and has no ledger annotation. So
here the annotation is taken off what the controller writes, and put back on what it reads.
"""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from jobcore import JOBS, Json, Resource, WatchEvent
from jobcore.model.keys import BUILTIN_MANAGER, LEDGER
from jobcore.runtime.informer.reflector import InProcessWatch
from jobcore_fake.api import ApiServer
from jobcore_fake.backend import FakeBackend


class HiddenLedgers(FakeBackend):
    """Not a BackendWrapper, which would add its cost to every request about a pod."""

    def __init__(self, api: ApiServer) -> None:
        super().__init__(api, copy=False)
        # By Job UID, each ledger with the first resourceVersion that it goes with. Older ledgers
        # are kept for the watch, which may be behind.
        self._ledgers: dict[str, deque[tuple[int, str]]] = {}

    async def list(self, resource: Resource, namespace: str | None = None, **options: Any) -> Json:
        page = await super().list(resource, namespace, **options)
        return page | {"items": [*map(self._restore, page["items"])]} if resource == JOBS else page

    async def get(self, resource: Resource, namespace: str | None, name: str) -> Json:
        obj = await super().get(resource, namespace, name)
        return self._restore(obj) if resource == JOBS else obj

    async def update_status(
        self, resource: Resource, namespace: str | None, name: str, body: Json, **options: Any
    ) -> Json:
        if resource != JOBS:
            return await super().update_status(resource, namespace, name, body, **options)
        await asyncio.sleep(0)  # Other tasks run first, as before any request to the fake.
        return self._store_status(namespace, name, body)

    def watch(
        self, resource: Resource, namespace: str | None = None, **options: Any
    ) -> AsyncGenerator[WatchEvent, None]:
        events = super().watch(resource, namespace, **options)
        if resource != JOBS or not isinstance(events, InProcessWatch):
            return events
        untimed = self._with_ledgers(events.untimed)
        return InProcessWatch(untimed, untimed)  # Only a reflector watches through here.

    async def _with_ledgers(
        self, events: AsyncGenerator[WatchEvent, None]
    ) -> AsyncGenerator[WatchEvent, None]:
        async with aclosing(events):
            async for event in events:
                if event.object["metadata"].get("uid") not in self._ledgers:
                    yield event
                    continue
                restored = WatchEvent(event.type, self._restore(event.object))
                self._forget_ledgers_before(event)
                yield restored

    def _store_status(self, namespace: str | None, name: str, body: Json) -> Json:
        api = self.api
        old = api.get(JOBS, namespace, name)
        uid, annotations = old["metadata"]["uid"], dict(_annotations(body))
        ledger = annotations.pop(LEDGER, None)
        is_ordinary = old["spec"].get("managedBy", BUILTIN_MANAGER) == BUILTIN_MANAGER
        # A ledger that a client has put on the Job is no secret, and stays where it is.
        if ledger is None or not is_ordinary or LEDGER in _annotations(old):
            new = api.update_status(JOBS, namespace, name, body)
            self._ledgers.pop(uid, None)
            return new
        new = api.update_status(JOBS, namespace, name, _annotated(body, annotations))
        if ledger != _annotations(self._restore(old)).get(LEDGER):
            if _version(new) == _version(old):
                # The new version is what makes a write that carries the old ledger conflict.
                new = api.touch(JOBS, namespace, name)
            self._ledgers.setdefault(uid, deque()).append((_version(new), ledger))
        return self._restore(new)

    def _restore(self, job: Json) -> Json:
        """The Job with the ledger that it had at its version."""
        for since, ledger in reversed(self._ledgers.get(job["metadata"]["uid"], ())):
            if since <= _version(job):
                return _annotated(job, {LEDGER: ledger} | _annotations(job))
        return job

    def _forget_ledgers_before(self, event: WatchEvent) -> None:
        job, metadata = event.object, event.object["metadata"]
        history = self._ledgers[metadata["uid"]]
        while len(history) > 1 and history[1][0] <= _version(job):
            history.popleft()
        if event.type == "DELETED":  # It may only have stopped matching the watch's selector.
            stored = self.api.peek(JOBS, metadata["namespace"], metadata["name"])
            if stored is None or stored["metadata"]["uid"] != metadata["uid"]:
                self._ledgers.pop(metadata["uid"], None)


def _version(job: Json) -> int:
    return int(job["metadata"]["resourceVersion"])


def _annotations(job: Json) -> Json:
    return job["metadata"].get("annotations") or {}


def _annotated(job: Json, annotations: Json) -> Json:
    return job | {"metadata": job["metadata"] | {"annotations": annotations}}
