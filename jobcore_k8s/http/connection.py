"""One HTTP/1.1 connection: httptools parses its replies, and one timer guards its deadline."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable
from typing import cast

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from jobcore_k8s.http import limits
from jobcore_k8s.http.route import RawReply, Route
from jobcore_k8s.network_errors import NotHttp, broken_error

_MOST_UNREAD = 2**20


class Connection(asyncio.BufferedProtocol):
    """Carries one request at a time. The `on_` attributes are called by the parser.

    It reads into a buffer that it is lent. A plain Protocol would have TLS allocate 256 KiB for
    each read, which costs more than decrypting it.
    """

    def __init__(
        self, route: Route, buffer: memoryview, on_close: Callable[[Connection], None]
    ) -> None:
        self.access = route.access
        self.closed = False
        self._buffer = buffer
        self._on_close = on_close
        self._loop = asyncio.get_running_loop()
        self._reply: asyncio.Future[RawReply] | None = None
        self._headers: dict[bytes, bytes] = {}
        self._chunks: list[bytes] = []
        self._in_body = False
        self.on_header = self._headers.__setitem__
        self.on_body = self._chunks.append
        self._parser = HttpResponseParser(self)
        self._silence_allowed: float | None = None
        self._deadline = self._timer_due = math.inf
        self._timer: asyncio.TimerHandle | None = None

    def send(
        self, request: bytes, timeout: float, *, may_trickle: bool = False
    ) -> asyncio.Future[RawReply]:
        """The reply, or an OSError. With `may_trickle`, each read starts the timeout afresh."""
        self._reply = self._loop.create_future()
        self._silence_allowed = timeout if may_trickle else None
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

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        if self._reply is None:
            self.close()  # Such as the 408 with which a load balancer ends an idle connection.
            return
        if self._silence_allowed:
            self._expire_in(self._silence_allowed)
        try:
            self._parser.feed_data(self._buffer[:nbytes])
        except (HttpParserError, HttpParserUpgrade):
            self.close(NotHttp())

    def eof_received(self) -> None:
        # A reply that states no length ends with its connection.
        names = {name.lower() for name in self._headers}
        if self._in_body and not names & {b"content-length", b"transfer-encoding"}:
            self.on_message_complete()
        self.close()

    def connection_lost(self, error: Exception | None) -> None:
        self.close(error if isinstance(error, OSError) else None)

    def on_message_begin(self) -> None:
        if self._reply is None or self.closed:
            raise NotHttp  # Nothing asked for it, and it must not become part of another reply.

    def on_headers_complete(self) -> None:
        self._in_body = True

    def on_message_complete(self) -> None:
        self._in_body = False
        status = self._parser.get_status_code()
        reply = RawReply(status, self._headers.copy(), b"".join(self._chunks))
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
        if self._deadline < self._timer_due and not self.closed:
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


class StreamConnection(Connection):
    """Answers `send` as soon as a successful reply has its headers. `read` then gives the body."""

    def __init__(
        self, route: Route, buffer: memoryview, on_close: Callable[[Connection], None]
    ) -> None:
        super().__init__(route, buffer, on_close)
        self._streaming = self._complete = False
        self._error: OSError = ConnectionResetError()
        self._unread = 0
        self._news = asyncio.Event()

    async def read(self, silence: float, deadline: float) -> bytes:
        """What has come, or b"" at the end. `deadline` is in the loop's time."""
        while not self._chunks and not self.closed:
            self._expire_in(min(silence, deadline - self._loop.time()))
            self._news.clear()
            await self._news.wait()
            self._expire_in(math.inf)  # A slow reader is not a silent server.
        if not self._chunks and not self._complete:
            raise broken_error(self._error, self.access.server) from self._error
        data = b"".join(self._chunks)
        self._chunks.clear()
        was_paused, self._unread = self._unread > _MOST_UNREAD, 0
        if was_paused and not self.closed:
            self._transport.resume_reading()
        return data

    def close(self, error: OSError | None = None) -> None:
        if error and not self.closed:
            self._error = error
        super().close(error)
        self._news.set()

    def buffer_updated(self, nbytes: int) -> None:
        super().buffer_updated(nbytes)
        if self._streaming and self._chunks and not self.closed:
            self._news.set()
            self._unread += nbytes
            if self._unread > _MOST_UNREAD:
                self._transport.pause_reading()

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        status = self._parser.get_status_code()
        if 200 <= status < 300 and self._reply and not self._reply.done():
            self._streaming = True
            self._expire_in(math.inf)
            self._reply.set_result(RawReply(status, self._headers, b""))

    def on_message_complete(self) -> None:
        if self._streaming:
            self._complete = True
            self.close()
        else:
            super().on_message_complete()
