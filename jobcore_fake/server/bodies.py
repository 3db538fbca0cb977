"""Request bodies: which media types are accepted, and how each is decoded."""

from __future__ import annotations

from typing import Any

import orjson

from jobcore.backend import ApiError
from jobcore.model.wire import Json, PatchType
from jobcore_fake.api.errors import bad_request
from jobcore_fake.manifests import ManifestError, read_documents
from jobcore_fake.server.messages import JSON, HttpRequest

APPLY = "application/apply-patch+yaml"
_YAML = "application/yaml"
_PROTOBUF = "application/vnd.kubernetes.protobuf"
_PATCH_TYPES: dict[str, PatchType] = {
    "application/json-patch+json": "json",
    "application/merge-patch+json": "merge",
    "application/strategic-merge-patch+json": "strategic",
}
_MAX_DEPTH = 100


def read_object(request: HttpRequest, kind: str | None = None) -> Json:
    """The body of a create, an update, a delete or an apply.

    `kind` is the built-in kind that is expected. Without one, protobuf is refused.
    """
    media_type = request.content_type or JSON  # The `kubernetes` package sends none.
    if media_type == JSON or media_type == (APPLY if request.method == "PATCH" else _YAML):
        value = _decode(request.body, yaml=media_type != JSON)
    elif media_type == _PROTOBUF and kind:
        from jobcore_fake.server import protobuf  # Only Go clients need the library loaded.

        value = protobuf.decode(request.body, kind)
    else:
        raise _unknown_format(JSON, _YAML, *([_PROTOBUF] if kind else []))
    _check_depth(value)
    if value is not None and not isinstance(value, dict):
        raise bad_request("the body of the request must be an object")
    return value or {}


def read_patch(request: HttpRequest) -> tuple[PatchType, Json | list[Json]]:
    patch_type = _PATCH_TYPES.get(request.content_type)
    if patch_type is None:
        raise _unknown_format(*_PATCH_TYPES, APPLY)
    patch = _decode(request.body, yaml=False)
    _check_depth(patch)
    if patch_type == "json":
        if isinstance(patch, list) and all(isinstance(step, dict) for step in patch):
            return patch_type, patch
        raise bad_request("error decoding patch: a JSON patch must be a list of operations")
    if isinstance(patch, dict):
        return patch_type, patch
    raise bad_request(f"error decoding patch: a {patch_type} patch must be an object")


def _decode(body: bytes, *, yaml: bool) -> Any:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        if not yaml:
            raise bad_request(f"the body of the request is not JSON: {error}") from None
        return _decode_yaml(body)


def _decode_yaml(body: bytes) -> Any:
    try:
        documents = read_documents(body)
    except ManifestError as error:
        raise bad_request(f"error decoding YAML: {error}") from None
    if len(documents) != 1:
        raise bad_request(f"error decoding YAML: expected one object, found {len(documents)}")
    return documents[0]


def _check_depth(value: object) -> None:
    level = [value]
    for _ in range(_MAX_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, (dict, list))
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return
    raise bad_request(f"the body of the request is nested more than {_MAX_DEPTH} levels deep")


def _unknown_format(*accepted: str) -> ApiError:
    message = (
        "the body of the request was in an unknown format - "
        f"accepted media types include: {', '.join(accepted)}"
    )
    return ApiError(415, "UnsupportedMediaType", message)
