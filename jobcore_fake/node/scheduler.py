"""Which node a pod goes to. Every pod fits on every node, so this is only ever a ranking."""

from __future__ import annotations

from collections.abc import Sequence

from jobcore.model.wire import Json
from jobcore_fake.node.node import HOSTNAME, SCHEDULER, Node


def awaits_scheduling(pod: Json, any_scheduler: bool) -> bool:
    """Whether a pod without a node is to be placed now."""
    return (
        "deletionTimestamp" not in pod["metadata"]
        and not pod["spec"].get("schedulingGates")
        and (any_scheduler or pod["spec"].get("schedulerName", SCHEDULER) == SCHEDULER)
    )


def choose_node(spec: Json, nodes: Sequence[Node]) -> Node:
    """The node that the pod requires, then the one that it prefers, then the least busy."""
    if len(nodes) == 1:
        return nodes[0]
    affinity = (spec.get("affinity") or {}).get("nodeAffinity") or {}
    required = affinity.get("requiredDuringSchedulingIgnoredDuringExecution") or {}
    alternatives = required.get("nodeSelectorTerms") or ()
    preferences = affinity.get("preferredDuringSchedulingIgnoredDuringExecution") or ()
    selected = (spec.get("nodeSelector") or {}).get(HOSTNAME)

    def rank(node: Node) -> tuple[bool, bool, bool, int, int]:
        score = sum(
            each.get("weight", 0)
            for each in preferences
            if _matches(each.get("preference") or {}, node.name)
        )
        meets_affinity = any(_matches(term, node.name) for term in alternatives)
        return not node.cordoned, node.name == selected, meets_affinity, score, -len(node.pods)

    return max(nodes, key=rank)


def _matches(term: Json, name: str) -> bool:
    """Only what a term says of a node's name is tested. Nodes differ in nothing else."""
    requirements = [
        *(each for each in term.get("matchFields") or () if each.get("key") == "metadata.name"),
        *(each for each in term.get("matchExpressions") or () if each.get("key") == HOSTNAME),
    ]
    return all(
        (name in (each.get("values") or ())) == (each["operator"] == "In")
        for each in requirements
        if each.get("operator") in ("In", "NotIn")
    )
