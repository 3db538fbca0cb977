"""Lengths of time, as `kubectl get` shows them."""

from jobcore.model.wire import parse_time

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "y": 365 * 86_400}
# Each row has units, and the age below which those units are used.
_UNITS_BELOW = (
    ("s", 2 * _SECONDS["m"]),
    ("ms", 10 * _SECONDS["m"]),
    ("m", 3 * _SECONDS["h"]),
    ("hm", 8 * _SECONDS["h"]),
    ("h", 2 * _SECONDS["d"]),
    ("dh", 8 * _SECONDS["d"]),
    ("d", 2 * _SECONDS["y"]),
    ("yd", 8 * _SECONDS["y"]),
)


def age(timestamp: str | None, now: float) -> str:
    if not timestamp:
        return "<unknown>"
    try:
        seconds = int(now - parse_time(timestamp))
    except ValueError:
        return "<invalid>"
    if seconds < 1:
        return "<invalid>" if seconds < -1 else "0s"
    text = ""
    for unit in next((units for units, limit in _UNITS_BELOW if seconds < limit), "y"):
        count, seconds = divmod(seconds, _SECONDS[unit])
        text += f"{count}{unit}" if count else ""
    return text
