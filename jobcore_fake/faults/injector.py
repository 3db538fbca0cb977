"""What each fault does to a request or a watch, for a process in Python and an HTTP client alike.

A TransportError stands for a connection that breaks.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress
from copy import deepcopy
from typing import Any, TypeAlias, TypeVar, cast

from attrs import define, field

from jobcore import PODS, ApiError, BackendError, Json, Resource, TransportError, WatchEvent
from jobcore.backend_wrapper import Call
from jobcore.clock import Timer
from jobcore_fake.api import ApiServer, errors
from jobcore_fake.faults.process_clock import ProcessClock
from jobcore_fake.faults.schedule import FaultSchedule, RequestInfo
from jobcore_fake.faults.values import FAULTS_OF, WATCH_FAULTS, Injection, RequestFault, Verb

T = TypeVar("T")
Send: TypeAlias = Callable[[Call], Awaitable[T]]

_DEAD_CONNECTION_SECONDS = 900  # About when TCP gives up.
_MOST_WRITES_BEHIND = 60
_RBAC_VERBS = {"apply": "patch", "replace": "update", "update_status": "update"}


@define
class FaultTarget:
    """One HTTP User-Agent, or one run of a process, from its start to its crash."""

    name: str
    clock: ProcessClock
    crash: Callable[[float], None] | None = None
    """Kills the process, to be restarted that many seconds later. None for an HTTP client."""
    restarted: bool = False
    listed: set[Resource] = field(factory=set)
    watches_lag_until: dict[Resource, float] = field(factory=dict)
    oldest_watchable_version: dict[Resource, int] = field(factory=dict)


class FaultInjector:
    """Stands between clients and the API server. Use it on the cluster's loop."""

    def __init__(
        self,
        api: ApiServer,
        schedule: FaultSchedule,
        is_target: Callable[[RequestInfo], bool] = lambda _: True,
    ) -> None:
        self.api = api
        self.schedule = schedule
        self.has_seen_requests = False
        self._is_target = is_target
        self._outage_until = 0.0
        self._delayed_writes: set[Timer] = set()
        self._landing_writes: list[asyncio.Task[None]] = []

    async def request(self, client: FaultTarget, call: Call, send: Send[T]) -> T:
        """Return `await send(call)`, unless a fault gets in the way."""
        self.has_seen_requests = True
        request = _request_info(client, call)
        if not self._is_target(request):
            return await send(call)
        await self._connect(client)
        fault = self._next_fault(client, request)
        if fault and (error := _rejection(fault.fault, request)):
            raise error
        if request.verb == "list" and client.restarted:
            client.listed.add(request.resource)
        match fault:
            case Injection(fault="lost_reply"):
                with suppress(ApiError):
                    await _reply(client, send(call))
                raise TransportError("the connection broke before the reply came")
            case Injection(fault="late_write"):
                self._send_later(fault.seconds, call, send)
                raise ApiError(504, "Timeout", "Timeout: request did not complete in time")
            case Injection(fault="slow_write"):
                await self._hold_write(client, fault, call, send)
            case Injection(fault="outage"):
                self._outage_until = fault.time + fault.seconds
            case Injection(fault="pause"):
                client.clock.pause(fault.seconds)
            case Injection(fault="crash_before" | "crash_after"):
                assert client.crash, "HttpChaos refuses the faults that need a process"
                if fault.fault == "crash_after":
                    with suppress(ApiError):
                        await send(call)
                client.crash(fault.seconds)
            case Injection(fault="slow_read"):
                return await _reply(client, send(call), delay=fault.seconds)
            case Injection(fault="old_snapshot"):
                client.watches_lag_until[request.resource] = fault.time + fault.seconds
                with suppress(ApiError):  # The old version has been compacted.
                    return cast("T", self._old_snapshot(request.resource, call))
        if fault:
            await self._connect(client)  # A pause, a crash or an outage takes effect here.
        return await _reply(client, send(call))

    async def stream(
        self, client: FaultTarget, call: Call, items: AsyncGenerator[Any, None]
    ) -> AsyncGenerator[Any, None]:
        """Pass on the events of a watch, or the chunks of a log, that `request` has let open."""
        request = _request_info(client, call)
        async with aclosing(items):
            if request.verb == "watch":
                _refuse_expired_version(client, request.resource, call.options["resource_version"])
            async for item in items:
                if self._is_target(request):
                    if request.verb == "watch":
                        await self._before_event(client, request, item)
                    await self._connect(client)
                yield item

    def cancel_delayed_writes(self) -> list[asyncio.Task[None]]:
        """Returns the tasks of the writes that had begun to land, for the caller to await."""
        while self._delayed_writes:
            self._delayed_writes.pop().cancel()
        for task in self._landing_writes:
            task.cancel()
        return self._landing_writes

    def _next_fault(self, client: FaultTarget, request: RequestInfo) -> Injection | None:
        _, verb, resource, _, subresource = request
        impossible: set[RequestFault] = set(WATCH_FAULTS)
        if resource != PODS or subresource:
            impossible.add("quota")
        if not client.restarted or resource in client.listed:
            impossible.add("old_snapshot")
        possible = [fault for fault in FAULTS_OF[verb] if fault not in impossible]
        # The one difference between the kinds of client, and docs/faults.md promises it: a 429 or
        # a 500 strikes any read over HTTP, but a process's read only if `once` names the verb.
        if client.crash and verb in ("get", "list", "watch"):
            return self.schedule.next_fault(request, possible, ("throttled", "server_error"))
        return self.schedule.next_fault(request, possible)

    async def _connect(self, client: FaultTarget) -> None:
        await client.clock.awake()
        if client.clock.monotonic() < self._outage_until:
            await client.clock.sleep(0)  # A client that retries at once must let other tasks run.
            raise TransportError("cannot connect to the API server")

    async def _hold_write(
        self, client: FaultTarget, fault: Injection, call: Call, send: Send[Any]
    ) -> None:
        try:
            await client.clock.sleep(fault.seconds)
        except asyncio.CancelledError:
            # A client that stops waiting does not take its write back. A crash loses the write.
            if not client.clock.over:
                self._send_later(fault.time + fault.seconds - client.clock.monotonic(), call, send)
            raise

    def _send_later(self, seconds: float, call: Call, send: Send[Any]) -> None:
        as_sent = call._replace(body=deepcopy(call.body))

        async def land() -> None:
            with suppress(BackendError):
                await send(as_sent)

        def start() -> None:
            self._delayed_writes.remove(timer)
            self._landing_writes.append(asyncio.create_task(land()))

        self._delayed_writes.add(timer := self.api.clock.call_later(seconds, start))

    def _old_snapshot(self, resource: Resource, call: Call) -> Json:
        writes_behind = self.schedule.random.randint(1, _MOST_WRITES_BEHIND)
        version = str(max(1, self.api.resource_version - writes_behind))
        page = self.api.list(resource, call.namespace, resource_version=version, **call.options)
        return deepcopy(page)

    async def _before_event(
        self, client: FaultTarget, watch: RequestInfo, event: WatchEvent
    ) -> None:
        metadata, fault = event.object["metadata"], None
        if event.type != "BOOKMARK":
            fault = self.schedule.next_fault(watch._replace(name=metadata["name"]), WATCH_FAULTS)
        match fault:
            case Injection(fault="watch_lag"):
                await client.clock.sleep(fault.seconds)
            case Injection(fault="watch_cut" | "watch_silent"):
                is_silent = fault.fault == "watch_silent"
                await client.clock.sleep(_DEAD_CONNECTION_SECONDS if is_silent else 0)
                raise TransportError("the connection broke")
            case Injection(fault="watch_expired"):
                await client.clock.sleep(fault.seconds)
                client.oldest_watchable_version[watch.resource] = int(metadata["resourceVersion"])
                raise errors.expired(f"too old resource version ({metadata['resourceVersion']})")
        if (lag := client.watches_lag_until.get(watch.resource, 0) - client.clock.monotonic()) > 0:
            await client.clock.sleep(lag)


