"""Jobs: the generated selector, and what may change after creation."""

from collections.abc import Iterable

from jobcore import JOBS, Json
from jobcore.model.keys import CONTROLLER_UID, JOB_NAME
from jobcore.model.selector import Selector
from jobcore.validation import FieldError, default_job_spec, validate_job_spec
from jobcore.validation.errors import Errors
from jobcore.validation.labels import check_selector
from jobcore.validation.names import label_value
from jobcore_fake.api.kinds.job_status import check_job_status, stored_status
from jobcore_fake.api.kinds.kind import Kind, check_unchanged, omit_empty, selectable
from jobcore_fake.api.kinds.pod_defaults import default_template_spec
from jobcore_fake.api.served import Served

_IMMUTABLE = (
    "completionMode",
    "podFailurePolicy",
    "backoffLimitPerIndex",
    "managedBy",
    "successPolicy",
)
_SCHEDULING = ("nodeSelector", "tolerations", "schedulingGates")


class JobKind(Kind):
    served = Served(JOBS, "job", categories=("all",), has_status=True)
    counts_generations = True
    default_propagation = "Orphan"
    field_labels = {**selectable(), "status.successful": ("status.succeeded", "0")}  # noqa: RUF012

    def prepare(self, obj: Json, old: Json | None) -> None:
        meta = obj["metadata"]
        if old is None or obj.get("spec") is not old["spec"]:
            spec = obj["spec"] = default_job_spec(obj.get("spec", {}))
            template = spec.get("template", {})
            spec["template"] = {
                "metadata": omit_empty(
                    template.get("metadata", {}), also=("labels", "annotations")
                ),
                "spec": default_template_spec(template.get("spec", {})),
            }
            if "selector" in spec:
                spec["selector"] = omit_empty(spec["selector"], also=("matchLabels",))
        spec = obj["spec"]
        labelled = "labels" in spec["template"]["metadata"]
        if old is None:
            obj["status"] = {}
            if not spec["manualSelector"]:
                _generate_selector(spec, meta)
                # A name that is no label value is reported for the template, and only there.
                labelled = labelled or not label_value(meta.get("name", ""))
        if labelled and "labels" not in meta:
            meta["labels"] = spec["template"]["metadata"]["labels"]

    def prepare_status(self, obj: Json, status: Json | None, old: Json) -> Json:
        obj["status"] = stored_status(status or {})
        return obj

    def check(self, obj: Json, old: Json | None) -> Errors:
        meta, spec = obj["metadata"], obj["spec"]
        if "selector" in spec and not spec["manualSelector"]:
            yield from _check_generated(spec, meta)
        if old is None or spec != old["spec"]:
            if "selector" not in spec:
                spec = spec | {"manualSelector": True}  # Nothing will generate one now.
            yield from validate_job_spec(spec, meta.get("name", ""))
        if old is not None:
            yield from _check_change(spec, old)

    def check_status(self, obj: Json, old: Json) -> Iterable[FieldError]:
        return check_job_status(obj["spec"], obj["status"], old["status"])


def _generated_labels(meta: Json) -> dict[str, str]:
    name, uid = meta.get("name", ""), meta["uid"]
    return {"controller-uid": uid, "job-name": name, CONTROLLER_UID: uid, JOB_NAME: name}


def _generate_selector(spec: Json, meta: Json) -> None:
    template_meta, selector = spec["template"]["metadata"], spec.get("selector", {})
    labels = _generated_labels(meta) | template_meta.get("labels", {})
    template_meta["labels"] = dict(sorted(labels.items()))
    matching = {CONTROLLER_UID: meta["uid"]} | selector.get("matchLabels", {})
    spec["selector"] = selector | {"matchLabels": matching}


def _check_generated(spec: Json, meta: Json) -> Errors:
    """A copy of another Job still has that one's labels and selector."""
    labels, generated = spec["template"]["metadata"].get("labels", {}), _generated_labels(meta)
    for key, value in generated.items():
        path = f"spec.template.metadata.labels[{key}]"
        if key not in labels:
            yield FieldError.required(path, f"must be '{value}'")
        elif labels[key] != value:
            yield FieldError.invalid(path, labels, f"must be '{value}'")
    selector = spec["selector"]
    if not any(check_selector(selector, "")) and not Selector.from_json(selector).matches(
        generated
    ):
        yield FieldError.invalid("spec.selector", selector, "`selector` not auto-generated")


def _check_change(spec: Json, job: Json) -> Errors:
    old = job["spec"]
    if spec["completionMode"] != "Indexed":
        yield from check_unchanged(spec, old, "spec", ("completions",))
    elif spec.get("completions") not in (None, old.get("completions"), spec["parallelism"]):
        detail = "can only be modified in tandem with spec.parallelism"
        yield FieldError.invalid("spec.completions", spec["completions"], detail)
    yield from check_unchanged(spec, old, "spec", ("selector",))
    template, old_template = spec["template"], old["template"]
    if old["suspend"] and "startTime" not in job["status"]:
        template, old_template = _less_scheduling(template), _less_scheduling(old_template)
    if template != old_template:
        yield FieldError.invalid("spec.template", spec["template"], "field is immutable")
    yield from check_unchanged(spec, old, "spec", _IMMUTABLE)


def _less_scheduling(template: Json) -> Json:
    """What stays fixed even in a Job that was created suspended and has never run."""
    affinity = template["spec"].get("affinity", {}) | {"nodeAffinity": None}
    return {
        "metadata": template["metadata"] | {"labels": None, "annotations": None},
        "spec": template["spec"] | dict.fromkeys(_SCHEDULING) | {"affinity": affinity},
    }
