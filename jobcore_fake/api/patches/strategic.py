"""Kubernetes' strategic merge patch: a merge patch in which some lists merge, with directives."""

from collections import deque
from typing import Any

from jobcore import Json
from jobcore.validation.schema import Shape
from jobcore_fake.api.errors import bad_request, internal

DELETE_FROM = "$deleteFromPrimitiveList/"
SET_ORDER = "$setElementOrder/"


def strategic_patch(target: Any, patch: Json, shape: Shape) -> Json:
    merged = dict(target) if isinstance(target, dict) else {}
    directives = []
    for key, value in patch.items():
        if key[:1] == "$":
            directives.append(key)
        elif value is None:
            merged.pop(key, None)
        elif isinstance(value, dict):
            merged[key] = strategic_patch(merged.get(key), value, shape.child(key))
        elif isinstance(value, list) and shape.child(key).merges:
            merged[key] = _merge_list(merged.get(key), value, shape.child(key))
        else:
            merged[key] = value
    for directive in directives:
        merged = _obey(directive, patch, merged, target, shape)
    return merged


def _obey(directive: str, patch: Json, merged: Json, target: Any, shape: Shape) -> Json:
    value, field = patch[directive], directive.partition("/")[2]
    if directive == "$patch":
        if value not in ("replace", "delete"):
            raise internal(f"unknown patch type: {value} in map: {patch}")
        rest = {key: each for key, each in patch.items() if key != "$patch"}
        return strategic_patch({}, rest, shape) if value == "replace" else {}
    if directive != "$retainKeys" and not directive.startswith((DELETE_FROM, SET_ORDER)):
        return merged | {directive: value}
    if not isinstance(value, list):
        raise bad_request(f"invalid patch format of {directive}: it must be a list")
    if directive == "$retainKeys":
        return {key: each for key, each in merged.items() if key in value}
    if not isinstance(items := merged.get(field), list):
        return merged
    if directive.startswith(DELETE_FROM):
        return merged | {field: [item for item in items if item not in value]}
    key = shape.child(field).merge_key
    before = target.get(field) if isinstance(target, dict) else None
    order = [_identity(item, key) for item in value]
    by_identity = {_identity(item, key): item for item in items}
    stored = [_identity(item, key) for item in before] if isinstance(before, list) else []
    return merged | {field: _ordered(by_identity, order, stored)}


def _merge_list(target: Any, patch: list[Any], shape: Shape) -> list[Any]:
    key = shape.merge_key
    if {"$patch": "replace"} in patch:
        return [item for item in patch if item != {"$patch": "replace"}]
    items: dict[object, Any] = {}
    for position, item in enumerate(target if isinstance(target, list) else ()):
        identity = _identity(item, key)
        # A stored list may repeat a key, as env does. The patch then applies to the first such
        # item.
        items[(identity, position) if identity in items else identity] = item
    stored, named = list(items), []
    for item in patch:
        identity = _identity(item, key)
        if key and item.get("$patch") == "delete":
            items = {at: each for at, each in items.items() if each[key] != identity}
            continue
        if key and shape.items:
            item = strategic_patch(items.get(identity), item, shape.items)
            if identity in items:
                _identity(item, key)  # A key of null has removed itself.
        items[identity] = item
        named.append(identity)
    return _ordered(items, named, stored)


def _ordered(items: dict[object, Any], named: list[object], stored: list[object]) -> list[Any]:
    """Items that the patch names take the patch's order, and the others keep their stored order.

    As on a real server, a new item goes before the stored items that the patch does not name.
    """
    place = {identity: position for position, identity in enumerate(stored)}
    wanted = dict.fromkeys(identity for identity in named if identity in items)
    others = deque(identity for identity in items if identity not in wanted)
    order = []
    for identity in wanted:
        while others and place.get(others[0], len(place)) < place.get(identity, -1):
            order.append(others.popleft())
        order.append(identity)
    return [items[identity] for identity in (*order, *others)]


def _identity(item: Any, key: str | None) -> object:
    if key and (not isinstance(item, dict) or key not in item):
        raise internal(f"map: {item} does not contain declared merge key: {key}")
    identity = item[key] if key else item
    if isinstance(identity, dict | list):
        raise internal(f"list element types are not identical: {item}")
    return identity
