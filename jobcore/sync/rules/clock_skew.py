"""Warning of a node whose clock is wrong. `Pod` has already put the pod's own times right."""

from collections.abc import Sequence

from jobcore.model.pod import Pod
from jobcore.model.wire import format_duration
from jobcore.sync.facts import Observed
from jobcore.sync.plan import Plan

_WORTH_A_WARNING = 10


def warn_of_nodes(facts: Observed, plan: Plan, pods: Sequence[Pod]) -> None:
    for pod in pods:
        behind, ahead = -pod.node_lead, (pod.ended_at or 0) - facts.now
        if (error := max(behind, ahead)) > _WORTH_A_WARNING:
            amount, side = format_duration(round(error)), "behind" if behind > ahead else "ahead of"
            message = f"The clock of pod {pod.name}'s node is about {amount} {side} the server's"
            plan.warn("ClockSkew", message)
            return
