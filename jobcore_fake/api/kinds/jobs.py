"""Jobs: the generated selector, and what may change after creation."""

from collections.abc import Iterable
from functools import lru_cache

import orjson

from jobcore import JOBS, Json
from jobcore.model.keys import CONTROLLER_UID
from jobcore.model.selector import Selector
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.job_defaults import generated_labels, with_generated_selector
from jobcore.validation.labels import check_selector
from jobcore.validation.names import dns_label, label_value
from jobcore_fake.api.job_spec import check_stored_job_spec, stored_job_spec
from jobcore_fake.api.kinds.job_status import check_job_status, stored_status
from jobcore_fake.api.kinds.kind import Kind, check_unchanged, selectable
from jobcore_fake.api.schema import prune
from jobcore_fake.api.served import Served
from jobcore_fake.api.store import edited

_IMMUTABLE = (
    "completionMode",
    "podFailurePolicy",
    "backoffLimitPerIndex",
    "managedBy",
    "successPolicy",
)
_SCHEDULING = ("nodeSelector", "tolerations", "schedulingGates")


class BatchV1JobKind(Kind):
    served = Served(JOBS, "job", categories=("all",), has_status=True)
    counts_generations = True
    default_propagation = "Orphan"
    unmanaged_fields = ("spec.selector", "spec.template.metadata.labels")
    field_labels = {**selectable(), "status.successful": ("status.succeeded", "0")}  # noqa: RUF012

    def is_known_good(self, body: Json, old: Json | None) -> bool:
        if old is not None:
            return super().is_known_good(body, old)
        try:
            spec = orjson.dumps(body["spec"])
        except (KeyError, orjson.JSONEncodeError):
            return False
        return _is_well_formed(spec) and not _needs_decoding(body | {"spec": {}})

    def decode(self, body: Json) -> tuple[Json, list[FieldError]]:
        return (body, []) if self.is_known_good(body, None) else super().decode(body)

    def prepare(self, obj: Json, old: Json | None) -> None:
        meta = obj["metadata"]
        if old is None or obj.get("spec") is not old["spec"]:
            obj["spec"] = _stored_spec(orjson.dumps(obj.get("spec", {})))
        spec = obj["spec"]
        labelled = "labels" in spec["template"]["metadata"]
        if old is None:
            obj["status"] = {}
            if not spec["manualSelector"]:
                spec = with_generated_selector(spec, meta.get("name", ""), meta["uid"])
                obj["spec"] = spec
                # A name that is no label value is reported for the template, and only there.
                labelled = labelled or not label_value(meta.get("name", ""))
        if labelled and "labels" not in meta:
            meta["labels"] = spec["template"]["metadata"]["labels"]

    def as_requested(self, sent: Json, prepared: Json) -> Json:
        labels = prepared["spec"]["template"]["metadata"].get("labels")
        return edited(prepared, labels=sent["metadata"].get("labels") or labels)

    def prepare_status(self, obj: Json, status: Json | None, old: Json) -> Json:
        obj["status"] = stored_status(status or {})
        return obj

    def check(self, obj: Json, old: Json | None) -> Errors:
        meta, spec = obj["metadata"], obj["spec"]
        if old is None and _is_valid_like_its_twins(spec, meta):
            return
        if "selector" in spec and not spec["manualSelector"]:
            yield from _check_generated(spec, meta)
        if old is None or spec != old["spec"]:
            if "selector" not in spec:
                # An update generates no selector: require one, as for a manual selector.
                spec = spec | {"manualSelector": True}
            yield from check_stored_job_spec(spec, meta.get("name", ""))
        if old is not None:
            yield from _check_change(spec, old)

    def check_status(self, obj: Json, old: Json) -> Iterable[FieldError]:
        return check_job_status(obj["spec"], obj["status"], old["status"])


# Tests create many Jobs that differ only in name, so the work on a spec is done once.


def _needs_decoding(job: Json) -> bool:
    return prune(JOBS, job) is not job


@lru_cache(maxsize=64)
def _is_well_formed(spec: bytes) -> bool:
    return not _needs_decoding({"spec": orjson.loads(spec)})


@lru_cache(maxsize=64)
def _stored_spec(given: bytes) -> Json:
    return stored_job_spec(orjson.loads(given))


def _is_valid_like_its_twins(spec: Json, meta: Json) -> bool:
    """Whether a new Job is valid, from a cache shared by Jobs that differ only in name and UID.

    False also for a Job with a selector of its own, which the caller must check in full.
    """
    name, template = meta.get("name", ""), spec["template"]
    if spec["manualSelector"] or dns_label(name):
        return False
    generated, labels = generated_labels(name, meta["uid"]), template["metadata"]["labels"]
    selector = {"matchLabels": {CONTROLLER_UID: meta["uid"]}}
    if spec["selector"] != selector or not generated.items() <= labels.items():
        return False
    own = {key: value for key, value in labels.items() if key not in generated}
    template = template | {"metadata": template["metadata"] | {"labels": own}}
    return _is_valid(orjson.dumps(spec | {"selector": {}, "template": template}), len(name))


@lru_cache(maxsize=64)
def _is_valid(spec: bytes, name_length: int) -> bool:
    name = "a" * name_length
    return not check_stored_job_spec(with_generated_selector(orjson.loads(spec), name, "uid"), name)


def _check_generated(spec: Json, meta: Json) -> Errors:
    """Refuse the labels and selector that were generated for another Job, as a copy has them."""
    labels = spec["template"]["metadata"].get("labels", {})
    generated = generated_labels(meta.get("name", ""), meta["uid"])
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
