"""JSON patch (RFC 6902)."""

import re
from typing import Any

import orjson

from jobcore import ApiError, Json
from jobcore_fake.api.errors import bad_request

_MOST_OPERATIONS = 10_000
_MOST_COPIED_BYTES = 3 * 1024 * 1024  # Repeated copies would double the object each time.


def json_patch(document: Any, operations: object) -> Any:
    if not isinstance(operations, list) or not all(isinstance(each, dict) for each in operations):
        raise bad_request("error decoding patch: a JSON patch is a list of operations")
    if len(operations) > _MOST_OPERATIONS:
        raise ApiError(
            413,
            "RequestEntityTooLarge",
            "Request entity too large: The allowed maximum operations in a JSON patch is "
            f"{_MOST_OPERATIONS}, got {len(operations)}",
        )
    copied = 0
    try:
        for operation in operations:
            if operation.get("op") == "copy":
                copied += len(orjson.dumps(_read(document, _steps(operation["from"]))))
                if copied > _MOST_COPIED_BYTES:
                    raise ValueError("too much was copied")
            document = _apply(document, operation)
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        # The real server gives no more detail than this.
        message = "the server rejected our request due to an error in our request"
        raise ApiError(422, "Invalid", message) from error
    return document


def _apply(document: Any, operation: Json) -> Any:
    action, path = operation["op"], _steps(operation["path"])
    match action:
        case "add" | "replace" | "remove":
            return _edit(document, path, action, operation.get("value"))
        case "copy" | "move":
            source = _steps(operation["from"])
            value = _read(document, source)
            if action == "move":
                document = _edit(document, source, "remove", None)
            return _edit(document, path, "add", value)
        case "test":
            parent = _read(document, path[:-1])
            absent = bool(path) and isinstance(parent, dict) and path[-1] not in parent
            found, wanted = None if absent else _read(document, path), operation.get("value")
            if found == wanted and isinstance(found, bool) == isinstance(wanted, bool):
                return document
    raise ValueError(f"{action} failed")


def _steps(pointer: object) -> list[str]:
    if not isinstance(pointer, str) or pointer[:1] not in ("", "/"):
        raise ValueError("not a JSON pointer")
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def _key(parent: object, step: str) -> Any:
    if isinstance(parent, dict):
        return step
    if isinstance(parent, list) and re.fullmatch("-?[0-9]+", step):
        return int(step)
    raise LookupError(step)


def _read(value: Any, path: list[str]) -> Any:
    for step in path:
        value = value[_key(value, step)]
    return value


def _edit(parent: Any, path: list[str], action: str, value: Any) -> Any:
    if not path:
        return value
    step, *rest = path
    inserting = action == "add" and not rest and isinstance(parent, list)
    key = len(parent) if inserting and step == "-" else _key(parent, step)
    changed = parent.copy()
    if rest:
        changed[key] = _edit(parent[key], rest, action, value)
    elif action == "remove":
        del changed[key]
    elif not inserting:
        # Unlike the RFC, Kubernetes lets "replace" name a key that is not there yet.
        changed[key] = value
    elif -len(parent) - 1 <= key <= len(parent):
        changed.insert(key % (len(parent) + 1), value)
    else:
        raise IndexError(key)
    return changed
