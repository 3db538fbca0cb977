"""How a setting is declared, and the types that its value can have.

A setting is one attrs field made by `setting()`. Its annotation, its flag, its check and its line
in the manual are all derived from that field. The settings themselves are in policy.py.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from enum import Enum, auto
from functools import cached_property
from typing import Any

from attrs import Attribute, field, fields, frozen

from jobcore.model import keys
from jobcore.model.indexes import IndexSet
from jobcore.model.quantities import parse_quantity
from jobcore.model.wire import format_duration, parse_duration


@frozen
class ValueType:
    """`parse` reads an annotation's text, and raises ValueError("must be ...") if it cannot."""

    placeholder: str  # Stands for the value in help texts.
    parse: Callable[[str], Any]
    is_valid: Callable[[Any], bool] = lambda _: True
    requirement: str = ""  # What `is_valid` asks, worded to follow "must be".
    format: Callable[[Any], str] = str


class Weighs(Enum):
    """The failures whose count a setting changes. They are not counted while its value is bad."""

    FAILURES = auto()
    IGNORED_FAILURES = auto()
    OOM_KILLS = auto()


@frozen
class Setting:
    """One annotation. `field` is the attribute that holds its value."""

    field: str
    type: ValueType
    default: str  # In words.
    meaning: str
    optional: bool = False  # The word for its default turns it off, which is the value None.
    destroys: bool = False  # It deletes or fails pods.
    weighs: Weighs | None = None

    @property
    def name(self) -> str:
        return self.field.replace("_", "-")

    @cached_property
    def annotation(self) -> str:
        return keys.PREFIX + self.name

    @property
    def flag(self) -> str:
        return f"--{self.name}"

    def read(self, text: str) -> Any:
        """The value that the text stands for. Raises ValueError("must be ...")."""
        if self.optional and text.strip() == self.default:
            return None
        try:
            value = self.type.parse(text.strip())
            if not self.type.is_valid(value):
                raise ValueError(f"must be {self.type.requirement}")
        except ValueError as error:
            or_off = f", or {self.default!r}" if self.optional else ""
            raise ValueError(f"{error}{or_off}") from None
        return value

    def complaint(self, text: str, problem: object) -> str:
        return f"Annotation {self.annotation} is {text[:60]!r}, but it {problem}"


def setting(
    type: ValueType,
    meaning: str,
    *,
    default: Any = None,
    off: str = "none",
    destroys: bool = False,
    weighs: Weighs | None = None,
) -> Any:
    """Declare a field as a setting. With no default it is off, and `off` is the word for that."""

    def from_text(value: Any) -> Any:
        if default is None and value == off:
            return None
        try:
            return type.parse(value.strip()) if isinstance(value, str) else value
        except ValueError as error:
            raise ValueError(f"{value[:60]!r} {error}") from None

    def check(_: object, attribute: Attribute[Any], value: Any) -> None:
        if value is not default and (value is None or not type.is_valid(value)):
            raise ValueError(f"{attribute.name.replace('_', '-')} must be {type.requirement}")

    shown = off if default is None else type.format(default)
    declaration = {Setting: (type, shown, meaning, default is None, destroys, weighs)}
    return field(default=default, converter=from_text, validator=check, metadata=declaration)


def settings_of(holder: type) -> Mapping[str, Setting]:
    """The settings that a class declares, by annotation."""
    declared = (Setting(each.name, *each.metadata[Setting]) for each in fields(holder))
    return {each.annotation: each for each in declared}


def one_of(*choices: str) -> ValueType:
    listed = f"{', '.join(choices[:-1])} or {choices[-1]}"
    return ValueType("|".join(choices), str, lambda value: value in choices, listed)


def _parse_count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise ValueError("must be a whole number from 0 to 999999999")
    return int(text)


def _parse_switch(text: str) -> bool:
    if text not in ("true", "false"):
        raise ValueError("must be true or false")
    return text == "true"


def _parse_factor(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,18})?", text):
        raise ValueError("must be a number above 1, such as 2 or 1.5")
    return float(text)


def _parse_indexes(text: str) -> IndexSet:
    try:
        return IndexSet.parse(text)
    except ValueError as error:
        raise ValueError(f"must be written like 0-2,4: {error}") from None


def _parse_reason_rules(text: str) -> tuple[tuple[str, str], ...]:
    pairs = (rule.partition("=") for rule in text.split(","))
    return tuple((reason.strip(), action.strip()) for reason, _, action in pairs)


def _are_reason_rules(rules: object) -> bool:
    def is_rule(rule: object) -> bool:
        match rule:
            case (str(reason), "Ignore" | "Count" | "FailJob" | "FailIndex"):
                return re.fullmatch(r"[^\s*=]+\*?|\*", reason) is not None
        return False

    return isinstance(rules, tuple | list) and all(map(is_rule, rules))


TEXT = ValueType("TEXT", str)
SWITCH = ValueType(
    "true|false",
    _parse_switch,
    lambda on: type(on) is bool,
    "true or false",
    lambda on: str(on).lower(),
)
COUNT = ValueType("N", _parse_count, lambda count: count >= 0, "a whole number, 0 or more")
FACTOR = ValueType("FACTOR", _parse_factor, lambda factor: 1 < factor < math.inf, "above 1")
BYTES = ValueType(
    "QUANTITY",
    lambda text: math.floor(parse_quantity(text)),
    lambda size: size > 0,
    "1 byte or more",
)
DURATION = ValueType(
    "DURATION",
    parse_duration,
    lambda seconds: 0 <= seconds < math.inf,
    "0 seconds or more",
    format_duration,
)
TIMEOUT = ValueType(
    "DURATION", parse_duration, lambda seconds: seconds > 0, "longer than 0s", format_duration
)
INDEXES = ValueType("INDEXES", _parse_indexes)
REASON_RULES = ValueType(
    "REASON=ACTION,...",
    _parse_reason_rules,
    _are_reason_rules,
    "REASON=ACTION,... where a reason may end in *, and an action is Ignore, Count, FailJob or "
    "FailIndex",
)
