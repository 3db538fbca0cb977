"""What the API server would do with a Job, done for a custom resource that is run as one."""

from __future__ import annotations

from jobcore.model import keys
from jobcore.model.wire import Json
from jobcore.validation import default_job_spec, validate_job_spec
from jobcore.validation.shapes import JOB_SPEC

_MOST_ERRORS_SHOWN = 10


def admit_job_spec(spec: Json, name: str, uid: str) -> Json:
    """`spec` with its defaults, selector and labels. Raises ValueError naming the bad fields."""
    spec = default_job_spec(spec)
    if errors := validate_job_spec(spec, name):
        raise ValueError("; ".join(map(str, errors[:_MOST_ERRORS_SHOWN])))
    if unknown := sorted(spec.keys() - JOB_SPEC.keys()):
        raise ValueError(f"spec.{unknown[0]} is unknown; a Job has {', '.join(sorted(JOB_SPEC))}")
    return spec if spec.get("manualSelector") else _with_generated_selector(spec, name, uid)


def _with_generated_selector(spec: Json, name: str, uid: str) -> Json:
    meta = spec["template"].get("metadata") or {}
    labels = {
        **(meta.get("labels") or {}),
        **dict.fromkeys((keys.JOB_NAME, "job-name"), name),
        **dict.fromkeys((keys.CONTROLLER_UID, "controller-uid"), uid),
    }
    template = {**spec["template"], "metadata": {**meta, "labels": labels}}
    return {**spec, "template": template, "selector": {"matchLabels": {keys.CONTROLLER_UID: uid}}}
