"""Connecting through a SOCKS5 proxy, such as `ssh -D` opens."""

from typing import Any

import aiohttp_socks
from aiohttp import ClientConnectorError, ClientRequest
from aiohttp.connector import Connection

from jobcore_k8s.network_errors import ProxyFailed


class SocksConnector(aiohttp_socks.ProxyConnector):
    """Fails as aiohttp's own connector does, so that a write is known not to have been sent."""

    async def connect(self, req: ClientRequest, *arguments: Any, **options: Any) -> Connection:
        try:
            return await super().connect(req, *arguments, **options)
        except (
            aiohttp_socks.ProxyError,
            aiohttp_socks.ProxyConnectionError,
            aiohttp_socks.ProxyTimeoutError,
            EOFError,
        ) as error:
            raise ClientConnectorError(req.connection_key, ProxyFailed(str(error))) from error
