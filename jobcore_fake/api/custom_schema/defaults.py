"""Whether a schema's defaults are themselves pruned and valid."""

from contextlib import suppress

from jobcore import ApiError, Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore_fake.api.custom_schema.cel.rules import check_rules
from jobcore_fake.api.custom_schema.nodes import ABSENT, EMBEDDED, ValueNode, subschemas, walk
from jobcore_fake.api.custom_schema.objects import check_embedded
from jobcore_fake.api.custom_schema.pruning import prune_value
from jobcore_fake.api.custom_schema.values import check_value


def check_defaults(schema: Json, path: str) -> Errors:
    if "default" in schema:
        # What the fake cannot judge here is refused when a write meets it.
        with suppress(ApiError):
            yield from _check_default(schema["default"], schema, f"{path}.default")
    # The server does not look inside a map's values.
    for child, step in subschemas(schema | {"additionalProperties": None}):
        if EMBEDDED in schema and step == ".properties[metadata]":
            yield from _check_metadata_defaults(child, path + step)
        else:
            yield from check_defaults(child, path + step)


def _check_metadata_defaults(schema: Json, path: str) -> Errors:
    """Metadata has fields that its schema does not list."""
    if "default" in schema:
        yield from check_value(schema["default"], ABSENT, schema, f"{path}.default")
    for child, at in subschemas(schema, path):
        yield from _check_metadata_defaults(child, at)


def _check_default(default: object, schema: Json, path: str) -> Errors:
    found: list[FieldError] = []
    pruned = prune_value(default, schema, path, found)
    if any(error.type == "Unknown" for error in found):
        yield FieldError.invalid(path, default, "must not have unknown fields")
    errors = (
        [FieldError.invalid(e.field, e.value, e.detail) for e in found if e.type != "Unknown"]
        or list(check_embedded(walk(ValueNode(pruned, ABSENT, schema, path))))
        or check_value(default, ABSENT, schema, path)
    )
    # A default must pass the rules both when it stays in an update and when it is new.
    for old in (default, ABSENT):
        errors = errors or list(check_rules(walk(ValueNode(default, old, schema, path))))
    yield from errors
