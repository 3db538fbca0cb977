"""Strict writes: telling which fields the server would drop, and whether the caller wrote them."""

import re
from collections.abc import Iterator

from jobcore.backend import ApiError
from jobcore.model.wire import Json

_UNKNOWN_FIELD = re.compile(r'unknown field "(.*?)"(?:, |$)')
# `conditions_with` adds these by itself, and not every kind's conditions have them.
_FILLED_IN = re.compile(r"status\.conditions\[\d+]\.(observedGeneration|lastTransitionTime)")
_MESSAGE = re.compile(r"status\.conditions\[\d+]\.message")


def unknown_but_harmless(error: ApiError, sent: Json, read: Json) -> list[str]:
    """The unknown fields for which a strict write was refused, if the caller wrote none of them.

    An unknown field that is sent back unchanged was removed from the CRD after we read the object.
    """
    unknown = _UNKNOWN_FIELD.findall(error.message.partition("strict decoding error: ")[2])
    if not unknown:
        return []
    new, old = dict(_fields(sent)), dict(_fields(read))
    harmless = all(
        _FILLED_IN.fullmatch(path)
        or (_MESSAGE.fullmatch(path) and not new.get(path))
        or (path in old and old[path] == new.get(path))
        for path in unknown
    )
    return unknown if harmless else []


def require_status_stored(patch: Json, read: Json, reply: Json) -> None:
    """Where a status subresource exists, the server silently ignores `status` in other writes."""
    if "status" not in patch:
        return
    new, old, stored = (dict(_fields(obj.get("status"), "status")) for obj in (patch, read, reply))
    for path, value in new.items():
        if isinstance(value, str | int | float):
            ignored = value not in (old.get(path), stored.get(path))
        else:  # None removes a field, and an empty list empties it.
            ignored = value in (None, []) and bool(stored.get(path)) and value != old.get(path, ...)
        if ignored:
            raise ValueError(
                f"the server ignored {path}, because {reply['kind']} has a status subresource: use "
                "client.set_status(), or client.backend.update_status() for another object"
            )


def as_patch(new: Json, read: Json) -> Json:
    """A whole object, with None for each field of the status that it leaves out."""
    if not new.get("status"):
        return {}
    return {"status": dict.fromkeys(read.get("status") or {}) | new["status"]}


def _fields(value: object, path: str = "") -> Iterator[tuple[str, object]]:
    """Every value at any depth, with its path as the server spells it."""
    yield path, value
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _fields(child, f"{path}.{key}" if path else key)
    elif isinstance(value, list | tuple):
        for index, child in enumerate(value):
            yield from _fields(child, f"{path}[{index}]")
