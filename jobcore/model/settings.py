"""How a setting is declared, and the types that its value can have.

A setting is one attrs field made by `setting()`. Its annotation, its flag, its check and its line
in the manual are all derived from that field. The settings themselves are in policy.py.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

from attrs import Attribute, field, fields, frozen

from jobcore.model import keys
from jobcore.model.wire import format_duration, parse_duration


@frozen
class ValueType:
    """`parse` reads an annotation's text, and raises ValueError("must be ...") if it cannot."""

    placeholder: str  # Stands for the value in help texts.
    parse: Callable[[str], Any]
    is_valid: Callable[[Any], bool] = lambda _: True
    requirement: str = ""  # What `is_valid` asks, worded to follow "must be".
    format: Callable[[Any], str] = str


@frozen
class Setting:
    """One annotation. `field` is the attribute that holds its value."""

    field: str
    type: ValueType
    default: str  # In words.
    meaning: str

    @property
    def name(self) -> str:
        return self.field.replace("_", "-")

    @property
    def annotation(self) -> str:
        return keys.PREFIX + self.name

    @property
    def flag(self) -> str:
        return f"--{self.name}"

    def read(self, text: str) -> Any:
        """The value that the text stands for. Raises ValueError("must be ...")."""
        value = self.type.parse(text.strip())
        if not self.type.is_valid(value):
            raise ValueError(f"must be {self.type.requirement}")
        return value


def setting(type: ValueType, meaning: str, *, default: Any = None, unset: str = "none") -> Any:
    """Declare a field as a setting. `unset` says in a word what a default of None means."""

    def from_text(value: Any) -> Any:
        return type.parse(value) if isinstance(value, str) else value

    def check(_: object, attribute: Attribute[Any], value: Any) -> None:
        if value is not default and (value is None or not type.is_valid(value)):
            raise ValueError(f"{attribute.name.replace('_', '-')} must be {type.requirement}")

    shown = unset if default is None else type.format(default)
    declaration = {Setting: (type, shown, meaning)}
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


COUNT = ValueType("N", _parse_count, lambda count: count >= 0, "a whole number, 0 or more")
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
