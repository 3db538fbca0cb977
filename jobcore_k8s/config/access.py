"""What a request needs to reach a cluster, whichever source it came from."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Mapping
from typing import Protocol

from attrs import field, frozen
from yarl import URL

from jobcore_k8s.config.tls import TlsSettings
from jobcore_k8s.errors import ConfigError

Headers = tuple[tuple[str, str], ...]


@frozen
class Access:
    """`server` has no trailing slash or password. `lifetime` is the seconds until a reload."""

    server: str
    tls: TlsSettings | None
    tls_server_name: str | None
    proxy: URL | None = field(repr=False)
    proxy_headers: Mapping[str, str] | None = field(repr=False)
    headers: Headers = field(repr=False)
    lifetime: float = field(eq=False)


class AccessSource(Protocol):
    @property
    def namespace(self) -> str:
        """The namespace to use when the user names none."""

    async def load(self) -> Access:
        """Read the credentials afresh. Raises only ConfigError."""


def build_access(
    server: URL,
    *,
    lifetime: float,
    tls: TlsSettings,
    tls_server_name: str | None = None,
    proxy: URL | None,
    proxy_headers: Mapping[str, str] | None = None,
    authorization: str | None,
    headers: Iterable[tuple[str, str]] = (),
) -> Access:
    all_headers = (*headers, *([("Authorization", authorization)] if authorization else []))
    for name, value in all_headers:
        if not (name + value).isprintable():
            raise ConfigError(f"the {name} header would hold a control character")
    secure = server.scheme == "https"
    return Access(
        server=str(server.with_user(None).with_query(None).with_fragment(None)).rstrip("/"),
        tls=tls if secure else None,
        tls_server_name=tls_server_name if secure else None,
        proxy=proxy,
        proxy_headers=proxy_headers,
        headers=all_headers,
        lifetime=lifetime,
    )


def basic_authorization(user: str, password: str | None) -> str:
    pair = f"{user}:{password or ''}"
    return f"Basic {base64.b64encode(pair.encode()).decode()}"


def parse_url(
    text: str,
    role: str,
    default_scheme: str = "https",
    schemes: tuple[str, ...] = ("http", "https"),
) -> URL:
    # The text stays out of the messages, as it may hold a password.
    try:
        url = URL(text if "://" in text else f"{default_scheme}://{text}")
        usable = url.scheme in schemes and url.host and url.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise ConfigError(f"the {role} must be an {' or '.join(schemes)} URL")
    return url
