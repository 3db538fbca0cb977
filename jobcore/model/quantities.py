"""Resource quantities, such as 500m, 1.5Gi and 1e3."""

import math
import re
from decimal import Context
from fractions import Fraction

_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_LARGEST = 2**63 - 1
_QUANTITY = re.compile(
    r"([+-]?(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++))"
    r"(?:[eE]([+-]?[0-9]{1,3})|([KMGTPE]i|[numkMGTPE]?))"
)


def is_quantity(text: str) -> bool:
    return _QUANTITY.fullmatch(text.strip()) is not None


def parse_quantity(quantity: str | float) -> Fraction:
    """The value, capped at 2**63 - 1. Raises ValueError for anything but a quantity."""
    number, exponent, suffix = _split(quantity)
    bounded = Context(prec=60, Emin=-60, Emax=60, traps=[])
    value = bounded.create_decimal(f"{number}e{exponent or _DECIMAL.get(suffix, 0)}")
    value = bounded.multiply(value, 1 << _BINARY.get(suffix, 0))
    return Fraction(bounded.max(bounded.min(value, _LARGEST), -_LARGEST))


def canonical_quantity(quantity: str | float) -> str:
    """The spelling that the API server stores: 0.5 becomes 500m, and 1024Mi becomes 1Gi."""
    return format_quantity(parse_quantity(quantity), like=quantity)


def format_quantity(value: Fraction, *, like: str | float = "1") -> str:
    """A value in the notation of another quantity, with the largest suffix that keeps it whole."""
    _, exponent, suffix = _split(like)
    if not value:
        return "0"
    if suffix in _BINARY and value.denominator == 1 and abs(value) >= 1024:
        for suffix, bits in reversed(_BINARY.items()):
            if value.numerator % (1 << bits) == 0:
                return f"{value.numerator >> bits}{suffix}"
        return str(value)
    nanos = math.ceil(abs(value) * 10**9) * (1 if value > 0 else -1)
    suffix, power = next(
        (name, power) for name, power in reversed(_DECIMAL.items()) if not nanos % 10 ** (power + 9)
    )
    return f"{nanos // 10 ** (power + 9)}{f'e{power}' if exponent and power else suffix}"


def _split(quantity: str | float) -> tuple[str, str, str]:
    match = _QUANTITY.fullmatch(str(quantity).strip())
    if not match:
        raise ValueError("must be a quantity such as 2, 500m or 128Mi")
    return match[1], match[2] or "", match[3] or ""
