"""A stored Job as a manifest again, under another name. Nothing here does I/O."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from hashlib import sha256
from itertools import count

from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.wire import Json
from jobcore.waiting.job_facts import has_spec

_LONGEST_NAME = 63  # It becomes the value of a label.
_RERUN_NAME = re.compile(r"(.+)-rerun-([0-9]{1,9})")
_GENERATED_LABELS = (keys.JOB_NAME, keys.CONTROLLER_UID, "job-name", "controller-uid")
# Labels and annotations that are true only of the first Job, by how their keys start.
_NOT_INHERITED = (
    *(keys.LEDGER, keys.CANCEL, keys.COMPLETED_INDEXES),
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


def copy_of(job: Job, name: str) -> Json:
    """The Job without its status, its owners, or what the server and other tools added."""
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
        _reset(job.kind.spec(manifest))
    return manifest


def _inherited(entries: Mapping[str, str] | None) -> dict[str, str]:
    return {
        key: value
        for key, value in (entries or {}).items()
        if key not in _GENERATED_LABELS and not key.startswith(_NOT_INHERITED)
    }


def _reset(spec: Json) -> None:
    if spec.get("suspend"):
        spec["suspend"] = False
    if spec.get("manualSelector"):
        return
    spec.pop("selector", None)
    meta = spec["template"].get("metadata") or {}
    labels = {k: v for k, v in (meta.get("labels") or {}).items() if k not in _GENERATED_LABELS}
    spec["template"]["metadata"] = {k: v for k, v in (meta | {"labels": labels}).items() if v}
    if not spec["template"]["metadata"]:
        del spec["template"]["metadata"]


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
