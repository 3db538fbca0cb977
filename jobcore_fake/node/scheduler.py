"""Which node a pod goes to, or why it goes to none."""

from __future__ import annotations

from attrs import define, evolve, frozen

from jobcore.model.wire import Json
from jobcore_fake.api import Objects
from jobcore_fake.node import fit
from jobcore_fake.node.caveats import PREEMPTION
from jobcore_fake.node.demand import Demand
from jobcore_fake.node.node import DEFAULT_SIZE, SCHEDULER, Node
from jobcore_fake.node.notes import Notes
from jobcore_fake.node.pool import NodePool
from jobcore_fake.node.references import claim_problem


@frozen
class NoNode:
    """`message` is the scheduler's, and `cure` is for the test's author."""

    message: str
    cure: str


@define
class Scheduler:
    _api: Objects
    _pool: NodePool
    _notes: Notes
    plays_every_scheduler: bool = False

    def is_due(self, pod: Json) -> bool:
        """Whether a pod without a node is to be placed now."""
        spec = pod["spec"]
        return (
            "deletionTimestamp" not in pod["metadata"]
            and not spec.get("schedulingGates")
            and (self.plays_every_scheduler or spec.get("schedulerName", SCHEDULER) == SCHEDULER)
        )

    def find_node(self, pod: Json, demand: Demand) -> Node | NoNode:
        nodes, assume = self._pool.registered, self._notes.assume
        for name in demand.claims if nodes else ():
            if problem := claim_problem(self._api, pod["metadata"]["namespace"], name):
                if not assume:
                    message = f"0/{len(nodes)} nodes are available: {problem.message}. not found"
                    return NoNode(message, problem.cure)
                assume(str(problem))
        named = demand.only_node
        if node := _best(demand, nodes if named is None else self._pool.registered_as(named)):
            return node
        if assume:
            demand, assumed = _waived(demand, nodes)
            if node := _best(demand, nodes):
                assume(f"a node with {' and '.join(assumed)}")
                return node
        preempts = pod["spec"].get("preemptionPolicy") != "Never"
        if preempts and self._has_victim(pod, demand):
            self._notes.caveat(PREEMPTION)
        message = fit.unschedulable_message(demand, nodes, preempts=preempts)
        return NoNode(message, fit.cure(demand, nodes))

    def _has_victim(self, pod: Json, demand: Demand) -> bool:
        priority = pod["spec"].get("priority", 0)
        return any(
            count and lower < priority
            for node in self._pool.registered
            if fit.could_make_room(demand, node)
            for lower, count in node.priorities.items()
        )


def _best(demand: Demand, nodes: list[Node]) -> Node | None:
    """Of the nodes that fit, the pod's favourite, and then the least busy."""
    best, best_rank = None, None
    for node in sorted(nodes, key=_load) if len(nodes) > 1 else nodes:
        if fit.objection(demand, node) or demand.lacks_on(node):
            continue
        if not (best or node.taints or demand.preferences):
            return node  # No busier node can do better. A dead node has a taint.
        dislikes = len(demand.untolerated(node.taints, "PreferNoSchedule"))
        rank = node.alive, -dislikes, demand.preference_for(node)
        if best_rank is None or rank > best_rank:
            best, best_rank = node, rank
    return best


def _load(node: Node) -> int:
    return len(node.pods)


def _waived(demand: Demand, nodes: list[Node]) -> tuple[Demand, list[str]]:
    """The demand without what the test has given to no node, and that part in words.

    A node that the test has labelled, sized or tainted still counts as it is.
    """
    unsized = [
        name
        for name in demand.requests
        if all(node.allocatable.get(name) == DEFAULT_SIZE.get(name) for node in nodes)
    ]
    short = [name for name in unsized if any(name in demand.lacks_on(node) for node in nodes)]
    assumed = [f"enough {name}" for name in short]
    demand = evolve(demand, requests={k: v for k, v in demand.requests.items() if k not in short})
    if not any(demand.selects(node) for node in nodes if node.alive):
        assumed.append("the labels or name that a pod selects")
        demand = evolve(demand, selector={}, required_terms=None)
    return demand, assumed
