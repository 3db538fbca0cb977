"""Connecting through a SOCKS5 proxy, such as `ssh -D` opens."""

from typing import Any

import aiohttp_socks
from aiohttp import ClientConnectorError, ClientRequest
from aiohttp.connector import Connection

from jobcore_k8s.network_errors import ProxyFailed


class SocksConnector(aiohttp_socks.ProxyConnector):
    """Raises the errors of aiohttp's own connector, which prove that a write was never sent."""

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
