"""What a pod asks of a node: labels, tolerable taints, and room."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence

from attrs import frozen

from jobcore.model.quantities import parse_quantity
from jobcore.model.selector import Requirement
from jobcore.model.wire import Json
from jobcore_fake.api.pod_defaults import CONTAINER_LISTS
from jobcore_fake.api.template_cache import once_per_stored
from jobcore_fake.api.validation.pod.resources import peak_amount
from jobcore_fake.node.node import ONE_POD, Node

_WHOLE_NUMBER = re.compile("[-+]?[0-9]{1,19}")


@frozen(eq=False)
class Demand:
    requests: Mapping[str, int]
    """In thousandths, with the pod itself under "pods"."""
    selector: Mapping[str, str]
    required_terms: Sequence[Json] | None
    preferences: Sequence[Json]
    tolerations: Sequence[Json]
    claims: Sequence[str]

    def selects(self, node: Node) -> bool:
        terms = self.required_terms
        return self.selector.items() <= node.labels.items() and (
            terms is None or any(_matches(term, node) for term in terms)
        )

    @property
    def only_node(self) -> str | None:
        """The one name that the required terms allow, if they are like a DaemonSet's pod's."""
        if self.required_terms and len(self.required_terms) == 1:
            for each in self.required_terms[0].get("matchFields", ()):
                if each.get("operator") == "In" and len(each.get("values", ())) == 1:
                    return str(each["values"][0])
        return None

    def rules_out_by_name(self, node: Node) -> bool:
        """Whether each required term names other nodes only, as a DaemonSet's pod's does."""
        return self.required_terms is not None and all(
            any(
                each.get("operator") == "In" and node.name not in each.get("values", ())
                for each in term.get("matchFields", ())
            )
            for term in self.required_terms
        )

    def preference_for(self, node: Node) -> int:
        met = (each for each in self.preferences if _matches(each.get("preference", {}), node))
        return sum(each.get("weight", 0) for each in met)

    def untolerated(self, taints: Sequence[Json], *effects: str) -> list[Json]:
        return [
            taint
            for taint in taints
            if taint.get("effect") in effects and toleration_of(taint, self.tolerations) is None
        ]

    def lacks_on(self, node: Node) -> list[str]:
        """The resources of which the node has too little left."""
        return [
            name
            for name, amount in self.requests.items()
            if node.requested.get(name, 0) + amount > node.allocatable.get(name, 0)
        ]


@once_per_stored(
    *CONTAINER_LISTS, "resources", "overhead", "nodeSelector", "affinity", "tolerations", "volumes"
)
def demand_of(spec: Json) -> Demand:
    affinity = spec.get("affinity", {}).get("nodeAffinity", {})
    required = affinity.get("requiredDuringSchedulingIgnoredDuringExecution")
    claims = (each.get("persistentVolumeClaim") for each in spec.get("volumes", ()))
    return Demand(
        _requests(spec),
        spec.get("nodeSelector", {}),
        None if required is None else required.get("nodeSelectorTerms", ()),
        affinity.get("preferredDuringSchedulingIgnoredDuringExecution", ()),
        spec.get("tolerations", ()),
        [each["claimName"] for each in claims if each],
    )


def toleration_of(taint: Json, tolerations: Sequence[Json]) -> Json | None:
    """The first toleration that matches a taint is the one that counts."""
    for each in tolerations:
        if (
            each.get("key", taint.get("key")) == taint.get("key")
            and each.get("effect", taint.get("effect")) == taint.get("effect")
            and (
                each.get("operator") == "Exists" or each.get("value", "") == taint.get("value", "")
            )
        ):
            return each
    return None


def _requests(spec: Json) -> dict[str, int]:
    containers = [each for field in CONTAINER_LISTS for each in spec.get(field, ())]
    names = sorted({name for each in containers for name in each["resources"].get("requests", ())})
    own = spec.get("resources", {})
    amounts = {name: parse_quantity(limit) for name, limit in own.get("limits", {}).items()}
    amounts |= {name: peak_amount(spec, "requests", name) for name in names}
    amounts |= {name: parse_quantity(amount) for name, amount in own.get("requests", {}).items()}
    for name, overhead in spec.get("overhead", {}).items():
        amounts[name] = parse_quantity(overhead) + amounts.get(name, 0)
    return ONE_POD | {name: math.ceil(amount * 1000) for name, amount in amounts.items() if amount}


def _matches(term: Json, node: Node) -> bool:
    """An empty term matches no node."""
    results = [
        *(_holds(each, node.labels) for each in term.get("matchExpressions", ())),
        *(_holds(each, {"metadata.name": node.name}) for each in term.get("matchFields", ())),
    ]
    return bool(results) and all(results)


def _holds(requirement: Json, labels: Mapping[str, str]) -> bool:
    key, operator = requirement.get("key", ""), requirement.get("operator", "")
    values = tuple(requirement.get("values", ()))
    if operator not in ("Gt", "Lt"):
        return Requirement(key, operator, values).matches(labels)
    numbers = labels.get(key, ""), *values
    if len(numbers) != 2 or not all(map(_WHOLE_NUMBER.fullmatch, numbers)):
        return False
    actual, bound = map(int, numbers)
    return actual > bound if operator == "Gt" else actual < bound
