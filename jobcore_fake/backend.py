"""The Backend protocol, over the API server in memory."""

from __future__ import annotations

import builtins
from asyncio import sleep
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Literal, TypeVar, cast

import orjson

from jobcore import Clock, Json, PatchType, Resource, WatchEvent
from jobcore.runtime.informer.reflector import InProcessWatch
from jobcore_fake.api import ApiServer, LogOptions
from jobcore_fake.api.errors import bad_request
from jobcore_fake.api.writes import WriteOptions
from jobcore_fake.time.clock import VirtualClock

T = TypeVar("T")


class FakeBackend:
    """A Backend whose requests take no time, but let other tasks run first, as real ones do.

    `cluster.backend` is the one for a `FakeCluster`. `FakeBackend()` has an API server and a
    `VirtualClock` of its own, and nothing else: no node, controller or garbage collector.

    Objects are copied on the way in and out. `copy=False` is faster, and is for callers that send
    only well-typed JSON and never change an object that they have sent or received.
    """

    def __init__(self, api: ApiServer | None = None, *, copy: bool = True) -> None:
        self.api = api or ApiServer(VirtualClock())
        self._copying = copy

    @property
    def clock(self) -> Clock:
        return self.api.clock

    async def list(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        label_selector: str = "",
        field_selector: str = "",
        limit: int | None = None,
        continue_token: str | None = None,
    ) -> Json:
        await sleep(0)
        page = self.api.list(
            resource,
            namespace,
            label_selector=label_selector,
            field_selector=field_selector,
            limit=limit,
            continue_token=continue_token,
        )
        return self._copy(page)

    def watch(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        resource_version: str,
        label_selector: str = "",
        field_selector: str = "",
        timeout: int | None = None,
    ) -> AsyncGenerator[WatchEvent, None]:
        async def events(seconds: int | None, bookmarks: bool) -> AsyncGenerator[WatchEvent, None]:
            await sleep(0)
            with self.api.watch(
                resource,
                namespace,
                resource_version=resource_version,
                label_selector=label_selector,
                field_selector=field_selector,
                timeout=seconds,
                bookmarks=bookmarks,
            ) as watch:
                async for each in watch:
                    yield WatchEvent(each.type, self._copy(each.object)) if self._copying else each

        return InProcessWatch(events(timeout, bookmarks=True), events(None, bookmarks=False))

    async def get(self, resource: Resource, namespace: str | None, name: str) -> Json:
        await sleep(0)
        return self._copy(self.api.get(resource, namespace, name))

    async def create(
        self, resource: Resource, namespace: str | None, body: Json, *, strict: bool = False
    ) -> Json:
        body = self._copy(body)
        await sleep(0)
        return self._copy(self.api.create(resource, namespace, body, **self._options(strict)))

    async def patch(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json | builtins.list[Json],
        *,
        patch_type: PatchType = "merge",
        subresource: Literal["status"] | None = None,
        strict: bool = False,
    ) -> Json:
        body = self._copy(body)
        await sleep(0)
        reply = self.api.patch(
            resource,
            namespace,
            name,
            body,
            patch_type=patch_type,
            subresource=subresource,
            **self._options(strict),
        )
        return self._copy(reply)

    async def apply(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json,
        *,
        field_manager: str,
        force: bool = False,
        subresource: Literal["status"] | None = None,
        strict: bool = False,
    ) -> Json:
        """Server-side apply: see `jobcore.BackendWrapper.apply`."""
        body = self._copy(body)
        await sleep(0)
        reply, _ = self.api.apply(
            resource,
            namespace,
            name,
            body,
            force=force,
            subresource=subresource,
            **self._options(strict) | {"manager": field_manager},
        )
        return self._copy(reply)

    async def replace(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json,
        *,
        strict: bool = False,
    ) -> Json:
        """PUT the whole object: see `jobcore.BackendWrapper.replace`."""
        body = self._copy(body)
        await sleep(0)
        return self._copy(self.api.update(resource, namespace, name, body, **self._options(strict)))

    async def update_status(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json,
        *,
        strict: bool = False,
    ) -> Json:
        body = self._copy(body)
        await sleep(0)
        return self._copy(
            self.api.update_status(resource, namespace, name, body, **self._options(strict))
        )

    async def delete(
        self, resource: Resource, namespace: str | None, name: str, options: Json | None = None
    ) -> Json:
        options = self._copy(options)
        await sleep(0)
        return self._copy(self.api.delete(resource, namespace, name, options))

    async def logs(
        self,
        namespace: str,
        pod: str,
        container: str,
        *,
        follow: bool = False,
        previous: bool = False,
        timestamps: bool = False,
        since_time: str | None = None,
    ) -> AsyncGenerator[bytes, None]:
        await sleep(0)
        options = LogOptions(follow, previous, timestamps, since_time)
        async with aclosing(self.api.logs(namespace, pod, container, options)) as chunks:
            async for chunk in chunks:
                yield chunk

    async def server_time(self) -> float:
        """The API server's clock, in seconds since the epoch."""
        await sleep(0)
        return self.api.clock.now()

    def _options(self, strict: bool) -> WriteOptions:
        if strict:
            return {"field_validation": "Strict"}
        return {"field_validation": "Ignore"} if self._copying else {}

    def _copy(self, value: T) -> T:
        if not self._copying:
            return value
        try:
            return cast("T", orjson.loads(orjson.dumps(value)))
        except orjson.JSONEncodeError as error:
            raise bad_request(f"the body cannot be sent as JSON: {error}") from None
