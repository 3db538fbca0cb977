"""What one object costs against a ResourceQuota."""

from fractions import Fraction
from typing import TypeAlias

from jobcore import PODS, SERVICES, Json, Resource
from jobcore.model.quantities import parse_quantity
from jobcore.model.selector import Requirement
from jobcore_fake.api import CLAIMS
from jobcore_fake.api.kinds.claims import class_name_of, requested_size

Usage: TypeAlias = dict[str, Fraction]

_COUNTED_BY_PLAIN_NAME = (
    *("configmaps", "secrets", "resourcequotas"),
    *("services", "persistentvolumeclaims", "replicationcontrollers"),
)
_STORAGE_CLASS = "storageclass.storage.k8s.io"
_MUST_BE_STATED = ("cpu", "memory")


def usage(resource: Resource, obj: Json | None, quota: Json) -> Usage:
    """The amounts that the quota limits. A finished pod counts only towards count/pods."""
    if obj is None or not in_scope(resource, obj, quota):
        return {}
    amounts = {f"count/{resource}": Fraction(1)}
    if str(resource) in _COUNTED_BY_PLAIN_NAME:
        amounts[resource.plural] = Fraction(1)
    if resource == PODS and obj["status"].get("phase") not in ("Succeeded", "Failed"):
        amounts |= _of_pod(obj["spec"])
    elif resource == SERVICES:
        amounts |= _of_service(obj["spec"])
    elif resource == CLAIMS:
        amounts |= _of_claim(obj)
    return {
        name: amount for name, amount in amounts.items() if name in quota["spec"].get("hard", ())
    }


def _of_pod(spec: Json) -> Usage:
    requests, limits = (pod_total(spec, side) for side in ("requests", "limits"))
    for name, amount in spec.get("overhead", {}).items():
        requests[name] = requests.get(name, 0) + parse_quantity(amount)
        limits |= {name: limits[name] + parse_quantity(amount)} if name in limits else {}
    # An extended resource counts only as requests.NAME.
    amounts = {name: amount for name, amount in requests.items() if "/" not in name}
    amounts |= {f"requests.{name}": amount for name, amount in requests.items()}
    amounts |= {f"limits.{name}": amount for name, amount in limits.items() if "/" not in name}
    return amounts | {"pods": Fraction(1)}


def _of_service(spec: Json) -> Usage:
    return {
        "services.loadbalancers": Fraction(spec["type"] == "LoadBalancer"),
        "services.nodeports": Fraction(sum("nodePort" in port for port in spec.get("ports", ()))),
    }


def _of_claim(claim: Json) -> Usage:
    size, of_class = (
        parse_quantity(requested_size(claim)),
        f"{class_name_of(claim)}.{_STORAGE_CLASS}",
    )
    return {
        "requests.storage": size,
        f"{of_class}/requests.storage": size,
        f"{of_class}/persistentvolumeclaims": Fraction(1),
    }


def unstated(pod: Json, quota: Json) -> dict[str, list[str]]:
    """For each limit on CPU or memory, the containers that do not say how much they need."""
    if pod["spec"].get("resources"):
        return {}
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
        "CrossNamespacePodAffinity": _names_namespaces(pod["spec"].get("affinity")),
    }
    return facts.get(name.removeprefix("Not")) == (not name.startswith("Not"))


def _names_namespaces(affinity: object) -> bool:
    if isinstance(affinity, dict):
        is_named = affinity.get("namespaces") or "namespaceSelector" in affinity
        return bool(is_named) or _names_namespaces([*affinity.values()])
    return isinstance(affinity, list) and any(map(_names_namespaces, affinity))


def pod_total(spec: Json, side: str) -> Usage:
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
    of_pod = spec.get("resources", {}).get(side, {})
    return {
        name: max(each[name] for each in moments if name in each)
        for moment in moments
        for name in moment
    } | {name: parse_quantity(amount) for name, amount in of_pod.items()}
