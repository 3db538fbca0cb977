"""Sending a request until it is answered: the rate limit, fresh credentials and retries."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Awaitable, Callable
from functools import partial
from typing import TypeVar

import aiohttp
from attrs import frozen

from jobcore.backend import ApiError, BackendError
from jobcore.model.wire import Json
from jobcore_k8s.errors import ConnectError
from jobcore_k8s.http import limits
from jobcore_k8s.http.credentials import Credentials
from jobcore_k8s.http.replies import date_of, decode, refusal
from jobcore_k8s.http.retry import RetryRule, retry
from jobcore_k8s.http.route import Route, Sender
from jobcore_k8s.http.session import new_session, open_stream
from jobcore_k8s.network_errors import NETWORK_ERRORS, transport_error

T = TypeVar("T")
Throttle = Callable[[], Awaitable[None]]

_JSON = "application/json"


@frozen
class Transport:
    """Paths are already escaped, and include the query."""

    sender: Sender
    credentials: Credentials
    timeout: float
    should_retry: RetryRule
    throttle: Throttle | None = None

    async def request(
        self, method: str, path: str, body: bytes = b"", content_type: str = _JSON
    ) -> Json:
        async def send(route: Route) -> Json:
            reply = await self.sender.send(route, method, path, body, content_type)
            if reply.status >= 300:
                raise refusal(reply)
            return decode(reply.body)

        return await self._send_with_retries(send, write=method != "GET")

    async def date(self, path: str) -> float:
        """The Date header of the reply to a GET, in seconds since the epoch."""

        async def send(route: Route) -> float:
            reply = await self.sender.send(route, "GET", path, b"", _JSON)
            if reply.status >= 300:
                raise refusal(reply)
            return date_of(reply)

        return await self._send_with_retries(send, write=False)

    async def stream(
        self, path: str, *, endless: bool = True, deadline: float | None = None
    ) -> AsyncGenerator[bytes, None]:
        """A reply's body as it comes, on a connection of its own.

        An endless one may fall silent, until its deadline if it has one.
        """
        stream_limits = aiohttp.ClientTimeout(
            total=deadline,
            sock_connect=limits.CONNECT_TIMEOUT,
            sock_read=None if endless else self.timeout,
        )
        access = (await self._route()).access
        async with new_session(access.proxy) as session:
            opening = partial(open_stream, session, path, stream_limits, self.timeout)
            response = await self._send_with_retries(opening, write=False)
            try:
                while chunk := await response.content.readany():
                    yield chunk
            except NETWORK_ERRORS as error:
                raise transport_error(error, access.server, access.proxy) from error
            finally:
                response.close()

    async def _send_with_retries(self, send: Callable[[Route], Awaitable[T]], *, write: bool) -> T:
        try:
            return await self._attempt(send)
        except BackendError as error:
            if not self.should_retry(error, write):
                raise
            failure = error
        again = partial(self._attempt, send)
        return await retry(failure, again, lambda error: self.should_retry(error, write))

    async def _attempt(self, send: Callable[[Route], Awaitable[T]]) -> T:
        if self.throttle:
            await self.throttle()
        route = await self._route()
        try:
            return await send(route)
        except ApiError as error:
            if error.code != 401 or not (other := await self.credentials.replace(route)):
                raise
        return await send(other)

    def _route(self) -> Awaitable[Route]:
        if self.sender.closed:
            raise ConnectError("the client has been closed")
        return self.credentials.route()
