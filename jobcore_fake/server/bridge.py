"""Carries requests from any thread or event loop to the handler, on the cluster's own loop."""

from __future__ import annotations

import asyncio
import concurrent.futures
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from jobcore.backend import ApiError
from jobcore_fake.server.handler import Handler
from jobcore_fake.server.messages import HttpRequest, Reply
from jobcore_fake.server.stream import Stream

if TYPE_CHECKING:
    from jobcore_fake import FakeCluster, SyncFakeCluster

_T = TypeVar("_T")

PATIENCE = 4.0
"""Real seconds for the cluster's loop to take up a request. Below httpx's default timeout."""

_STOPPED = Reply.failure(ApiError(503, "ServiceUnavailable", "the fake cluster has stopped"))


class BlockedError(RuntimeError):
    """The cluster's loop did not take up a request, and never will."""

    def __init__(self) -> None:
        super().__init__(
            "the fake cluster's event loop is blocked, most likely by this very call: a "
            "synchronous client cannot run on the loop of an async test. Call it through "
            "asyncio.to_thread, or use SyncFakeCluster (the jobcore_sync_cluster fixture)"
        )


class Bridge:
    def __init__(self, cluster: FakeCluster | SyncFakeCluster, *, skip_time: bool) -> None:
        self._cluster = cluster
        self._loop = cluster.loop
        cluster._open_to_clients()
        self._skip_time = skip_time
        self._handler: Handler | None = None
        self._closed = False

    async def call(self, request: HttpRequest) -> Reply:
        turn = threading.Lock()
        if (pending := self._submit(self._handle(request, turn))) is None:
            return _STOPPED
        reply = asyncio.wrap_future(pending)
        try:
            await asyncio.wait([reply], timeout=PATIENCE)
            if turn.acquire(blocking=False):
                raise BlockedError
            return await reply
        finally:
            reply.cancel()

    def call_blocking(self, request: HttpRequest) -> Reply:
        self._refuse_own_thread()
        turn = threading.Lock()
        if (pending := self._submit(self._handle(request, turn))) is None:
            return _STOPPED
        concurrent.futures.wait([pending], timeout=PATIENCE)
        if turn.acquire(blocking=False):
            raise BlockedError
        return pending.result()

    async def read(self, stream: Stream) -> bytes:
        pending = self._submit(stream.read())
        return await asyncio.wrap_future(pending) if pending else b""

    def read_blocking(self, stream: Stream, timeout: float | None) -> bytes:
        self._refuse_own_thread()
        if (pending := self._submit(stream.read())) is None:
            return b""
        try:
            return pending.result(timeout)
        except concurrent.futures.CancelledError:  # The cluster's loop is shutting down.
            return b""
        finally:
            pending.cancel()

    def release(self, stream: Stream) -> None:
        self._soon(stream.close)

    def close(self) -> None:
        """End every stream and stop moving time, as soon as the cluster's loop gets to it."""
        self._closed = True
        self._soon(self._cancel)

    async def aclose(self) -> None:
        self.close()
        if asyncio.get_running_loop() is self._loop and (tasks := self._cancel()):
            await asyncio.wait(tasks)

    async def _handle(self, request: HttpRequest, turn: threading.Lock) -> Reply:
        # Either side may take the turn, so a request that was given up on is never carried out.
        if not turn.acquire(blocking=False) or self._closed:
            return _STOPPED
        if self._handler is None:
            self._handler = Handler(self._cluster, skip_time=self._skip_time)
        return await self._handler.handle(request)

    def _cancel(self) -> list[asyncio.Task[None]]:
        tasks = self._handler.tasks if self._handler else []
        self._handler = None
        for task in tasks:
            task.cancel()
        return tasks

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
