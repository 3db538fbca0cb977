"""A Job spec as the API server stores and checks it, with its whole pod template."""

from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.job_defaults import default_job_spec
from jobcore.validation.job_spec import check_job_spec
from jobcore_fake.api.feature_gates import without_gated_fields
from jobcore_fake.api.pod_defaults import default_template_spec, omit_empty
from jobcore_fake.api.validation.fields import check_annotations
from jobcore_fake.api.validation.pod import check_pod_annotations, check_pod_spec


def stored_job_spec(spec: Json) -> Json:
    """With its defaults, and without empty or gated fields. `spec` must have the right types."""
    spec = default_job_spec(spec)
    template = spec.get("template", {})
    spec["template"] = {
        "metadata": omit_empty(template.get("metadata", {}), also=("labels", "annotations")),
        "spec": without_gated_fields(default_template_spec(template.get("spec", {}))),
    }
    if "selector" in spec:
        spec["selector"] = omit_empty(spec["selector"], also=("matchLabels",))
    return spec


def check_stored_job_spec(spec: Json, name: str) -> list[FieldError]:
    """`spec` is what `stored_job_spec` returned."""
    return check_job_spec(spec, name, pod_errors=_check_pod(spec["template"]))


def _check_pod(template: Json) -> Errors:
    annotations, pod = template["metadata"].get("annotations", {}), template["spec"]
    path = "spec.template"
    yield from check_annotations(annotations, f"{path}.annotations")
    yield from check_pod_annotations(annotations, pod, f"{path}.annotations", f"{path}.spec")
    yield from check_pod_spec(pod, f"{path}.spec")
