"""What a narrowed cache keeps of each object."""

from jobcore.model.resources import Resource
from jobcore.model.wire import Json
from jobcore.runtime.objects import copy_json

# kubectl's copy of the whole object, a Secret's data too.
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_NEEDED = (
    *("name", "namespace", "uid", "resourceVersion", "generation"),
    *("ownerReferences", "finalizers", "deletionTimestamp"),
)


def reshaped(resource: Resource, obj: Json) -> Json:
    """A transform cannot take away what the runtime itself reads."""
    needed = bare(resource, obj)
    if resource.narrowing.metadata_only:
        meta = {key: value for key, value in obj["metadata"].items() if key != "managedFields"}
        if _LAST_APPLIED in (annotations := meta.get("annotations") or {}):
            meta["annotations"] = {k: v for k, v in annotations.items() if k != _LAST_APPLIED}
        obj = needed | {"metadata": meta}
    if transform := resource.narrowing.transform:
        kept = transform(copy_json(obj))
        if not isinstance(kept, dict):
            raise TypeError(f"a transform returns the JSON to keep, not {kept!r:.80}")
        obj = kept | needed | {"metadata": kept.get("metadata", {}) | needed["metadata"]}
    return obj


def bare(resource: Resource, obj: Json) -> Json:
    meta = {key: obj["metadata"][key] for key in _NEEDED if key in obj["metadata"]}
    return {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": meta}
