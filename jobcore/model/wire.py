"""Kubernetes' JSON conventions: objects, timestamps and durations."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Literal, TypeAlias

Json: TypeAlias = dict[str, Any]
"""An object as the API server sends it: `dict[str, Any]`."""
PatchType: TypeAlias = Literal["merge", "strategic", "json"]

_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_TERM = re.compile(rf"([0-9]{{1,19}}(?:\.[0-9]{{0,19}})?|\.[0-9]{{1,19}})({'|'.join(_UNITS)})")
_LONGEST_DURATION = 2**63 / 1e9  # Go counts nanoseconds in an int64.


@lru_cache(maxsize=256)  # The same few seconds come up again and again.
def parse_time(text: str) -> float:
    """Seconds since the epoch, from an RFC 3339 timestamp."""
    return datetime.fromisoformat(text).timestamp()


def format_time(seconds: float) -> str:
    """An RFC 3339 timestamp, cut to whole seconds as the API server stores it."""
    return _format_second(int(seconds))


@lru_cache(maxsize=256)
def _format_second(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).isoformat()[:-6] + "Z"


def parse_duration(text: str) -> float:
    """Seconds, from a Go duration that is not negative."""
    terms = text.removeprefix("+")
    if terms == "0":
        return 0.0
    if not terms or _TERM.sub("", terms):
        raise ValueError("must be a duration such as 0s, 90s or 1m30s")
    seconds = sum(float(number) * _UNITS[unit] for number, unit in _TERM.findall(terms))
    if seconds > _LONGEST_DURATION:
        raise ValueError("must be a duration of at most 2562047h")
    return float(seconds)


def format_duration(seconds: float) -> str:
    """A Go duration to the millisecond, without its zero terms: 90 gives 1m30s."""
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    hours, minutes = divmod(minutes, 60)
    terms = ((hours, "h"), (minutes, "m"), (milliseconds / 1000, "s"))
    return "".join(f"{number:.15g}{unit}" for number, unit in terms if number) or "0s"
