"""The pod that a Job's template gives for one slot."""

from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.ledger import NEW_INDEX, Ledger
from jobcore.model.names import Slot, pod_name
from jobcore.model.resources import BATCH_JOBS
from jobcore.model.wire import Json
from jobcore.sync.actions import CreatePod
from jobcore.sync.rules import avoid_failed_nodes, backoff_limit_per_index, oom_memory

_INDEX_VARIABLE = "JOB_COMPLETION_INDEX"
# A template that was copied from a pod may carry these, and they would be taken at their word.
_OURS_TO_SET = keys.POD_MARKS | {
    keys.COMPLETION_INDEX,
    keys.INDEX_FAILURES,
    keys.INDEX_IGNORED_FAILURES,
}


def create_pod(job: Job, slot: Slot, ledger: Ledger) -> CreatePod:
    """The manifest shares the parts that it does not change with the Job's template."""
    given, spec = job.spec.template.get("metadata") or {}, job.spec.template["spec"]
    labels = dict(given.get("labels") or {})
    annotations = dict(given.get("annotations") or {})
    for key in _OURS_TO_SET.intersection(annotations):
        del annotations[key]
    annotations[keys.ORDINAL], annotations[keys.TRACKED] = str(slot.ordinal), "true"
    if slot.index is not None:
        labels[keys.COMPLETION_INDEX] = annotations[keys.COMPLETION_INDEX] = str(slot.index)
        spec = {**spec, "hostname": f"{job.name}-{slot.index}"}
        for group in ("initContainers", "containers"):
            if spec.get(group):
                spec[group] = [_with_index_variable(container) for container in spec[group]]
        record = ledger.indexes.get(slot.index, NEW_INDEX)
        annotations |= backoff_limit_per_index.pod_annotations(job.spec, record)
    if job.kind.is_custom and job.kind.resource != BATCH_JOBS:
        annotations[keys.STATUS_FIELD] = job.kind.status_field or ""
    larger = oom_memory.enlarged(job, ledger, slot, spec)
    spec = avoid_failed_nodes.with_preference(job, ledger, larger or spec)
    name = pod_name(job.name, job.uid, *slot)
    metadata = {
        "namespace": job.namespace,
        "name": name,
        # The server ignores this beside a name, but service meshes name a workload by it.
        "generateName": f"{job.name}-" if slot.index is None else name[: name.rindex("-") + 1],
        "labels": labels,
        "annotations": annotations,
        "ownerReferences": [job.owner_reference],
        "finalizers": list(dict.fromkeys([*(given.get("finalizers") or ()), keys.FINALIZER])),
    }
    manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    return CreatePod(name, slot, manifest, enlarged=bool(larger) and slot.index is not None)


def _with_index_variable(container: Json) -> Json:
    variables = container.get("env") or []
    for variable in variables:
        if variable.get("name") == _INDEX_VARIABLE:
            return container
    source = {"fieldRef": {"fieldPath": f"metadata.labels['{keys.COMPLETION_INDEX}']"}}
    return {**container, "env": [*variables, {"name": _INDEX_VARIABLE, "valueFrom": source}]}
