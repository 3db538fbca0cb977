"""What is left of an object once the API server has decoded it."""

from typing import Any

from jobcore.validation.schema.shapes import Shape


def is_clean(shape: Shape, value: object, null_fields: bool = False) -> bool:
    """Whether there is nothing to report or prune. With `null_fields`, nothing to report."""
    if shape.scalar is not None:
        return shape.scalar.accepts(value)
    if (fields := shape.fields) is not None:
        if not isinstance(value, dict):
            return False
        for key, child in value.items():
            if key not in fields:
                return False
            if not (is_clean(fields[key], child, null_fields) or (null_fields and child is None)):
                return False
        return True
    if (items := shape.items) is not None:
        return isinstance(value, list) and all(is_clean(items, item, null_fields) for item in value)
    if (values := shape.values) is not None:
        return isinstance(value, dict) and all(
            isinstance(key, str) and is_clean(values, child, null_fields)
            for key, child in value.items()
        )
    return True


def decoded(shape: Shape, value: object, *, keep_unknown: bool = False) -> Any:
    """A null field is dropped, and a null item becomes its type's zero. Wrong types stay."""
    if is_clean(shape, value):
        return value
    if value is None:
        return shape.scalar.zero if shape.scalar else {}
    if shape.fields is not None and isinstance(value, dict):
        return {
            key: decoded(shape.child(key), child, keep_unknown=keep_unknown)
            for key, child in value.items()
            if (keep_unknown or key in shape.fields) and child is not None
        }
    if shape.items is not None and isinstance(value, list):
        return [decoded(shape.items, item, keep_unknown=keep_unknown) for item in value]
    if shape.values is not None and isinstance(value, dict):
        return {
            key: decoded(shape.values, child, keep_unknown=keep_unknown)
            for key, child in value.items()
        }
    return value
