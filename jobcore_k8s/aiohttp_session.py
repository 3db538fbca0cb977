"""An aiohttp session for a proxy. An HTTP proxy is named in each request; SOCKS, in the session."""

from typing import Any

import aiohttp
from yarl import URL


def new_session(proxy: URL | None, **pool_options: Any) -> aiohttp.ClientSession:
    connector: aiohttp.TCPConnector
    if proxy and proxy.scheme == "socks5":
        from jobcore_k8s.socks import SocksConnector

        connector = SocksConnector.from_url(str(proxy), rdns=True, **pool_options)
    else:
        connector = aiohttp.TCPConnector(**pool_options)
    return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())


def request_proxy(proxy: URL | None) -> URL | None:
    """The `proxy` argument of a request on such a session."""
    return None if proxy and proxy.scheme == "socks5" else proxy
