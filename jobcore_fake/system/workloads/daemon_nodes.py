"""Which nodes a DaemonSet's pods belong on, and how a pod is tied to its node."""

from typing import NamedTuple

from jobcore import NODES, Json
from jobcore.runtime import Client
from jobcore_fake.node.demand import demand_of
from jobcore_fake.node.node import Node

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_TOLERATED = {
    "not-ready": "NoExecute",
    "unreachable": "NoExecute",
    "disk-pressure": "NoSchedule",
    "memory-pressure": "NoSchedule",
    "pid-pressure": "NoSchedule",
    "unschedulable": "NoSchedule",
}


class DaemonNodes(NamedTuple):
    existing: set[str]
    tolerable: set[str]
    """Where a pod may stay."""
    wanted: set[str]
    """Where a pod should be created."""


class Placements:
    """Judges every node again only when a node or the DaemonSet has changed."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, int], DaemonNodes] = {}

    def note(self, old: Json | None, new: Json | None) -> bool:
        """Take in a change to a node, and say whether it matters. Give this as a `when`."""
        before, after = (n and (n["metadata"].get("labels"), n["spec"]) for n in (old, new))
        if before != after:
            self._known.clear()
        return before != after

    def of(self, daemon_set: Json, client: Client) -> DaemonNodes:
        key = daemon_set["metadata"]["uid"], daemon_set["metadata"]["generation"]
        if key not in self._known:
            self._known[key] = _judge(_tolerant(daemon_set["spec"]["template"]["spec"]), client)
        return self._known[key]


def _judge(pod: Json, client: Client) -> DaemonNodes:
    demand, nodes = demand_of(pod), DaemonNodes(set(), set(), set())
    for stored in client.list(NODES):
        name, taints = stored["metadata"]["name"], stored["spec"].get("taints", ())
        nodes.existing.add(name)
        node = Node(name, client.clock, 0)
        node.heed(stored)
        is_selected = pod.get("nodeName", name) == name and demand.selects(node)
        if is_selected and not demand.untolerated(taints, "NoExecute"):
            nodes.tolerable.add(name)
            if not demand.untolerated(taints, "NoSchedule"):
                nodes.wanted.add(name)
    return nodes


def pinned_to(node: str, template: Json) -> Json:
    """The template of the pod for one node. The scheduler still has to place the pod."""
    affinity = template["spec"].get("affinity", {})
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    of_node = affinity.get("nodeAffinity", {}) | {_REQUIRED: {"nodeSelectorTerms": [term]}}
    spec = _tolerant(template["spec"]) | {"affinity": affinity | {"nodeAffinity": of_node}}
    return template | {"spec": spec}


def node_of(pod: Json) -> str:
    """The node that a pod is on or is pinned to. It is empty if there is none."""
    required = pod["spec"].get("affinity", {}).get("nodeAffinity", {}).get(_REQUIRED, {})
    pins = (
        field["values"][0]
        for term in required.get("nodeSelectorTerms", ())
        for field in term.get("matchFields", ())
        if field["operator"] == "In"
    )
    return str(pod["spec"].get("nodeName") or next(pins, ""))


def _tolerant(pod: Json) -> Json:
    effects = _TOLERATED | ({"network-unavailable": "NoSchedule"} if pod.get("hostNetwork") else {})
    added = [
        {"key": f"node.kubernetes.io/{trouble}", "operator": "Exists", "effect": effect}
        for trouble, effect in effects.items()
    ]
    own = (
        each
        for each in pod.get("tolerations", ())
        if {key: each[key] for key in each.keys() - {"tolerationSeconds"}} not in added
    )
    return pod | {"tolerations": [*own, *added]}
