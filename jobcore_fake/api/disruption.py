"""Whether the PodDisruptionBudgets of its namespace let a pod be evicted."""

from jobcore import ApiError, Json
from jobcore.model.selector import Selector
from jobcore_fake.api.errors import internal


def covers(budget: Json, pod: Json) -> bool:
    selector = budget["spec"].get("selector")
    labels = pod["metadata"].get("labels", {})
    return selector is not None and Selector.from_json(selector).matches(labels)


def is_healthy(pod: Json) -> bool:
    conditions = pod["status"].get("conditions") or ()
    ready = any((each.get("type"), each.get("status")) == ("Ready", "True") for each in conditions)
    return ready and "deletionTimestamp" not in pod["metadata"]


def check_eviction(pod: Json, budgets: list[Json]) -> None:
    is_idle = pod["status"].get("phase") in ("Pending", "Succeeded", "Failed")
    budgets = [each for each in budgets if covers(each, pod)]
    if not budgets or is_idle or "deletionTimestamp" in pod["metadata"]:
        return
    if len(budgets) > 1:
        raise internal(
            "This pod has more than one PodDisruptionBudget, which the eviction subresource does "
            "not support."
        )
    name, spec, status = budgets[0]["metadata"]["name"], budgets[0]["spec"], budgets[0]["status"]
    current, desired = status["currentHealthy"], status["desiredHealthy"]
    spares_unhealthy = spec.get("unhealthyPodEvictionPolicy") != "AlwaysAllow"
    if not is_healthy(pod) and (current >= desired > 0 or not spares_unhealthy):
        return
    if status.get("observedGeneration", 0) < budgets[0]["metadata"]["generation"]:
        raise _refusal(name, "is still being processed by the server.", retryAfterSeconds=10)
    if status["disruptionsAllowed"] <= 0:
        raise _refusal(name, f"needs {desired} healthy pods and has {current} currently")


def _refusal(budget: str, why: str, **details: int) -> ApiError:
    message = "Cannot evict pod as it would violate the pod's disruption budget."
    causes = [{"reason": "DisruptionBudget", "message": f"The disruption budget {budget} {why}"}]
    return ApiError(429, "TooManyRequests", message, {"causes": causes, **details})
