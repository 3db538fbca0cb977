"""The ways to patch an object. Each returns a new object that shares what it left alone."""

from jobcore import ApiError, Json
from jobcore.model.wire import PatchType
from jobcore_fake.api.errors import bad_request
from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.patches.merge import merge_patch
from jobcore_fake.api.patches.operations import json_patch
from jobcore_fake.api.patches.strategic import strategic_patch


def check_patch_type(kind: Kind, patch_type: PatchType) -> None:
    if patch_type not in ("json", "merge") and not (patch_type == "strategic" and kind.builtin):
        raise ApiError(
            415,
            "UnsupportedMediaType",
            "the body of the request was in an unknown format - accepted media types include: "
            "application/json-patch+json, application/merge-patch+json, "
            + "application/strategic-merge-patch+json, " * kind.builtin
            + "application/apply-patch+yaml",
        )


def patched(kind: Kind, obj: Json, patch: object, patch_type: PatchType) -> object:
    """The outcome, which has yet to be decoded: a patch can put anything anywhere."""
    if patch_type == "json":
        return json_patch(obj, patch)
    if not isinstance(patch, dict):
        raise bad_request(f"error decoding patch: a {patch_type} patch must be a JSON object")
    if patch_type == "merge":
        return merge_patch(obj, patch)
    return strategic_patch(obj, patch, kind.shape)
