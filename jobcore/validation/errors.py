"""One thing wrong with one field, in the API server's words."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any, Literal, TypeAlias

from attrs import field as attribute
from attrs import frozen

ErrorType: TypeAlias = Literal[
    "Required",
    "Invalid",
    "NotSupported",
    "Forbidden",
    "Duplicate",
    "NotFound",
    "TooLong",
    "TooMany",
    "TypeInvalid",
    "Unknown",
]

_HEADINGS = {
    "Required": "Required value",
    "Invalid": "Invalid value",
    "NotSupported": "Unsupported value",
    "Forbidden": "Forbidden",
    "Duplicate": "Duplicate value",
    "NotFound": "Not found",
    "TooLong": "Too long",
    "TooMany": "Too many",
    "TypeInvalid": "Invalid value",
    "Unknown": "unknown field",
}
_WITHOUT_VALUE = ("Required", "Forbidden", "TooLong", "Unknown")
_LONGEST_VALUE = 2000


@frozen
class FieldError:
    """`str()` reads as the API server's message. A `value` of `...` is left out of it."""

    field: str
    type: ErrorType
    detail: str = ""
    value: Any = attribute(default=..., hash=False)

    @classmethod
    def required(cls, field: str, detail: str = "") -> FieldError:
        return cls(field, "Required", detail)

    @classmethod
    def invalid(cls, field: str, value: object, detail: str) -> FieldError:
        return cls(field, "Invalid", detail, value)

    @classmethod
    def forbidden(cls, field: str, detail: str) -> FieldError:
        return cls(field, "Forbidden", detail)

    @classmethod
    def unsupported(cls, field: str, value: object, supported: Iterable[str]) -> FieldError:
        detail = "supported values: " + ", ".join(map(_show, supported))
        return cls(field, "NotSupported", detail, value)

    @classmethod
    def too_long(cls, field: str, limit: int) -> FieldError:
        return cls(field, "TooLong", f"may not be more than {limit} bytes")

    @classmethod
    def too_many(cls, field: str, count: int, limit: int) -> FieldError:
        return cls(field, "TooMany", f"must have at most {limit} items", count)

    @property
    def message(self) -> str:
        """The text after the field's path, as in a Status's `details.causes`."""
        parts = [_HEADINGS[self.type]]
        if self.value is not ... and self.type not in _WITHOUT_VALUE:
            parts.append(_show(self.value))
        return ": ".join([*parts, self.detail] if self.detail else parts)

    def __str__(self) -> str:
        if self.type == "Unknown":
            return f"unknown field {_show(self.field)}" + (self.detail and f": {self.detail}")
        return f"{self.field}: {self.message}"


Errors: TypeAlias = Iterator[FieldError]


def _show(value: object) -> str:
    try:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    except (RecursionError, TypeError, ValueError):
        return "..."
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."
