"""Sending a request with fresh credentials, and heeding its redirects and warnings."""

from __future__ import annotations

import asyncio
import logging
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import aiohttp
from aiohttp import ClientResponse, ClientSession
from yarl import URL

from jobcore.cli import printable
from jobcore_k8s.config.access import AccessSource
from jobcore_k8s.http.credentials import Credentials
from jobcore_k8s.http.pool import Pool
from jobcore_k8s.http.route import Route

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

    async def send(self, route: Route, request: Outgoing, session: ClientSession) -> ClientResponse:
        """The last response, whatever its status. Raises aiohttp's errors.

        aiohttp's redirects would send the client certificate and Impersonate headers anywhere.
        """
        method, url, headers, options = request
        middlewares = () if method in ("POST", "PATCH") else (_send_once,)
        hop, redirects, may_renew = route, 0, True
        while True:
            credentials = hop.options(headers if hop is route else {})
            try:
                response = await session.request(
                    method,
                    url,
                    allow_redirects=False,
                    middlewares=middlewares,
                    **credentials,
                    **options,
                )
            except _Broken as broken:
                raise broken.error from broken.error.__cause__
            status = response.status
            target = _redirect_target(response) if redirects < _MOST_REDIRECTS else None
            if target and (next_hop := route.redirect(method, status, target)):
                hop, url, redirects = next_hop, target, redirects + 1
            elif status == 401 and may_renew and (renewed := await self.credentials.replace(route)):
                route = hop = renewed
                url, redirects, may_renew = request.url, 0, False
            else:
                break
            response.release()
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
