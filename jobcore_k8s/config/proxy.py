"""Which proxy the environment names for a URL, by the rules of Go and so of kubectl.

Python's own rules differ on networks, leading dots, wildcards and the case that wins.
"""

import os
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from yarl import URL

from jobcore_k8s.config.access import parse_url

_SOCKS_PORT = 1080


def parse_proxy(text: str) -> URL:
    """In Go, socks5 is the same as socks5h: the proxy resolves the name."""
    url = parse_url(text, "proxy", "http", ("http", "https", "socks5", "socks5h"))
    if url.scheme.startswith("socks5"):
        return url.with_scheme("socks5").with_port(url.port or _SOCKS_PORT)
    return url


def proxy_from_environment(url: URL) -> URL | None:
    proxy = _variable(f"{url.scheme}_proxy")
    exceptions = _variable("no_proxy").lower().split(",")
    if not proxy or is_loopback(url) or any(_covers(each.strip(), url) for each in exceptions):
        return None
    return parse_proxy(proxy)


def is_loopback(url: URL) -> bool:
    address = _address(url.host or "")
    return address.is_loopback if address else url.host == "localhost"


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _covers(entry: str, url: URL) -> bool:
    """An entry is *, a network, or an address or domain with an optional port."""
    if entry == "*":
        return True
    address = _address(url.host or "")
    try:
        network = ip_network(entry, strict=False)
    except ValueError:
        name, _, port = entry.rpartition(":") if ":" in entry else (entry, "", "")
    else:
        return address is not None and address in network
    if not name or port not in ("", str(url.port)):
        return False
    if address:
        return address == _address(name.strip("[]"))
    # example.com covers itself and its subdomains; .example.com and *.example.com, only those.
    suffix = name[1:] if name.startswith("*.") else name
    host = url.raw_host or ""
    return host.endswith(suffix) if suffix.startswith(".") else f".{host}".endswith(f".{suffix}")


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None
