"""Carries requests from any thread or event loop to the handler, on the cluster's own loop."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from functools import partial
from random import Random
from typing import TYPE_CHECKING
from uuid import UUID

from attrs import evolve

from jobcore.backend import ApiError, TransportError
from jobcore_fake.server.chaos import HttpChaos
from jobcore_fake.server.handler import Handler
from jobcore_fake.server.handoff import Handoff, call_soon
from jobcore_fake.server.messages import HttpRequest, HttpResponse
from jobcore_fake.server.stream import StreamedBody
from jobcore_fake.time.errors import SpinError

if TYPE_CHECKING:
    from jobcore_fake import FakeCluster, SyncFakeCluster

PICKUP_TIMEOUT = 4.0
"""Real seconds for the cluster's loop to take up a request: less than httpx's default timeout."""

_TURN = 0.02  # Real seconds that busy clients and a busy cluster each get before the other.

_STOPPED = HttpResponse.failure(ApiError(503, "ServiceUnavailable", "the fake cluster has stopped"))


class Bridge:
    def __init__(
        self, cluster: FakeCluster | SyncFakeCluster, *, skip_time: bool, real_time: bool = False
    ) -> None:
        cluster._require_fake("a server that a test starts and configures")
        self.chaos = HttpChaos(cluster)
        self.requests = cluster.api.requests
        self._cluster = cluster
        self._loop = cluster.loop
        cluster._open_to_clients()
        self._make_pacer = partial(cluster._pacer, skip_time=skip_time, real_time=real_time)
        self._handler: Handler | None = None
        self._closed = False
        self._random = Random()  # uuid4 makes a system call, which hands the GIL to another thread.
        self._gate, self._clients_turn_ends = asyncio.Lock(), 0.0
        self._activity = cluster.clock.clients
        self._activity.servers.add(self)

    async def call(self, request: HttpRequest) -> HttpResponse:
        """Raises TransportError for a connection that is to break, and BlockedError."""
        handoff = Handoff(self._loop, partial(self._handle, request))
        return (None if self._closed else await handoff.wait(PICKUP_TIMEOUT)) or _STOPPED

    def call_blocking(self, request: HttpRequest, timeout: float | None = None) -> HttpResponse:
        """Also raises TimeoutError."""
        handoff = Handoff(self._loop, partial(self._handle, request))
        reply = None if self._closed else handoff.wait_blocking(timeout, PICKUP_TIMEOUT)
        return reply or _STOPPED

    async def let_time_move(self) -> None:
        """For a listener on the cluster's own loop: now and then, hold back every new request.

        Time moves only while that loop is at rest, which enough clients would never let it be.
        """
        async with self._gate:
            if time.monotonic() >= self._clients_turn_ends:
                with suppress(TimeoutError, SpinError):
                    async with asyncio.timeout(_TURN):
                        await self._cluster.clock._standstill()
                self._clients_turn_ends = time.monotonic() + _TURN

    def finish(self, request: HttpRequest, reply: HttpResponse) -> HttpResponse:
        """Log a reply, and set its date and audit ID. `call` finishes its own replies."""
        self._log(request, reply.code, reply.error.message if reply.error else "")
        audit_id = request.headers.get("audit-id", "")
        if not (audit_id and audit_id.isascii() and audit_id.isprintable()):
            audit_id = str(UUID(int=self._random.getrandbits(128), version=4))
        return evolve(reply, date=self._cluster.clock.now(), audit_id=audit_id)

    async def read(self, stream: StreamedBody) -> bytes:
        handoff = Handoff(self._loop, stream.read)
        return (None if self._closed else await handoff.wait()) or b""

    def read_blocking(self, stream: StreamedBody, timeout: float | None) -> bytes:
        handoff = Handoff(self._loop, stream.read)
        return (None if self._closed else handoff.wait_blocking(timeout)) or b""

    def release(self, stream: StreamedBody) -> None:
        call_soon(self._loop, stream.close)

    def close(self) -> None:
        """End every stream and stop moving time, as soon as the cluster's loop gets to it."""
        self._closed = True
        self._activity.servers.discard(self)
        call_soon(self._loop, self._cancel)

    async def aclose(self) -> None:
        self.close()
        if asyncio.get_running_loop() is self._loop and (tasks := self._cancel()):
            await asyncio.wait(tasks)

    async def _handle(self, request: HttpRequest) -> HttpResponse:
        if self._closed:
            return _STOPPED
        if self._handler is None:
            self._handler = Handler(self._cluster, self.chaos, self._make_pacer())
        try:
            return self.finish(request, await self._handler.handle(request))
        except (TransportError, asyncio.CancelledError) as error:
            self._log(request, 0, str(error) or "the connection was closed before the reply")
            raise
        finally:
            self._activity.note_request(request.target, is_write=request.method != "GET")

    def _log(self, request: HttpRequest, code: int, why: str) -> None:
        now = self._cluster.clock.monotonic()
        self.requests._add(now, request.client, request.method, request.target, code, why)

    def _cancel(self) -> list[asyncio.Task[None]]:
        self.chaos._close()
        handler, self._handler = self._handler, None
        return handler.stop() if handler else []
