"""Decoding a schema as the server does: each keyword's type, and which keywords are kept."""

from functools import cache
from typing import Any

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.schema import Shape, check_types, decoded, shape_outlined, unknown_fields
from jobcore.validation.schema.scalars import Scalar
from jobcore_fake.api.custom_schema.nodes import (
    EMBEDDED,
    INT_OR_STRING,
    KEEPS_UNKNOWN,
    LIST_KEYS,
    LIST_TYPE,
    MAP_TYPE,
    RULES,
    as_go_writes,
)

_TEXTS = ("id", "$schema", "description", "type", "format", "title", "pattern")
_FLAGS = ("exclusiveMaximum", "exclusiveMinimum", "uniqueItems", "nullable")
_SIZES = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_NUMBERS = ("maximum", "minimum", "multipleOf")
_SCHEMA_MAPS = ("properties", "patternProperties", "definitions")
_SCHEMA_LISTS = ("allOf", "anyOf", "oneOf")
_RULE_TEXTS = ("rule", "message", "messageExpression", "reason", "fieldPath")
_KEPT_WHEN_EMPTY = frozenset(
    {"default", "example", "$ref", "not", "items", "additionalProperties", "additionalItems"}
    | {"externalDocs", KEEPS_UNKNOWN, LIST_TYPE, MAP_TYPE, *_SIZES, *_NUMBERS}
)


@cache
def _keywords() -> Shape:
    """One level of a schema. The schemas inside are decoded one by one."""
    anything, schema = shape_outlined("any"), shape_outlined({"*": "any"})

    def either(allowed: str, *types: type) -> Shape:
        return Shape(allowed, scalar=Scalar(lambda value: type(value) in types, allowed, None))

    outlined = shape_outlined(
        {
            **dict.fromkeys((*_TEXTS, "$ref", LIST_TYPE, MAP_TYPE), "string"),
            **dict.fromkeys((*_FLAGS, KEEPS_UNKNOWN, EMBEDDED, INT_OR_STRING), "boolean"),
            **dict.fromkeys(_SIZES, "int64"),
            "required": ["string"],
            "enum": ["any"],
            "externalDocs": {"description": "string", "url": "string"},
            LIST_KEYS: ["string"],
            RULES: [{**dict.fromkeys(_RULE_TEXTS, "string"), "optionalOldSelf": "boolean"}],
        }
    )
    others = {
        **dict.fromkeys(("default", "example", "items"), anything),
        **dict.fromkeys(("not", "dependencies"), schema),
        **dict.fromkeys(_NUMBERS, either("a number", int, float)),
        **dict.fromkeys(_SCHEMA_MAPS, Shape("map", values=schema)),
        **dict.fromkeys(_SCHEMA_LISTS, Shape("list", items=schema)),
        **dict.fromkeys(
            ("additionalProperties", "additionalItems"), either("a boolean or a schema", bool, dict)
        ),
    }
    return Shape("JSONSchemaProps", (outlined.fields or {}) | others)


def decode_schema(given: Any, path: str, found: list[FieldError], *, strict: bool = True) -> Json:
    """The schema as it is stored. Wrong types and unknown keywords are added to `found`."""
    shape = _keywords()
    schema: Json = decoded(shape, given)
    if wrong := list(check_types(schema, shape, path)):
        found += wrong
        return {}
    if strict:
        unknown = unknown_fields(given, shape, path)
        found += (FieldError(f"{at}.{key}", "Unknown") for at, _, key in unknown)
    schema = {
        key: value
        for key, value in schema.items()
        if value or (value is not None and key in _KEPT_WHEN_EMPTY)
    }

    def child(value: Any, step: str, *, strict: bool = strict) -> Json:
        return decode_schema(value, f"{path}.{step}", found, strict=strict)

    for key, value in schema.items():
        if key in _SCHEMA_MAPS:
            schema[key] = {name: child(each, f"{key}.{name}") for name, each in value.items()}
        elif key in _SCHEMA_LISTS:
            schema[key] = [child(each, f"{key}[{i}]") for i, each in enumerate(value)]
        elif key == "not":
            schema[key] = child(value, key)
        elif key in ("items", "additionalProperties") and isinstance(value, dict):
            # The server decodes these two with a decoder that never reports unknown fields.
            schema[key] = child(value, key, strict=False)
        elif key in (*_NUMBERS, "default", "enum"):
            schema[key] = as_go_writes(value)
        elif key == RULES:
            schema[key] = [_without_empty_texts(rule) for rule in value]
    if not isinstance(schema.get("items", {}), dict | list) or schema.get("items") == []:
        del schema["items"]
    return schema


def _without_empty_texts(rule: Json) -> Json:
    return {"rule": ""} | {key: each for key, each in rule.items() if each != "" or key == "reason"}
