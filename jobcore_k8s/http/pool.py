"""aiohttp's pool, with a way to give up connections that a middlebox has forgotten.

aiohttp cannot drop only its idle connections. So a pool that is in doubt starts a new session, and
closes the old session when the last request on it has ended.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from aiohttp import ClientResponse, ClientSession
from attrs import define, field
from yarl import URL

from jobcore_k8s.errors import ConnectError
from jobcore_k8s.network_errors import NETWORK_ERRORS
from jobcore_k8s.sessions import new_session

# A handshake costs the CPU of many requests, but load balancers drop what is idle for a minute.
_IDLE_SECONDS = 45.0

Send = Callable[[ClientSession], Awaitable[ClientResponse]]


@define(eq=False)
class _Generation:
    session: ClientSession
    requests: int = 0
    responses: set[ClientResponse] = field(factory=set)
    has_answered: bool = False


class Pool:
    """Up to `size` connections, or any number for 0."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._current: _Generation | None = None
        self._open: set[_Generation] = set()
        self._closed = False

    def require_open(self) -> None:
        if self._closed:
            raise ConnectError("the client has been closed")

    @asynccontextmanager
    async def exchange(self, proxy: URL | None, send: Send) -> AsyncIterator[ClientResponse]:
        """The response that `send` gets on this pool. Its body can be read inside the block."""
        self.require_open()
        if self._current is None:
            session = new_session(proxy, limit=self._size, keepalive_timeout=_IDLE_SECONDS)
            self._current = _Generation(session)
            self._open.add(self._current)
        generation, response = self._current, None
        generation.requests += 1
        try:
            response = await self._send(generation, send)
            generation.responses.add(response)
            yield response
        except NETWORK_ERRORS:
            # A load balancer that has forgotten this connection has forgotten the idle ones too.
            self._retire(generation)
            raise
        finally:
            if response:
                generation.responses.discard(response)
                response.release()
            generation.requests -= 1
            await self._close_if_done(generation)

    async def drop_idle(self) -> None:
        """Send later requests on new connections, and let those in flight finish."""
        if generation := self._current:
            self._retire(generation)
            await self._close_if_done(generation)

    async def drop_all(self) -> None:
        """Send later requests on new connections, and fail those in flight."""
        dropped, self._open, self._current = self._open, set(), None
        for generation in dropped:
            for response in generation.responses:
                if response.connection and response.connection.transport:
                    # A graceful close would wait for the dead peer's TLS close_notify.
                    response.connection.transport.abort()
                # Closing only the session would leave the response's reader waiting for ever.
                response.close()
        # Over plain HTTP, a close waits until the peer has read the request's body.
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*(each.session.close() for each in dropped)), 1)

    async def close(self) -> None:
        self._closed = True
        await self.drop_all()

    async def _send(self, generation: _Generation, send: Send) -> ClientResponse:
        try:
            response = await send(generation.session)
        except (asyncio.CancelledError, RuntimeError, AssertionError):
            # aiohttp raises one of these when a session closes under a request that is still
            # connecting.
            task = asyncio.current_task()
            if generation in self._open or (task and task.cancelling()):
                raise
            raise ConnectError("the client closed its connections") from None
        if generation not in self._open and not response.content.is_eof():
            response.close()  # The rest of its body will never come.
        generation.has_answered = True
        return response

    def _retire(self, generation: _Generation) -> None:
        # A session with no answer yet has no idle connection, and may be awaiting a slow resolver.
        if generation is self._current and generation.has_answered:
            self._current = None

    async def _close_if_done(self, generation: _Generation) -> None:
        if generation is not self._current and not generation.requests:
            self._open.discard(generation)
            await generation.session.close()
