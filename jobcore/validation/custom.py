"""What the API server would do with a Job, done for a custom resource that is run as one."""

from __future__ import annotations

from jobcore.model.wire import Json
from jobcore.validation.job_defaults import default_job_spec, with_generated_selector
from jobcore.validation.job_spec import validate_job_spec
from jobcore.validation.schema.pruning import decoded
from jobcore.validation.schema.shapes import shape_named

_MOST_ERRORS_SHOWN = 10


def admit_job_spec(spec: Json, name: str, uid: str) -> Json:
    """`spec` with its defaults, selector and labels. Raises ValueError naming the bad fields."""
    spec = default_job_spec(spec)
    if errors := validate_job_spec(spec, name):
        raise ValueError("; ".join(map(str, errors[:_MOST_ERRORS_SHOWN])))
    shape = shape_named("JobSpec")
    spec, known = decoded(shape, spec, keep_unknown=True), shape.fields or {}
    if unknown := sorted(spec.keys() - known.keys()):
        raise ValueError(f"spec.{unknown[0]} is unknown; a Job has {', '.join(sorted(known))}")
    return (
        spec
        if spec.get("manualSelector")
        else with_generated_selector(spec, name, uid, overwrite=True)
    )
