"""What the API server would do with a Job, done for a custom resource that is run as one."""

from itertools import islice

from jobcore.model.wire import Json
from jobcore.validation.job_defaults import default_job_spec, with_generated_selector
from jobcore.validation.job_spec import validate_job_spec
from jobcore.validation.newer import may_be_newer
from jobcore.validation.schema import JOB_TYPES, Shape, decoded, unknown_fields
from jobcore.validation.schema.spelling import advice, misspelling_of

_DEEPEST = 100
_MOST_UNKNOWN_FIELDS = 100
_MOST_ERRORS_SHOWN = 10


def admit_job_spec(spec: Json, name: str, uid: str) -> Json:
    """`spec` with its defaults, selector and labels. Raises ValueError naming the bad fields.

    The pod's spec is left as it was given: the API server defaults and judges each pod.
    """
    if problems := problems_with(spec, name):
        raise ValueError("; ".join(problems[:_MOST_ERRORS_SHOWN]))
    spec = default_job_spec(decoded(JOB_TYPES.shape("JobSpec"), spec, keep_unknown=True))
    if spec["manualSelector"]:
        return spec
    return with_generated_selector(spec, name, uid, overwrite=True)


def problems_with(spec: object, name: str) -> list[str]:
    """Why a custom resource with this Job spec is not run. Each opens with a field's path."""
    if (keys := _too_deep(spec, _DEEPEST)) is not None:
        return [f"spec{''.join(keys[:6]):.200} is nested more than {_DEEPEST} levels deep"]
    shape = JOB_TYPES.shape("JobSpec")
    unknown = list(islice(unknown_fields(spec, shape, "spec"), _MOST_UNKNOWN_FIELDS + 1))
    mistakes = [_about_unknown(*field) for field in unknown if not may_be_newer(*field)]
    if len(unknown) > _MOST_UNKNOWN_FIELDS:
        mistakes.append(f"spec has more than {_MOST_UNKNOWN_FIELDS} unknown fields")
    return [*mistakes, *map(str, validate_job_spec(spec, name))]


def _too_deep(value: object, levels: int) -> list[str] | None:
    """The steps to a value that lies deeper than `levels`."""
    if not isinstance(value, dict | list):
        return None
    if levels == 0:
        return []
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        if not isinstance(child, str) and (below := _too_deep(child, levels - 1)) is not None:
            return [f".{key}" if isinstance(value, dict) else f"[{key}]", *below]
    return None


def _about_unknown(path: str, owner: Shape, key: str) -> str:
    hint = advice(JOB_TYPES.shape("Job"), path, owner, key)
    if not path.startswith("spec.template") and not misspelling_of(key, owner):
        hint = f"jobcore implements the Job of Kubernetes 1.34; {hint}"
    return f"{path}.{key:.100} is unknown; {hint}"
