"""`maxSurge` and `maxUnavailable`: each is a number of pods, or a percentage such as "25%"."""

import re

from jobcore import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_not_negative

_PERCENTAGE = re.compile("[0-9]+%")
_NO_PERCENTAGE = (
    "a valid percent string must be a numeric string followed by an ending '%' (e.g. '1%',  or "
    "'93%', regex used for validation is '[0-9]+%')"
)


def number_in(amount: int | str) -> int:
    """The number of pods or of percent. It is 0 for a malformed amount."""
    if isinstance(amount, int):
        return amount
    number = re.fullmatch("([0-9]{1,18})%|([-+]?[0-9]{1,18})", amount)
    return int(number[1] or number[2]) if number else 0


def pods_in(amount: int | str, total: int, *, round_up: bool) -> int:
    if isinstance(amount, int):
        return amount
    return (number_in(amount) * total + 99 * round_up) // 100


def check_amounts(rolling: Json, path: str) -> Errors:
    for field in ("maxUnavailable", "maxSurge"):
        if isinstance(rolling[field], int):
            yield from check_not_negative(rolling, field, path)
        elif not _PERCENTAGE.fullmatch(rolling[field]):
            yield FieldError.invalid(f"{path}.{field}", rolling[field], _NO_PERCENTAGE)


def check_at_most_all(rolling: Json, field: str, path: str) -> Errors:
    if _PERCENTAGE.fullmatch(str(rolling[field])) and number_in(rolling[field]) > 100:
        yield FieldError.invalid(f"{path}.{field}", rolling[field], "must not be greater than 100%")
