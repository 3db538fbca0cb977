"""Pruning and defaulting. Neither changes its argument, and the result may share parts with it."""

from typing import Any

from jobcore import Json
from jobcore.validation import FieldError
from jobcore_fake.api.custom_schema.embedded import decode_envelope
from jobcore_fake.api.custom_schema.nodes import (
    EMBEDDED,
    ENVELOPE,
    KEEPS_UNKNOWN,
    as_go_writes,
    field_schema,
    join,
)


def prune_object(obj: Json, schema: Json, found: list[FieldError]) -> Json:
    return _prune_fields(obj, schema, "", found, keep=KEEPS_UNKNOWN in schema, is_resource=True)


def prune_value(
    value: Any, schema: Json, path: str, found: list[FieldError], *, keep: bool = False
) -> Any:
    """The value without unknown fields, which are added to `found`, and without stray nulls."""
    keep = keep or KEEPS_UNKNOWN in schema
    if isinstance(value, dict):
        if EMBEDDED in schema:
            value = decode_envelope(value, path, found)
        return _prune_fields(value, schema, path, found, keep=keep, is_resource=EMBEDDED in schema)
    if isinstance(value, list) and ("items" in schema or not keep):
        items = schema.get("items", {})
        return [
            prune_value(item, items, f"{path}[{position}]", found, keep=keep)
            for position, item in enumerate(value)
        ]
    return as_go_writes(value) if isinstance(value, float) else value


def _prune_fields(
    value: Json, schema: Json, path: str, found: list[FieldError], *, keep: bool, is_resource: bool
) -> Json:
    is_map = "additionalProperties" in schema
    if keep and not is_map and "properties" not in schema:
        return value
    kept = {}
    for key, item in value.items():
        child = field_schema(schema, key)
        if (is_resource and key in ENVELOPE) or (child is None and keep and not is_map):
            kept[key] = item
        elif child is None and not is_map:
            found.append(FieldError(join(path, key), "Unknown"))
        elif item is not None or child is None or "nullable" in child or "default" in child:
            kept[key] = prune_value(item, child or {}, join(path, key), found)
    return kept


def with_defaults(value: Any, schema: Json) -> Any:
    """A default fills a missing field, and replaces a null that is not nullable."""
    if value is None and "nullable" not in schema:
        value = schema.get("default")
    if isinstance(value, list) and "items" in schema:
        return [with_defaults(item, schema["items"]) for item in value]
    if isinstance(value, dict) and ("properties" in schema or "additionalProperties" in schema):
        missing = {
            key: child["default"]
            for key, child in schema.get("properties", {}).items()
            if "default" in child and key not in value
        }
        return {
            key: with_defaults(item, field_schema(schema, key) or {})
            for key, item in (value | missing).items()
        }
    return value
