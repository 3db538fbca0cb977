"""The respx side: a router that gives the cluster's requests to a bridge, for httpx and httpx2."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec

import httpx
import respx
from respx.mocks import HTTPCoreMocker
from respx.models import AllMockedAssertionError

from jobcore_fake.server.bridge import Bridge
from jobcore_fake.server.messages import HttpRequest, Reply
from jobcore_fake.server.stream import Stream

_TRANSPORTS = [name for name in ("httpcore", "httpcore2") if find_spec(name)]
# Each client recognises only its own transport's error, and respx does not say which is calling.
_ReadTimeout = type("ReadTimeout", tuple(import_module(t).ReadTimeout for t in _TRANSPORTS), {})


@contextmanager
def intercept(bridge: Bridge, url: str) -> Iterator[respx.MockRouter]:
    # lightkube 1.x is built on httpx2, which respx would let through to the network.
    missing = []
    if "httpcore2" in _TRANSPORTS:
        twins = (name.replace("httpcore.", "httpcore2.", 1) for name in HTTPCoreMocker.targets)
        missing = [name for name in twins if name not in HTTPCoreMocker.targets]
    HTTPCoreMocker.add_targets(*missing)
    try:
        with _ClusterRouter(bridge, httpx.URL(url)) as router:
            yield router
    finally:
        HTTPCoreMocker.remove_targets(*missing)


class _ClusterRouter(respx.MockRouter):
    """The cluster answers what no route matches, so that a test's own routes come first."""

    def __init__(self, bridge: Bridge, url: httpx.URL) -> None:
        super().__init__(assert_all_called=False, using=HTTPCoreMocker.name)
        self._bridge = bridge
        self._url = url

    def handler(self, request: httpx.Request) -> httpx.Response:
        try:
            return super().handler(request)
        except AllMockedAssertionError:
            if not self._is_for_cluster(request):
                raise
        return self._respond(request, self._bridge.call_blocking(_translate(request)))

    async def async_handler(self, request: httpx.Request) -> httpx.Response:
        try:
            return await super().async_handler(request)
        except AllMockedAssertionError:
            if not self._is_for_cluster(request):
                raise
        return self._respond(request, await self._bridge.call(_translate(request)))

    def _is_for_cluster(self, request: httpx.Request) -> bool:
        return request.url.netloc == self._url.netloc

    def _respond(self, request: httpx.Request, reply: Reply) -> httpx.Response:
        if isinstance(reply.body, bytes):
            response = httpx.Response(reply.code, headers=reply.headers, content=reply.body)
        else:
            body = _StreamedBody(self._bridge, reply.body, request)
            response = httpx.Response(reply.code, headers=reply.headers, stream=body)
        self.record(request, response=response)
        return response


class _StreamedBody(httpx.SyncByteStream, httpx.AsyncByteStream):
    """Honours the client's read timeout, as a socket would."""

    def __init__(self, bridge: Bridge, stream: Stream, request: httpx.Request) -> None:
        self._bridge = bridge
        self._stream = stream
        self._timeout: float | None = request.extensions.get("timeout", {}).get("read")

    def __iter__(self) -> Iterator[bytes]:
        with self._reading():
            while chunk := self._bridge.read_blocking(self._stream, self._timeout):
                yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with self._reading():
            while chunk := await asyncio.wait_for(self._bridge.read(self._stream), self._timeout):
                yield chunk

    def close(self) -> None:
        self._bridge.release(self._stream)

    async def aclose(self) -> None:
        self.close()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise _ReadTimeout("timed out") from None
        finally:
            self.close()


def _translate(request: httpx.Request) -> HttpRequest:
    target = request.url.raw_path.decode("ascii")
    return HttpRequest(request.method, target, dict(request.headers), request.content)
