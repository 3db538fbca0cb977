"""One attempt at a request: fresh credentials, redirects, warnings, and plain errors."""

from __future__ import annotations

import asyncio
import logging
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple

import aiohttp
from aiohttp import ClientResponse, ClientSession
from yarl import URL

from jobcore.cli import printable
from jobcore_k8s.config.access import AccessSource
from jobcore_k8s.http.credentials import Credentials
from jobcore_k8s.http.pool import Pool
from jobcore_k8s.http.replies import refusal
from jobcore_k8s.http.route import Route
from jobcore_k8s.network_errors import NETWORK_ERRORS, transport_error

logger = logging.getLogger(__name__)

# A controller keeps up to 256 writes in flight. The rest is for its reads and events.
_POOL_SIZE = 320
_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 10
_WARNINGS_REMEMBERED = 1000
_WARNING = re.compile(r'\b299 \S+ "((?:[^"\\]|\\.)*)"')


class Outgoing(NamedTuple):
    method: str
    url: URL
    headers: dict[str, str]
    options: dict[str, Any]  # For `ClientSession.request`.


class Link:
    """The credentials and the connections for one cluster.

    Only `work` has a limit. Leases use `urgent`, so that they never wait behind work, and are
    spared when a dead watch takes the other connections with it.
    """

    def __init__(self, source: AccessSource) -> None:
        self.credentials = Credentials(source)
        self._pools = self.work, self.streams, self.urgent = Pool(_POOL_SIZE), Pool(0), Pool(0)
        self._warn_once = lru_cache(_WARNINGS_REMEMBERED)(_warn)

    @asynccontextmanager
    async def exchange(
        self, pool: Pool, method: str, path: str, headers: dict[str, str], **options: Any
    ) -> AsyncIterator[ClientResponse]:
        """A successful response. Any failure, of reading its body too, is a BackendError."""
        # Checked first, to avoid running a credential plugin for a closed backend.
        pool.require_open()
        route = await self.credentials.route()
        send = partial(self.send, route, Outgoing(method, route.url(path), headers, options))
        try:
            async with pool.exchange(route.access.proxy, send) as response:
                if response.status >= 300:
                    raise refusal(response, await response.read())
                yield response
        except NETWORK_ERRORS as error:
            if isinstance(error, TimeoutError):
                await self.drop_idle()
            raise transport_error(error, route.access.server, route.access.proxy) from error
        except asyncio.CancelledError:
            # A lease request has a shorter timeout of its own, which arrives here as a
            # cancellation.
            if pool is self.urgent:
                await self.drop_idle()
            raise

    async def send(self, route: Route, request: Outgoing, session: ClientSession) -> ClientResponse:
        """The last response, whatever its status. Raises aiohttp's errors."""
        response = await _follow_redirects(route, request, session)
        if response.status == 401 and (renewed := await self.credentials.replace(route)):
            response.release()
            response = await _follow_redirects(renewed, request, session)
        for header in response.headers.getall("Warning", ()):
            for quoted in _WARNING.findall(header):
                self._warn_once(quoted)
        return response

    async def drop_idle(self) -> None:
        """After a timeout: a load balancer that forgot one connection may have forgotten all."""
        await asyncio.gather(*(pool.drop_idle() for pool in self._pools))

    async def close(self) -> None:
        await asyncio.gather(*(pool.close() for pool in self._pools))
        await self.credentials.close()


async def _follow_redirects(
    route: Route, request: Outgoing, session: ClientSession
) -> ClientResponse:
    """aiohttp's redirects would send the client certificate and Impersonate headers anywhere."""
    method, url, headers, options = request
    options = options | {
        "allow_redirects": False,
        "middlewares": () if method in ("POST", "PATCH") else (_send_once,),
    }
    hop, redirects = route, 0
    while True:
        credentials = hop.options(headers if hop is route else {})
        try:
            response = await session.request(method, url, **credentials, **options)
        except _Broken as broken:
            raise broken.error from broken.error.__cause__
        target = _redirect_target(response) if redirects < _MOST_REDIRECTS else None
        if not (target and (next_hop := route.redirect(method, response.status, target))):
            return response
        response.release()
        hop, url, redirects = next_hop, target, redirects + 1


def _redirect_target(response: ClientResponse) -> URL | None:
    if response.status in _REDIRECTS and (location := response.headers.get("Location")):
        with suppress(ValueError):
            return response.url.join(URL(location)).with_user(None)
    return None


class _Broken(Exception):
    def __init__(self, error: Exception) -> None:
        self.error = error


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> ClientResponse:
    """Hide a broken connection from aiohttp, which would repeat a GET, PUT or DELETE in silence."""
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _Broken(error) from None


def _warn(quoted: str) -> None:
    logger.warning("The cluster warns: %s", printable(re.sub(r"\\(.)", r"\1", quoted)))
