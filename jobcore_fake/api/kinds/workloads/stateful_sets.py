"""Defaults and checks for StatefulSets."""

from attrs import evolve

from jobcore import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_not_negative, entries
from jobcore.validation.names import Problems, dns_label
from jobcore_fake.api.kinds.workloads import apps
from jobcore_fake.api.served import BUILT_IN
from jobcore_fake.api.validation.fields import check_choice, check_grammar
from jobcore_fake.api.validation.pod.storage import check_ephemeral

RETENTION = "persistentVolumeClaimRetentionPolicy"
_DEFAULTS: Json = {"replicas": 1, "revisionHistoryLimit": 10, "podManagementPolicy": "OrderedReady"}
_CLAIM = {"apiVersion": "v1", "kind": "PersistentVolumeClaim"}
_RETAIN = {"whenDeleted": "Retain", "whenScaled": "Retain"}
_MUTABLE = dict.fromkeys(
    (
        "replicas",
        "ordinals",
        "template",
        "updateStrategy",
        "revisionHistoryLimit",
        RETENTION,
        "minReadySeconds",
    )
)


class StatefulSetKind(apps.AppsKind):
    served = BUILT_IN["apps/v1 statefulsets"]
    counts = {  # noqa: RUF012
        "replicas": (),
        "readyReplicas": ("status.replicas",),
        "currentReplicas": ("status.replicas",),
        "updatedReplicas": ("status.replicas",),
        "availableReplicas": ("status.replicas", "status.readyReplicas"),
    }

    def default_spec(self, spec: Json) -> Json:
        spec = _DEFAULTS | spec | {RETENTION: _RETAIN | spec.get(RETENTION, {})}
        strategy = spec["updateStrategy"] = dict(spec["updateStrategy"])
        if "type" not in strategy:
            strategy["type"] = "RollingUpdate"
            strategy.setdefault("rollingUpdate", {})
        if "rollingUpdate" in strategy:  # The feature gate of its maxUnavailable is off.
            strategy["rollingUpdate"] = {"partition": strategy["rollingUpdate"].get("partition", 0)}
        if "volumeClaimTemplates" in spec:
            spec["volumeClaimTemplates"] = [each | _CLAIM for each in spec["volumeClaimTemplates"]]
        return spec

    def check_name(self, name: str) -> Problems:
        return dns_label(name)

    def check_spec(self, spec: Json, old: Json | None) -> Errors:
        if (policy := spec["podManagementPolicy"]) not in ("OrderedReady", "Parallel"):
            detail = "must be 'OrderedReady' or 'Parallel'"
            yield FieldError.invalid("spec.podManagementPolicy", policy, detail)
        yield from _check_strategy(spec["updateStrategy"])
        for field in _RETAIN:
            yield from check_choice(
                spec[RETENTION], field, f"spec.{RETENTION}", ("Retain", "Delete")
            )
        yield from check_not_negative(spec, "replicas", "spec")
        yield from check_not_negative(spec, "minReadySeconds", "spec")
        yield from check_not_negative(spec.get("ordinals", {}), "start", "spec.ordinals")
        if not old:
            yield from check_grammar(spec, "serviceName", "spec", dns_label)
            yield from _check_claim_templates(spec)
        yield from apps.check_selection(spec, "statefulset")
        if apps.is_readable(spec):
            yield from apps.check_template_labels(spec)
            claims = {name: name for name in claim_names(spec)}
            pod = with_claims(spec["template"]["spec"], claims)
            pod = pod | {"hostname": "", "subdomain": ""}  # The controller sets both.
            yield from apps.check_template(spec["template"] | {"spec": pod})
        else:
            yield FieldError.invalid("spec.selector", spec["selector"], "")
        yield from apps.check_keeps_running(spec["template"], "StatefulSet")
        if old and spec | _MUTABLE != old | _MUTABLE:
            *others, last = map(repr, _MUTABLE)
            fields = f"{', '.join(others)} and {last}"
            detail = f"updates to statefulset spec for fields other than {fields} are forbidden"
            yield FieldError.forbidden("spec", detail)


def claim_names(spec: Json) -> list[str]:
    return [each["metadata"].get("name", "") for each in spec.get("volumeClaimTemplates", ())]


def with_claims(pod: Json, claims: dict[str, str]) -> Json:
    """A pod spec with a volume for each claim, by the volume's name, in place of its namesake."""
    volumes = [
        *({"name": name, "persistentVolumeClaim": {"claimName": claims[name]}} for name in claims),
        *(volume for volume in pod.get("volumes", ()) if volume.get("name") not in claims),
    ]
    return pod | {"volumes": volumes} if volumes else pod


def _check_claim_templates(spec: Json) -> Errors:
    for claim, at in entries(spec, "volumeClaimTemplates", "spec"):
        for error in check_ephemeral({"volumeClaimTemplate": {"spec": claim["spec"]}}, ""):
            yield evolve(error, field=at + error.field.removeprefix(".volumeClaimTemplate"))


def _check_strategy(strategy: Json) -> Errors:
    path = "spec.updateStrategy.rollingUpdate"
    if strategy["type"] == "RollingUpdate":
        yield from check_not_negative(strategy.get("rollingUpdate", {}), "partition", path)
    elif strategy["type"] != "OnDelete":
        detail = "must be 'RollingUpdate' or 'OnDelete'"
        yield FieldError.invalid("spec.updateStrategy", strategy, detail)
    elif "rollingUpdate" in strategy:
        detail = "only allowed for updateStrategy 'RollingUpdate'"
        yield FieldError.invalid(path, strategy["rollingUpdate"], detail)
