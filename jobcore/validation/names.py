"""The grammars of names and label values. Each function gives the API server's complaints."""

import ipaddress
import re
from functools import lru_cache
from typing import TypeAlias

from jobcore.validation.errors import Errors, FieldError

Problems: TypeAlias = tuple[str, ...]

_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(\.{_LABEL})*"
_NAME = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]"
_DATA_KEY = "[-._a-zA-Z0-9]+"
_ENDS = "must start and end with an alphanumeric character"


class _Grammar:
    def __init__(self, pattern: str, limit: int, rule: str, *examples: str) -> None:
        self._fullmatch = re.compile(pattern).fullmatch
        self._limit = limit
        quoted = " or ".join(f"'{example}', " for example in examples)
        self._mismatch = f"{rule} (e.g. {quoted}regex used for validation is '{pattern}')"

    def problems(self, text: str) -> Problems:
        found = () if self._fullmatch(text) else (self._mismatch,)
        if len(text) > self._limit:
            return (f"must be no more than {self._limit} characters", *found)
        return found


_dns_label = _Grammar(
    _LABEL,
    63,
    "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and "
    + _ENDS,
    "my-name",
    "123-abc",
).problems
dns_subdomain = _Grammar(
    _SUBDOMAIN,
    253,
    "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or "
    f"'.', and {_ENDS}",
    "example.com",
).problems
label_value = _Grammar(
    f"({_NAME})?",
    63,
    "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or "
    f"'.', and {_ENDS}",
    "MyValue",
    "my_value",
    "12345",
).problems
_name_part = _Grammar(
    _NAME,
    63,
    f"must consist of alphanumeric characters, '-', '_' or '.', and {_ENDS}",
    "MyName",
    "my.name",
    "123-abc",
).problems
_data_key = _Grammar(
    _DATA_KEY,
    253,
    "a valid config key must consist of alphanumeric characters, '-', '_' or '.'",
    "key.name",
    "KEY_NAME",
    "key-name",
).problems


def data_key(text: str) -> Problems:
    """A key of a ConfigMap or a Secret, which may become a file's name."""
    if text in (".", ".."):
        return (f"must not be '{text}'",)
    return (*_data_key(text), *(("must not start with '..'",) if text.startswith("..") else ()))


def dns_label(text: str) -> Problems:
    problems = _dns_label(text)
    if "." in text and not dns_subdomain(text):
        return (*problems[:-1], "must not contain dots")
    return problems


def qualified_name(text: str) -> Problems:
    """A label key or finalizer: a name, with an optional domain and slash before it."""
    # Every pod repeats the same few keys. Only short ones are worth their place in memory.
    return (_remembered_qualified_name if len(text) < 128 else _qualified_name)(text)


def _qualified_name(text: str) -> Problems:
    prefix, slash, name = text.rpartition("/")
    if "/" in prefix:
        return (
            f"a qualified name {_name_part('/')[0]} with an optional DNS subdomain prefix and '/' "
            "(e.g. 'example.com/MyName')",
        )
    of_prefix = (dns_subdomain(prefix) if prefix else ("must be non-empty",)) if slash else ()
    of_name = _name_part(name) if name else ("must be non-empty", *_name_part(name))
    return (*(f"prefix part {p}" for p in of_prefix), *(f"name part {p}" for p in of_name))


_remembered_qualified_name = lru_cache(maxsize=512)(_qualified_name)


def port_name(text: str) -> Problems:
    rules = (
        (len(text) > 15, "must be no more than 15 characters"),
        (
            not re.fullmatch("[-a-z0-9]+", text),
            "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)",
        ),
        (not re.search("[a-z]", text), "must contain at least one letter (a-z)"),
        ("--" in text, "must not contain consecutive hyphens"),
        (text != text.strip("-"), "must not begin or end with a hyphen"),
    )
    return tuple(problem for broken, problem in rules if broken)


def invalid(path: str, value: str, problems: Problems) -> Errors:
    return (FieldError.invalid(path, value, problem) for problem in problems)


def no_backsteps(path: str) -> Problems:
    return ("must not contain '..'",) if ".." in path.split("/") else ()


def descending_path(path: str) -> Problems:
    """A path that stays inside the folder that it is relative to."""
    absolute = ("must be a relative path",) if path.startswith("/") else ()
    return (*absolute, *no_backsteps(path))


def projected_path(path: str) -> Problems:
    """The kubelet keeps names that start with two dots for itself."""
    reserved = path.startswith("..") and not path.startswith("../")
    return (*descending_path(path), *(("must not start with '..'",) if reserved else ()))


def name_prefix(text: str) -> Problems:
    """A subdomain, or the start of one that ends in a dash."""
    return dns_subdomain(text[:-2] + "a" if len(text) > 1 and text.endswith("-") else text)


def ip_address(text: str) -> Problems:
    """As old fields take it: IPv4 numbers may have leading zeros."""
    try:
        ipaddress.ip_address(re.sub(r"(?<![^.:])0+(?=[0-9]+(\.|$))", "", text).replace("%", "/"))
    except ValueError:
        return ("must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)",)
    return ()