def _request_info(client: FaultTarget, call: Call) -> RequestInfo:
    assert call.resource, "discovery is spared"
    name, subresource = call.name, call.options.get("subresource") or ""
    match call.verb, call.body:
        case "logs", _:
            return RequestInfo(client.name, "get", call.resource, name, "log")
        case "update_status", _:
            subresource = "status"
        case "create", {"metadata": dict(metadata)} if not name:
            name = str(metadata.get("name") or metadata.get("generateName") or "")
    return RequestInfo(client.name, cast("Verb", call.verb), call.resource, name, subresource)


def _rejection(fault: str, request: RequestInfo) -> ApiError | None:
    """The error, in a real server's words, if the fault rejects its request outright."""
    _, verb, resource, name, subresource = request
    match fault:
        case "conflict":
            return errors.conflict(resource, name)
        case "throttled":
            message = "Too many requests, please try again later."
            return ApiError(429, "TooManyRequests", message, {"retryAfterSeconds": 1})
        case "server_error":
            return ApiError(500, "InternalError", "etcdserver: leader changed")
        case "quota":
            return errors.forbidden(resource, name, "exceeded quota: injected, requested: pods=1")
        case "forbidden":
            path = "/".join(filter(None, (resource.plural, subresource)))
            action = f'{_RBAC_VERBS.get(verb, verb)} resource "{path}"'
            why = f'User "jobcore-fake" cannot {action} in API group "{resource.group}"'
            return errors.forbidden(resource, name, why)
        case "failed_read":
            return ApiError(503, "ServiceUnavailable", "the server is unable to handle the request")
    return None


async def _reply(client: FaultTarget, sending: Awaitable[T], delay: float = 0) -> T:
    """The server's answer or error reaches the client after the delay, and after any pause."""

    async def travel_back() -> None:
        if delay:
            await client.clock.sleep(delay)
        await client.clock.awake()

    try:
        reply = await sending
    except BackendError:
        await travel_back()
        raise
    await travel_back()
    return reply


def _refuse_expired_version(client: FaultTarget, resource: Resource, version: str) -> None:
    """A watch cannot resume from before the event at which `watch_expired` ended another."""
    oldest = client.oldest_watchable_version.get(resource, 0)
    if version.isdecimal() and 0 < int(version) < oldest:
        raise errors.expired(f"too old resource version: {version} ({oldest})")
