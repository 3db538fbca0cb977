"""What goes through aiohttp: streams, requests by proxy, and those on the caller's ApiClient."""

from __future__ import annotations

import asyncio
import socket
from typing import Any

import aiohttp
from yarl import URL

from jobcore_k8s.http import limits
from jobcore_k8s.http.replies import refusal
from jobcore_k8s.http.route import HttpReply, Route
from jobcore_k8s.network_errors import NETWORK_ERRORS, transport_error

_KEEPALIVE = {"TCP_KEEPIDLE": 15, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}


def new_session(proxy: URL | None) -> aiohttp.ClientSession:
    options: dict[str, Any] = {"limit": limits.POOL_SIZE, "keepalive_timeout": limits.IDLE_TIMEOUT}
    if proxy and proxy.scheme == "socks5":
        from jobcore_k8s.http.socks import SocksConnector

        connector: aiohttp.TCPConnector = SocksConnector.from_url(str(proxy), rdns=True, **options)
    else:
        connector = aiohttp.TCPConnector(**options)
    return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())


class SessionSender:
    def __init__(self, session: aiohttp.ClientSession, timeout: float) -> None:
        self._session = session
        connect = limits.CONNECT_TIMEOUT
        self._write_limits = aiohttp.ClientTimeout(total=timeout, sock_connect=connect)
        self._read_limits = aiohttp.ClientTimeout(
            connect=timeout, sock_connect=connect, sock_read=timeout
        )

    @property
    def closed(self) -> bool:
        return self._session.closed

    async def close(self) -> None:
        await self._session.close()

    async def send(
        self, route: Route, method: str, path: str, body: bytes, content_type: str
    ) -> HttpReply:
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


async def open_stream(
    session: aiohttp.ClientSession,
    path: str,
    stream_limits: aiohttp.ClientTimeout,
    timeout: float,
    route: Route,
) -> aiohttp.ClientResponse:
    """A successful reply whose body is still to be read. `timeout` is for getting this far."""
    try:
        async with asyncio.timeout(timeout):
            options = _options(route, path, "application/json")
            response = await session.get(timeout=stream_limits, **options)
            if response.status >= 300:
                raise refusal(await _read(response))
        _probe_when_silent(response)
    except NETWORK_ERRORS as error:
        raise transport_error(error, route.access.server, route.access.proxy) from error
    return response


def _options(route: Route, path: str, content_type: str) -> dict[str, Any]:
    access = route.access
    return {
        "url": URL(access.server + path, encoded=True),
        "headers": [*route.headers, ("Content-Type", content_type)],
        "ssl": access.tls or True,
        "server_hostname": access.tls_server_name,
        "proxy": access.proxy if access.proxy and access.proxy.scheme != "socks5" else None,
        "proxy_headers": access.proxy_headers,
        "allow_redirects": False,
    }


async def _read(response: aiohttp.ClientResponse) -> HttpReply:
    return HttpReply(response.status, dict(response.raw_headers), await response.read())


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
