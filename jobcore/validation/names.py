"""The grammars of names and label values. Each function gives the API server's complaints."""

import re
from functools import lru_cache
from typing import TypeAlias

from jobcore.validation.errors import Errors, FieldError

Problems: TypeAlias = tuple[str, ...]

_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(\.{_LABEL})*"
_NAME = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]"
_ENDS = "must start and end with an alphanumeric character"


class NameFormat:
    """A pattern and a length limit, with the API server's wording for each."""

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


_dns_label = NameFormat(
    _LABEL,
    63,
    "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and "
    + _ENDS,
    "my-name",
    "123-abc",
).problems
dns_subdomain = NameFormat(
    _SUBDOMAIN,
    253,
    "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or "
    f"'.', and {_ENDS}",
    "example.com",
).problems
label_value = NameFormat(
    f"({_NAME})?",
    63,
    "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or "
    f"'.', and {_ENDS}",
    "MyValue",
    "my_value",
    "12345",
).problems
_name_part = NameFormat(
    _NAME,
    63,
    f"must consist of alphanumeric characters, '-', '_' or '.', and {_ENDS}",
    "MyName",
    "my.name",
    "123-abc",
).problems


def dns_label(text: str) -> Problems:
    problems = _dns_label(text)
    if "." in text and not dns_subdomain(text):
        return (*problems[:-1], "must not contain dots")
    return problems


def qualified_name(text: str) -> Problems:
    """A label key or finalizer: a name, with an optional domain and slash before it."""
    # Cached, since every pod repeats the same few keys. The length bounds the cache's memory.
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


def invalid(path: str, value: str, problems: Problems) -> Errors:
    return (FieldError.invalid(path, value, problem) for problem in problems)
