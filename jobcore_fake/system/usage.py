"""What one object costs against a ResourceQuota."""

from fractions import Fraction
from typing import TypeAlias

from jobcore import PODS, Json, Resource
from jobcore.model.quantities import parse_quantity
from jobcore.model.selector import Requirement

Usage: TypeAlias = dict[str, Fraction]

_COUNTED_BY_PLAIN_NAME = (
    *("configmaps", "secrets", "resourcequotas"),
    *("services", "persistentvolumeclaims"),
)
_MUST_BE_STATED = ("cpu", "memory")


def usage(resource: Resource, obj: Json | None, quota: Json) -> Usage:
    """The amounts that the quota limits. A finished pod counts only towards count/pods."""
    if obj is None or not in_scope(resource, obj, quota):
        return {}
    amounts = {f"count/{resource}": Fraction(1)}
    if str(resource) in _COUNTED_BY_PLAIN_NAME:
        amounts[resource.plural] = Fraction(1)
    if resource == PODS and obj["status"].get("phase") not in ("Succeeded", "Failed"):
        requests, limits = (_pod_total(obj["spec"], side) for side in ("requests", "limits"))
        amounts |= {"pods": Fraction(1)} | requests
        amounts |= {f"requests.{name}": amount for name, amount in requests.items()}
        amounts |= {f"limits.{name}": amount for name, amount in limits.items()}
    return {
        name: amount for name, amount in amounts.items() if name in quota["spec"].get("hard", ())
    }


def unstated(pod: Json, quota: Json) -> dict[str, list[str]]:
    """For each limit on CPU or memory, the containers that do not say how much they need."""
    containers = [*pod["spec"]["containers"], *pod["spec"].get("initContainers", ())]
    silent = {}
    for limited in sorted(quota["spec"].get("hard", ())):
        side, _, name = limited.rpartition(".")
        if name in _MUST_BE_STATED and side in ("", "requests", "limits"):
            silent[limited] = sorted(
                each["name"]
                for each in containers
                if name not in each["resources"].get(side or "requests", ())
            )
    return {limited: names for limited, names in silent.items() if names}


def in_scope(resource: Resource, obj: Json, quota: Json) -> bool:
    spec = quota["spec"]
    scopes = [{"scopeName": name, "operator": "Exists"} for name in spec.get("scopes", ())]
    scopes += spec.get("scopeSelector", {}).get("matchExpressions", ())
    return all(resource == PODS and _pod_in_scope(obj, scope) for scope in scopes)


def _pod_in_scope(pod: Json, scope: Json) -> bool:
    name = scope.get("scopeName", "")
    if name == "PriorityClass":
        values = tuple(scope.get("values", ()))
        requirement = Requirement("priorityClassName", scope.get("operator", "Exists"), values)
        return requirement.matches(pod["spec"])
    facts = {
        "Terminating": "activeDeadlineSeconds" in pod["spec"],
        "BestEffort": pod["status"].get("qosClass") == "BestEffort",
    }
    return facts.get(name.removeprefix("Not")) == (not name.startswith("Not"))


def _pod_total(spec: Json, side: str) -> Usage:
    """The most that a pod needs at once. Init containers run in turn, beside earlier sidecars."""

    def plus(running: Usage, container: Json) -> Usage:
        stated = container["resources"].get(side, {})
        return running | {
            name: running.get(name, 0) + parse_quantity(amount) for name, amount in stated.items()
        }

    running: Usage = {}
    moments = []
    for container in spec.get("initContainers", ()):
        moments.append(plus(running, container))
        if container.get("restartPolicy") == "Always":
            running = moments[-1]
    for container in spec["containers"]:
        running = plus(running, container)
    moments.append(running)
    return {
        name: max(each[name] for each in moments if name in each)
        for moment in moments
        for name in moment
    }
