"""The Backend that one run of a process is given: each request may meet a fault on its way."""

from __future__ import annotations

import builtins
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection
from contextlib import aclosing, suppress
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple, TypeVar

from jobcore import (
    PODS,
    ApiError,
    Backend,
    BackendError,
    Json,
    Resource,
    TransportError,
    WatchEvent,
)
from jobcore.backend import SupportsBugReports, forward_capabilities
from jobcore_fake.api import ApiServer
from jobcore_fake.faults.dice import Dice
from jobcore_fake.faults.process_clock import ProcessClock
from jobcore_fake.faults.refusals import refusal, timed_out
from jobcore_fake.faults.values import FAULTS_OF, Injection, RequestFault, Verb
from jobcore_fake.faults.watches import WatchFaults

B = TypeVar("B")

_STREAM_FAULTS: tuple[RequestFault, ...] = ("failed_read",)
_OLDEST_SNAPSHOT = 60  # Writes ago.


class SharedParts(NamedTuple):
    """What all processes share."""

    api: ApiServer
    backend: Backend
    dice: Dice
    send_later: Callable[[float, Callable[[], Awaitable[object]]], None]


class FaultyBackend:
    def __init__(
        self,
        shared: SharedParts,
        process: str,
        clock: ProcessClock,
        crash: Callable[[float], None],
        *,
        restarted: bool,
    ) -> None:
        self.clock = clock
        self._api, self._inner, self._dice, self._send_later = shared
        self._process = process
        self._crash = crash
        self._restarted = restarted
        self._listed: set[Resource] = set()
        self._behind_until: dict[Resource, float] = {}
        self._watch_faults = WatchFaults(self._dice, clock, process)
        forward_capabilities(
            self._inner,
            self,
            apply=partial(self._optional_write, "apply"),
            replace=partial(self._optional_write, "replace"),
            report_bug=self._report_bug,
        )

    async def get(self, resource: Resource, namespace: str | None, name: str) -> Json:
        fault = await self._open(FAULTS_OF["get"], "get", resource, name)
        return await self._reply(self._inner.get(resource, namespace, name), fault)

    async def list(self, resource: Resource, namespace: str | None = None, **options: Any) -> Json:
        first = self._restarted and resource not in self._listed
        fault = await self._open(FAULTS_OF["list" if first else "get"], "list", resource)
        self._listed.add(resource)
        if fault and fault.fault == "old_snapshot":
            self._behind_until[resource] = fault.time + fault.seconds
            age = self._dice.random.randint(1, _OLDEST_SNAPSHOT)
            version = str(max(1, self._api.resource_version - age))
            with suppress(ApiError):  # The server no longer has that version.
                old = self._api.list(resource, namespace, resource_version=version, **options)
                return deepcopy(old)
        return await self._reply(self._inner.list(resource, namespace, **options), fault)

    async def watch(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        resource_version: str,
        **options: Any,
    ) -> AsyncGenerator[WatchEvent, None]:
        await self._open(_STREAM_FAULTS, "watch", resource)
        self._watch_faults.check_version(resource, resource_version)
        events = self._inner.watch(
            resource, namespace, resource_version=resource_version, **options
        )
        async with aclosing(events):
            async for event in events:
                if event.type != "BOOKMARK":
                    await self._watch_faults.before_event(resource, event.object["metadata"])
                if (lag := self._behind_until.get(resource, 0) - self.clock.monotonic()) > 0:
                    await self.clock.sleep(lag)
                await self._connect()
                yield event

    async def logs(self, *target: str, **options: Any) -> AsyncGenerator[bytes, None]:
        await self._open(_STREAM_FAULTS, "get", PODS)
        async with aclosing(self._inner.logs(*target, **options)) as chunks:
            async for chunk in chunks:
                await self._connect()
                yield chunk

    async def create(
        self, resource: Resource, namespace: str | None, body: Json, **options: Any
    ) -> Json:
        metadata = body.get("metadata") or {}
        name = metadata.get("name") or metadata.get("generateName") or ""
        send = partial(self._inner.create, resource, namespace, **options)
        return await self._write("create", resource, name, send, body)

    async def patch(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json | builtins.list[Json],
        **options: Any,
    ) -> Json:
        send = partial(self._inner.patch, resource, namespace, name, **options)
        return await self._write("patch", resource, name, send, body)

    async def update_status(
        self, resource: Resource, namespace: str | None, name: str, body: Json, **options: Any
    ) -> Json:
        send = partial(self._inner.update_status, resource, namespace, name, **options)
        return await self._write("update_status", resource, name, send, body)

    async def delete(
        self, resource: Resource, namespace: str | None, name: str, options: Json | None = None
    ) -> Json:
        send = partial(self._inner.delete, resource, namespace, name)
        return await self._write("delete", resource, name, send, options)

    def _report_bug(self, error: Exception) -> None:
        # A crash cancels tasks in any order, and the rest take that for errors until their turn.
        if isinstance(self._inner, SupportsBugReports) and not self.clock.over:
            self._inner.report_bug(error)

    async def _optional_write(
        self,
        verb: Verb,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json,
        **options: Any,
    ) -> Json:
        send = partial(getattr(self._inner, verb), resource, namespace, name, **options)
        return await self._write(verb, resource, name, send, body)

    async def _write(
        self,
        verb: Verb,
        resource: Resource,
        name: str,
        send: Callable[[B], Awaitable[Json]],
        body: B,
    ) -> Json:
        possible = [each for each in FAULTS_OF[verb] if each != "quota" or resource == PODS]
        fault = await self._open(possible, verb, resource, name)
        if fault is None:
            return await self._reply(send(body))
        match fault.fault:
            case "late_write":
                self._send_later(fault.seconds, partial(send, deepcopy(body)))
                raise timed_out()
            case "lost_reply":
                with suppress(ApiError):
                    await self._reply(send(body))
                raise TransportError("the connection broke before the reply came")
            case "outage":
                self._dice.outage_until = fault.time + fault.seconds
            case "slow_write":
                await self.clock.sleep(fault.seconds)
            case "pause":
                self.clock.pause(fault.seconds)
            case "crash_before":
                self._crash(fault.seconds)
            case "crash_after":
                with suppress(ApiError):
                    await send(body)
                self._crash(fault.seconds)
        await self._connect()
        return await self._reply(send(body))

    async def _open(
        self, possible: Collection[RequestFault], verb: Verb, resource: Resource, name: str = ""
    ) -> Injection | None:
        await self._connect()
        fault = self._dice.strike(possible, self._process, verb, resource, name)
        if fault and (error := refusal(fault, resource)):
            raise error
        return fault

    async def _connect(self) -> None:
        await self.clock.awake()
        if self.clock.monotonic() < self._dice.outage_until:
            await self.clock.sleep(0)
            raise TransportError("cannot connect to the API server")

    async def _reply(self, request: Awaitable[Json], fault: Injection | None = None) -> Json:
        try:
            reply = await request
        except BackendError:
            await self._travel_back(fault)
            raise
        await self._travel_back(fault)
        return reply

    async def _travel_back(self, fault: Injection | None) -> None:
        if fault and fault.fault == "slow_read":
            await self.clock.sleep(fault.seconds)
        await self.clock.awake()
