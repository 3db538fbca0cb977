"""What the kinds of apps/v1 share: a selector, a pod template, and a status that counts pods."""

from collections.abc import Mapping
from typing import ClassVar

from jobcore import Json
from jobcore.model.selector import Selector
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_not_negative
from jobcore.validation.labels import check_labels, check_selector
from jobcore_fake.api.feature_gates import without_gated_fields
from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.pod_defaults import default_template_spec
from jobcore_fake.api.schema import as_go_stores
from jobcore_fake.api.validation.fields import check_annotations
from jobcore_fake.api.validation.pod import check_pod_annotations, check_pod_spec


def stored_template(template: Json) -> Json:
    """A pod template with its defaults, and without gated fields."""
    return template | {"spec": without_gated_fields(default_template_spec(template["spec"]))}


class AppsKind(Kind):
    counts_generations = True
    counts: ClassVar[Mapping[str, tuple[str, ...]]]
    """Each count in the status, with the counts that it may not exceed."""

    def default_spec(self, spec: Json) -> Json:
        raise NotImplementedError

    def check_spec(self, spec: Json, old: Json | None) -> Errors:
        raise NotImplementedError

    def prepare(self, obj: Json, old: Json | None) -> None:
        if old and obj.get("spec") is old["spec"]:
            return
        stored = as_go_stores(self.resource, obj)
        spec = self.default_spec(stored["spec"])
        obj["spec"] = spec | {"template": stored_template(spec["template"])}
        obj["status"] = stored["status"]

    def prepare_status(self, obj: Json, status: Json | None, old: Json) -> Json:
        obj["status"] = as_go_stores(self.resource, {"status": status or {}})["status"]
        obj["status"].pop("terminatingReplicas", None)  # Its feature gate is off.
        return obj

    def check(self, obj: Json, old: Json | None) -> Errors:
        if old is None or obj["spec"] != old["spec"]:
            yield from self.check_spec(obj["spec"], old and old["spec"])

    def check_status(self, obj: Json, old: Json) -> Errors:
        status = obj["status"]
        for field in (*self.counts, "observedGeneration", "collisionCount"):
            yield from check_not_negative(status, field, "status")
        for field, limits in self.counts.items():
            for limit in limits:
                if (count := status.get(field, 0)) > status.get(limit.removeprefix("status."), 0):
                    detail = f"cannot be greater than {limit}"
                    yield FieldError.invalid(f"status.{field}", count, detail)
        if status.get("collisionCount", -1) < old["status"].get("collisionCount", -1):
            count = status.get("collisionCount", 0)
            yield FieldError.invalid("status.collisionCount", count, "cannot be decremented")


def check_selection(spec: Json, kind: str) -> Errors:
    """The selector by itself."""
    if "selector" not in spec:
        yield FieldError.required("spec.selector")
        return
    yield from check_selector(spec["selector"], "spec.selector")
    if not spec["selector"]:
        yield FieldError.invalid("spec.selector", {}, f"empty selector is invalid for {kind}")


def is_readable(spec: Json) -> bool:
    return not any(check_selector(spec.get("selector", {}), ""))


def check_template_labels(spec: Json) -> Errors:
    """For a selector that `is_readable`. An absent selector matches nothing."""
    labels = spec["template"]["metadata"].get("labels", {})
    if "selector" not in spec or not Selector.from_json(spec["selector"]).matches(labels):
        yield FieldError.invalid(
            "spec.template.metadata.labels",
            dict(sorted(labels.items())) or None,
            "`selector` does not match template `labels`",
        )


def check_template(template: Json) -> Errors:
    path, metadata, pod = "spec.template", template["metadata"], template["spec"]
    annotations = metadata.get("annotations", {})
    yield from check_labels(metadata.get("labels", {}), f"{path}.labels")
    yield from check_annotations(annotations, f"{path}.annotations")
    yield from check_pod_annotations(annotations, pod, f"{path}.annotations", f"{path}.spec")
    yield from check_pod_spec(pod, f"{path}.spec")


def check_keeps_running(template: Json, kind: str) -> Errors:
    path, pod = "spec.template.spec", template["spec"]
    if pod["restartPolicy"] != "Always":
        yield FieldError.unsupported(f"{path}.restartPolicy", pod["restartPolicy"], ["Always"])
    if "activeDeadlineSeconds" in pod:
        detail = f"activeDeadlineSeconds in {kind} is not Supported"
        yield FieldError.forbidden(f"{path}.activeDeadlineSeconds", detail)
