"""How server-side apply treats each value of a kind: as one piece, or field by field."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from attrs import define, field

from jobcore import Json
from jobcore.validation.schema import Shape
from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.round_trip import round_trip
from jobcore_fake.api.schema_table import ATOMIC, DEFAULTS, LIST_KEYS, REQUIRED


@define(eq=False)
class Layout:
    """`fields` are a struct's, and `values` is for any other key, as in a map."""

    fields: Mapping[str, Layout] = field(factory=dict, repr=False)
    values: Layout | None = field(default=None, repr=False)
    items: Layout | None = None
    keys: tuple[str, ...] | None = None
    """The fields that tell a list's items apart: none for a set. None if the list is one piece."""
    atomic: bool = False
    """Whether a struct or map is one piece."""
    defaults: Mapping[str, Any] = field(factory=dict)
    json_type: str = ""
    """Only for a custom resource, whose types nothing else has checked by the time of an apply."""
    has_checks: bool = field(init=False)
    """Whether a type or a list's keys must be checked, here or anywhere below."""

    def __attrs_post_init__(self) -> None:
        below = filter(None, (*self.fields.values(), self.values, self.items))
        has_own = bool(self.json_type) or self.keys is not None
        self.has_checks = has_own or any(each.has_checks for each in below)

    def child(self, key: str) -> Layout:
        return self.fields.get(key) or self.values or _UNTYPED

    @property
    def item(self) -> Layout:
        return self.items or _UNTYPED


_UNTYPED = Layout()
_OF_KIND: WeakKeyDictionary[Kind, Layout] = WeakKeyDictionary()


def layout_of(kind: Kind) -> Layout:
    definition = kind.served.definition
    if definition is None:
        return _of_shape(kind.shape)
    if kind not in _OF_KIND:
        metadata = _of_shape(kind.shape.child("metadata"))
        _OF_KIND[kind] = _of_schema(definition["schema"]["openAPIV3Schema"], metadata, root=True)
    return _OF_KIND[kind]


def blank_of(kind: Kind) -> Json:
    """What a create is compared with: a Go struct is never absent, and so nobody owns it."""
    return _blank(kind.shape) if kind.builtin else {}


@cache
def _of_shape(shape: Shape, place: str = "") -> Layout:
    """`place` is "Struct.field", for what the tables say of one field and not of its type."""
    atomic = place in ATOMIC or shape.name in ATOMIC or shape.name == "any"
    if shape.items:
        keys = LIST_KEYS.get(place)
        return Layout(items=_of_shape(shape.items), keys=None if keys is None else tuple(keys))
    if shape.values:
        return Layout(values=_of_shape(shape.values), atomic=atomic)
    children = (shape.fields or {}).items()
    fields = {name: _of_shape(child, f"{shape.name}.{name}") for name, child in children}
    return Layout(fields, atomic=atomic, defaults=DEFAULTS.get(shape.name, {}))


@cache
def _blank(shape: Shape) -> Json:
    defaults = DEFAULTS.get(shape.name, {})
    blank: Json = dict.fromkeys(REQUIRED.get(shape.name, ()))
    blank |= {name: None for name, value in round_trip(shape, {}).items() if value is None}
    for name, default in defaults.items():
        if not default:
            blank[name] = _blank(shape.child(name)) if default == {} else default
    return blank


def _of_schema(schema: Json, metadata: Layout, *, root: bool = False) -> Layout:
    properties = schema.get("properties") or {}
    fields = {name: _of_schema(child, metadata) for name, child in properties.items()}
    if root or schema.get("x-kubernetes-embedded-resource"):
        fields |= {"apiVersion": _UNTYPED, "kind": _UNTYPED, "metadata": metadata}
    values, items = schema.get("additionalProperties"), schema.get("items")
    is_keyed = schema.get("x-kubernetes-list-type") in ("set", "map")
    return Layout(
        fields,
        values=_of_schema(values, metadata) if isinstance(values, dict) else None,
        items=_of_schema(items, metadata) if items else None,
        keys=tuple(schema.get("x-kubernetes-list-map-keys", ())) if is_keyed else None,
        atomic=schema.get("x-kubernetes-map-type") == "atomic",
        defaults={name: each["default"] for name, each in properties.items() if "default" in each},
        json_type=schema.get("type", ""),
    )
