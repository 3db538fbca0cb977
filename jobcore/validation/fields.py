"""Checks that many fields share. Each takes the owning object, the field and the owner's path."""

from collections.abc import Callable, Iterator, Sequence

from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.names import Problems, invalid


def entries(owner: Json, field: str, path: str) -> Iterator[tuple[Json, str]]:
    """The items of a list field, each with its own path."""
    for position, item in enumerate(owner.get(field) or ()):
        yield item, f"{path}.{field}[{position}]"


def check_present(owner: Json, field: str, path: str) -> Errors:
    if not owner.get(field):
        yield FieldError.required(f"{path}.{field}")


def check_not_negative(owner: Json, field: str, path: str) -> Errors:
    if (owner.get(field) or 0) < 0:
        yield FieldError.invalid(
            f"{path}.{field}", owner[field], "must be greater than or equal to 0"
        )


def check_choice(owner: Json, field: str, path: str, choices: Sequence[str]) -> Errors:
    """An empty or absent value passes, since it stands for the default."""
    if owner.get(field) and owner[field] not in choices:
        yield FieldError.unsupported(f"{path}.{field}", owner[field], choices)


def check_grammar(owner: Json, field: str, path: str, grammar: Callable[[str], Problems]) -> Errors:
    """An empty or absent value passes."""
    if value := owner.get(field):
        yield from invalid(f"{path}.{field}", value, grammar(value))
