"""Server-side apply for one manager: set what it says now, and remove what it no longer says."""

from typing import Any

from jobcore import Json
from jobcore.validation.schema import Shape
from jobcore_fake.api.patches.strategic import DELETE_FROM, SET_ORDER

_NEVER_REMOVED = ("name", "namespace", "uid", "resourceVersion", "creationTimestamp")


def apply_as_patch(previous: Json, wanted: Json, shape: Shape) -> Json:
    """The strategic patch that takes an object from one applied configuration to the next."""
    metadata = previous.get("metadata") or {}
    owned = {key: value for key, value in metadata.items() if key not in _NEVER_REMOVED}
    return _difference(previous | {"metadata": owned}, wanted, shape)


def _difference(previous: Json, wanted: Json, shape: Shape) -> Json:
    patch: Json = {}
    for key in previous | wanted:
        before, now, inner = previous.get(key), wanted.get(key), shape.child(key)
        if isinstance(before, dict) and isinstance(now, dict):
            patch[key] = _difference(before, now, inner)
        elif now is None and isinstance(before, dict) and inner.values:
            # What others have added to a map, such as the labels, stays.
            patch[key] = dict.fromkeys(before)
        elif inner.merges and isinstance(before, list) and isinstance(now, list | None):
            patch |= _list_difference(key, before, now or [], inner)
        else:
            patch[key] = now
    return patch


def _list_difference(field: str, before: list[Any], now: list[Any], shape: Shape) -> Json:
    key = shape.merge_key
    if not key or not shape.items:
        return {field: now, DELETE_FROM + field: [item for item in before if item not in now]}
    earlier = {item.get(key): item for item in before}
    kept = [_difference(earlier.pop(item.get(key), {}), item, shape.items) for item in now]
    removed = [{key: identity, "$patch": "delete"} for identity in earlier]
    return {field: kept + removed, SET_ORDER + field: now}
