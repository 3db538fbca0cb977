"""The functions that Kubernetes adds to CEL: for lists, patterns, addresses, URLs and quantities.

A value of one of Kubernetes' own types is a map with one entry, its canonical text, since the
library has no opaque values at run time. The compiler still knows each type by its name.
"""

import ipaddress
import re
from collections.abc import Callable, Iterator
from datetime import timedelta
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import parse_qs, quote

from jobcore.model.quantities import parse_quantity
from jobcore_fake.api.custom_schema.formats import Url, parse_url
from jobcore_fake.api.custom_schema.patterns import compile_pattern

OPAQUE_TYPES = ("IP", "CIDR", "URL", "Quantity", "Semver", "Format")
LACKING = "the fake lacks the function "

_Opaque: TypeAlias = dict[str, str]
_Address: TypeAlias = ipaddress.IPv4Address | ipaddress.IPv6Address
_Prefix: TypeAlias = ipaddress.IPv4Interface | ipaddress.IPv6Interface


class Function(NamedTuple):
    name: str
    is_method: bool
    parameters: list[str]
    """A method's receiver comes first."""
    result: str
    run: Callable[..., Any]


def _text(value: _Opaque | str) -> str:
    return value if isinstance(value, str) else value["text"]


def _opaque(value: object) -> _Opaque:
    return {"text": str(value)}


def _succeeds(parse: Callable[[str], object]) -> Callable[[str], bool]:
    def test(text: str) -> bool:
        try:
            parse(text)
        except ValueError:
            return False
        return True

    return test


def _address(value: _Opaque | str) -> _Address:
    address = ipaddress.ip_address(_text(value))
    if isinstance(address, ipaddress.IPv6Address) and (address.scope_id or address.ipv4_mapped):
        raise ValueError(f'IP address "{_text(value)}" has a zone or is IPv4-mapped')
    return address


def _prefix(value: _Opaque | str) -> _Prefix:
    address, _, length = _text(value).partition("/")
    if not re.fullmatch("0|[1-9][0-9]*", length):
        raise ValueError(f'network address "{_text(value)}" has no valid prefix length')
    return ipaddress.ip_interface(f"{_address(address)}/{length}")


def _contains_prefix(outer: _Opaque, inner: _Opaque | str) -> bool:
    wide, narrow = _prefix(outer).network, _prefix(inner).network
    return wide.prefixlen <= narrow.prefixlen and narrow.network_address in wide


def _is_link_local_multicast(value: _Opaque) -> bool:
    packed = _address(value).packed
    if len(packed) == 4:
        return packed[:3] == bytes((224, 0, 0))
    return packed[0] == 0xFF and packed[1] & 0x0F == 2


def _is_global_unicast(value: _Opaque) -> bool:
    ip = _address(value)
    special = ip.is_unspecified or ip.is_loopback or ip.is_multicast or ip.is_link_local
    return not special and str(ip) != "255.255.255.255"


def _url(value: _Opaque | str) -> Url:
    text = _text(value)
    if not (parse_url(text) and (url := parse_url(text.partition("#")[0]))):
        raise ValueError(f'URL parse error during conversion from string: "{text}"')
    return url


def _host_and_port(value: _Opaque) -> tuple[str, str]:
    host, *port = re.split(":(?=[0-9]*$)", _url(value).host)
    return host.strip("[]"), "".join(port)


def _quantity(text: str) -> _Opaque:
    if text != text.strip():
        raise ValueError("a quantity has no spaces")
    return _opaque(parse_quantity(text))


def _amount(value: _Opaque | int) -> Fraction:
    return Fraction(value if isinstance(value, int) else _text(value))


def _sign(number: Fraction) -> int:
    return (number > 0) - (number < 0)


def _is_integer(value: _Opaque) -> bool:
    return _amount(value).denominator == 1 and abs(_amount(value)) < 2**63 - 1


def _as_integer(value: _Opaque) -> int:
    if not _is_integer(value):
        raise ValueError("cannot convert value to integer")
    return int(_amount(value))


def _find_all(text: str, pattern: str, most: int = -1) -> list[str]:
    matches, end = [], -1
    for match in compile_pattern(pattern).finditer(text):
        if match[0] or match.start() != end:  # Go skips an empty match right after another.
            matches.append(match[0])
        end = match.end()
    return matches if most < 0 else matches[:most]


def _index(items: list[Any], wanted: object, *, last: bool = False) -> int:
    found = [position for position, item in enumerate(items) if item == wanted] or [-1]
    return found[-1 if last else 0]


def _extreme(choose: Callable[[list[Any]], Any]) -> Callable[[list[Any]], Any]:
    def run(items: list[Any]) -> Any:
        if not items:
            raise ValueError(f"{choose.__name__} called on empty list")
        return choose(items)

    return run


def _sum(items: list[Any]) -> Any:
    return sum(items, timedelta() if items and isinstance(items[0], timedelta) else 0)


def _offset(start: int) -> int:
    if start < 0:
        raise ValueError(f"index out of range: {start}")
    return start


