"""Defaults and checks for ReplicaSets."""

from jobcore import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_not_negative
from jobcore_fake.api.kinds.kind import check_unchanged
from jobcore_fake.api.kinds.workloads import apps
from jobcore_fake.api.served import BUILT_IN


class ReplicaSetKind(apps.AppsKind):
    served = BUILT_IN["apps/v1 replicasets"]
    counts = {  # noqa: RUF012
        "replicas": (),
        "fullyLabeledReplicas": ("status.replicas",),
        "readyReplicas": ("status.replicas",),
        "availableReplicas": ("status.replicas", "readyReplicas"),
    }

    def default_spec(self, spec: Json) -> Json:
        return {"replicas": 1} | spec

    def check_spec(self, spec: Json, old: Json | None) -> Errors:
        return check_replicated(spec, old)


def check_replicated(spec: Json, old: Json | None) -> Errors:
    """The fields that a Deployment hands on to its ReplicaSets."""
    yield from check_not_negative(spec, "replicas", "spec")
    yield from check_not_negative(spec, "minReadySeconds", "spec")
    yield from apps.check_selection(spec, "deployment")
    if apps.is_readable(spec):
        yield from apps.check_template_labels(spec)
        yield from apps.check_template(spec["template"])
        yield from apps.check_keeps_running(spec["template"], "ReplicaSet")
    else:
        yield FieldError.invalid("spec.selector", spec["selector"], "invalid label selector")
    if old:
        yield from check_unchanged(spec, old, "spec", ["selector"])
