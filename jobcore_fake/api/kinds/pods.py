"""Pods: what a new one gets, the little of its spec that may change, and its grace period."""

from collections.abc import Iterable

import orjson

from jobcore import PODS, Json
from jobcore.model.quantities import parse_quantity
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.fields import check_present, entries
from jobcore.validation.names import dns_label
from jobcore_fake.api.feature_gates import without_gated_fields
from jobcore_fake.api.kinds.kind import Kind, check_unchanged, selectable
from jobcore_fake.api.pod_defaults import CONTAINER_LISTS, DEFAULT_PRIORITY, default_pod_spec
from jobcore_fake.api.schema import check_schema, prune
from jobcore_fake.api.served import Served
from jobcore_fake.api.template_cache import once_per_template
from jobcore_fake.api.validation.fields import check_grammar
from jobcore_fake.api.validation.names import ip_address
from jobcore_fake.api.validation.pod import (
    check_pod_annotations,
    check_pod_deadline,
    check_pod_spec,
)

EVICTED = {
    "type": "DisruptionTarget",
    "status": "True",
    "reason": "EvictionByEvictionAPI",
    "message": "Eviction API: evicting",
}
_GATED = {
    "type": "PodScheduled",
    "status": "False",
    "reason": "SchedulingGated",
    "message": "Scheduling is blocked due to non-empty scheduling gates",
}
_MUTABLE = ("activeDeadlineSeconds", "tolerations", "schedulingGates")
_SPEC_IS_FIXED = (
    "pod updates may not change fields other than `spec.containers[*].image`,"
    "`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only "
    "additions to existing tolerations),`spec.terminationGracePeriodSeconds` (allow it to be set "
    "to 1 if it was previously negative)"
)


@once_per_template
def _is_well_formed(spec: Json) -> bool:
    pod = {"spec": spec}
    return not check_schema(PODS, pod) and prune(PODS, pod) == pod


@once_per_template
def _defaults(spec: Json) -> tuple[Json, str]:
    spec = without_gated_fields(default_pod_spec(spec))
    return spec, qos_class_of(spec)


@once_per_template
def _problems(spec: Json) -> tuple[FieldError, ...]:
    problems = list(check_pod_spec(spec, "spec"))
    for field in CONTAINER_LISTS:
        for container, at in entries(spec, field, "spec"):
            if (image := container.get("image", "")) != image.strip():
                detail = "must not have leading or trailing whitespace"
                problems.append(FieldError.invalid(f"{at}.image", image, detail))
    if "nodeName" in spec and "schedulingGates" in spec:
        detail = "cannot be set until all schedulingGates have been cleared"
        problems.append(FieldError.forbidden("spec.nodeName", detail))
    return tuple(problems)


class PodKind(Kind):
    served = Served(PODS, "pod", ("po",), ("all",), has_status=True)
    counts_generations = True
    replies_with_deleted = True
    kept_by_status = ("ownerReferences",)
    unmanaged_fields = ("spec.preemptionPolicy", "spec.priority", "spec.tolerations")
    field_labels = {  # noqa: RUF012
        **selectable(
            "spec.nodeName",
            "spec.restartPolicy",
            "spec.schedulerName",
            "spec.serviceAccountName",
            "status.phase",
            "status.podIP",
            "status.nominatedNodeName",
        ),
        "spec.hostNetwork": ("spec.hostNetwork", "false"),
    }

    def is_known_good(self, body: Json, old: Json | None) -> bool:
        if old is not None:
            return super().is_known_good(body, old)
        spec = body.get("spec")
        try:
            return (
                isinstance(spec, dict)
                and isinstance(body.get("metadata"), dict)
                and isinstance(spec.get("hostname", ""), str)
                and _is_well_formed(spec)
            )
        except orjson.JSONEncodeError:
            return False

    def prepare(self, obj: Json, old: Json | None) -> None:
        given = obj.get("spec", {})
        if old and given is old["spec"]:
            return
        if old:  # The Priority plugin lets an update leave out what it set.
            given = {k: old["spec"][k] for k in DEFAULT_PRIORITY if k in old["spec"]} | given
        spec, qos_class = _defaults(given)
        obj["spec"] = spec | {"hostname": given["hostname"]} if given.get("hostname") else spec
        if old is None:
            obj["status"] = {"phase": "Pending", "qosClass": qos_class}
            if "schedulingGates" in spec:
                obj |= with_condition(obj, _GATED, obj["metadata"]["creationTimestamp"])

    def prepare_status(self, obj: Json, status: Json | None, old: Json) -> Json:
        if not (status and status.get("qosClass")) and "qosClass" in old["status"]:
            status = (status or {}) | {"qosClass": old["status"]["qosClass"]}
        obj["status"] = _with_both_addresses(status or {})
        return obj

    def check(self, obj: Json, old: Json | None) -> Iterable[FieldError]:
        spec = obj["spec"]
        if old is None:
            annotations = obj["metadata"].get("annotations", {})
            return (
                *_problems(spec),
                *check_grammar(spec, "hostname", "spec", dns_label),
                *check_pod_annotations(annotations, spec, "metadata.annotations", "spec"),
            )
        return () if spec is old["spec"] else _check_spec_change(spec, old["spec"])

    def check_status(self, obj: Json, old: Json) -> Iterable[FieldError]:
        status = obj["status"]
        yield from check_unchanged(status, old["status"], "status", ("qosClass",))
        for entry, at in entries(status, "podIPs", "status"):
            address = entry.get("ip", "")
            yield from (FieldError.invalid(at, address, why) for why in ip_address(address))

    def grace_period(self, obj: Json, asked: int | None) -> int:
        spec = obj["spec"]
        if "nodeName" not in spec or obj["status"].get("phase") in ("Succeeded", "Failed"):
            return 0
        return int(spec["terminationGracePeriodSeconds"]) if asked is None else asked


