"""What all requests with the same credentials share, and what sends one."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.metadata import version
from typing import NamedTuple, Protocol

from yarl import URL

from jobcore_k8s.config.access import Access

JSON = "application/json"
_COMMON_HEADERS = {
    "Accept": "application/json, */*",
    "Accept-Encoding": "identity",  # Compression costs both ends more CPU than it saves.
    "User-Agent": f"jobcore/{version('jobcore')}",
}


class Route:
    """An Access, with its URL parsed and its headers put together once."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self.url = URL(access.server, encoded=True)
        given = {name.title() for name, _ in access.headers}
        common = [(name, value) for name, value in _COMMON_HEADERS.items() if name not in given]
        self.headers = [*common, *access.headers]
        self.path_prefix = self.url.raw_path.rstrip("/")
        lines = [("Host", self.url.raw_authority), *self.headers]
        self.header_lines = "".join(f"{name}: {value}\r\n" for name, value in lines)


class RawReply(NamedTuple):
    status: int
    headers: Mapping[bytes, bytes]
    body: bytes

    def header(self, name: bytes) -> str:
        """`name` is in lower case. An absent header is empty."""
        values = (value for key, value in self.headers.items() if key.lower() == name)
        return next(values, b"").decode("latin-1").strip()


class Stream(Protocol):
    async def read(self) -> bytes:
        """What has come of the body, or b"" at its end. Raises TransportError."""

    async def close(self) -> None: ...


class Sender(Protocol):
    """What puts requests on the wire."""

    @property
    def closed(self) -> bool: ...

    async def send(
        self, route: Route, method: str, path: str, body: bytes, content_type: str
    ) -> RawReply:
        """Send a request once. Raises TransportError, or ConnectError if nothing was sent.

        A write must be answered within the pool's timeout. A read may take any time as long as
        it keeps coming, since a list may be long and a link slow.
        """

    async def open(
        self, route: Route, path: str, silence: float | None, duration: float | None
    ) -> Stream:
        """GET on a connection outside the pool. Raises ApiError for a failed reply.

        The stream fails after `silence` seconds without data, or `duration` seconds in all.
        """

    async def close(self) -> None: ...
