"""One attempt at a request, from taking a connection to giving it back."""

from __future__ import annotations

import asyncio
from typing import Any

from aiohttp import ClientResponse

from jobcore_k8s.errors import ConnectError
from jobcore_k8s.http.link import Link, Outgoing
from jobcore_k8s.http.pool import Pool
from jobcore_k8s.http.replies import refusal
from jobcore_k8s.network_errors import NETWORK_ERRORS, transport_error


class Exchange:
    """Gives a successful response. Any failure, of reading its body too, is a BackendError."""

    def __init__(
        self,
        link: Link,
        pool: Pool,
        method: str,
        path: str,
        headers: dict[str, str],
        **options: Any,
    ) -> None:
        self._link, self._pool = link, pool
        self._request = method, path, headers, options
        self._response: ClientResponse | None = None

    async def __aenter__(self) -> ClientResponse:
        link, pool, (method, path, headers, options) = self._link, self._pool, self._request
        # Checked first, to avoid running a credential plugin for a closed backend.
        pool.require_open()
        self._route = route = await link.credentials.route()
        self._generation = generation = pool.join(route.access.proxy)
        try:
            request = Outgoing(method, route.url(path), headers, options)
            self._response = response = await link.send(route, request, generation.session)
            generation.has_answered = True
            generation.responses.add(response)
            if pool.is_dropped(generation) and not response.content.is_eof():
                response.close()  # The rest of its body will never come.
            if response.status >= 300:
                raise refusal(response, await response.read())
        except BaseException as error:
            was_closed_under_us = self._response is None and self._is_from_a_closed_session(error)
            await self.__aexit__(None, None if was_closed_under_us else error)
            if was_closed_under_us:
                raise ConnectError("the client closed its connections") from None
            raise
        return response

    async def __aexit__(self, _: object, error: BaseException | None, *__: object) -> None:
        link, generation = self._link, self._generation
        if response := self._response:
            generation.responses.discard(response)
            response.release()
        broke = isinstance(error, NETWORK_ERRORS)
        if self._pool.leave(generation, broke=broke):
            await generation.session.close()
        if error is None:
            return
        # A lease request has a shorter timeout of its own, which arrives here as a cancellation.
        is_late_lease = isinstance(error, asyncio.CancelledError) and self._pool is link.urgent
        if is_late_lease or isinstance(error, TimeoutError):
            await link.drop_idle()
        if isinstance(error, NETWORK_ERRORS):
            access = self._route.access
            raise transport_error(error, access.server, access.proxy) from error

    def _is_from_a_closed_session(self, error: BaseException) -> bool:
        """aiohttp raises one of these when a session closes under a request that is connecting."""
        task = asyncio.current_task()
        return (
            isinstance(error, asyncio.CancelledError | RuntimeError | AssertionError)
            and self._pool.is_dropped(self._generation)
            and not (task and task.cancelling())
        )
