"""Taking off what a cluster added to an object, so that `kubectl get -o yaml` can be run again."""

from typing import Any

from jobcore import Json
from jobcore.model.keys import CONTROLLER_UID, JOB_NAME, LEDGER

_CLUSTER_METADATA = frozenset(
    {
        "clusterName",
        "creationTimestamp",
        "deletionGracePeriodSeconds",
        "deletionTimestamp",
        "finalizers",
        "generation",
        "managedFields",
        "ownerReferences",
        "resourceVersion",
        "selfLink",
        "uid",
    }
)
_UID_LABELS = frozenset({CONTROLLER_UID, "controller-uid"})
_GENERATED_LABELS = _UID_LABELS | {JOB_NAME, "job-name"}


def without_history(obj: Json) -> Json:
    """Any object less its status and its ties to a cluster. Its types need not be right."""
    fresh = _without(obj, {"status"})
    fresh = _without(fresh, _CLUSTER_METADATA, "metadata")
    return dict(_without(fresh, {LEDGER}, "metadata", "annotations"))


def without_generated_selector(job: Json) -> Json:
    """A Job of the right types, less the selector and labels that name its former UID."""
    spec = job.get("spec", {})
    selected = spec.get("selector", {}).get("matchLabels", {})
    labels = spec.get("template", {}).get("metadata", {}).get("labels", {})
    if spec.get("manualSelector") or _UID_LABELS.isdisjoint([*selected, *labels]):
        return job
    job = _without(job, _GENERATED_LABELS, "metadata", "labels")
    job = _without(job, _GENERATED_LABELS, "spec", "template", "metadata", "labels")
    if selected.keys() <= _UID_LABELS and not spec.get("selector", {}).get("matchExpressions"):
        return dict(_without(job, {"selector"}, "spec"))
    return dict(_without(job, _UID_LABELS, "spec", "selector", "matchLabels"))


def _without(value: Any, keys: frozenset[str] | set[str], *path: str) -> Any:
    if not isinstance(value, dict):
        return value
    if not path:
        return {key: child for key, child in value.items() if key not in keys}
    if path[0] not in value:
        return value
    return value | {path[0]: _without(value[path[0]], keys, *path[1:])}
