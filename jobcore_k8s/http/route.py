"""Where one request goes, with which credentials, and where a redirect may take it."""

from __future__ import annotations

import ssl
from functools import cached_property, lru_cache
from importlib.metadata import version
from typing import Any

from attrs import evolve
from yarl import URL

from jobcore_k8s.config.access import Access
from jobcore_k8s.sessions import request_proxy

_COMMON_HEADERS = {
    "Accept": "application/json, */*",
    "Accept-Encoding": "identity",  # Only the reply to a read can be large enough to gain.
    "User-Agent": f"jobcore/{version('jobcore')}",
}


class Route:
    """An Access as aiohttp's arguments. Raises ConfigError for an unusable certificate."""

    def __init__(self, access: Access, previous: Route | None = None) -> None:
        self.access = access
        self._options = lru_cache(maxsize=16)(self._make_options)
        # aiohttp pools connections by TLS context, so a new token must not bring a new context.
        if previous and previous.access.tls == access.tls:
            self._tls: ssl.SSLContext | None = previous._tls
        else:
            self._tls = access.tls.new_context() if access.tls else None

    def url(self, path: str) -> URL:
        return URL(self.access.server + path, encoded=True)

    def options(self, headers: dict[str, str]) -> dict[str, Any]:
        """For `ClientSession.request`. The Access's own headers win over `headers`."""
        return self._options(*headers.items())

    def _make_options(self, *headers: tuple[str, str]) -> dict[str, Any]:
        access = self.access
        defaults = (_COMMON_HEADERS | dict(headers)).items()
        kept = [header for header in defaults if header[0] not in self._header_names]
        return {
            "headers": (*kept, *access.headers),
            "ssl": self._tls or True,
            "server_hostname": access.tls_server_name,
            "proxy": request_proxy(access.proxy),
            "proxy_headers": access.proxy_headers,
        }

    def redirect(self, method: str, status: int, url: URL) -> Route | None:
        """The route on which to follow a redirect to `url`, or None if that is not safe."""
        server = self.url("")
        same_server = (url.scheme, url.host, url.port) == (server.scheme, server.host, server.port)
        if method != "GET":
            # Only 307 and 308 keep the method. A body may hold a Secret, and never goes to another
            # host.
            return self if status in (307, 308) and same_server else None
        if url.scheme not in ("https", server.scheme):
            return None
        return self if same_server else self._anonymous

    @cached_property
    def _header_names(self) -> set[str]:
        return {name.title() for name, _ in self.access.headers}

    @cached_property
    def _anonymous(self) -> Route:
        tls = self.access.tls and evolve(self.access.tls, certificate=None, key=None)
        return Route(evolve(self.access, tls=tls, tls_server_name=None, headers=()), self)
