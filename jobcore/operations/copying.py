"""A stored Job as a manifest again, under another name. Nothing here does I/O."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from hashlib import sha256
from itertools import count

from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.wire import Json
from jobcore.sync.rules import oom_memory
from jobcore.waiting.job_facts import has_spec

_LONGEST_NAME = 63  # It becomes the value of a label.
_RERUN_NAME = re.compile(r"(.+)-rerun-([0-9]{1,9})")
_GENERATED_LABELS = (keys.JOB_NAME, keys.CONTROLLER_UID, "job-name", "controller-uid")
# Labels and annotations that are true only of the first Job, by how their keys start.
_NOT_INHERITED = (
    *(keys.LEDGER, keys.CANCEL, keys.COMPLETED_INDEXES, keys.RERUN_OF, keys.LAST_RERUN),
    *("kueue.x-k8s.io/prebuilt-workload-name", "kueue.x-k8s.io/multikueue-origin"),
    "batch.kubernetes.io/",
    "cronjob.kubernetes.io/",
    "kubectl.kubernetes.io/last-applied-configuration",
    # A deployment tool would take the copy for its own, and prune it.
    "applyset.kubernetes.io/",
    "argocd.argoproj.io/",
    "helm.sh/hook",
    "meta.helm.sh/",
    "helm.toolkit.fluxcd.io/",
    "kustomize.toolkit.fluxcd.io/",
)
_KUEUE = "kueue.x-k8s.io/"
_KUEUE_GATES = (_KUEUE + "topology", _KUEUE + "elastic-job")
# Kueue adds these to the pod template when it admits a Job. It fails a Job that has other values.
_ADDED_BY_KUEUE = (
    *("kueue.x-k8s.io/workload", "kueue.x-k8s.io/podset", "kueue.x-k8s.io/tas"),
    *("kueue.x-k8s.io/cluster-queue-name", "kueue.x-k8s.io/local-queue-name"),
    *(
        f"{autoscaler}/{name}"
        for autoscaler in ("autoscaling.x-k8s.io", "cluster-autoscaler.kubernetes.io")
        for name in ("consume-provisioning-request", "provisioning-class-name")
    ),
)


def copy_of(job: Job, name: str, grown: Sequence[Job]) -> Json:
    """The Job without its status, its owners, or what the server and other tools added.

    Its containers start with the memory that they had grown to in the `grown` Jobs.
    """
    resource, old = job.kind.resource, job.source["metadata"]
    labels, annotations = _inherited(old.get("labels")), _inherited(old.get("annotations"))
    if labels.get("app.kubernetes.io/managed-by") == "Helm":
        del labels["app.kubernetes.io/managed-by"]
    meta = {"name": name, "namespace": job.namespace, "labels": labels, "annotations": annotations}
    manifest = {
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        **{key: deepcopy(value) for key, value in job.source.items() if key != "status"},
        "metadata": {key: value for key, value in meta.items() if value},
    }
    # The Job's spec can be edited where the mapping returns a part of the object itself.
    with suppress(Exception):  # The mapping is the user's code.
        spec = job.kind.spec(manifest)
        _reset(spec, is_queued=_is_queued(job))
        for each in grown:
            template = spec["template"]
            template["spec"] = oom_memory.enlarged_for_rerun(each, template["spec"])
    return manifest


def _inherited(entries: Mapping[str, str] | None) -> dict[str, str]:
    return {
        key: value
        for key, value in (entries or {}).items()
        if key not in _GENERATED_LABELS and not key.startswith(_NOT_INHERITED)
    }


def _is_queued(job: Job) -> bool:
    metas = job.source["metadata"], job.spec.template.get("metadata") or {}
    maps = (meta.get(part) or {} for meta in metas for part in ("labels", "annotations"))
    return any(key.startswith(_KUEUE) for each in maps for key in each)


def _reset(spec: Json, *, is_queued: bool) -> None:
    if spec.get("suspend"):
        spec["suspend"] = False  # Kueue's webhook suspends a queued Job again.
    template, dropped = spec["template"], {keys.CANCEL, keys.COMPLETED_INDEXES}
    if not spec.get("manualSelector"):
        spec.pop("selector", None)
        dropped.update(_GENERATED_LABELS)
    if is_queued:
        dropped.update(_ADDED_BY_KUEUE)
        gates = template["spec"].pop("schedulingGates", None) or ()
        if gates := [gate for gate in gates if gate["name"] not in _KUEUE_GATES]:
            template["spec"]["schedulingGates"] = gates
    meta = template.get("metadata") or {}
    for part in ("labels", "annotations"):
        meta[part] = {k: v for k, v in (meta.get(part) or {}).items() if k not in dropped}
    template["metadata"] = {key: value for key, value in meta.items() if value}


def longest_name(job: Job) -> int:
    """An Indexed Job's pods have the hostname NAME-INDEX, which has the same limit."""
    if not has_spec(job):
        return _LONGEST_NAME - len(f"-{2**31}")
    last_index = (job.spec.completions or 1) - 1
    return _LONGEST_NAME - len(f"-{last_index}") if job.spec.indexed else _LONGEST_NAME


def rerun_names(job: Job) -> Iterator[str]:
    """NAME-rerun-1, NAME-rerun-2 and so on. A rerun of a rerun carries the count on."""
    earlier = _RERUN_NAME.fullmatch(job.name)
    stem, done = (earlier[1], int(earlier[2])) if earlier else (job.name, 0)
    for number in count(done + 1):
        suffix = f"-rerun-{number}"
        yield _shortened(stem, longest_name(job) - len(suffix)) + suffix


def _shortened(name: str, length: int) -> str:
    if len(name) <= length:
        return name
    # Long names often differ only at the end, as those of a CronJob's Jobs do.
    digest = sha256(name.encode()).hexdigest()[:5]
    return f"{name[: length - len(digest) - 1].rstrip('-.')}-{digest}"
