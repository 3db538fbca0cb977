"""Sending a request until it is answered: the rate limit, the timeouts and the retries."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import lru_cache, partial
from typing import TypeVar

from aiohttp import ClientResponse, ClientTimeout
from attrs import frozen

from jobcore.backend import BackendError
from jobcore.model.wire import Json
from jobcore_k8s.errors import ErrorPage
from jobcore_k8s.http.exchange import Exchange
from jobcore_k8s.http.link import Link
from jobcore_k8s.http.pool import Pool
from jobcore_k8s.http.replies import date_of, decode
from jobcore_k8s.http.retry import RetryRule, retry
from jobcore_k8s.http.unserved import confirm_unserved
from jobcore_k8s.network_errors import transport_error

T = TypeVar("T")
Throttle = Callable[[], Awaitable[None]]

JSON = "application/json"
# Counted from the end of the DNS lookup, which takes 5 s for each dead nameserver.
_CONNECT_TIMEOUT = 5.0
_KEEPALIVE = {"TCP_KEEPIDLE": 8, "TCP_KEEPINTVL": 3, "TCP_KEEPCNT": 3}


@frozen
class Transport:
    """Paths are already escaped, and include the query."""

    link: Link
    pool: Pool
    timeout: float
    should_retry: RetryRule
    retry_for: float
    throttle: Throttle | None = None

    async def request(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        content_type: str = JSON,
        accept: str = "",
        decode: Callable[[bytes], Json] = decode,
    ) -> Json:
        request = method, path, body, content_type, accept
        try:
            return decode((await self._send(*request))[1])
        except BackendError as error:
            failure = error

        async def attempt() -> Json:
            return decode((await self._send(*request))[1])

        return await self._retry(failure, attempt, path, write=method != "GET")

    async def date(self, path: str) -> float:
        """The Date header of the reply to a GET, in seconds since the epoch."""
        response, _ = await self._with_retries(partial(self._send, "GET", path), path)
        return date_of(response)

    @asynccontextmanager
    async def stream(
        self, path: str, silence: float | None, accept: str = ""
    ) -> AsyncIterator[AsyncIterable[bytes]]:
        """A reply's body as it comes. It times out after `silence` seconds without data."""
        limits = ClientTimeout(sock_connect=_CONNECT_TIMEOUT, sock_read=silence)

        async def attempt() -> ClientResponse:
            exchange = Exchange(
                self.link,
                self.pool,
                "GET",
                path,
                {"Accept": accept} if accept else {},
                timeout=limits,
            )
            try:
                async with asyncio.timeout(self.timeout):
                    return await stack.enter_async_context(exchange)
            except TimeoutError as error:
                await self.link.drop_idle()
                raise transport_error(error, "the cluster") from error

        async with AsyncExitStack() as stack:
            response = await self._with_retries(attempt, path)
            _probe_when_silent(response)
            yield response.content.iter_any()

    async def _send(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        content_type: str = JSON,
        accept: str = "",
    ) -> tuple[ClientResponse, bytes]:
        if self.throttle:
            await self.throttle()
        limits = _limits(self.timeout, method == "GET")
        headers = {"Content-Type": content_type} | ({"Accept": accept} if accept else {})
        if method == "GET":
            # A list comes as one chunk for each item, which costs more than inflating it does.
            headers["Accept-Encoding"] = "gzip"
        async with Exchange(
            self.link, self.pool, method, path, headers, data=body, timeout=limits
        ) as response:
            return response, await response.read()

    async def _with_retries(self, read: Callable[[], Awaitable[T]], path: str) -> T:
        try:
            return await read()
        except BackendError as error:
            failure = error
        return await self._retry(failure, read, path, write=False)

    async def _retry(
        self, failure: BackendError, send: Callable[[], Awaitable[T]], path: str, *, write: bool
    ) -> T:
        """After a first failure, which is raised unless the request may be sent again."""

        async def judged(error: BackendError) -> BackendError:
            try:
                if isinstance(error, ErrorPage):
                    await confirm_unserved(error, path, partial(self._send, "GET"))
            except BackendError as verdict:
                return verdict
            return error

        async def attempt() -> T:
            try:
                return await send()
            except ErrorPage as page:
                raise await judged(page) from None

        if not self.should_retry(failure := await judged(failure), write):
            raise failure
        return await retry(
            failure, attempt, lambda error: self.should_retry(error, write), self.retry_for
        )


@lru_cache(maxsize=16)
def _limits(seconds: float, is_read: bool) -> ClientTimeout:
    if is_read:  # A read may take any time as long as it keeps coming: lists are long.
        return ClientTimeout(connect=seconds, sock_connect=_CONNECT_TIMEOUT, sock_read=seconds)
    return ClientTimeout(total=seconds, sock_connect=_CONNECT_TIMEOUT)


def _probe_when_silent(response: ClientResponse) -> None:
    """Have the kernel notice, within 17 s, a peer that vanished in the middle of a quiet log."""
    if response.connection and (transport := response.connection.transport):
        with suppress(OSError, AttributeError):  # The connection may be gone already.
            sock = transport.get_extra_info("socket")
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name, value in _KEEPALIVE.items():
                if hasattr(socket, name):
                    sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
