"""The scalar types in a Job: what each accepts, and how to say so."""

import math
import re
from collections.abc import Callable
from datetime import datetime

from attrs import frozen

from jobcore.model.quantities import is_quantity

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.ASCII)


@frozen
class Scalar:
    accepts: Callable[[object], bool]
    allowed: str
    zero: object
    """What the server stores for a null in a list or map of this type."""


def _is_integer(value: object, bits: int) -> bool:
    return type(value) is int and -(1 << bits - 1) <= value < 1 << bits - 1


def _is_quantity(value: object) -> bool:
    if isinstance(value, str):
        return is_quantity(value)
    return type(value) is int or (type(value) is float and math.isfinite(value))


def is_time(value: object) -> bool:
    if not isinstance(value, str) or not _TIME.fullmatch(value):
        return False
    try:
        datetime.fromisoformat(value)
    except ValueError:
        return False
    return True


SCALARS = {
    "string": Scalar(lambda value: isinstance(value, str), "a string", ""),
    "boolean": Scalar(lambda value: isinstance(value, bool), "true or false", False),
    "int32": Scalar(lambda value: _is_integer(value, 32), "a whole number up to 2147483647", 0),
    "int64": Scalar(lambda value: _is_integer(value, 64), "a whole number of at most 64 bits", 0),
    "int-or-string": Scalar(
        lambda value: isinstance(value, str) or _is_integer(value, 32),
        "a whole number or a string",
        0,
    ),
    "quantity": Scalar(_is_quantity, "a quantity such as 2, 500m, 1G or 256Mi", "0"),
    "time": Scalar(is_time, "a time such as 2026-01-02T15:04:05Z", None),
}
