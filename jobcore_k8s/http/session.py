"""What goes through aiohttp: requests by proxy, and those on the caller's ApiClient."""

from __future__ import annotations

import asyncio
from contextlib import AsyncExitStack
from typing import Any, Self

import aiohttp
from attrs import frozen
from yarl import URL

from jobcore_k8s.aiohttp_errors import NETWORK_ERRORS, transport_error
from jobcore_k8s.aiohttp_session import new_session, request_proxy
from jobcore_k8s.config.access import Access
from jobcore_k8s.http import limits
from jobcore_k8s.http.replies import refusal
from jobcore_k8s.http.route import JSON, RawReply, Route, Stream
from jobcore_k8s.network_errors import closed_error


class SessionSender:
    """A Sender on an aiohttp session."""

    def __init__(self, session: aiohttp.ClientSession, timeout: float) -> None:
        self._session = session
        self._timeout = timeout
        connect = limits.CONNECT_TIMEOUT
        self._write_limits = aiohttp.ClientTimeout(total=timeout, sock_connect=connect)
        self._read_limits = aiohttp.ClientTimeout(
            connect=timeout, sock_connect=connect, sock_read=timeout
        )
        self._stream_cleanups: set[AsyncExitStack] = set()

    @classmethod
    def through(cls, proxy: URL, timeout: float) -> Self:
        pool = new_session(proxy, limit=limits.POOL_SIZE, keepalive_timeout=limits.IDLE_TIMEOUT)
        return cls(pool, timeout)

    @property
    def closed(self) -> bool:
        return self._session.closed

    async def close(self) -> None:
        await self._session.close()
        for cleanup in list(self._stream_cleanups):
            await cleanup.aclose()

    async def send(
        self, route: Route, method: str, path: str, body: bytes, content_type: str
    ) -> RawReply:
        if self.closed:
            raise closed_error()
        access = route.access
        try:
            response = await self._session.request(
                method,
                data=body or None,
                timeout=self._read_limits if method == "GET" else self._write_limits,
                middlewares=(_send_once,) if method in ("PUT", "DELETE") else None,
                **_options(route, path, content_type),
            )
            return await _read(response)
        except NETWORK_ERRORS as error:
            raise transport_error(error, access.server, access.proxy) from error
        except _Dropped as dropped:
            raise transport_error(dropped.error, access.server, access.proxy) from dropped.error
        except asyncio.CancelledError:
            # A pool that closes cancels those who wait for a connection.
            if self.closed and (task := asyncio.current_task()) and not task.cancelling():
                raise closed_error() from None
            raise

    async def open(
        self, route: Route, path: str, silence: float | None, duration: float | None
    ) -> Stream:
        if self.closed:
            raise closed_error()
        timeouts = aiohttp.ClientTimeout(
            total=duration, sock_connect=limits.CONNECT_TIMEOUT, sock_read=silence
        )
        cleanup = AsyncExitStack()
        self._stream_cleanups.add(cleanup)
        cleanup.callback(self._stream_cleanups.discard, cleanup)
        try:
            session = await cleanup.enter_async_context(new_session(route.access.proxy))
            response = await self._start_stream(session, route, path, timeouts)
        except BaseException:
            await cleanup.aclose()
            raise
        cleanup.callback(response.close)
        return _SessionStream(response, route.access, cleanup)

    async def _start_stream(
        self,
        session: aiohttp.ClientSession,
        route: Route,
        path: str,
        timeouts: aiohttp.ClientTimeout,
    ) -> aiohttp.ClientResponse:
        try:
            async with asyncio.timeout(self._timeout):
                response = await session.get(timeout=timeouts, **_options(route, path, JSON))
                if response.status >= 300:
                    raise refusal(await _read(response))
        except NETWORK_ERRORS as error:
            raise transport_error(error, route.access.server, route.access.proxy) from error
        except AssertionError:
            if self.closed:  # aiohttp 3.12 asserts if its session closes during a request.
                raise closed_error() from None
            raise
        transport = response.connection and response.connection.transport
        if transport and not transport.is_closing():
            limits.probe_when_silent(transport.get_extra_info("socket"))
        return response


@frozen
class _SessionStream:
    response: aiohttp.ClientResponse
    access: Access
    cleanup: AsyncExitStack

    async def read(self) -> bytes:
        try:
            return await self.response.content.readany()
        except NETWORK_ERRORS as error:
            raise transport_error(error, self.access.server, self.access.proxy) from error

    async def close(self) -> None:
        await self.cleanup.aclose()


def _options(route: Route, path: str, content_type: str) -> dict[str, Any]:
    access = route.access
    return {
        "url": URL(access.server + path, encoded=True),
        "headers": [*route.headers, ("Content-Type", content_type)],
        "ssl": access.tls or True,
        "server_hostname": access.tls_server_name,
        "proxy": request_proxy(access.proxy),
        "proxy_headers": access.proxy_headers,
        "allow_redirects": False,
    }


async def _read(response: aiohttp.ClientResponse) -> RawReply:
    return RawReply(response.status, dict(response.raw_headers), await response.read())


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
