"""Set and map lists: how a schema may declare one, and that their items differ."""

from collections import Counter
from collections.abc import Hashable, Iterable

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore_fake.api.custom_schema.nodes import (
    LIST_KEYS,
    LIST_TYPE,
    MAP_TYPE,
    ValueNode,
    identity,
    item_key,
)
from jobcore_fake.api.validation.fields import check_option


def check_duplicates(nodes: Iterable[ValueNode]) -> Errors:
    for items, _, schema, path, _ in nodes:
        if schema.get(LIST_TYPE) in ("set", "map") and isinstance(items, list):
            yield from _check_items(items, schema, path)


def _check_items(items: list[object], schema: Json, path: str) -> Errors:
    for position, item in enumerate(items if schema[LIST_TYPE] == "map" else ()):
        if not isinstance(item, dict | None):
            detail = "must be an object for an array of list-type map"
            yield FieldError.invalid(f"{path}[{position}]", item, detail)
            return
    seen: Counter[Hashable] = Counter()
    for position, item in enumerate(items):
        key = item_key({} if item is None and schema[LIST_TYPE] == "map" else item, schema)
        seen[same := identity(key)] += 1
        if seen[same] == 2:
            yield FieldError(f"{path}[{position}]", "Duplicate", value=key)


def check_is(schema: Json, keyword: str, wanted: str, path: str, condition: str) -> Errors:
    detail = f"must be {wanted} if {condition}"
    if keyword not in schema:
        yield FieldError.required(f"{path}.{keyword}", detail)
    elif schema[keyword] != wanted:
        yield FieldError.invalid(f"{path}.{keyword}", schema[keyword], detail)


def check_list_and_map_types(schema: Json, path: str) -> Errors:
    for keyword, kind, choices in (
        (MAP_TYPE, "object", ("atomic", "granular")),
        (LIST_TYPE, "array", ("atomic", "set", "map")),
    ):
        if keyword in schema:
            yield from check_is(schema, "type", kind, path, f"{keyword} is specified")
            yield from check_option(schema, keyword, path, choices)
    if LIST_KEYS in schema:
        yield from check_is(schema, LIST_TYPE, "map", path, f"{LIST_KEYS} is non-empty")
    kind, items = schema.get(LIST_TYPE, "atomic"), schema.get("items")
    if kind == "map":
        yield from _check_map_list(schema, path)
    if kind in ("set", "map") and isinstance(items, dict):
        if "nullable" in items:
            detail = f"cannot be nullable when {LIST_TYPE} is {kind}"
            yield FieldError.forbidden(f"{path}.items.nullable", detail)
        if kind == "set" and schema.get("type") == "array":
            yield from _check_set_items(items, f"{path}.items")


def _check_set_items(items: Json, path: str) -> Errors:
    detail = f"must be atomic as item of a list with {LIST_TYPE}=set"
    if items.get("type") == "array" and items.get(LIST_TYPE, "atomic") != "atomic":
        yield FieldError.invalid(f"{path}.{LIST_TYPE}", items[LIST_TYPE], detail)
    if items.get("type") == "object" and items.get(MAP_TYPE) != "atomic":
        yield FieldError.invalid(f"{path}.{MAP_TYPE}", items.get(LIST_TYPE), detail)


def _check_map_list(schema: Json, path: str) -> Errors:
    keys, items, if_map = schema.get(LIST_KEYS, []), schema.get("items"), f"{LIST_TYPE} is map"
    if not keys:
        yield FieldError.required(f"{path}.{LIST_KEYS}", f"must not be empty if {if_map}")
    if items is None:
        yield FieldError.required(f"{path}.items", f"must have a schema if {if_map}")
    elif not isinstance(items, dict):
        detail = f"must only have a single schema if {if_map}"
        yield FieldError.invalid(f"{path}.items", items, detail)
    elif items.get("type") != "object":
        detail = f"must be object if parent array's {if_map}"
        yield FieldError.invalid(f"{path}.items.type", items.get("type", ""), detail)
    else:
        yield from _check_keys(keys, items, path)


def _check_keys(keys: list[str], items: Json, path: str) -> Errors:
    properties, is_key = items.get("properties", {}), f"this property is in {LIST_KEYS}, so it"
    if not properties.keys() >= set(keys):
        detail = "entries must all be names of item properties"
        yield FieldError.invalid(f"{path}.{LIST_KEYS}", keys, detail)
    if len(set(keys)) < len(keys):
        yield FieldError.invalid(f"{path}.{LIST_KEYS}", keys, "must not contain duplicate entries")
    for key in filter(properties.__contains__, keys):
        field, at = properties[key], f"{path}.items.properties[{key}]"
        if field.get("type") in ("array", "object"):
            detail = f"must be a scalar type if parent array's {LIST_TYPE} is map"
            yield FieldError.invalid(f"{at}.type", "object", detail)
        if "default" not in field and key not in items.get("required", ()):
            detail = f"{is_key} must have a default or be a required property"
            yield FieldError.required(f"{at}.default", detail)
        if "nullable" in field:
            yield FieldError.forbidden(f"{at}.nullable", f"{is_key} cannot be nullable")
