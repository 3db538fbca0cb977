"""Argument types. Each refuses a bad value by saying what is allowed."""

import math
import re
from argparse import ArgumentTypeError
from collections.abc import Sequence

from jobcore.model.quantities import is_quantity, parse_quantity
from jobcore.model.resources import BATCH_JOBS, JOBS, Resource
from jobcore.validation.job_spec import check_managed_by
from jobcore.validation.names import dns_label, dns_subdomain
from jobcore_k8s.commands.deployment import MEMORY_REQUEST

_MOST_WORKERS = 10_000
_OLDEST_MINOR = 20


def namespace(text: str) -> str:
    return _accept(text, dns_label(text))


def object_name(text: str) -> str:
    return _accept(text, dns_subdomain(text))


def manager(text: str) -> str:
    return _accept(text, [error.detail or str(error) for error in check_managed_by(text)])


def resource(text: str) -> Resource:
    for known in (JOBS, BATCH_JOBS):
        if text.lower() in (str(known), known.plural, known.kind.lower()):
            return known
    raise ArgumentTypeError(f"{text!r}: must be {JOBS} or {BATCH_JOBS}")


def workers(text: str) -> int:
    if text.isdecimal() and 1 <= float(text) <= _MOST_WORKERS:
        return int(text)
    raise ArgumentTypeError(f"{text!r}: must be a whole number from 1 to {_MOST_WORKERS}")


def rate(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number <= 1e9:
        raise ArgumentTypeError(f"{text!r}: must be a number above 0, and at most 1e9")
    return number


def address(text: str) -> tuple[str, int]:
    """PORT alone stays on loopback. The host of :PORT is empty, which means every interface."""
    host, colon, port = text.rpartition(":")
    if not (port.isdecimal() and float(port) <= 65535):
        raise ArgumentTypeError(f"{text!r}: must be PORT, HOST:PORT or :PORT")
    return host.strip("[]") if colon else "127.0.0.1", int(port)


def image(text: str) -> str:
    if not text or " " in text or not text.isprintable():
        raise ArgumentTypeError(f"{text!r}: must be an image such as example.com/jobcore:1")
    return text


def memory_limit(text: str) -> str:
    if is_quantity(text) and parse_quantity(text) >= parse_quantity(MEMORY_REQUEST):
        return text.strip()
    raise ArgumentTypeError(f"{text!r}: must be a quantity of at least {MEMORY_REQUEST}")


def minor_version(text: str) -> int:
    """34, from 1.34 or from a server's own v1.34.3-vendor.1."""
    found = re.fullmatch(r"v?1\.([0-9]{2,3})([.+].*)?", text)
    if found and int(found[1]) >= _OLDEST_MINOR:
        return int(found[1])
    raise ArgumentTypeError(f"{text!r}: must be a version such as 1.34, from 1.{_OLDEST_MINOR} on")


def _accept(text: str, problems: Sequence[str]) -> str:
    if problems:
        raise ArgumentTypeError(f"{text!r}: {problems[0]}")
    return text
