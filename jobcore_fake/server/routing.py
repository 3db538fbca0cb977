"""The respx side: a router that gives the cluster's requests to a bridge, for httpx and httpx2."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from importlib.util import find_spec

import httpx
import respx
from respx.mocks import HTTPCoreMocker
from respx.models import AllMockedAssertionError

from jobcore.backend import TransportError
from jobcore_fake.server.bridge import Bridge
from jobcore_fake.server.messages import HttpRequest, HttpResponse
from jobcore_fake.server.stream import StreamedBody

_TRANSPORTS = [name for name in ("httpcore", "httpcore2") if find_spec(name)]


def _error_of_every_transport(name: str) -> type[Exception]:
    """Each client knows only its own transport's errors, and respx does not say which calls."""
    return type(name, tuple(getattr(import_module(each), name) for each in _TRANSPORTS), {})


_ReadTimeout, _ReadError = map(_error_of_every_transport, ("ReadTimeout", "ReadError"))


@contextmanager
def _as_transport_errors() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise _ReadTimeout("timed out") from None
    except TransportError as error:
        raise _ReadError(str(error)) from None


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
        with _as_transport_errors():
            reply = self._bridge.call_blocking(_translate(request), _read_timeout(request))
        return self._respond(request, reply)

    async def async_handler(self, request: httpx.Request) -> httpx.Response:
        try:
            return await super().async_handler(request)
        except AllMockedAssertionError:
            if not self._is_for_cluster(request):
                raise
        await asyncio.sleep(0)  # As a socket would. A client that retries must not starve the rest.
        with _as_transport_errors():
            async with asyncio.timeout(_read_timeout(request)):
                reply = await self._bridge.call(_translate(request))
        return self._respond(request, reply)

    def _is_for_cluster(self, request: httpx.Request) -> bool:
        return request.url.netloc == self._url.netloc

    def _respond(self, request: httpx.Request, reply: HttpResponse) -> httpx.Response:
        if isinstance(reply.body, bytes):
            response = httpx.Response(reply.code, headers=reply.headers, content=reply.body)
        else:
            body = _StreamedBody(self._bridge, reply.body, request)
            response = httpx.Response(reply.code, headers=reply.headers, stream=body)
        self.record(request, response=response)
        return response


class _StreamedBody(httpx.SyncByteStream, httpx.AsyncByteStream):
    """Honours the client's read timeout, as a socket would."""

    def __init__(self, bridge: Bridge, stream: StreamedBody, request: httpx.Request) -> None:
        self._bridge = bridge
        self._stream = stream
        self._timeout = _read_timeout(request)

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
        with closing(self), _as_transport_errors():
            yield


def _read_timeout(request: httpx.Request) -> float | None:
    timeouts: dict[str, float | None] = request.extensions.get("timeout", {})
    return timeouts.get("read")


def _translate(request: httpx.Request) -> HttpRequest:
    target = request.url.raw_path.decode("ascii")
    return HttpRequest(request.method, target, dict(request.headers), request.content)
