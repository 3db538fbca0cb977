"""The string formats that the server checks. It ignores any other, and int32 too."""

import ipaddress
import re
import unicodedata
from collections.abc import Callable
from datetime import date
from fractions import Fraction
from typing import NamedTuple
from urllib.parse import unquote

_NANOSECONDS = {"ns": 1, "us": 10**3, "µs": 10**3, "μs": 10**3, "ms": 10**6, "s": 10**9}
_NANOSECONDS |= {"m": 60 * 10**9, "h": 3600 * 10**9}
_GO_TERM = r"([0-9]+\.?[0-9]*|\.[0-9]+)(ns|[uµμ]s|ms|s|m|h)"
_LOOSE_UNITS = {
    "ns|nano.*": 1,
    "us|µs|micro.*": 10**3,
    "ms|milli.*": 10**6,
    "s|sec.*": 10**9,
    "m|min.*": 60 * 10**9,
    "h|hr|hour.*": 3600 * 10**9,
    "d|day.*": 86_400 * 10**9,
    "w|wk|week.*": 7 * 86_400 * 10**9,
}
_TIME = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[+-]\d\d:\d\d)"
_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_ATOM = r"[^\x00-\x20\x7f()<>\[\]:;@\\,\".]+"
_QUOTED = r'"([^"\\]|\\.)+"'
_MAILBOX = rf"({_ATOM}(\.{_ATOM})*|{_QUOTED})@({_ATOM}(\.{_ATOM})*|\[[0-9a-fA-F.:]+\])"
_CHANNEL = r"\s*(0|[1-9]\d?|1\d\d|2[0-4]\d|25[0-5])\s*"
_CARD = (
    r"4\d{12}(\d{3})?|5[1-5]\d{14}|6(011|5\d\d)\d{12}|3[47]\d{13}|3(0[0-5]|[68]\d)\d{11}"
    r"|(2131|1800|35\d{3})\d{11}"
)


def parse_duration(text: str) -> int | None:
    """Nanoseconds, from Go's "1h30m" or from the likes of "3 days"."""
    if re.fullmatch(f"[-+]?(0|({_GO_TERM})+)", text):
        terms = re.findall(_GO_TERM, text)
        total = int(sum(Fraction(number) * _NANOSECONDS[unit] for number, unit in terms))
        return -total if text.startswith("-") else total
    known = [
        int(number) * size
        for number, unit in re.findall(r"([0-9]{1,18})\s*([A-Za-zµ]+)", text)
        for names, size in _LOOSE_UNITS.items()
        if re.fullmatch(names, unit.lower())
    ]
    return sum(known) if known else None


class Url(NamedTuple):
    scheme: str
    host: str
    path: str
    query: str


def parse_url(text: str) -> Url | None:
    """An absolute URL or an absolute path, as in an HTTP request."""
    parts = re.fullmatch(r"(?:([A-Za-z][-+.A-Za-z0-9]*):)?([^?]*)(?:\?(.*))?", text)
    if not parts or re.search(r"[\x00-\x1f\x7f]", text):
        return None
    scheme, path, query, host = (parts[1] or "").lower(), parts[2], parts[3] or "", ""
    if not path.startswith("/"):
        return Url(scheme, "", "", query) if scheme or text == "*" else None
    if re.search("%(?![0-9A-Fa-f]{2})", path):
        return None
    if scheme and path.startswith("//"):
        authority, slash, rest = path[2:].partition("/")
        user, _, host = authority.rpartition("@")
        path, name = slash + rest, r"([-\w.~!$&'()*+,;=:<>\"\]]|[^\x00-\x7f]|%[89A-Fa-f].)"
        if not re.fullmatch(r"[-\w.~!$&'()*+,;=:%@]*", user, re.ASCII) or not re.fullmatch(
            rf"\[[^ ]*\](:[0-9]*)?|{name}*:[0-9]*|((?!:){name})*", host
        ):
            return None
    return Url(scheme, unquote(host), path, query)


def _matches(pattern: str) -> Callable[[str], object]:
    return lambda text: re.fullmatch(pattern, text, re.ASCII)


def _uuid(version: str = "X", variant: str = "X") -> Callable[[str], object]:
    pattern = f"X{{8}}-?X{{4}}-?{version}X{{3}}-?{variant}X{{3}}-?X{{12}}"
    return _matches("(?i)" + pattern.replace("X", "[0-9a-f]"))


