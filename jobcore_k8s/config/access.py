"""What a request needs to reach a cluster, worked out once from a client's Configuration."""

from __future__ import annotations

import base64
import ipaddress
import ssl
import urllib.request
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Protocol

from attrs import field, frozen
from yarl import URL

from jobcore_k8s.errors import ConfigError

if TYPE_CHECKING:
    from kubernetes_asyncio.client import Configuration

Headers = tuple[tuple[str, str], ...]


@frozen
class Access:
    """`server` has no trailing slash or password. `lifetime` is the seconds until a reload."""

    server: str
    tls: ssl.SSLContext | None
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


class AccessBuilder:
    """Builds each Access of one source.

    Connections are pooled by TLS context, so the context is kept until a certificate changes.
    """

    def __init__(self) -> None:
        self._tls: tuple[object, ssl.SSLContext] | None = None

    async def build(
        self,
        configuration: Configuration,
        *,
        lifetime: float,
        headers: Iterable[tuple[str, str]] = (),
        proxy_from_environment: bool = True,
    ) -> Access:
        server = _parse_url(configuration.host or "", "server")
        proxy = configuration.proxy or (_proxy_for(server) if proxy_from_environment else None)
        all_headers = list(headers)
        if authorization := await _authorization(configuration, server):
            all_headers.append(("Authorization", authorization))
        for name, value in all_headers:
            if not (name + value).isprintable():
                raise ConfigError(f"the {name} header would hold a control character")
        secure = server.scheme == "https"
        return Access(
            server=str(server.with_user(None).with_query(None).with_fragment(None)).rstrip("/"),
            tls=self._tls_context(configuration) if secure else None,
            tls_server_name=configuration.tls_server_name if secure else None,
            proxy=_parse_url(proxy, "proxy") if proxy else None,
            proxy_headers=configuration.proxy_headers,
            headers=tuple(all_headers),
            lifetime=lifetime,
        )

    def _tls_context(self, configuration: Configuration) -> ssl.SSLContext:
        paths = (configuration.ssl_ca_cert, configuration.cert_file, configuration.key_file)
        inputs = (configuration.verify_ssl, [path and read_file(path) for path in paths])
        if self._tls is None or self._tls[0] != inputs:
            self._tls = inputs, _new_tls_context(*paths, verify=configuration.verify_ssl)
        return self._tls[1]


def read_file(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None


def _new_tls_context(
    authority: str | None, certificate: str | None, key: str | None, *, verify: bool
) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if not verify:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        elif authority:
            context.load_verify_locations(authority)
            # As for kubectl, the authority need not be a root.
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        else:
            context.load_default_certs()
    except ssl.SSLError:
        raise ConfigError("the certificate authority is not a PEM certificate") from None
    if certificate:
        try:
            context.load_cert_chain(certificate, key, password="")  # Never prompt for one.
        except ssl.SSLError:
            raise ConfigError(
                "the client certificate and key are not a matching, unencrypted PEM pair"
            ) from None
    return context


async def _authorization(configuration: Configuration, server: URL) -> str | None:
    for identifier in ("BearerToken", "authorization"):  # The client's name, and its former one.
        if value := await configuration.get_api_key_with_prefix(identifier):
            return str(value).strip()
    if user := configuration.username or server.user:
        pair = f"{user}:{configuration.password or server.password or ''}"
        return f"Basic {base64.b64encode(pair.encode()).decode()}"
    return None


def _parse_url(text: str, role: str) -> URL:
    # The text stays out of the messages, as it may hold a password.
    default_scheme = "https" if role == "server" else "http"
    try:
        url = URL(text if "://" in text else f"{default_scheme}://{text}")
        usable = url.scheme in ("http", "https") and url.host and url.port
    except ValueError:
        usable = False
    if not usable:
        raise ConfigError(f"the {role} must be an http:// or https:// URL")
    return url


def _proxy_for(server: URL) -> str | None:
    """By Go's rules: loopback is never proxied, and NO_PROXY may hold networks."""
    proxies = urllib.request.getproxies_environment()
    host = server.host or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        exempt = host == "localhost"
    else:
        networks = proxies.get("no", "").split(",")
        exempt = address.is_loopback or any(_is_within(address, each) for each in networks)
    if exempt or urllib.request.proxy_bypass(f"{host}:{server.port}"):
        return None
    return proxies.get(server.scheme)


def _is_within(address: ipaddress.IPv4Address | ipaddress.IPv6Address, network: str) -> bool:
    try:
        return address in ipaddress.ip_network(network.strip(), strict=False)
    except ValueError:
        return False
