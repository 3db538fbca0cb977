"""The socket: aiohttp behind TLS and a token, on loopback.

In a test the listener has its own thread, so that it can answer a client that blocks the cluster's
loop. `jobcore serve` has no such client, and saves each request two changes of thread.
"""

from __future__ import annotations

import asyncio
import logging
import secrets
import socket
import ssl
import threading
from contextlib import suppress
from functools import partial

import trustme
from aiohttp import web
from aiohttp.http import HttpProcessingError

from jobcore.backend import ApiError, TransportError
from jobcore_fake.server.bridge import Bridge
from jobcore_fake.server.handoff import BlockedError
from jobcore_fake.server.messages import MAX_BODY, HttpRequest, HttpResponse, too_large
from jobcore_fake.server.stream import StreamedBody

_HOST = "127.0.0.1"
_LONGEST_LINE = 256 * 1024  # A selector may list many values.

_log = logging.getLogger(__name__)
# Malformed HTTP has had its 400, and needs no traceback.
_log.addFilter(lambda record: not isinstance((record.exc_info or (0, 0))[1], HttpProcessingError))


class HttpsListener:
    """Accepts connections from the moment it is made."""

    def __init__(self, bridge: Bridge, port: int, *, own_thread: bool) -> None:
        self._bridge = bridge
        self.token = secrets.token_urlsafe(32)
        authority = trustme.CA(organization_name="jobcore")
        self.certificate = authority.cert_pem.bytes()
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(_HOST, "localhost").configure_cert(self._tls)
        self._socket = socket.create_server((_HOST, port), backlog=1024)
        self.url = f"https://{_HOST}:{self._socket.getsockname()[1]}"
        self._loop = asyncio.new_event_loop() if own_thread else asyncio.get_running_loop()
        self._closing = asyncio.Event()
        self._thread: threading.Thread | None = None
        self.task: asyncio.Task[None] | None = None
        """Without a thread, the task that ends soon after `close`."""
        if own_thread:
            self._thread = threading.Thread(target=self._run, name="jobcore https", daemon=True)
            self._thread.start()
        else:
            self.task = asyncio.create_task(self._listen(), name="jobcore https")

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        with self._socket, asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._listen())

    async def _listen(self) -> None:
        server = web.Server(
            self._answer,
            handler_cancellation=True,  # A watch whose client has gone must stop skipping time.
            logger=_log,
            access_log=None,
            auto_decompress=False,
            max_line_size=_LONGEST_LINE,
        )
        listener = await self._loop.create_server(
            server, sock=self._socket, ssl=self._tls, backlog=1024
        )
        await self._closing.wait()
        listener.close()
        # An orderly TLS shutdown would wait for every idle client to take notice.
        for connection in server.connections:
            if connection.transport:
                connection.transport.abort()
        await server.shutdown(timeout=1)

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        if not self._thread:
            await self._bridge.let_time_move()
        try:
            reply = await self._reply_to(request)
            if isinstance(reply.body, bytes):
                return web.Response(status=reply.code, headers=reply.headers, body=reply.body)
            response = web.StreamResponse(status=reply.code, headers=reply.headers)
            await self._relay(reply.body, request, response)
        except TransportError:  # An injected fault.
            if request.transport:
                request.transport.abort()
            raise asyncio.CancelledError from None  # How aiohttp ends a handler with no reply.
        return response

    async def _reply_to(self, request: web.BaseRequest) -> HttpResponse:
        headers: dict[str, str] = {}
        for name, value in request.headers.items():
            key = name.lower()
            headers[key] = f"{headers[key]},{value}" if key in headers else value
        with_body = partial(HttpRequest, request.method, request.raw_path, headers)
        try:
            self._authenticate(request)
            return await self._bridge.call(with_body(await _read_body(request)))
        except ApiError as error:
            return self._bridge.finish(with_body(b""), HttpResponse.failure(error))
        except BlockedError as error:
            _log.error("%s", error)  # Not every client shows the message of a Status.
            unavailable = ApiError(503, "ServiceUnavailable", str(error))
            return self._bridge.finish(with_body(b""), HttpResponse.failure(unavailable))

    def _authenticate(self, request: web.BaseRequest) -> None:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        matches = secrets.compare_digest(token.encode(errors="replace"), self.token.encode())
        if not matches or scheme.lower() != "bearer":
            raise ApiError(401, "Unauthorized", "Unauthorized")

    async def _relay(
        self, stream: StreamedBody, request: web.BaseRequest, response: web.StreamResponse
    ) -> None:
        try:
            with suppress(ConnectionError):
                await response.prepare(request)
                while chunk := await self._bridge.read(stream):
                    await response.write(chunk)
        finally:
            self._bridge.release(stream)


async def _read_body(request: web.BaseRequest) -> bytes:
    if (request.content_length or 0) > MAX_BODY:
        raise too_large()
    if request.headers.get("Expect", "").lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        request.writer.output_size = 0  # The reply proper has not begun.
    body = bytearray()
    while not request.content.at_eof():
        body += await request.content.readany()
        if len(body) > MAX_BODY:
            raise too_large()
    return bytes(body)