def with_condition(pod: Json, condition: Json, now: str) -> Json:
    """The pod with a condition added, or put in the place of the one of its type."""
    conditions = {each.get("type"): each for each in pod["status"].get("conditions", ())}
    earlier = conditions.get(condition["type"], {})
    if earlier.get("status") == condition["status"]:
        now = earlier.get("lastTransitionTime", now)
    conditions[condition["type"]] = condition | {"lastProbeTime": None, "lastTransitionTime": now}
    return pod | {"status": pod["status"] | {"conditions": list(conditions.values())}}


def _with_both_addresses(status: Json) -> Json:
    """`podIP` is the first of `podIPs`, and wins if they disagree."""
    first = (status.get("podIPs") or [{}])[0].get("ip")
    if (address := status.get("podIP")) and address != first:
        return status | {"podIPs": [{"ip": address}]}
    return status | {"podIP": first} if first else status


def qos_class_of(spec: Json) -> str:
    pairs = [
        [
            parse_quantity(each["resources"].get(side, {}).get(name, 0))
            for side in ("requests", "limits")
        ]
        for field in CONTAINER_LISTS
        for each in spec.get(field, ())
        for name in ("cpu", "memory")
    ]
    if not any(map(any, pairs)):
        return "BestEffort"
    return "Guaranteed" if all(0 < request == limit for request, limit in pairs) else "Burstable"


def _check_spec_change(spec: Json, old: Json) -> Errors:
    for field in CONTAINER_LISTS:
        if len(spec.get(field, ())) != len(old.get(field, ())):
            yield FieldError.forbidden(
                f"spec.{field}", "pod updates may not add or remove containers"
            )
            return
        for container, at in entries(spec, field, "spec"):
            yield from check_present(container, "image", at)
    yield from check_pod_deadline(spec, "spec")
    path, deadline = "spec.activeDeadlineSeconds", spec.get("activeDeadlineSeconds")
    if "activeDeadlineSeconds" in old:
        if deadline is None:
            detail = "must not update from a positive integer to nil value"
            yield FieldError.invalid(path, None, detail)
        elif deadline > old["activeDeadlineSeconds"]:
            yield FieldError.invalid(path, deadline, "must be less than or equal to previous value")
    if any(each not in _taints_tolerated(spec) for each in _taints_tolerated(old)):
        detail = "existing toleration can not be modified except its tolerationSeconds"
        yield FieldError.forbidden("spec.tolerations", detail)
    for gate, at in entries(spec, "schedulingGates", "spec"):
        if gate not in old.get("schedulingGates", ()):
            detail = f"only deletion is allowed, but found new scheduling gate '{gate.get('name')}'"
            yield FieldError.forbidden(f"{at}.name", detail)
    mutable = (*_MUTABLE, "nodeSelector", "affinity") if "schedulingGates" in old else _MUTABLE
    if _fixed_part(spec, mutable) != _fixed_part(old, mutable):
        yield FieldError.forbidden("spec", _SPEC_IS_FIXED)


def _taints_tolerated(spec: Json) -> list[Json]:
    return [each | {"tolerationSeconds": None} for each in spec.get("tolerations", ())]


def _fixed_part(spec: Json, mutable: Iterable[str]) -> Json:
    imageless = {
        field: [container | {"image": None} for container in spec.get(field, ())]
        for field in CONTAINER_LISTS
    }
    return spec | imageless | dict.fromkeys(mutable)
