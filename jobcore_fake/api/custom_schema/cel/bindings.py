"""The CEL type that a schema gives a value, and the value as a rule sees it."""

import base64
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp

from jobcore import Json
from jobcore_fake.api.custom_schema.cel.errors import CannotEvaluate
from jobcore_fake.api.custom_schema.cel.source import spellings
from jobcore_fake.api.custom_schema.formats import parse_duration
from jobcore_fake.api.custom_schema.nodes import (
    INT_OR_STRING,
    LIST_TYPE,
    identity,
    item_key,
    map_values,
    old_field,
    old_items,
)

_SCALARS = {"boolean": "bool", "integer": "int", "number": "double", "string": "string"}
_FORMATS = {"byte": "bytes", "duration": "duration", "date": "timestamp", "date-time": "timestamp"}


def scalar_type(schema: Json) -> str | None:
    if INT_OR_STRING in schema:
        return "dyn"
    kind = _SCALARS.get(schema.get("type", ""))
    return _FORMATS.get(schema.get("format", ""), kind) if kind == "string" else kind


def bind(value: Any, schema: Json, ordered_like: Any = None) -> Any:
    """Order does not count when the server compares set or map lists, though it does in the
    library. Such a list in `oldSelf` therefore takes the order of `self`, if their keys are equal.
    """
    if isinstance(value, dict):
        return _bind_fields(value, schema, ordered_like)
    if isinstance(value, list):
        if schema.get(LIST_TYPE) in ("set", "map") and isinstance(ordered_like, list):
            value = _reordered(value, ordered_like, schema)
        pairs = zip(value, old_items(value, ordered_like, schema), strict=True)
        return [bind(item, schema.get("items", {}), other) for item, other in pairs]
    if isinstance(value, str):
        if "\0" in value:
            raise CannotEvaluate("the CEL library cuts a string short at a NUL character")
        with suppress(ValueError):  # Ratcheting has let a malformed text stay.
            return _parsed(value, scalar_type(schema))
    return float(value) if type(value) is int and schema.get("type") == "number" else value


def _bind_fields(value: Json, schema: Json, ordered_like: Any) -> Json:
    properties, values, bound = schema.get("properties", {}), map_values(schema) or {}, {}
    for key, item in value.items():
        if key not in properties:
            bound[key] = bind(item, values, old_field(ordered_like, key))
        elif item is not None:  # has() is false for a null field.
            item = bind(item, properties[key], old_field(ordered_like, key))
            bound |= dict.fromkeys(spellings(key) or [key], item)
    return bound


def _reordered(items: list[Any], model: list[Any], schema: Json) -> list[Any]:
    by_key = {identity(item_key(item, schema)): item for item in items}
    keys = [identity(item_key(item, schema)) for item in model]
    same = len(items) == len(by_key) == len(keys) and by_key.keys() == set(keys)
    return [by_key[key] for key in keys] if same else items


def _parsed(text: str, kind: str | None) -> object:
    if kind == "bytes":
        return base64.b64decode(text)
    if kind == "timestamp":
        moment = datetime.fromisoformat(text.upper())
        return as_message(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    if kind == "duration" and (nanoseconds := parse_duration(text)) is not None:
        duration = Duration()
        duration.FromNanoseconds(nanoseconds)
        return duration
    return text


def as_message(value: Any) -> Any:
    """The library hands out times as Python's own types, but takes only protobuf's."""
    if isinstance(value, datetime):
        timestamp = Timestamp()
        timestamp.FromDatetime(value)
        return timestamp
    if hasattr(value, "total_seconds"):
        duration = Duration()
        duration.FromTimedelta(value)
        return duration
    return value
