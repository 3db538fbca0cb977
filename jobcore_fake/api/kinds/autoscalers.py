"""HorizontalPodAutoscalers of autoscaling/v1, which are a view of those of v2.

As on a real server, what v1 has no field for travels in annotations. Here they hold v2's JSON.
"""

import orjson
from attrs import evolve

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.schema.decoding import is_clean
from jobcore_fake.api.errors import invalid
from jobcore_fake.api.kinds.stored import StoredKind
from jobcore_fake.api.schema import as_go_stores, prune, shape_of
from jobcore_fake.api.served import BUILT_IN
from jobcore_fake.api.store import edited

AUTOSCALERS = BUILT_IN["autoscaling/v2 horizontalpodautoscalers"].resource
_ANNOTATED = {
    "autoscaling.alpha.kubernetes.io/metrics": ("spec", "metrics"),
    "autoscaling.alpha.kubernetes.io/behavior": ("spec", "behavior"),
    "autoscaling.alpha.kubernetes.io/current-metrics": ("status", "currentMetrics"),
    "autoscaling.alpha.kubernetes.io/conditions": ("status", "conditions"),
}
_TARGET, _CURRENT = "targetCPUUtilizationPercentage", "currentCPUUtilizationPercentage"


class OldAutoscalerKind(StoredKind):
    served = evolve(BUILT_IN["autoscaling/v1 horizontalpodautoscalers"], view_of=AUTOSCALERS)

    def prepare(self, obj: Json, old: Json | None) -> None:
        super().prepare(obj, old)
        shown = self.present(self.stored_form(obj))
        obj["spec"] = shown["spec"]

    def check(self, obj: Json, old: Json | None) -> Errors:
        newer = StoredKind(self.table, BUILT_IN["autoscaling/v2 horizontalpodautoscalers"])
        yield from newer.check(self.stored_form(obj), old and self.stored_form(old))

    def present(self, obj: Json) -> Json:
        spec, status = dict(obj["spec"]), dict(obj["status"])
        for metric in reversed(spec["metrics"]):
            if (percent := _cpu_percent(metric, "target")) is not None:
                spec[_TARGET] = percent
        for metric in status["currentMetrics"] or ():
            if (percent := _cpu_percent(metric, "current")) is not None:
                status[_CURRENT] = percent
        spec["metrics"] = [each for each in spec["metrics"] if _cpu_percent(each, "target") is None]
        parts = {"spec": spec, "status": status}
        annotations = obj["metadata"].get("annotations", {}) | {
            key: orjson.dumps(value).decode()
            for key, (part, field) in _ANNOTATED.items()
            if (value := parts[part].get(field))
        }
        shown = edited(obj, annotations=annotations or None) | parts | self.type_meta
        return as_go_stores(self.resource, prune(self.resource, shown))

    def stored_form(self, obj: Json) -> Json:
        return as_v2_autoscaler(obj)


def as_v2_autoscaler(obj: Json) -> Json:
    annotations = dict(obj["metadata"].get("annotations", {}))
    parts = {"spec": dict(obj["spec"]), "status": dict(obj["status"])}
    for key, (part, field) in _ANNOTATED.items():
        if key in annotations:
            parts[part][field] = _read(obj, key, annotations.pop(key))
    if (percent := parts["spec"].pop(_TARGET, None)) is not None:
        target = {"type": "Utilization", "averageUtilization": percent}
        cpu = {"type": "Resource", "resource": {"name": "cpu", "target": target}}
        parts["spec"]["metrics"] = [*parts["spec"].get("metrics", ()), cpu]
    if (percent := parts["status"].pop(_CURRENT, None)) is not None:
        current = {"name": "cpu", "current": {"averageUtilization": percent}}
        parts["status"].setdefault("currentMetrics", [{"type": "Resource", "resource": current}])
    stored = edited(obj, annotations=annotations or None) | parts
    return as_go_stores(AUTOSCALERS, stored | {"apiVersion": AUTOSCALERS.api_version})


def _read(obj: Json, key: str, text: str) -> object:
    part, field = _ANNOTATED[key]
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        value = None
    if not is_clean(shape_of(AUTOSCALERS).child(part).child(field), value):
        detail = f"jobcore's fake API server cannot read this: use {part}.{field} of v2"
        problem = FieldError.invalid(f"metadata.annotations[{key}]", text, detail)
        raise invalid(AUTOSCALERS, obj["metadata"].get("name", ""), [problem])
    return value


def _cpu_percent(metric: Json, side: str) -> int | None:
    resource = metric.get("resource", {})
    percent: int | None = resource.get(side, {}).get("averageUtilization")
    return percent if resource.get("name") == "cpu" else None
