"""Walking a schema, and walking an object beside its schema and its previous version."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from jobcore import Json

KEEPS_UNKNOWN = "x-kubernetes-preserve-unknown-fields"
INT_OR_STRING = "x-kubernetes-int-or-string"
EMBEDDED = "x-kubernetes-embedded-resource"
LIST_TYPE = "x-kubernetes-list-type"
LIST_KEYS = "x-kubernetes-list-map-keys"
MAP_TYPE = "x-kubernetes-map-type"
RULES = "x-kubernetes-validations"
ENVELOPE = ("apiVersion", "kind", "metadata")
NO_FIELD = "<nil>"
"""The server's name for the field of an error that is about no field."""
ABSENT: Any = object()
"""The previous version of a value that has none. None would be JSON's null."""


def join(path: str, name: str) -> str:
    return f"{path}.{name}" if path and name else path or name


def map_values(schema: Json) -> Json | None:
    """The schema of a map's values. `additionalProperties` may also be a boolean."""
    values = schema.get("additionalProperties")
    return values if isinstance(values, dict) else None


def field_schema(schema: Json, key: str) -> Json | None:
    properties: dict[str, Json] = schema.get("properties", {})
    return properties[key] if key in properties else map_values(schema)


def subschemas(schema: Json, path: str = "") -> Iterator[tuple[Json, str]]:
    """The schemas of a value's fields, items or map values, each with its path in the CRD."""
    for name, child in schema.get("properties", {}).items():
        yield child, f"{path}.properties[{name}]"
    for keyword in ("items", "additionalProperties"):
        if isinstance(schema.get(keyword), dict):
            yield schema[keyword], f"{path}.{keyword}"


def branches(schema: Json, path: str) -> Iterator[tuple[Json, str]]:
    """The schemas under allOf, anyOf, oneOf and not, each with its path in the CRD."""
    for keyword in ("allOf", "anyOf", "oneOf"):
        for position, branch in enumerate(schema.get(keyword, ())):
            yield branch, f"{path}.{keyword}[{position}]"
    if "not" in schema:
        yield schema["not"], f"{path}.not"


def uses(schema: Json, keyword: str) -> bool:
    return keyword in schema or any(uses(child, keyword) for child, _ in subschemas(schema))


def as_go_writes(value: Any) -> Any:
    """Go writes 1.0 as 1."""
    if isinstance(value, dict):
        return {key: as_go_writes(child) for key, child in value.items()}
    if isinstance(value, list):
        return [as_go_writes(item) for item in value]
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole else value


def identity(value: object) -> Hashable:
    """Equal for equal JSON values. Python's own comparison takes true for 1."""
    if isinstance(value, dict):
        return frozenset((key, identity(child)) for key, child in value.items())
    if isinstance(value, list):
        return ("list", *map(identity, value))
    return isinstance(value, bool), value if isinstance(value, Hashable) else repr(value)


def item_key(item: object, schema: Json) -> Any:
    """What tells an item of a set or map list from the other items."""
    if schema.get(LIST_TYPE) == "map" and isinstance(item, dict):
        return {key: item[key] for key in schema[LIST_KEYS] if key in item}
    return item


def old_field(old: object, key: str) -> Any:
    return old.get(key, ABSENT) if isinstance(old, dict) else ABSENT


def old_items(items: list[Any], old: object, schema: Json) -> list[Any]:
    """The previous version of each item. Only the items of a map list have one."""
    if schema.get(LIST_TYPE) != "map" or not isinstance(old, list):
        return [ABSENT] * len(items)
    keyed = (each for each in old if isinstance(each, dict) and each.keys() >= {*schema[LIST_KEYS]})
    by_key = {identity(item_key(item, schema)): item for item in reversed(list(keyed))}
    return [by_key.get(identity(item_key(item, schema)), ABSENT) for item in items]


def is_unchanged(value: object, old: object, schema: Json | None) -> bool:
    """Whether ratcheting forgives a value. A field that the schema lacks counts as changed."""
    if old is ABSENT or schema is None:
        return False
    if isinstance(value, dict) and isinstance(old, dict):
        return value.keys() == old.keys() and all(
            is_unchanged(child, old[key], field_schema(schema, key)) for key, child in value.items()
        )
    if isinstance(value, list) and isinstance(old, list) and schema.get(LIST_TYPE) == "map":
        pairs = zip(value, old_items(value, old, schema), strict=True)
        return len(value) == len(old) and all(is_unchanged(*two, schema["items"]) for two in pairs)
    return identity(value) == identity(old)


class ValueNode(NamedTuple):
    value: Any
    old: Any
    schema: Json
    path: str = ""
    parent: ValueNode | None = None


def walk(node: ValueNode) -> Iterator[ValueNode]:
    """A node, and then every value inside it that the schema describes."""
    yield node
    value, old, schema, path, _ = node
    if isinstance(value, list) and "items" in schema:
        for position, pair in enumerate(zip(value, old_items(value, old, schema), strict=True)):
            yield from walk(ValueNode(*pair, schema["items"], f"{path}[{position}]", node))
    elif isinstance(value, dict) and ("properties" in schema or map_values(schema)):
        for key, child in value.items():
            if (described := field_schema(schema, key)) is not None:
                at = join(path, key) if "properties" in schema else f"{path}[{key}]"
                yield from walk(ValueNode(child, old_field(old, key), described, at, node))
