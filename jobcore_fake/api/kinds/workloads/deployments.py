"""Defaults and checks for Deployments."""

from jobcore import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_not_negative
from jobcore_fake.api.kinds.workloads.apps import AppsKind
from jobcore_fake.api.kinds.workloads.replica_sets import check_replicated
from jobcore_fake.api.kinds.workloads.rolling_updates import (
    check_amounts,
    check_at_most_all,
    number_in,
)
from jobcore_fake.api.served import BUILT_IN

_DEFAULTS = {"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600}
_ROLLING = {"maxUnavailable": "25%", "maxSurge": "25%"}


class DeploymentKind(AppsKind):
    served = BUILT_IN["apps/v1 deployments"]
    kept_by_status = ("labels",)
    counts = {  # noqa: RUF012
        "replicas": (),
        "unavailableReplicas": (),
        "updatedReplicas": ("status.replicas",),
        "readyReplicas": ("status.replicas",),
        "availableReplicas": ("status.replicas", "readyReplicas"),
    }

    def default_spec(self, spec: Json) -> Json:
        strategy = {"type": "RollingUpdate"} | spec["strategy"]
        if strategy["type"] == "RollingUpdate":
            strategy["rollingUpdate"] = _ROLLING | strategy.get("rollingUpdate", {})
        return _DEFAULTS | spec | {"strategy": strategy}

    def desired_state(self, obj: Json) -> object:
        """The controller copies the annotations to a ReplicaSet."""
        return obj["spec"], obj["metadata"].get("annotations")

    def check_spec(self, spec: Json, old: Json | None) -> Errors:
        yield from check_replicated(spec, old)
        yield from _check_strategy(spec["strategy"])
        yield from check_not_negative(spec, "revisionHistoryLimit", "spec")
        yield from check_not_negative(spec, "progressDeadlineSeconds", "spec")
        if (deadline := spec["progressDeadlineSeconds"]) <= spec.get("minReadySeconds", 0):
            detail = "must be greater than minReadySeconds"
            yield FieldError.invalid("spec.progressDeadlineSeconds", deadline, detail)


def _check_strategy(strategy: Json) -> Errors:
    path = "spec.strategy.rollingUpdate"
    if strategy["type"] == "RollingUpdate":
        rolling = strategy["rollingUpdate"]
        yield from check_amounts(rolling, path)
        if not any(map(number_in, rolling.values())):
            detail = "may not be 0 when `maxSurge` is 0"
            yield FieldError.invalid(f"{path}.maxUnavailable", rolling["maxUnavailable"], detail)
        yield from check_at_most_all(rolling, "maxUnavailable", path)
    elif strategy["type"] != "Recreate":
        yield FieldError.unsupported("spec.strategy", strategy, ("Recreate", "RollingUpdate"))
    elif "rollingUpdate" in strategy:
        yield FieldError.forbidden(path, "may not be specified when strategy `type` is 'Recreate'")
