"""Checks that many kinds share, beyond those that a Job spec needs (jobcore.validation.fields)."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_present, entries
from jobcore.validation.names import Problems, invalid, qualified_name

Grammar: TypeAlias = Callable[[str], Problems]

LARGEST_INT32 = 2**31 - 1
_ANNOTATION_BYTES = 256 * 1024


def containers_of(spec: Json, path: str) -> Iterator[tuple[Json, str]]:
    """A pod's init containers and then its others, each with its path."""
    yield from entries(spec, "initContainers", path)
    yield from entries(spec, "containers", path)


def given(owner: Json, fields: Iterable[str]) -> list[str]:
    return [field for field in fields if field in owner]


def check_between(owner: Json, field: str, path: str, least: int, most: int) -> Errors:
    """An absent value passes."""
    if field in owner and not least <= owner[field] <= most:
        detail = f"must be between {least} and {most}, inclusive"
        yield FieldError.invalid(f"{path}.{field}", owner[field], detail)


def check_choice(owner: Json, field: str, path: str, choices: Sequence[str]) -> Errors:
    """An empty or absent value passes, since it stands for the default."""
    if owner.get(field):
        yield from check_option(owner, field, path, choices)


def check_option(owner: Json, field: str, path: str, choices: Sequence[str]) -> Errors:
    """An absent value passes, but an empty one does not."""
    if field in owner and owner[field] not in choices:
        yield FieldError.unsupported(f"{path}.{field}", owner[field], choices)


def check_grammar(owner: Json, field: str, path: str, grammar: Grammar) -> Errors:
    """An empty or absent value passes."""
    if value := owner.get(field):
        yield from invalid(f"{path}.{field}", value, grammar(value))


def check_text(owner: Json, field: str, path: str, grammar: Grammar) -> Errors:
    """An absent value is judged as an empty one."""
    value = owner.get(field, "")
    yield from invalid(f"{path}.{field}", value, grammar(value))


def check_required(owner: Json, field: str, path: str, grammar: Grammar) -> Errors:
    yield from check_present(owner, field, path)
    yield from check_grammar(owner, field, path, grammar)


def check_unique(value: object, seen: set[Any], path: str) -> Errors:
    """Adds the value to `seen`."""
    if value in seen:
        yield FieldError(path, "Duplicate", value=value)
    seen.add(value)


def check_annotations(annotations: Mapping[str, str], path: str) -> Errors:
    keys = tuple(annotations)
    size = sum(map(len, keys)) + len("".join(annotations.values()).encode(errors="replace"))
    for key, problems in _bad_annotation_keys(keys):
        yield from invalid(path, key, problems)
    if size > _ANNOTATION_BYTES:
        yield FieldError.too_long(path, _ANNOTATION_BYTES)


@lru_cache(maxsize=16)  # The pods of a Job differ only in the values.
def _bad_annotation_keys(keys: tuple[str, ...]) -> list[tuple[str, Problems]]:
    return [(key, problems) for key in keys if (problems := qualified_name(key.lower()))]
