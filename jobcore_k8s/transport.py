"""HTTP to an API server: connections, timeouts, authentication and retries.

This is the hot path, and so speaks to aiohttp directly. It knows nothing of resources.
"""

from __future__ import annotations

import asyncio
import socket
from collections.abc import AsyncGenerator, Awaitable, Callable
from functools import partial
from typing import TypeVar

import aiohttp
from yarl import URL

from jobcore.backend import ApiError, BackendError
from jobcore.model.wire import Json
from jobcore_k8s.config.access import Access
from jobcore_k8s.credentials import JSON, Credentials, Route
from jobcore_k8s.errors import ConnectError
from jobcore_k8s.network_errors import NETWORK_ERRORS, transport_error
from jobcore_k8s.replies import decode, refusal
from jobcore_k8s.retry import is_worth_retrying, retry

T = TypeVar("T")
Throttle = Callable[[], Awaitable[None]]

_CONNECT_TIMEOUT = 5.0
_POOL_SIZE = 256
# A handshake costs the CPU of ten requests, but load balancers drop what is idle for a minute.
_IDLE_TIMEOUT = 45.0
_KEEPALIVE = {"TCP_KEEPIDLE": 15, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}


def new_session() -> aiohttp.ClientSession:
    connector = aiohttp.TCPConnector(limit=_POOL_SIZE, keepalive_timeout=_IDLE_TIMEOUT)
    return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())


class Transport:
    """Requests share the given session. A stream has a connection to itself, outside any pool."""

    def __init__(
        self,
        session: aiohttp.ClientSession,
        credentials: Credentials,
        timeout: float,
        throttle: Throttle | None = None,
        *,
        retries: bool = True,
    ) -> None:
        self._session = session
        self._credentials = credentials
        self._timeout = timeout
        self._throttle = throttle
        self._retries = retries
        self._write_limits = aiohttp.ClientTimeout(total=timeout, sock_connect=_CONNECT_TIMEOUT)
        # A long list over a slow link may take any time, as long as it keeps coming.
        self._read_limits = aiohttp.ClientTimeout(
            connect=timeout, sock_connect=_CONNECT_TIMEOUT, sock_read=timeout
        )

    async def request(
        self, method: str, path: str, body: bytes | None = None, content_type: str = JSON
    ) -> Json:
        """`path` is already escaped, and includes the query."""
        exchange = partial(self._exchange, method, path, body, content_type)
        return await self._persist(exchange, write=method != "GET")

    async def stream(
        self, path: str, *, endless: bool = True, deadline: float | None = None
    ) -> AsyncGenerator[bytes, None]:
        """A reply's body as it comes. An endless one may fall silent, until its deadline if any."""
        limits = aiohttp.ClientTimeout(
            total=deadline,
            sock_connect=_CONNECT_TIMEOUT,
            sock_read=None if endless else self._timeout,
        )
        async with new_session() as session:
            opening = partial(self._open, session, path, limits)
            response, access = await self._persist(opening, write=False)
            try:
                _probe_when_silent(response)
                while chunk := await response.content.readany():
                    yield chunk
            except NETWORK_ERRORS as error:
                raise transport_error(error, access.server, access.proxy) from error
            finally:
                response.close()

    async def _persist(self, send: Callable[[Route], Awaitable[T]], *, write: bool) -> T:
        try:
            return await self._attempt(send)
        except BackendError as error:
            if not (self._retries and is_worth_retrying(error, write=write)):
                raise
            failure = error
        return await retry(failure, partial(self._attempt, send), write=write)

    async def _attempt(self, send: Callable[[Route], Awaitable[T]]) -> T:
        if self._throttle:
            await self._throttle()
        if self._session.closed:
            raise ConnectError("the client has been closed")
        route = await self._credentials.route()
        try:
            return await send(route)
        except ApiError as error:
            if error.code != 401 or not (other := await self._credentials.replace(route)):
                raise
        return await send(other)

    async def _exchange(
        self, method: str, path: str, body: bytes | None, content_type: str, route: Route
    ) -> Json:
        try:
            response = await self._session.request(
                method,
                URL(route.access.server + path, encoded=True),
                data=body,
                timeout=self._read_limits if method == "GET" else self._write_limits,
                middlewares=(_send_once,) if method in ("PUT", "DELETE") else None,
                **route.options[content_type],
            )
            content = await response.read()
        except NETWORK_ERRORS as error:
            raise transport_error(error, route.access.server, route.access.proxy) from error
        except _Dropped as dropped:
            raise transport_error(
                dropped.error, route.access.server, route.access.proxy
            ) from dropped.error
        if response.status >= 300:
            raise refusal(response.status, content, response.headers.get("Retry-After", ""))
        return decode(content)

    async def _open(
        self, session: aiohttp.ClientSession, path: str, limits: aiohttp.ClientTimeout, route: Route
    ) -> tuple[aiohttp.ClientResponse, Access]:
        url = URL(route.access.server + path, encoded=True)
        try:
            async with asyncio.timeout(self._timeout):
                response = await session.get(url, timeout=limits, **route.options[JSON])
                if response.status < 300:
                    return response, route.access
                content = await response.read()
        except NETWORK_ERRORS as error:
            raise transport_error(error, route.access.server, route.access.proxy) from error
        raise refusal(response.status, content, response.headers.get("Retry-After", ""))


class _Dropped(Exception):
    def __init__(self, error: Exception) -> None:
        self.error = error


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Stop aiohttp from silently repeating a PUT or DELETE whose connection broke."""
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _Dropped(error) from error


def _probe_when_silent(response: aiohttp.ClientResponse) -> None:
    """Have the kernel notice, in half a minute, a peer that vanished without a word."""
    transport = response.connection and response.connection.transport
    if transport and not transport.is_closing():
        sock = transport.get_extra_info("socket")
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEPALIVE.items():
            if hasattr(socket, name):
                sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
