"""Defaults and checks for DaemonSets."""

from jobcore import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_not_negative
from jobcore_fake.api.kinds.kind import check_unchanged
from jobcore_fake.api.kinds.workloads import apps
from jobcore_fake.api.kinds.workloads.rolling_updates import (
    check_amounts,
    check_at_most_all,
    number_in,
)
from jobcore_fake.api.served import BUILT_IN
from jobcore_fake.api.store import edited

TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"
_ROLLING = {"maxUnavailable": 1, "maxSurge": 0}


class DaemonSetKind(apps.AppsKind):
    served = BUILT_IN["apps/v1 daemonsets"]
    counts = dict.fromkeys(
        (
            "currentNumberScheduled",
            "numberMisscheduled",
            "desiredNumberScheduled",
            "numberReady",
            "updatedNumberScheduled",
            "numberAvailable",
            "numberUnavailable",
        ),
        (),
    )

    def default_spec(self, spec: Json) -> Json:
        strategy = {"type": "RollingUpdate"} | spec["updateStrategy"]
        if strategy["type"] == "RollingUpdate":
            strategy["rollingUpdate"] = _ROLLING | strategy.get("rollingUpdate", {})
        elif "rollingUpdate" in strategy:
            strategy["rollingUpdate"] = dict.fromkeys(_ROLLING, 0) | strategy["rollingUpdate"]
        return {"revisionHistoryLimit": 10} | spec | {"updateStrategy": strategy}

    def prepare(self, obj: Json, old: Json | None) -> None:
        super().prepare(obj, old)
        generation = max(1, _template_generation(old or obj))
        if old and obj["spec"]["template"] != old["spec"]["template"]:
            generation += 1
        _set_template_generation(obj, generation)

    def as_requested(self, sent: Json, prepared: Json) -> Json:
        requested = edited(prepared)
        _set_template_generation(requested, _template_generation(sent))
        return requested

    def prepare_status(self, obj: Json, status: Json | None, old: Json) -> Json:
        _set_template_generation(obj, _template_generation(old))
        return super().prepare_status(obj, status, old)

    def check_spec(self, spec: Json, old: Json | None) -> Errors:
        if old:
            yield from check_unchanged(spec, old, "spec", ["selector"])
        if "selector" in spec:
            yield from apps.check_selection(spec, "daemonset")
        if apps.is_readable(spec):
            yield from apps.check_template_labels(spec)
        yield from apps.check_template(spec["template"])
        yield from apps.check_keeps_running(spec["template"], "DaemonSet")
        yield from check_not_negative(spec, "minReadySeconds", "spec")
        yield from _check_strategy(spec["updateStrategy"])
        yield from check_not_negative(spec, "revisionHistoryLimit", "spec")


def _template_generation(daemon_set: Json) -> int:
    text = daemon_set["metadata"].get("annotations", {}).get(TEMPLATE_GENERATION, "")
    return number_in(text)


def _set_template_generation(daemon_set: Json, generation: int) -> None:
    meta = daemon_set["metadata"]
    meta["annotations"] = meta.get("annotations", {}) | {TEMPLATE_GENERATION: str(generation)}


def _check_strategy(strategy: Json) -> Errors:
    path = "spec.updateStrategy.rollingUpdate"
    if strategy["type"] == "RollingUpdate":
        rolling = strategy["rollingUpdate"]
        yield from check_amounts(rolling, path)
        yield from check_at_most_all(rolling, "maxUnavailable", path)
        yield from check_at_most_all(rolling, "maxSurge", path)
        if all(map(number_in, rolling.values())):
            detail = "may not be set when maxUnavailable is non-zero"
            yield FieldError.invalid(f"{path}.maxSurge", rolling["maxSurge"], detail)
        elif not any(map(number_in, rolling.values())):
            yield FieldError.required(f"{path}.maxUnavailable", "cannot be 0 when maxSurge is 0")
    elif strategy["type"] != "OnDelete":
        yield FieldError.unsupported("spec.updateStrategy", strategy, ("RollingUpdate", "OnDelete"))
