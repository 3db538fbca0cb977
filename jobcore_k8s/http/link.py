"""One attempt at a request: fresh credentials, redirects, warnings, and plain errors."""

from __future__ import annotations

import logging
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import lru_cache, partial
from typing import Any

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


class Link:
    """The credentials and the connections for one cluster.

    Leases and streams use the `urgent` pool, which has no limit, so they never wait behind `work`.
    """

    def __init__(self, source: AccessSource) -> None:
        self.credentials = Credentials(source)
        self.work, self.urgent = Pool(_POOL_SIZE), Pool(0)
        self._warn_once = lru_cache(_WARNINGS_REMEMBERED)(_warn)

    @asynccontextmanager
    async def exchange(
        self, pool: Pool, method: str, path: str, headers: dict[str, str], **options: Any
    ) -> AsyncIterator[ClientResponse]:
        """A successful response. Any failure, of reading its body too, is a BackendError."""
        pool.require_open()  # Before a credential plugin is run.
        route = await self.credentials.route()
        send = partial(self.send, route, method, route.url(path), headers, options)
        try:
            async with pool.exchange(route.access.proxy, send) as response:
                if response.status >= 300:
                    raise refusal(response, await response.read())
                yield response
        except NETWORK_ERRORS as error:
            raise transport_error(error, route.access.server, route.access.proxy) from error

    async def send(
        self,
        route: Route,
        method: str,
        url: URL,
        headers: dict[str, str],
        options: dict[str, Any],
        session: ClientSession,
    ) -> ClientResponse:
        """The last response, whatever its status. Raises aiohttp's errors."""
        response = await _follow_redirects(route, method, url, headers, options, session)
        if response.status == 401 and (renewed := await self.credentials.replace(route)):
            response.release()
            response = await _follow_redirects(renewed, method, url, headers, options, session)
        for header in response.headers.getall("Warning", ()):
            for quoted in _WARNING.findall(header):
                self._warn_once(quoted)
        return response

    async def drop_idle(self) -> None:
        await self.urgent.drop_idle()
        await self.work.drop_idle()

    async def drop_all(self) -> None:
        await self.work.drop_all()
        await self.urgent.drop_all()

    async def close(self) -> None:
        await self.work.close()
        await self.urgent.close()
        await self.credentials.close()


async def _follow_redirects(
    route: Route,
    method: str,
    url: URL,
    headers: dict[str, str],
    options: dict[str, Any],
    session: ClientSession,
) -> ClientResponse:
    """aiohttp's own way would show another host the client certificate and Impersonate headers."""
    hop, redirects = route, 0
    middlewares = () if method in ("POST", "PATCH") else (_send_once,)
    while True:
        try:
            response = await session.request(
                method,
                url,
                allow_redirects=False,
                middlewares=middlewares,
                **hop.options(headers),
                **options,
            )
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
            return response.url.join(URL(location, encoded=True)).with_user(None)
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
