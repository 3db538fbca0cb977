"""aiohttp's pool, with a way to give up connections that a middlebox has forgotten.

aiohttp cannot drop only its idle connections. So a pool that is in doubt starts a new session, and
closes the old session when the last request on it has ended.
"""

from __future__ import annotations

import asyncio
from contextlib import suppress

from aiohttp import ClientResponse, ClientSession
from attrs import define, field
from yarl import URL

from jobcore_k8s.errors import ConnectError
from jobcore_k8s.sessions import new_session

# A handshake costs the CPU of many requests, but load balancers drop what is idle for a minute.
_IDLE_SECONDS = 45.0


@define(eq=False)
class Generation:
    session: ClientSession
    requests: int = 0
    responses: set[ClientResponse] = field(factory=set)
    has_answered: bool = False


class Pool:
    """Up to `size` connections, or any number for 0."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._current: Generation | None = None
        self._open: set[Generation] = set()
        self._closed = False

    def require_open(self) -> None:
        if self._closed:
            raise ConnectError("the client has been closed")

    def join(self, proxy: URL | None) -> Generation:
        """Count one more request, which must `leave` afterwards."""
        self.require_open()
        if self._current is None:
            session = new_session(proxy, limit=self._size, keepalive_timeout=_IDLE_SECONDS)
            self._current = Generation(session)
            self._open.add(self._current)
        self._current.requests += 1
        return self._current

    def is_dropped(self, generation: Generation) -> bool:
        return generation not in self._open

    def leave(self, generation: Generation, *, broke: bool) -> bool:
        """Whether the caller is the last to use a retired session, and must close it."""
        if broke:  # A load balancer that has forgotten one connection has forgotten the idle ones.
            self._retire(generation)
        generation.requests -= 1
        return self._is_done(generation)

    async def drop_idle(self) -> None:
        """Send later requests on new connections, and let those in flight finish."""
        if generation := self._current:
            self._retire(generation)
            if self._is_done(generation):
                await generation.session.close()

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

    def _retire(self, generation: Generation) -> None:
        # A session with no answer yet has no idle connection, and may be awaiting a slow resolver.
        if generation is self._current and generation.has_answered:
            self._current = None

    def _is_done(self, generation: Generation) -> bool:
        if is_done := generation is not self._current and not generation.requests:
            self._open.discard(generation)
        return is_done
