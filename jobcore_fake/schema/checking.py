"""Finding unknown fields and wrong types, and saying what was probably meant."""

from collections import deque
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice

from jobcore import Json, Resource
from jobcore.validation import FieldError
from jobcore_fake.schema.pruning import is_clean
from jobcore_fake.schema.shapes import Shape, shape_of

_MOST_OF_A_TYPE = 100


def check_schema(resource: Resource, obj: Json) -> list[FieldError]:
    """Wrong types ("TypeInvalid"), then unknown fields ("Unknown"), up to 100 of each.

    Null passes for any type, as it does on a server. A Secret's values are never quoted.
    """
    root = shape_of(resource)
    if is_clean(root, obj):
        return []
    secret = resource.kind == "Secret"
    wrong = (
        FieldError(path, "TypeInvalid", _what_is_allowed(shape, value), ... if secret else value)
        for path, shape, value in _unclean(root, obj, "")
        if not _has_type(shape, value)
    )
    unknown = (
        FieldError(_join(path, key), "Unknown", _suggestion(root, path, shape.fields, str(key)))
        for path, shape, value in _unclean(root, obj, "")
        if shape.fields is not None and isinstance(value, dict)
        for key in value
        if key not in shape.fields
    )
    return [*islice(wrong, _MOST_OF_A_TYPE), *islice(unknown, _MOST_OF_A_TYPE)]


def _unclean(shape: Shape, value: object, path: str) -> Iterator[tuple[str, Shape, object]]:
    """Each value that is faulty or holds a fault, outermost first."""
    if value is None or is_clean(shape, value):
        return
    yield path, shape, value
    if shape.items is not None and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _unclean(shape.items, item, f"{path}[{index}]")
    elif isinstance(value, dict):
        for key, child in value.items():
            inner = f"{path}[{key}]" if shape.values else _join(path, key)
            yield from _unclean(shape.child(key), child, inner)


def _join(path: str, key: object) -> str:
    return f"{path}.{key}" if path else str(key)


def _has_type(shape: Shape, value: object) -> bool:
    if shape.scalar is not None:
        return shape.scalar.accepts(value)
    if shape.items is not None:
        return isinstance(value, list)
    return isinstance(value, dict) and all(isinstance(key, str) for key in value)


def _what_is_allowed(shape: Shape, value: object) -> str:
    if shape.items is not None:
        return f"must be a list, and each item {_describe(shape.items)}"
    allowed = f"must be {_describe(shape)}"
    if shape.name == "string" and isinstance(value, bool):
        return f"{allowed}; put it in quotes (YAML reads yes, no, y, n, on and off as booleans)"
    if shape.name == "string" and not isinstance(value, list):
        return f"{allowed}; put it in quotes"
    if shape.scalar and isinstance(value, str) and shape.scalar.accepts(_unquoted(value)):
        return f"{allowed}; remove the quotes"
    return allowed


def _unquoted(text: str) -> object:
    if text.isascii() and text.isdigit() and len(text) < 20:
        return int(text)
    return {"true": True, "false": False}.get(text.lower())


def _describe(shape: Shape) -> str:
    if shape.scalar is not None:
        return shape.scalar.allowed
    if shape.values is not None:
        return f"a mapping of names, each to {_describe(shape.values)}"
    return f"a mapping of {shape.name} fields"


def _suggestion(root: Shape, path: str, known: dict[str, Shape], key: str) -> str:
    by_spelling = {name.lower(): name for name in known}
    if key.lower() not in by_spelling and (homes := list(_homes(root, key))):
        nearest = next((home for home in homes if home.startswith(path)), homes[0])
        if not get_close_matches(key.lower(), by_spelling, cutoff=0.85):
            return f'did you mean "{nearest}"? Check the indentation'
    if close := get_close_matches(key.lower(), by_spelling, n=1, cutoff=0.7):
        return f'did you mean "{by_spelling[close[0]]}"?'
    return "allowed here: " + ", ".join(known)


def _homes(root: Shape, key: str) -> Iterator[str]:
    """The paths outside `status` that have a field of this name, shortest first."""
    structs = deque([("", root)])
    while structs:
        path, struct = structs.popleft()
        for name, shape in (struct.fields or {}).items():
            if name == key:
                yield _join(path, name)
            if name != "status":
                inner = _join(path, name) + ("[]" if shape.items else "")
                structs.append((inner, shape.items or shape))
