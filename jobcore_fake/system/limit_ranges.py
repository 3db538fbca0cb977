"""LimitRanges: the defaults that they give a new pod, and the pods and claims that they refuse."""

from collections.abc import Iterator

from jobcore import PODS, Json, Resource
from jobcore.model.quantities import format_quantity, parse_quantity
from jobcore_fake.api import CLAIMS, LIMIT_RANGES, ApiServer
from jobcore_fake.api.errors import forbidden, invalid
from jobcore_fake.api.kinds.pods import qos_class_of
from jobcore_fake.api.validation.fields import containers_of
from jobcore_fake.api.validation.pod.resources import check_container_resources
from jobcore_fake.system.usage import pod_total

_CONTAINERS = {"containers": "container", "initContainers": "init container"}
_DEFAULTS = {"requests": "defaultRequest", "limits": "default"}


class LimitRanger:
    def __init__(self, api: ApiServer) -> None:
        self._api = api
        self._is_needed = False
        api.subscribe(LIMIT_RANGES, self._on_range)
        # Now, to come before quotas, which count the defaults.
        api.add_admission(self._admit, updates=True)

    def _on_range(self, *_: object) -> None:
        self._is_needed = True

    def _admit(self, resource: Resource, obj: Json) -> None:
        if not self._is_needed or resource not in (PODS, CLAIMS):
            return
        meta = obj["metadata"]
        if "deletionTimestamp" in meta or (resource == PODS and "resourceVersion" in meta):
            return  # Only a claim is judged again at each update, and only until it is deleted.
        ranges = self._api.objects(LIMIT_RANGES, meta["namespace"])
        limits = [limit for each in ranges for limit in each["spec"]["limits"] or ()]
        if resource == PODS and limits:
            _default(obj, limits)
        problems = (problem for limit in limits for problem in _problems(resource, obj, limit))
        if found := list(dict.fromkeys(problems)):
            why = found[0] if len(found) == 1 else f"[{', '.join(found)}]"
            raise forbidden(resource, meta["name"], why)


def _default(pod: Json, limits: list[Json]) -> None:
    spec, said = dict(pod["spec"]), []

    def defaulted(container: Json, role: str) -> Json:
        resources = dict(container["resources"])
        for side, field in _DEFAULTS.items():
            given = resources.get(side, {})
            offers = (
                each.get(field, {}) for each in reversed(limits) if each["type"] == "Container"
            )
            if added := {
                n: amount for offer in offers for n, amount in offer.items() if n not in given
            }:
                resources[side] = given | added
                said.append(
                    f"{', '.join(sorted(added))} {side[:-1]} for {role} {container['name']}"
                )
        return container | {"resources": resources}

    for field, role in _CONTAINERS.items():
        if field in spec:
            spec[field] = [defaulted(each, role) for each in spec[field]]
    if not said:
        return
    meta, note = pod["metadata"], f"LimitRanger plugin set: {'; '.join(said)}"
    meta["annotations"] = meta.get("annotations", {}) | {"kubernetes.io/limit-ranger": note}
    pod |= {"spec": spec, "status": pod["status"] | {"qosClass": qos_class_of(spec)}}
    containers = containers_of(spec, "spec")
    if errors := [e for each, at in containers for e in check_container_resources(each, spec, at)]:
        raise invalid(PODS, meta["name"], errors)


def _problems(resource: Resource, obj: Json, limit: Json) -> Iterator[str]:
    spec = obj["spec"]
    if limit["type"] == "Container" and resource == PODS:
        for field in _CONTAINERS:
            for container in spec.get(field, ()):
                yield from _outside(limit, container["resources"], "limit")
    elif limit["type"] == resource.kind == "Pod":
        totals = {
            side: {name: format_quantity(total) for name, total in pod_total(spec, side).items()}
            for side in _DEFAULTS
        }
        yield from _outside(limit, totals, "limit")
    elif limit["type"] == resource.kind:
        yield from _outside(limit, {"requests": spec["resources"]["requests"]}, "request")


def _outside(limit: Json, resources: Json, capped: str) -> Iterator[str]:
    """`capped` is the side that must be stated where there is a maximum."""
    sides = {side[:-1]: resources.get(side, {}) for side in _DEFAULTS}
    for field, word, sign, first in (
        ("min", "minimum", -1, "request"),
        ("max", "maximum", 1, capped),
    ):
        for name, bound in limit.get(field, {}).items():
            rule = f"{word} {name} usage per {limit['type']} is {bound}"
            if name not in sides[first]:
                yield f"{rule}.  No {first} is specified"
                continue
            for side in (first, *sides):
                amount = sides[side].get(name, bound)
                if (parse_quantity(amount) - parse_quantity(bound)) * sign > 0:
                    yield f"{rule}, but {side} is {amount}"
                    break
    for name, most in limit.get("maxLimitRequestRatio", {}).items() if capped == "limit" else ():
        rule = f"{name} max limit to request ratio per {limit['type']} is {most}"
        amounts = {side: parse_quantity(each.get(name, 0)) for side, each in sides.items()}
        if unstated := next((side for side in amounts if not amounts[side]), None):
            yield f"{rule}, but no {unstated} is specified or {unstated} is 0"
        elif (ratio := amounts["limit"] / amounts["request"]) > parse_quantity(most):
            yield f"{rule}, but provided ratio is {float(ratio):f}"
