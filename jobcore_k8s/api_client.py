"""Bridges between a Link and kubernetes-asyncio's ApiClient, in both directions.

Importing this module loads every generated model, which is slow. Import it only when needed.
"""

from __future__ import annotations

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from weakref import WeakKeyDictionary

import aiohttp
from kubernetes_asyncio.client import ApiClient, Configuration
from kubernetes_asyncio.stream import WsApiClient
from yarl import URL

from jobcore_k8s.config.sources import ClientSource
from jobcore_k8s.http.link import Link, Outgoing
from jobcore_k8s.http.route import Route
from jobcore_k8s.sessions import new_session

_NEEDS_WEBSOCKET = re.compile(r"/pods/[^/]+/(exec|attach|portforward)$")
_LINKS: WeakKeyDictionary[ApiClient, Link] = WeakKeyDictionary()


def link_of(client: ApiClient) -> Link:
    """The Link for all backends on the caller's client. Closing the client closes it."""
    if client not in _LINKS:
        link = _LINKS[client] = Link(ClientSource(client))
        close_client = client.rest_client.close

        async def close() -> None:
            await link.close()
            await close_client()

        client.rest_client.close = close  # type: ignore[method-assign]
    return _LINKS[client]


@asynccontextmanager
async def client_on(link: Link) -> AsyncIterator[ApiClient]:
    route = await link.credentials.route()
    async with _LinkedClient(link, route) as client:
        await client.rest_client.close()
        client.rest_client.pool_manager = client.session
        _LINKS[client] = link
        yield client


class _LinkedClient(WsApiClient):
    """Opens a WebSocket only for the calls that need it, which lets one client serve every API."""

    def __init__(self, link: Link, route: Route) -> None:
        super().__init__(Configuration(route.access.server))
        self.session = _LinkedSession(link, route)

    async def request(self, method: str, url: str, *arguments: Any, **options: Any) -> Any:
        await self.session.refresh_credentials()
        client = WsApiClient if _NEEDS_WEBSOCKET.search(url) else ApiClient
        return await client.request(self, method, url, *arguments, **options)


class _LinkedSession:
    """Stands in for the client's aiohttp session, which would keep its first certificate for good.

    A Configuration could not hold a SOCKS proxy or several Impersonate-Group headers either.
    """

    def __init__(self, link: Link, route: Route) -> None:
        self._link, self._route = link, route
        self._session = new_session(route.access.proxy, _refuse_redirects, limit=0)

    async def refresh_credentials(self) -> None:
        self._link.work.require_open()
        self._route = await self._link.credentials.route()

    async def request(
        self, method: str, url: str, headers: dict[str, str], **options: Any
    ) -> aiohttp.ClientResponse:
        options["read_bufsize"] = 2**21  # As in the client's own session, for long watch events.
        request = Outgoing(method, URL(url), headers, options)
        return await self._link.send(self._route, request, self._session)

    def ws_connect(self, url: str, headers: dict[str, str], **options: Any) -> Any:
        return self._session.ws_connect(url, **self._route.options(headers), **options)

    async def close(self) -> None:
        await self._session.close()


async def _refuse_redirects(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """`ws_connect` would follow a redirect to any host, and show it the client certificate."""
    response = await send(request)
    if 300 <= response.status < 400:
        response.close()
        raise aiohttp.WSServerHandshakeError(
            response.request_info, (), status=response.status, message="redirected"
        )
    return response
