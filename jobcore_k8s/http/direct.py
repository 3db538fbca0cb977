"""Requests straight to the server, on a pool of connections.

This is a controller's hot path. A general client spends most of a request's CPU on what an API
server never needs (cookies, redirects, URL and header objects), so here a request is one string.
Proxies are left to aiohttp, in session.py.
"""

from __future__ import annotations

import asyncio
import math
from typing import TypeVar

from attrs import frozen

from jobcore_k8s.http import limits
from jobcore_k8s.http.connection import Connection, StreamConnection
from jobcore_k8s.http.dialer import Dialer
from jobcore_k8s.http.replies import refusal
from jobcore_k8s.http.route import JSON, RawReply, Route, Stream
from jobcore_k8s.network_errors import broken_error, closed_error, connect_error

C = TypeVar("C", bound=Connection)


class DirectSender:
    """A Sender with connections of its own."""

    def __init__(self, timeout: float) -> None:
        self.closed = False
        self._timeout = timeout
        self._slots = asyncio.Semaphore(limits.POOL_SIZE)
        self._dialer = Dialer()
        self._open: set[Connection] = set()
        self._idle: dict[Connection, None] = {}  # The last in is reused first, so spares expire.
        self._buffer = memoryview(bytearray(2**18))  # Shared, as each read is parsed at once.

    async def send(
        self, route: Route, method: str, path: str, body: bytes, content_type: str
    ) -> RawReply:
        request = _head(route, method, path, content_type, len(body)) + body
        if self._slots.locked():
            await self._wait_for_slot(route)
        else:
            await self._slots.acquire()
        try:
            connection = self._take_idle(route) or await self._connect(Connection, route)
            reply = await self._exchange(connection, request, may_trickle=method == "GET")
            if not connection.closed:
                self._idle[connection] = None
            return reply
        finally:
            self._slots.release()

    async def open(
        self, route: Route, path: str, silence: float | None, duration: float | None
    ) -> Stream:
        deadline = asyncio.get_running_loop().time() + (duration or math.inf)
        connection = await self._connect(StreamConnection, route)
        reply = await self._exchange(connection, _head(route, "GET", path, JSON, 0))
        if reply.status >= 300:
            connection.close()
            raise refusal(reply)
        return _DirectStream(connection, silence or math.inf, deadline)

    async def close(self) -> None:
        self.closed = True
        for connection in list(self._open):
            connection.close()
        await asyncio.sleep(0)  # Transports close their sockets on the loop's next turn.

    async def _exchange(
        self, connection: Connection, request: bytes, *, may_trickle: bool = False
    ) -> RawReply:
        try:
            return await connection.send(request, self._timeout, may_trickle=may_trickle)
        except OSError as error:
            # What broke this one, such as a load balancer's restart, broke the idle ones too.
            for idle in list(self._idle):
                idle.close()
            raise broken_error(error, connection.access.server) from error
        except BaseException:
            connection.close()  # The reply may yet come, and be taken for the next request's.
            raise

    async def _wait_for_slot(self, route: Route) -> None:
        try:
            async with asyncio.timeout(self._timeout):
                await self._slots.acquire()
        except TimeoutError as error:
            raise connect_error(error, route.access.server) from error

    def _take_idle(self, route: Route) -> Connection | None:
        while self._idle:
            connection, _ = self._idle.popitem()
            if connection.access.tls is route.access.tls:
                return connection
            connection.close()  # It was made with a certificate that has since been replaced.
        return None

    async def _connect(self, kind: type[C], route: Route) -> C:
        if self.closed:
            raise closed_error()
        connection = kind(route, self._buffer, self._forget)
        try:
            async with asyncio.timeout(limits.CONNECT_TIMEOUT):
                await self._dialer.dial(connection, route)
        except (OSError, UnicodeError) as error:
            raise connect_error(error, route.access.server) from error
        if self.closed or connection.closed:
            connection.close()
            raise connect_error(ConnectionResetError(), route.access.server)
        self._open.add(connection)
        return connection

    def _forget(self, connection: Connection) -> None:
        self._open.discard(connection)
        self._idle.pop(connection, None)


@frozen
class _DirectStream:
    connection: StreamConnection
    silence: float
    deadline: float

    async def read(self) -> bytes:
        return await self.connection.read(self.silence, self.deadline)

    async def close(self) -> None:
        self.connection.close()


def _head(route: Route, method: str, path: str, content_type: str, length: int) -> bytes:
    return (
        f"{method} {route.path_prefix}{path} HTTP/1.1\r\n{route.header_lines}"
        f"Content-Type: {content_type}\r\nContent-Length: {length}\r\n\r\n"
    ).encode()
