"""All the checks on one schema of a CRD, in the server's order."""

from collections.abc import Iterator
from typing import NamedTuple

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore_fake.api.custom_schema.cel.declarations import check_compiles, check_declarations
from jobcore_fake.api.custom_schema.defaults import check_defaults
from jobcore_fake.api.custom_schema.lists import check_list_and_map_types
from jobcore_fake.api.custom_schema.nodes import (
    EMBEDDED,
    ENVELOPE,
    KEEPS_UNKNOWN,
    LIST_TYPE,
    RULES,
    branches,
    subschemas,
)
from jobcore_fake.api.custom_schema.structural import check_structure
from jobcore_fake.api.validation.fields import check_choice

_TYPES = ("array", "boolean", "integer", "number", "object", "string")
_UNSUPPORTED = ("id", "additionalItems", "patternProperties", "definitions", "dependencies", "$ref")
_ALLOWED_BESIDE_STATUS = {
    "description": "Description",
    "type": "Type",
    "format": "Format",
    "title": "Title",
    "maximum": "Maximum",
    "exclusiveMaximum": "ExclusiveMaximum",
    "minimum": "Minimum",
    "exclusiveMinimum": "ExclusiveMinimum",
    "maxLength": "MaxLength",
    "minLength": "MinLength",
    "pattern": "Pattern",
    "maxItems": "MaxItems",
    "minItems": "MinItems",
    "uniqueItems": "UniqueItems",
    "multipleOf": "MultipleOf",
    "required": "Required",
    "items": "Items",
    "properties": "Properties",
    "externalDocs": "ExternalDocs",
    "example": "Example",
    KEEPS_UNKNOWN: "XPreserveUnknownFields",
    RULES: "XValidations",
}


class _SchemaPlace(NamedTuple):
    path: str
    is_root: bool = False
    in_envelope: bool = False
    no_defaults: str = ""
    """Where this is, if defaults are forbidden here."""
    unkeyed_list: str = ""
    """The outermost list around this place whose items have no previous version."""


def check_schema(schema: Json, path: str, *, has_status: bool) -> Errors:
    if has_status:
        yield from _check_root_beside_status(schema, path)
    if "nullable" in schema:
        yield FieldError.forbidden(f"{path}.nullable", "nullable cannot be true at the root")
    places = list(_places(schema, _SchemaPlace(path, is_root=True)))
    wrong = [error for node, place in places for error in _check_keywords(node, place)]
    if not wrong and any("$schema" in node for node, _ in places):
        wrong.append(FieldError.invalid(path, "", "OpenAPIV3Schema 'schema' is not supported"))
    if all(_is_readable(node) for node, _ in places):
        as_resource = schema | {EMBEDDED: True}
        unsound = list(check_structure(schema, path)) or list(check_defaults(as_resource, path))
        yield from unsound
        for node, place in () if unsound else places:
            if RULES in node and not any(each.field.startswith(f"{place.path}.") for each in wrong):
                is_resource = place.is_root or EMBEDDED in node
                yield from check_compiles(node, place.path, is_resource, place.unkeyed_list)
    yield from wrong


def _check_root_beside_status(schema: Json, path: str) -> Errors:
    """A status write is judged by the status's schema alone, which must then say everything."""
    condition = "at the root of the schema if the status subresource is enabled"
    if schema.get("type", "object") != "object":
        detail = f'only "object" is allowed as the type {condition}'
        yield FieldError.invalid(f"{path}.type", schema["type"], detail)
    elif schema.keys() - _ALLOWED_BESIDE_STATUS.keys():
        detail = f"only [{' '.join(_ALLOWED_BESIDE_STATUS.values())}] fields are allowed"
        yield FieldError.invalid(path, schema, f"{detail} {condition}")


def _is_readable(schema: Json) -> bool:
    """Whether the server can go on to judge the structure of a schema."""
    return (
        schema.keys().isdisjoint((*_UNSUPPORTED, "$schema"))
        and not isinstance(schema.get("items"), list)
        and schema.get(KEEPS_UNKNOWN) is not False
    )


def _places(schema: Json, place: _SchemaPlace) -> Iterator[tuple[Json, _SchemaPlace]]:
    yield schema, place
    envelope = {f".properties[{name}]": name for name in ENVELOPE}
    for child, step in (*subschemas(schema), *branches(schema, "")):
        inner = place._replace(path=place.path + step, is_root=False)
        if step in envelope and (place.is_root or EMBEDDED in schema):
            where = f"in top-level {envelope[step]}" if place.is_root else place.no_defaults
            inner = inner._replace(in_envelope=True, no_defaults=where)
        elif step == ".additionalProperties" and place.in_envelope:
            where = "inside additionalProperties applying to object metadata"
            inner = inner._replace(no_defaults=where)
        elif step == ".items" and schema.get(LIST_TYPE) != "map":
            inner = inner._replace(unkeyed_list=place.unkeyed_list or place.path)
        yield from _places(child, inner)


def _check_keywords(schema: Json, place: _SchemaPlace) -> Errors:
    def forbidden(keyword: str, detail: str) -> FieldError:
        return FieldError.forbidden(f"{place.path}.{keyword}", detail)

    yield from check_choice(schema, "type", place.path, _TYPES)
    if schema.get("type") == "null":
        yield forbidden("type", "type cannot be set to null, use nullable as an alternative")
    if "default" in schema and place.no_defaults:
        yield forbidden("default", f"must not be set {place.no_defaults}")
    for keyword in filter(schema.__contains__, _UNSUPPORTED):
        yield forbidden(keyword, f"{keyword} is not supported")
    if isinstance(schema.get("items"), list):
        yield forbidden("items", "items must be a schema object and not an array")
    if EMBEDDED in schema and place.in_envelope:
        yield forbidden(EMBEDDED, "must not be used inside of resource meta")
    if "uniqueItems" in schema:
        detail = "uniqueItems cannot be set to true since the runtime complexity becomes quadratic"
        yield forbidden("uniqueItems", detail)
    if "properties" in schema and schema.get("additionalProperties", True) is not True:
        detail = "additionalProperties and properties are mutual exclusive"
        yield forbidden("additionalProperties", detail)
    if schema.get(KEEPS_UNKNOWN) is False:
        at = f"{place.path}.{KEEPS_UNKNOWN}"
        yield FieldError.invalid(at, False, "must be true or undefined")
    yield from check_list_and_map_types(schema, place.path)
    yield from check_declarations(schema, place.path)
