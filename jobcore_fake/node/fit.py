"""Why a pod does not fit a node, in the words of the scheduler and of the kubelet."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction

from jobcore.model.quantities import format_quantity
from jobcore_fake.node.demand import Demand
from jobcore_fake.node.node import Node
from jobcore_fake.node.steps import Rejected

_CORDON = ({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"},)
_CORDONED = "node(s) were unschedulable"
_TAINTED = "node(s) had untolerated taint(s)"
_NOT_SELECTED = "node(s) didn't match Pod's node affinity/selector"
_NOT_NAMED = "node(s) didn't satisfy plugin(s) [NodeAffinity]"
_STANDARD_RESOURCES = ("pods", "cpu", "memory", "ephemeral-storage")


def objection(demand: Demand, node: Node) -> str:
    """What keeps the pod off the node, however much room it has. Only the first cause is given."""
    if demand.required_terms and demand.rules_out_by_name(node):
        return _NOT_NAMED
    if node.cordoned and demand.untolerated(_CORDON, "NoSchedule"):
        return _CORDONED
    if node.taints and demand.untolerated(node.taints, "NoSchedule", "NoExecute"):
        return _TAINTED
    return "" if demand.selects(node) else _NOT_SELECTED


def could_make_room(demand: Demand, node: Node) -> bool:
    """Whether the pod would fit if the node were empty."""
    return not objection(demand, node) and all(
        amount <= node.allocatable.get(name, 0) for name, amount in demand.requests.items()
    )


def unschedulable_message(demand: Demand, nodes: Sequence[Node], *, preempts: bool) -> str:
    if not nodes:
        return "no nodes available to schedule pods"
    reasons: list[str] = []
    for node in nodes:
        why = objection(demand, node)
        reasons += [why] if why else map(_shortage, demand.lacks_on(node))
    preemption = "not eligible due to preemptionPolicy=Never."
    if preempts:
        outlooks = [
            "No preemption victims found for incoming pod"
            if could_make_room(demand, node)
            else "Preemption is not helpful for scheduling"
            for node in nodes
        ]
        preemption = _tally(outlooks, nodes)
    return f"{_tally(reasons, nodes)} no new claims to deallocate, preemption: {preemption}"


def cure(demand: Demand, nodes: Sequence[Node]) -> str:
    """What a test can do about the node that comes nearest to fitting."""
    alive = [node for node in nodes if node.alive]
    if not alive:
        return "add a node with set_node"
    node = min(alive, key=lambda each: (not demand.selects(each), bool(objection(demand, each))))
    if not demand.selects(node):
        if demand.required_terms is not None:
            return "give set_node the name or labels that the pod's node affinity requires"
        return f'call set_node("{node.name}", labels={json.dumps(demand.selector)})'
    if objection(demand, node) == _CORDONED:
        return f"uncordon the node {node.name}"
    if taints := demand.untolerated(node.taints, "NoSchedule", "NoExecute"):
        return f"tolerate or remove the taint {taints[0].get('key')} of the node {node.name}"
    sizes = {
        name: format_quantity(
            Fraction(node.requested.get(name, 0) + demand.requests[name], 1000),
            like="1Gi" if name in ("memory", "ephemeral-storage") else "1",
        )
        for name in demand.lacks_on(node)
    }
    return f'call set_node("{node.name}", allocatable={json.dumps(sizes)})'


def rejection(demand: Demand, node: Node) -> Rejected | None:
    """The kubelet's own check, which a pod meets if it names its node and skips the scheduler."""
    for name in demand.lacks_on(node):
        # The kubelet overlooks an extended resource that its node does not have at all.
        if name in _STANDARD_RESOURCES or name in node.allocatable:
            amounts = demand.requests, node.requested, node.allocatable
            unit = 1 if name == "cpu" else 1000
            asked, used, capacity = (each.get(name, 0) // unit for each in amounts)
            sums = f"requested: {asked}, used: {used}, capacity: {capacity}"
            return Rejected(f"OutOf{name}", f"Node didn't have enough resource: {name}, {sums}")
    if not demand.selects(node):
        return Rejected("NodeAffinity", f"Predicate NodeAffinity failed: {_NOT_SELECTED}")
    if demand.untolerated(node.taints, "NoExecute"):
        why = "node(s) had taints that the pod didn't tolerate"
        return Rejected("TaintToleration", f"Predicate TaintToleration failed: {why}")
    return None


def _shortage(resource: str) -> str:
    return "Too many pods" if resource == "pods" else f"Insufficient {resource}"


def _tally(reasons: Iterable[str], nodes: Sequence[Node]) -> str:
    counts = sorted(f"{count} {reason}" for reason, count in Counter(reasons).items())
    return f"0/{len(nodes)} nodes are available: {', '.join(counts)}."
