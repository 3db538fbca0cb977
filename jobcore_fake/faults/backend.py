"""The Backend that one run of a process is given: each request may meet a fault on its way."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Awaitable, Callable, Collection
from contextlib import aclosing, suppress
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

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
from jobcore.backend_wrapper import BackendWrapper, Call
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


class FaultyBackend(BackendWrapper):
    clock: ProcessClock

    def __init__(
        self,
        shared: SharedParts,
        process: str,
        clock: ProcessClock,
        crash: Callable[[float], None],
        *,
        restarted: bool,
    ) -> None:
        super().__init__(shared.backend, clock=clock)
        self._api, _, self._dice, self._send_later = shared
        self._process = process
        self._crash = crash
        self._restarted = restarted
        self._listed: set[Resource] = set()
        self._behind_until: dict[Resource, float] = {}
        self._watch_faults = WatchFaults(self._dice, clock, process)

    async def request(self, call: Call) -> Any:
        forward, resource = super().request, call.resource
        if resource is None or not hasattr(self.inner, call.verb):
            return await forward(call)
        if call.verb == "list":
            return await self._list(call, resource)
        if call.verb == "get":
            fault = await self._open(FAULTS_OF["get"], "get", resource, call.name)
            return await self._reply(forward(call), fault)
        metadata = (call.body.get("metadata") or {}) if call.verb == "create" else {}
        name = call.name or metadata.get("name") or metadata.get("generateName") or ""
        verb = cast("Verb", call.verb)
        return await self._write(
            verb, resource, name, lambda body: forward(call._replace(body=body)), call.body
        )

    async def stream(self, call: Call) -> AsyncGenerator[Any, None]:
        resource, is_watch = call.resource or PODS, call.verb == "watch"
        await self._open(_STREAM_FAULTS, "watch" if is_watch else "get", resource)
        if is_watch:
            self._watch_faults.check_version(resource, call.options["resource_version"])
        async with aclosing(super().stream(call)) as items:
            async for item in items:
                if is_watch:
                    await self._before_event(resource, item)
                await self._connect()
                yield item

    async def _before_event(self, resource: Resource, event: WatchEvent) -> None:
        if event.type != "BOOKMARK":
            await self._watch_faults.before_event(resource, event.object["metadata"])
        if (lag := self._behind_until.get(resource, 0) - self.clock.monotonic()) > 0:
            await self.clock.sleep(lag)

    async def _list(self, call: Call, resource: Resource) -> Json:
        first = self._restarted and resource not in self._listed
        fault = await self._open(FAULTS_OF["list" if first else "get"], "list", resource)
        self._listed.add(resource)
        if fault and fault.fault == "old_snapshot":
            self._behind_until[resource] = fault.time + fault.seconds
            age = self._dice.random.randint(1, _OLDEST_SNAPSHOT)
            version = str(max(1, self._api.resource_version - age))
            with suppress(ApiError):  # The server no longer has that version.
                return deepcopy(
                    self._api.list(
                        resource, call.namespace, resource_version=version, **call.options
                    )
                )
        return await self._reply(super().request(call), fault)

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
