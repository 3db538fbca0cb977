"""Between JSON and a resource's class. Only a program that has such a class imports cattrs."""

from functools import cache
from types import NoneType
from typing import Any, NoReturn, TypeAlias, TypeVar

from jobcore.model.resources import Resource
from jobcore.model.wire import Json

T = TypeVar("T")
ResourceOrClass: TypeAlias = Resource[T] | type[T]


class Misfit(Exception):
    """A stored object cannot be read as its class. The message names the field."""


class MetadataOnly(dict[str, Any]):
    """An object of which only the metadata is known. Its other fields must not look absent."""

    def __missing__(self, key: object) -> NoReturn:
        raise LookupError(f"only the metadata is cached: for {key!r}, use client.fetch()")

    def get(self, key: str, default: Any = None) -> Any:
        return self[key]

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) or self.__missing__(key)


def resource_of(given: ResourceOrClass[T]) -> Resource[T]:
    if isinstance(given, Resource):
        return given
    if isinstance(resource := getattr(given, "resource", None), Resource):
        return resource
    hint = f", as in DEPLOYMENTS.typed({given.__name__})" if hasattr(given, "openapi_types") else ""
    raise TypeError(
        f"give a Resource(group, version, plural, kind) or a CustomResource{hint}, not {given!r}"
    )


def any_resource(given: ResourceOrClass[Any]) -> Resource:
    """`resource_of`, as an attrs converter, which cannot be generic."""
    return resource_of(given)


def as_json(obj: object) -> Json:
    """JSON itself, or that of a CustomResource, an attrs class or a client library's model."""
    if isinstance(obj, dict):
        return obj
    from jobcore.typed.converter import encode

    return encode(obj)


def from_json(resource: Resource[T], obj: Json) -> T:
    """Raises Misfit."""
    if resource.model is None:
        return obj  # type: ignore[return-value]  # With no model, T is Json.
    from jobcore.typed.converter import decode

    return decode(resource.model, obj)


def through(cls: type, stored: Json) -> Json:
    """What is left of JSON once it has been read as this class."""
    from jobcore.typed.converter import decode

    return as_json(decode(cls, stored))


@cache
def status_class(resource_class: type) -> type | None:
    from jobcore.typed.fields import alternatives, fields_of

    stated = (each.type for each in fields_of(resource_class) if each.json_name == "status")
    found = (cls for each in stated for cls in alternatives(each) or [each])
    return next((cls for cls in found if cls is not NoneType), None)


def with_unknown_fields(new: Any, known: Any, stored: Any) -> Any:
    """`new`, with whatever of `stored` was lost on the way through a class, which gave `known`."""
    if isinstance(new, dict) and isinstance(known, dict) and isinstance(stored, dict):
        unknown = {key: value for key, value in stored.items() if key not in known}
        return unknown | {
            key: with_unknown_fields(value, known.get(key), stored[key]) if key in stored else value
            for key, value in new.items()
        }
    if new == known:
        return stored
    if isinstance(new, list) and isinstance(known, list) and len(known) == len(stored):
        pairs = [*zip(known, stored, strict=True)]
        earlier = (_same_item(item, at, len(new), pairs) for at, item in enumerate(new))
        return [with_unknown_fields(item, *pair) for item, pair in zip(new, earlier, strict=True)]
    return new


def _same_item(
    item: Any, position: int, length: int, pairs: list[tuple[Any, Any]]
) -> tuple[Any, Any]:
    """An item's earlier self: the one with its name or type, its equal, or the one in its place."""
    if not isinstance(item, dict):
        return item, item
    in_place = pairs[position : position + 1] if length == len(pairs) else []
    for key in ("name", "type"):
        if key in item:
            objects = (pair for pair in (*in_place, *pairs) if isinstance(pair[0], dict))
            named = (pair for pair in objects if pair[0].get(key) == item[key])
            return next(named, (item, item))
    return next((pair for pair in pairs if pair[0] == item), (*in_place, (item, item))[0])