_IMPLEMENTED: dict[str, Callable[..., Any]] = {
    "list<~T>.isSorted() bool": lambda items: all(a <= b for a, b in pairwise(items)),
    "list<~T>.sum() ~T": _sum,
    "list<~T>.min() ~T": _extreme(min),
    "list<~T>.max() ~T": _extreme(max),
    "list<~T>.INDEXOF(~T) int": _index,
    "list<~T>.LASTINDEXOF(~T) int": lambda items, wanted: _index(items, wanted, last=True),
    "string.INDEXOF(string) int": str.find,
    "string.INDEXOF(string int) int": lambda text, part, at: text.find(part, _offset(at)),
    "string.LASTINDEXOF(string) int": str.rfind,
    "string.LASTINDEXOF(string int) int": (
        lambda text, part, at: text.rfind(part, 0, _offset(at) + len(part))
    ),
    "string.find(string) string": lambda text, pattern: "".join(_find_all(text, pattern, 1)),
    "string.findAll(string) list<string>": _find_all,
    "string.findAll(string int) list<string>": _find_all,
    "isIP(string) bool": _succeeds(_address),
    "ip(string) IP": lambda text: _opaque(_address(text)),
    "ip.isCanonical(string) bool": lambda text: str(_address(text)) == text,
    "IP.family() int": lambda ip: _address(ip).version,
    "IP.isUnspecified() bool": lambda ip: _address(ip).is_unspecified,
    "IP.isLoopback() bool": lambda ip: _address(ip).is_loopback,
    "IP.isLinkLocalUnicast() bool": lambda ip: _address(ip).is_link_local,
    "IP.isLinkLocalMulticast() bool": _is_link_local_multicast,
    "IP.isGlobalUnicast() bool": _is_global_unicast,
    "isCIDR(string) bool": _succeeds(_prefix),
    "cidr(string) CIDR": lambda text: _opaque(_prefix(text)),
    "CIDR.ip() IP": lambda cidr: _opaque(_prefix(cidr).ip),
    "CIDR.masked() CIDR": lambda cidr: _opaque(_prefix(cidr).network),
    "CIDR.prefixLength() int": lambda cidr: _prefix(cidr).network.prefixlen,
    "CIDR.containsIP(IP|string) bool": lambda cidr, ip: _address(ip) in _prefix(cidr).network,
    "CIDR.containsCIDR(CIDR|string) bool": _contains_prefix,
    "isURL(string) bool": _succeeds(_url),
    "url(string) URL": lambda text: _url(text) and _opaque(text),
    "URL.getScheme() string": lambda url: _url(url).scheme,
    "URL.getHost() string": lambda url: _url(url).host,
    "URL.getHostname() string": lambda url: _host_and_port(url)[0],
    "URL.getPort() string": lambda url: _host_and_port(url)[1],
    "URL.getEscapedPath() string": lambda url: quote(_url(url).path, "/%!$&'()*+,;=:@[]"),
    "URL.getQuery() map<string,list<string>>": lambda url: parse_qs(_url(url).query, True),
    "isQuantity(string) bool": _succeeds(_quantity),
    "quantity(string) Quantity": _quantity,
    "sign(Quantity) int": lambda a: _sign(_amount(a)),
    "Quantity.isInteger() bool": _is_integer,
    "Quantity.asInteger() int": _as_integer,
    "Quantity.asApproximateFloat() double": lambda a: float(_amount(a)),
    "Quantity.add(Quantity|int) Quantity": lambda a, b: _opaque(_amount(a) + _amount(b)),
    "Quantity.sub(Quantity|int) Quantity": lambda a, b: _opaque(_amount(a) - _amount(b)),
    "Quantity.compareTo(Quantity) int": lambda a, b: _sign(_amount(a) - _amount(b)),
    "Quantity.isLessThan(Quantity) bool": lambda a, b: _amount(a) < _amount(b),
    "Quantity.isGreaterThan(Quantity) bool": lambda a, b: _amount(a) > _amount(b),
}
_NAMED_FORMATS = (
    *(
        f"dns{kind}{end}"
        for kind in ("1123Label", "1123Subdomain", "1035Label")
        for end in ("", "Prefix")
    ),
    *("qualifiedName", "labelValue", "uri", "uuid", "byte", "date", "datetime"),
)
# A rule that calls one of these compiles, as on a server, and refuses each write that gets there.
_LACKING = (
    *(f"format.{name}() Format" for name in _NAMED_FORMATS),
    "format.named(string) optional_type<Format>",
    "Format.validate(string) optional_type<list<string>>",
    "isSemver(string) bool",
    "isSemver(string bool) bool",
    "semver(string) Semver",
    "semver(string bool) Semver",
    *(f"Semver.{part}() int" for part in ("major", "minor", "patch")),
    "Semver.compareTo(Semver) int",
    "Semver.isLessThan(Semver) bool",
    "Semver.isGreaterThan(Semver) bool",
)


def _lacking(name: str) -> Callable[..., Any]:
    def run(*_: object) -> None:
        raise NotImplementedError(LACKING + name)

    return run


def functions() -> Iterator[Function]:
    """One for each overload. `A|B` in a signature stands for two overloads."""
    for signature in (*_IMPLEMENTED, *_LACKING):
        head, arguments, result = re.split(r"\(|\) ", signature)
        receiver, _, name = head.rpartition(".")
        if receiver in ("ip", "format"):
            receiver, name = "", head
        run = _IMPLEMENTED.get(signature) or _lacking(name)
        for choice in arguments.split("|"):
            yield Function(name, bool(receiver), f"{receiver} {choice}".split(), result, run)
