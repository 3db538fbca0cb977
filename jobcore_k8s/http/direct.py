"""Requests straight to the server, on a pool of HTTP/1.1 connections.

This is a controller's hot path. A general client spends most of a request's CPU on what an API
server never needs (cookies, redirects, URL and header objects), so here a request is one string,
and httptools parses the reply. Proxies and streams are left to aiohttp, in session.py.
"""

from __future__ import annotations

import asyncio
import math
import socket
from collections.abc import Callable
from typing import cast

import aiohappyeyeballs
from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from jobcore_k8s.errors import ConnectError
from jobcore_k8s.http import limits
from jobcore_k8s.http.route import HttpReply, Route
from jobcore_k8s.network_errors import NotHttp, connect_error, transport_error


class DirectSender:
    def __init__(self, timeout: float) -> None:
        self.closed = False
        self._timeout = timeout
        self._slots = asyncio.Semaphore(limits.POOL_SIZE)
        self._open: set[_Connection] = set()
        self._idle: dict[_Connection, None] = {}  # The last in is reused first, so spares expire.

    async def send(
        self, route: Route, method: str, path: str, body: bytes, content_type: str
    ) -> HttpReply:
        head = (
            f"{method} {route.path_prefix}{path} HTTP/1.1\r\n{route.header_lines}"
            f"Content-Type: {content_type}\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        if self._slots.locked():
            await self._wait_for_slot(route)
        else:
            await self._slots.acquire()
        try:
            connection = self._take_idle(route) or await self._connect(route)
            try:
                reply = await connection.send(head.encode() + body, self._timeout, method == "GET")
            except BaseException as error:
                connection.close()  # The reply may yet come, and be taken for the next request's.
                if isinstance(error, OSError):
                    raise transport_error(error, route.access.server) from error
                raise
            if not connection.closed:
                self._idle[connection] = None
            return reply
        finally:
            self._slots.release()

    async def close(self) -> None:
        self.closed = True
        for connection in list(self._open):
            connection.close()
        await asyncio.sleep(0)  # Transports close their sockets on the loop's next turn.

    async def _wait_for_slot(self, route: Route) -> None:
        try:
            async with asyncio.timeout(self._timeout):
                await self._slots.acquire()
        except TimeoutError as error:
            raise connect_error(error, route.access.server) from error

    def _take_idle(self, route: Route) -> _Connection | None:
        while self._idle:
            connection, _ = self._idle.popitem()
            if connection.tls is route.access.tls:
                return connection
            connection.close()  # It was made with a certificate that has since been replaced.
        return None

    async def _connect(self, route: Route) -> _Connection:
        access, host = route.access, route.url.raw_host or ""
        try:
            async with asyncio.timeout(limits.CONNECT_TIMEOUT):
                connection = await _dial(lambda: _Connection(access.tls, self._forget), route, host)
        except OSError as error:
            raise connect_error(error, access.server) from error
        if self.closed or connection.closed:
            connection.close()
            raise ConnectError(f"cannot reach {access.server}: the connection was closed")
        self._open.add(connection)
        return connection

    def _forget(self, connection: _Connection) -> None:
        self._open.discard(connection)
        self._idle.pop(connection, None)


async def _dial(protocol: Callable[[], _Connection], route: Route, host: str) -> _Connection:
    """Race the host's addresses, since one of a load balancer's may be dead. uvloop cannot."""
    loop, access = asyncio.get_running_loop(), route.access
    addresses = await loop.getaddrinfo(host, route.url.port, type=socket.SOCK_STREAM)
    sock = await aiohappyeyeballs.start_connection(addresses, happy_eyeballs_delay=0.25)
    server_name = (access.tls_server_name or host.rstrip(".")) if access.tls else None
    try:
        _, connection = await loop.create_connection(
            protocol, sock=sock, ssl=access.tls, server_hostname=server_name
        )
    except BaseException:
        sock.close()
        raise
    return connection


class _Connection(asyncio.Protocol):
    """Carries one request at a time. The `on_` attributes are called by the parser."""

    def __init__(self, tls: object, on_close: Callable[[_Connection], None]) -> None:
        self.tls = tls
        self.closed = False
        self._on_close = on_close
        self._loop = asyncio.get_running_loop()
        self._reply: asyncio.Future[HttpReply] | None = None
        self._headers: dict[bytes, bytes] = {}
        self._chunks: list[bytes] = []
        self.on_header = self._headers.__setitem__
        self.on_body = self._chunks.append
        self._parser = HttpResponseParser(self)
        self._silence_allowed: float | None = None
        self._deadline = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due = math.inf

    def send(self, request: bytes, timeout: float, is_read: bool) -> asyncio.Future[HttpReply]:
        self._reply = self._loop.create_future()
        self._silence_allowed = timeout if is_read else None
        self._expire_in(timeout)
        self._transport.write(request)
        return self._reply

    def close(self, error: OSError | None = None) -> None:
        if self.closed:
            return
        self.closed = True
        self._on_close(self)
        if self._timer:
            self._timer.cancel()
        if self._reply and not self._reply.done():
            self._reply.set_exception(error or ConnectionResetError())
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self._reply is None:
            self.close()  # Such as the 408 with which a load balancer ends an idle connection.
            return
        if self._silence_allowed:
            self._expire_in(self._silence_allowed)
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade):
            self.close(NotHttp())

    def eof_received(self) -> None:
        # A reply that states no length ends with its connection.
        names = {name.lower() for name in self._headers}
        if self._chunks and not names & {b"content-length", b"transfer-encoding"}:
            self.on_message_complete()
        self.close()

    def connection_lost(self, error: Exception | None) -> None:
        self.close(error if isinstance(error, OSError) else None)

    def on_message_complete(self) -> None:
        status = self._parser.get_status_code()
        reply = HttpReply(status, self._headers.copy(), b"".join(self._chunks))
        self._headers.clear()
        self._chunks.clear()
        if status < 200:  # An interim reply: the real one follows.
            return
        awaited, self._reply = self._reply, None
        if awaited and not awaited.done():
            awaited.set_result(reply)
        if awaited and self._parser.should_keep_alive():
            self._expire_in(limits.IDLE_TIMEOUT)
        else:
            self.close()

    def _expire_in(self, seconds: float) -> None:
        """Moving a deadline later costs no timer: the one that is set looks again when it fires."""
        self._deadline = self._loop.time() + seconds
        if self._deadline < self._timer_due:
            if self._timer:
                self._timer.cancel()
            self._timer_due = self._deadline
            self._timer = self._loop.call_at(self._deadline, self._check_deadline)

    def _check_deadline(self) -> None:
        if self._deadline <= self._timer_due:
            self.close(TimeoutError())
        else:
            self._timer_due = math.inf
            self._expire_in(self._deadline - self._loop.time())
