"""Carries requests from any thread or event loop to the handler, on the cluster's own loop."""

from __future__ import annotations

import asyncio
import concurrent.futures
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

from attrs import evolve

from jobcore.backend import ApiError, TransportError
from jobcore_fake.server.chaos import HttpChaos
from jobcore_fake.server.handler import Handler
from jobcore_fake.server.messages import HttpRequest, HttpResponse
from jobcore_fake.server.stream import StreamedBody

if TYPE_CHECKING:
    from jobcore_fake import FakeCluster, SyncFakeCluster

_T = TypeVar("_T")

PICKUP_TIMEOUT = 4.0
"""Real seconds for the cluster's loop to take up a request: less than httpx's default timeout."""

_STOPPED = HttpResponse.failure(ApiError(503, "ServiceUnavailable", "the fake cluster has stopped"))


class BlockedError(RuntimeError):
    """The cluster's loop did not take up a request, and never will."""

    def __init__(self) -> None:
        super().__init__(
            "the fake cluster's event loop is blocked, most likely by this very call: a "
            "synchronous client cannot run on the loop of an async test. Call it through "
            "asyncio.to_thread, or use SyncFakeCluster (the jobcore_sync_cluster fixture)"
        )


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
        self._activity = cluster.clock.clients
        self._activity.servers.add(self)

    async def call(self, request: HttpRequest, timeout: float | None = None) -> HttpResponse:
        """Raises TransportError for a connection that is to break, and TimeoutError."""
        claim = threading.Lock()
        if (pending := self._submit(self._handle(request, claim))) is None:
            return _STOPPED
        reply = asyncio.wrap_future(pending)
        try:
            async with asyncio.timeout(timeout):
                await asyncio.wait([reply], timeout=PICKUP_TIMEOUT)
                if claim.acquire(blocking=False):
                    raise BlockedError
                return await reply
        finally:
            reply.cancel()

    def call_blocking(self, request: HttpRequest, timeout: float | None = None) -> HttpResponse:
        self._refuse_own_thread()
        claim = threading.Lock()
        if (pending := self._submit(self._handle(request, claim))) is None:
            return _STOPPED
        first_wait = min(PICKUP_TIMEOUT, timeout or PICKUP_TIMEOUT)
        try:
            concurrent.futures.wait([pending], timeout=first_wait)
            if first_wait == PICKUP_TIMEOUT and claim.acquire(blocking=False):
                raise BlockedError
            return pending.result(timeout and timeout - first_wait)
        finally:
            pending.cancel()

    def finish(self, request: HttpRequest, reply: HttpResponse) -> HttpResponse:
        """Log a reply, and set its date and audit ID. `call` finishes its own replies."""
        self._log(request, reply.code, reply.error.message if reply.error else "")
        audit_id = request.headers.get("audit-id", "")
        if not (audit_id and audit_id.isascii() and audit_id.isprintable()):
            audit_id = str(uuid4())
        return evolve(reply, date=self._cluster.clock.now(), audit_id=audit_id)

    async def read(self, stream: StreamedBody) -> bytes:
        pending = self._submit(stream.read())
        return await asyncio.wrap_future(pending) if pending else b""

    def read_blocking(self, stream: StreamedBody, timeout: float | None) -> bytes:
        self._refuse_own_thread()
        if (pending := self._submit(stream.read())) is None:
            return b""
        try:
            return pending.result(timeout)
        except concurrent.futures.CancelledError:  # The cluster's loop is shutting down.
            return b""
        finally:
            pending.cancel()

    def release(self, stream: StreamedBody) -> None:
        self._soon(stream.close)

    def close(self) -> None:
        """End every stream and stop moving time, as soon as the cluster's loop gets to it."""
        self._closed = True
        self._activity.servers.discard(self)
        self._soon(self._cancel)

    async def aclose(self) -> None:
        self.close()
        if asyncio.get_running_loop() is self._loop and (tasks := self._cancel()):
            await asyncio.wait(tasks)

    async def _handle(self, request: HttpRequest, claim: threading.Lock) -> HttpResponse:
        # The caller takes this lock when it gives up, so an abandoned request is never carried out.
        if not claim.acquire(blocking=False) or self._closed:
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

    def _submit(self, work: Coroutine[Any, Any, _T]) -> concurrent.futures.Future[_T] | None:
        if not self._closed:
            with suppress(RuntimeError):  # The loop is closed.
                return asyncio.run_coroutine_threadsafe(work, self._loop)
        work.close()
        return None

    def _soon(self, callback: Callable[[], object]) -> None:
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(callback)

    def _refuse_own_thread(self) -> None:
        if asyncio._get_running_loop() is self._loop:
            raise BlockedError