def _address_bits(text: str) -> int | None:
    """Numbers may have leading zeros here, as in old versions of Go."""
    try:
        plain = re.sub(r"(?<![^.:])0+(?=[0-9a-fA-F])", "", text)
        return ipaddress.ip_address(plain.replace("%", "/")).max_prefixlen
    except ValueError:
        return None


def _is_ipv6(text: str) -> bool:
    try:
        return ipaddress.IPv6Address(text).scope_id is None
    except ValueError:
        return False


def _is_cidr(text: str) -> bool:
    address, _, length = text.partition("/")
    bits = _address_bits(address)
    return bool(bits and re.fullmatch("[0-9]{1,9}", length) and int(length) <= bits)


def _is_date(text: str) -> bool:
    try:
        return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", text, re.ASCII) and date.fromisoformat(text))
    except ValueError:
        return False


def _is_date_time(text: str) -> bool:
    day, time, *_ = *text.lower().split("t"), ""
    return _is_date(day) and bool(re.fullmatch(_TIME, time, re.ASCII))


def _is_hostname(text: str) -> bool:
    if len(text.encode()) > 255 or any(len(each.encode()) > 63 for each in text.split(".")):
        return False
    # Any letter stands for "a". A symbol stands for "0", since the last label may have neither.
    kinds = {"L": "a", "S": "0"}
    plain = "".join(kinds.get(unicodedata.category(each)[0], each) for each in text)
    return bool(re.fullmatch(rf"[a0-9]-?[a0-9]*|({_LABEL}\.)+a{{2,}}", plain))


def _is_isbn10(text: str) -> bool:
    digits = re.sub(r"[\s-]", "", text)
    return bool(re.fullmatch("[0-9]{9}[0-9X]", digits)) and not (
        sum(place * "0123456789X".index(each) for place, each in enumerate(digits, 1)) % 11
    )


def _is_isbn13(text: str) -> bool:
    digits = re.sub(r"[\s-]", "", text)
    return bool(re.fullmatch("[0-9]{13}", digits)) and not (
        (sum(map(int, digits[::2])) + 3 * sum(map(int, digits[1::2]))) % 10
    )


def _is_credit_card(text: str) -> bool:
    digits = re.sub("[^0-9]", "", text)
    doubled = (sum(divmod(2 * int(each), 10)) for each in digits[-2::-2])
    return bool(re.fullmatch(_CARD, digits)) and not (
        (sum(map(int, digits[::-2])) + sum(doubled)) % 10
    )


_FORMATS: dict[str, Callable[[str], object]] = {
    "bsonobjectid": _matches("[0-9a-fA-F]{24}"),
    "byte": _matches(r"(?=.)([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"),
    "cidr": _is_cidr,
    "creditcard": _is_credit_card,
    "date": _is_date,
    "datetime": _is_date_time,
    "duration": lambda text: parse_duration(text) is not None,
    "email": _matches(
        rf"[ \t]*({_MAILBOX}|({_QUOTED}|[^\"<>@,;:\[\]])*<{_MAILBOX}>)[ \t]*(\([^()]*\)[ \t]*)*"
    ),
    "hexcolor": _matches("#?([0-9a-fA-F]{3}){1,2}"),
    "hostname": _is_hostname,
    "ipv4": lambda text: "." in text and _address_bits(text),
    "ipv6": _is_ipv6,
    "isbn": lambda text: _is_isbn10(text) or _is_isbn13(text),
    "isbn10": _is_isbn10,
    "isbn13": _is_isbn13,
    "mac": _matches(
        r"XX([:-])XX(\1XX){4}((\1XX){2}|(\1XX){14})?|X{4}(\.X{4}){2}(\.X{4}|(\.X{4}){7})?".replace(
            "X", "[0-9a-fA-F]"
        )
    ),
    "password": lambda _: True,
    "rgbcolor": _matches(rf"rgb\({_CHANNEL},{_CHANNEL},{_CHANNEL}\)"),
    "ssn": _matches(r"\d{3}[- ]\d\d[- ]\d{4}"),
    "uri": parse_url,
    "uuid": _uuid(),
    "uuid3": _uuid("3"),
    "uuid4": _uuid("4", "[89ab]"),
    "uuid5": _uuid("5", "[89ab]"),
}


def format_test(name: str) -> Callable[[str], object] | None:
    """A function whose result is true for a text in the format. Dashes in a name do not count."""
    return _FORMATS.get(name.replace("-", ""))
