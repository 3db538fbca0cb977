"""The status of each PodDisruptionBudget, which is what an eviction is judged by."""

from jobcore import JOBS, PODS, Json, Resource
from jobcore.model.wire import format_time
from jobcore_fake.api import DISRUPTION_BUDGETS, ApiServer
from jobcore_fake.api.disruption import covers, is_healthy
from jobcore_fake.api.served import BUILT_IN

_SCALABLE = {
    resource.kind: resource
    for key in ("deployments", "replicasets", "statefulsets", "replicationcontrollers")
    for resource in (each.resource for each in BUILT_IN.values() if each.resource.plural == key)
}


class BudgetController:
    """It adds no work to a write until the first budget exists."""

    def __init__(self, api: ApiServer) -> None:
        self._api = api
        self._listening = False
        api.subscribe(DISRUPTION_BUDGETS, self._on_budget)

    def _on_budget(self, _: str, __: Resource, old: Json | None, new: Json | None) -> None:
        if not self._listening:
            self._listening = True
            self._api.subscribe(PODS, self._on_pod)
        if new:
            meta = new["metadata"]
            if budget := self._api.peek(DISRUPTION_BUDGETS, meta["namespace"], meta["name"]):
                self._sync(budget)

    def _on_pod(self, _: str, __: Resource, old: Json | None, new: Json | None) -> None:
        namespace = (new or old or {})["metadata"]["namespace"]
        for budget in self._api.objects(DISRUPTION_BUDGETS, namespace):
            before, after = (
                is_healthy(pod) if pod and covers(budget, pod) else None for pod in (old, new)
            )
            if before != after:
                self._sync(budget)

    def _sync(self, budget: Json) -> None:
        observed = {"observedGeneration": budget["metadata"]["generation"]}
        try:
            status = self._counts(budget) | observed
            reason = "SufficientPods" if status["disruptionsAllowed"] else "InsufficientPods"
            message = ""
        except LookupError as error:
            status = budget["status"] | {"disruptionsAllowed": 0}
            reason, message = "SyncFailed", str(error)
        condition = {"type": "DisruptionAllowed", "status": str(status["disruptionsAllowed"] > 0)}
        earlier: Json = next(iter(budget["status"].get("conditions", ())), {})
        since = earlier.get("lastTransitionTime") if earlier | condition == earlier else None
        condition |= {"reason": reason, "message": message}
        condition |= {key: status[key] for key in observed if key in status}
        condition["lastTransitionTime"] = since or format_time(self._api.clock.now())
        status["conditions"] = [condition]
        self._api.overwrite(DISRUPTION_BUDGETS, budget | {"status": status})

    def _counts(self, budget: Json) -> Json:
        namespace, spec = budget["metadata"]["namespace"], budget["spec"]
        pods = [pod for pod in self._api.objects(PODS, namespace) if covers(budget, pod)]
        healthy = sum(map(is_healthy, pods))
        least, most = spec.get("minAvailable"), spec.get("maxUnavailable")
        if most is not None:
            expected = self._scale_behind(pods)
            desired = max(expected - _share(most, expected), 0)
        elif least is not None:
            expected = len(pods) if isinstance(least, int) else self._scale_behind(pods)
            desired = _share(least, expected)
        else:
            expected = desired = 0
        return {
            "disruptionsAllowed": max(healthy - desired, 0) if expected else 0,
            "currentHealthy": healthy,
            "desiredHealthy": desired,
            "expectedPods": expected,
        }

    def _scale_behind(self, pods: list[Json]) -> int:
        """How many pods their controllers want. A Job does not say, so its pods must stay."""
        scales = {}
        for pod in pods:
            if controller := _controller_of(pod):
                if (controller["apiVersion"], controller["kind"]) == (JOBS.api_version, JOBS.kind):
                    raise LookupError(f"{JOBS} does not implement the scale subresource")
                if (owner := self._scalable_owner(pod)) is None:
                    raise LookupError(f'found no controllers for pod "{pod["metadata"]["name"]}"')
                owner = self._scalable_owner(owner) or owner
                scales[owner["metadata"]["uid"]] = owner["spec"].get("replicas", 1)
        return sum(scales.values())

    def _scalable_owner(self, obj: Json) -> Json | None:
        owner = _controller_of(obj)
        if not owner or owner["kind"] not in _SCALABLE:
            return None
        return self._api.peek(_SCALABLE[owner["kind"]], obj["metadata"]["namespace"], owner["name"])


def _controller_of(obj: Json) -> Json | None:
    owners = obj["metadata"].get("ownerReferences", ())
    return next((each for each in owners if each.get("controller")), None)


def _share(amount: int | str, total: int) -> int:
    """A count, or a percentage that is rounded up."""
    return amount if isinstance(amount, int) else -(-int(amount[:-1]) * total // 100)
