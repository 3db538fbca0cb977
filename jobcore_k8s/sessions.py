"""aiohttp sessions. An HTTP proxy is named in each request, and a SOCKS proxy in the session."""

from typing import Any

import aiohttp
from yarl import URL


def new_session(
    proxy: URL | None, *middlewares: aiohttp.ClientMiddlewareType, **pool_options: Any
) -> aiohttp.ClientSession:
    """It leaves `trust_env` off: looking for a proxy on each request would triple the CPU."""
    connector: aiohttp.TCPConnector
    if proxy and proxy.scheme == "socks5":
        from jobcore_k8s.socks import SocksConnector

        connector = SocksConnector.from_url(str(proxy), rdns=True, **pool_options)
    else:
        connector = aiohttp.TCPConnector(**pool_options)
    return aiohttp.ClientSession(
        connector=connector, cookie_jar=aiohttp.DummyCookieJar(), middlewares=middlewares
    )


def request_proxy(proxy: URL | None) -> URL | None:
    """The `proxy` argument of a request on such a session."""
    return None if proxy and proxy.scheme == "socks5" else proxy
