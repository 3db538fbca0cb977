"""HorizontalPodAutoscalers, PodDisruptionBudgets, and the kinds of core/v1 with a pod template."""

import re

from jobcore import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_present
from jobcore.validation.labels import check_labels
from jobcore.validation.names import Problems, dns_label
from jobcore_fake.api.kinds.kind import path_segment
from jobcore_fake.api.kinds.rules.common import (
    Rules,
    among,
    between,
    needed,
    not_negative,
    one_of,
    positive,
    spelt,
)
from jobcore_fake.api.validation.fields import check_annotations
from jobcore_fake.api.validation.pod import check_pod_annotations, check_pod_spec

_METRIC_SOURCES = {
    "ContainerResource": "containerResource",
    "External": "external",
    "Object": "object",
    "Pods": "pods",
    "Resource": "resource",
}


def _check_replica_range(spec: Json, path: str) -> Errors:
    if spec["maxReplicas"] < spec["minReplicas"]:
        detail = "must be greater than or equal to `minReplicas`"
        yield FieldError.invalid(f"{path}.maxReplicas", spec["maxReplicas"], detail)


def _check_metric(metric: Json, path: str) -> Errors:
    if (field := _METRIC_SOURCES.get(metric["type"])) and field not in metric:
        detail = "must populate information for the given metric source"
        yield FieldError.required(f"{path}.{field}", detail)


def _check_resource_target(source: Json, path: str) -> Errors:
    return one_of("averageUtilization", "averageValue")(source["target"], f"{path}.target")


def _check_object_target(source: Json, path: str) -> Errors:
    if not source["target"].keys() & {"value", "averageValue"}:
        detail = "must set either a target value or averageValue"
        yield FieldError.required(f"{path}.target.averageValue", detail)


def _check_scale_target(spec: Json, path: str) -> Errors:
    target = spec["scaleTargetRef"]
    if (
        "/" not in (version := target.get("apiVersion", ""))
        and target["kind"] != "ReplicationController"
    ):
        detail = "apiVersion must specify API group"
        yield FieldError.invalid(f"{path}.scaleTargetRef.apiVersion", version, detail)


def _check_revision(revision: Json, _: str) -> Errors:
    if revision["data"] is None:
        yield FieldError.required("data", "data is mandatory")


def _api_version(text: str) -> Problems:
    return (f"unexpected GroupVersion string: {text}",) if text.count("/") > 1 else ()


def _count_or_percent(value: int | str) -> Problems:
    if isinstance(value, int):
        return not_negative(value)
    if not re.fullmatch("[0-9]{1,9}%", value):
        return ("a valid percent string must be a numeric string followed by an ending '%'",)
    return ("must not be greater than 100%",) if int(value[:-1]) > 100 else ()


def _check_budget(spec: Json, path: str) -> Errors:
    if spec.keys() >= {"minAvailable", "maxUnavailable"}:
        yield FieldError.invalid(path, spec, "minAvailable and maxUnavailable cannot be both set")


def _check_template(template: Json, path: str) -> Errors:
    metadata, spec = template["metadata"], template["spec"]
    annotations, at = metadata.get("annotations", {}), f"{path}.annotations"
    yield from check_labels(metadata.get("labels", {}), f"{path}.labels")
    yield from check_annotations(annotations, at)
    yield from check_pod_annotations(annotations, spec, at, f"{path}.spec")
    yield from check_pod_spec(spec, f"{path}.spec")


def _check_replication(spec: Json, path: str) -> Errors:
    if "template" not in spec:
        return
    labels, at = spec["template"]["metadata"].get("labels", {}), f"{path}.template"
    yield from _check_template(spec["template"], at)
    if not spec.get("selector", {}).items() <= labels.items():
        detail = "`selector` does not match template `labels`"
        yield FieldError.invalid(f"{at}.metadata.labels", labels, detail)
    yield from among("restartPolicy", "Always")(spec["template"]["spec"], f"{at}.spec")


RULES: Rules = {
    "ContainerResourceMetricSource": [spelt(dns_label, "container"), _check_resource_target],
    "ControllerRevision": [_check_revision, spelt(not_negative, "revision")],
    "ExternalMetricSource": [
        lambda source, path: one_of("value", "averageValue")(source["target"], f"{path}.target")
    ],
    "HPAScalingPolicy": [
        among("type", "Percent", "Pods"),
        spelt(positive, "value"),
        between("periodSeconds", 1, 1800),
    ],
    "HPAScalingRules": [
        among("selectPolicy", "Disabled", "Max", "Min"),
        between("stabilizationWindowSeconds", 0, 3600),
    ],
    "LeaseSpec": [spelt(positive, "leaseDurationSeconds"), spelt(not_negative, "leaseTransitions")],
    "MetricIdentifier": [spelt(path_segment, "name")],
    "MetricSpec": [
        among("type", *_METRIC_SOURCES),
        one_of(*_METRIC_SOURCES.values()),
        _check_metric,
    ],
    "MetricTarget": [
        among("type", "Utilization", "Value", "AverageValue"),
        spelt(positive, "value", "averageValue", "averageUtilization"),
    ],
    "ObjectMetricSource": [_check_object_target],
    "PodDisruptionBudgetSpec": [
        spelt(_count_or_percent, "minAvailable", "maxUnavailable"),
        _check_budget,
    ],
    "PodTemplate": [lambda each, _: _check_template(each["template"], "template")],
    "PodsMetricSource": [
        lambda source, path: check_present(source["target"], "averageValue", f"{path}.target")
    ],
    "ReplicationControllerSpec": [
        needed("selector", "template"),
        spelt(not_negative, "replicas", "minReadySeconds"),
        _check_replication,
    ],
    "ResourceMetricSource": [_check_resource_target],
    "autoscaling.v2.CrossVersionObjectReference": [
        spelt(path_segment, "kind", "name"),
        spelt(_api_version, "apiVersion"),
    ],
    "autoscaling.v2.HorizontalPodAutoscalerSpec": [
        spelt(positive, "minReplicas", "maxReplicas"),
        _check_replica_range,
        _check_scale_target,
    ],
}
