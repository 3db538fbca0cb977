"""A custom resource's OpenAPI schema at work: pruning, defaults and validation.

CEL rules, formats and the combinators (anyOf and the like) are not enforced.
"""

import operator
import re
from typing import Any

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.schema import check_types, shape_outlined

_KEEPS_UNKNOWN = "x-kubernetes-preserve-unknown-fields"
_INT_OR_STRING = "x-kubernetes-int-or-string"
_ENVELOPE = ("apiVersion", "kind", "metadata")
_TYPES: dict[type, str] = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
}
_SIZES = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_KEYWORDS = shape_outlined(
    {
        "type": "string",
        "pattern": "string",
        "required": ["string"],
        "properties": {"*": {}},
        "items": {},
        **dict.fromkeys(_SIZES, "int64"),
    }
)
_LOOSER_KEYWORDS: dict[str, type | tuple[type, ...]] = {
    "enum": list,
    "minimum": (int, float),
    "maximum": (int, float),
    "additionalProperties": (bool, dict),
}


def check_structure(schema: Json, path: str, *, root: bool = True) -> Errors:
    """Whether the schema itself is one that the functions below can use."""
    if wrong := list(check_types(schema, _KEYWORDS, path)):
        yield from wrong
        return
    kind, known = schema.get("type"), sorted(set(_TYPES.values()) - {"null"})
    if kind and kind not in known:
        yield FieldError.unsupported(f"{path}.type", kind, known)
    if not (kind or schema.get(_KEEPS_UNKNOWN) or schema.get(_INT_OR_STRING)):
        where = "at the root" if root else "for specified object fields"
        yield FieldError.required(f"{path}.type", f"must not be empty {where}")
    if kind == "array" and not schema.get("items"):
        yield FieldError.required(f"{path}.items", "must be specified")
    for keyword, wanted in _LOOSER_KEYWORDS.items():
        if keyword in schema and not isinstance(schema[keyword], wanted):
            yield FieldError(f"{path}.{keyword}", "TypeInvalid", "wrong type", schema[keyword])
    for name, child in (schema.get("properties") or {}).items():
        yield from check_structure(child, f"{path}.properties[{name}]", root=False)
    for keyword in ("items", "additionalProperties"):
        if isinstance(schema.get(keyword), dict):
            yield from check_structure(schema[keyword], f"{path}.{keyword}", root=False)


def _field_schema(schema: Json, key: str) -> Json | None:
    child = (schema.get("properties") or {}).get(key, schema.get("additionalProperties"))
    return {_KEEPS_UNKNOWN: True} if child is True else child or None


def conform(value: Any, schema: Json, path: str, unknown: list[FieldError]) -> Any:
    """The value with defaults, and without nulls and unknown fields. Those are added to a list."""
    if isinstance(value, list) and (items := schema.get("items")):
        return [conform(item, items, f"{path}[{i}]", unknown) for i, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    is_object = not path or schema.get("x-kubernetes-embedded-resource")
    kept = {}
    for key, item in value.items():
        child, at = _field_schema(schema, key), f"{path}.{key}" if path else key
        if (is_object and key in _ENVELOPE) or (child is None and schema.get(_KEEPS_UNKNOWN)):
            kept[key] = item
        elif child is None:
            unknown.append(FieldError(at, "Unknown"))
        elif item is not None or child.get("nullable"):
            kept[key] = conform(item, child, at, unknown)
    for key, child in (schema.get("properties") or {}).items():
        if key not in kept and "default" in child:
            kept[key] = conform(child["default"], child, key, [])
    return kept


def check_value(value: Any, old: Any, schema: Json, path: str) -> Errors:
    """What an update leaves as it was passes, even if the schema has since become stricter."""
    if (value is None and schema.get("nullable")) or (old is not None and value is old):
        return
    actual = _TYPES.get(type(value), "unknown")
    wanted = "integer,string" if schema.get(_INT_OR_STRING) else schema.get("type") or actual
    whole = actual == "integer" or (actual == "number" and value.is_integer())
    if actual not in wanted.split(",") and not (whole and wanted in ("integer", "number")):
        detail = f'{path} in body must be of type {wanted}: "{actual}"'
        yield FieldError(path, "TypeInvalid", detail, actual)
        return
    if "enum" in schema and value not in schema["enum"]:
        yield FieldError.unsupported(path, value, schema["enum"])
    if actual in ("integer", "number"):
        yield from _check_number(value, schema, path)
    elif actual == "string":
        yield from _check_string(value, schema, path)
    elif actual == "array":
        yield from _check_size(value, schema, path, "Items")
        for position, item in enumerate(value if schema.get("items") else ()):
            yield from check_value(item, None, schema["items"], f"{path}[{position}]")
    elif actual == "object":
        yield from _check_object(value, old if isinstance(old, dict) else {}, schema, path)


def _check_object(value: Json, old: Json, schema: Json, path: str) -> Errors:
    yield from _check_size(value, schema, path, "Properties")
    prefix = f"{path}." if path else ""
    for key, item in value.items():
        if (child := _field_schema(schema, key)) and (key not in old or old[key] != item):
            yield from check_value(item, old.get(key), child, prefix + key)
    for key in schema.get("required") or ():
        if key not in value:
            yield FieldError.required(prefix + key)


def _check_number(value: float, schema: Json, path: str) -> Errors:
    for keyword, beyond, side in (
        ("minimum", operator.lt, "greater"),
        ("maximum", operator.gt, "less"),
    ):
        bound, exclusive = schema.get(keyword), schema.get(f"exclusive{keyword.title()}")
        if bound is not None and (beyond(value, bound) or (exclusive and value == bound)):
            relation = f"{side} than" if exclusive else f"{side} than or equal to"
            yield FieldError.invalid(path, value, f"{path} in body should be {relation} {bound}")


def _check_string(value: str, schema: Json, path: str) -> Errors:
    least, most, pattern = schema.get("minLength"), schema.get("maxLength"), schema.get("pattern")
    if most is not None and len(value) > most:
        yield FieldError.too_long(path, most)
    elif least and len(value) < least:
        detail = f"{path} in body should be at least {least} chars long"
        yield FieldError.invalid(path, value, detail)
    elif pattern and not _may_match(pattern, value):
        yield FieldError.invalid(path, value, f"{path} in body should match '{pattern}'")


def _may_match(pattern: str, text: str) -> bool:
    try:
        return re.search(pattern, text) is not None
    except re.error:
        return True  # Go's syntax goes beyond Python's.


def _check_size(value: Json | list[Any], schema: Json, path: str, unit: str) -> Errors:
    least, most = schema.get(f"min{unit}"), schema.get(f"max{unit}")
    if least and len(value) < least:
        detail = f"{path} in body should have at least {least} {unit.lower()}"
        yield FieldError.invalid(path, len(value), detail)
    if most is not None and len(value) > most:
        yield FieldError.too_many(path, len(value), most)
