"""Sending a request until it is answered: the rate limit, fresh credentials and retries."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Awaitable, Callable
from functools import partial
from typing import TypeVar

from attrs import frozen

from jobcore.backend import ApiError, BackendError
from jobcore.model.wire import Json
from jobcore_k8s.http.credentials import Credentials
from jobcore_k8s.http.replies import date_of, decode, refusal
from jobcore_k8s.http.retry import RetryRule, retry
from jobcore_k8s.http.route import JSON, Route, Sender
from jobcore_k8s.network_errors import closed_error

T = TypeVar("T")
Throttle = Callable[[], Awaitable[None]]


@frozen
class Transport:
    """Paths are already escaped, and include the query."""

    sender: Sender
    credentials: Credentials
    timeout: float
    should_retry: RetryRule
    throttle: Throttle | None = None

    async def request(
        self, method: str, path: str, body: bytes = b"", content_type: str = JSON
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
            reply = await self.sender.send(route, "GET", path, b"", JSON)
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
        silence = None if endless else self.timeout
        stream = await self._send_with_retries(
            lambda route: self.sender.open(route, path, silence, deadline), write=False
        )
        try:
            while chunk := await stream.read():
                yield chunk
        finally:
            await stream.close()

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
        if self.sender.closed:  # The sender would say so too, but only after a plugin has run.
            raise closed_error()
        route = await self.credentials.route()
        try:
            return await send(route)
        except ApiError as error:
            if error.code != 401 or not (other := await self.credentials.replace(route)):
                raise
        return await send(other)
