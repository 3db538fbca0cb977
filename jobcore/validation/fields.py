"""Checks that several fields share. Each takes the owning object, the field and a path."""

from collections.abc import Iterator
from typing import Any

from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError


def entries(owner: Json, field: str, path: str) -> Iterator[tuple[Any, str]]:
    """The items of a list field, each with its own path."""
    for position, item in enumerate(owner.get(field) or ()):
        yield item, f"{path}.{field}[{position}]"


def check_present(owner: Json, field: str, path: str, detail: str = "") -> Errors:
    if not owner.get(field):
        yield FieldError.required(f"{path}.{field}", detail)


def check_not_negative(owner: Json, field: str, path: str) -> Errors:
    if (owner.get(field) or 0) < 0:
        yield FieldError.invalid(
            f"{path}.{field}", owner[field], "must be greater than or equal to 0"
        )
