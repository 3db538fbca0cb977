"""Finding wrong types and unknown fields."""

from collections.abc import Iterator

from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.schema.decoding import is_clean
from jobcore.validation.schema.shapes import Shape
from jobcore.validation.schema.spelling import join


def check_types(value: object, shape: Shape, path: str, *, quote: bool = True) -> Errors:
    """Unknown and null fields pass. A null in a list or a map does not."""
    for at, expected, found in _unclean(shape, value, path):
        if not _has_type(expected, found):
            yield FieldError(
                at, "TypeInvalid", _what_is_allowed(expected, found), found if quote else ...
            )


def unknown_fields(value: object, shape: Shape, path: str) -> Iterator[tuple[str, Shape, str]]:
    """The path and shape of the struct that holds each unknown field, and the field's name."""
    for at, owner, found in _unclean(shape, value, path):
        if owner.fields is not None and isinstance(found, dict):
            yield from ((at, owner, str(key)) for key in found if key not in owner.fields)


def _unclean(shape: Shape, value: object, path: str) -> Iterator[tuple[str, Shape, object]]:
    """Each value that is faulty or holds a fault, outermost first."""
    if is_clean(shape, value):
        return
    yield path, shape, value
    if shape.items is not None and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _unclean(shape.items, item, f"{path}[{index}]")
    elif isinstance(value, dict):
        for key, child in value.items():
            if shape.values is not None:
                yield from _unclean(shape.values, child, f"{path}[{key}]")
            elif child is not None:
                yield from _unclean(shape.child(key), child, join(path, key))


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
