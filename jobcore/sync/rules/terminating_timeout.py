"""jobcore.dev/terminating-timeout: giving up on a pod whose node never reports its end.

So long after its grace period, such a pod is *lost*. It is counted like any pod that has failed,
and once released it is deleted by force. With no timeout, the Job can only say what it waits for.
"""

import math

from jobcore.model.ledger import Ledger, count_in
from jobcore.model.pod import Cause, Pod
from jobcore.model.values import evolve
from jobcore.model.wire import format_time
from jobcore.sync.actions import DeletePod, RecordEvent
from jobcore.sync.facts import Observed
from jobcore.sync.plan import Plan, Wait
from jobcore.sync.rules import pending_timeout

REASON = "Lost"
_NAMED_AFTER = 30
_NOTE, _NOTED_UNTIL = "lost", "lostUntil"


def is_lost(facts: Observed, pod: Pod) -> bool:
    return _lost_at(facts, pod) <= facts.now


def with_lost_pods_noted(facts: Observed, ledger: Ledger) -> Ledger:
    """For `jobcore status`, which cannot read the reason from a pod that we have deleted."""
    if not (times := _unnoted_losses(facts)):
        return ledger
    noted = {_NOTE: count(ledger) + len(times), _NOTED_UNTIL: max(times)}
    return evolve(ledger, notes={**ledger.notes, **noted})


def count(ledger: Ledger) -> int:
    return count_in(ledger.notes, _NOTE)


def delete_lost_pods(facts: Observed, plan: Plan) -> None:
    """Delete the lost pods that have been released, and wake when the next pod is lost."""
    if facts.policy.terminating_timeout is None:
        return
    lost = []
    for pod in facts.pods.terminating:
        if not is_lost(facts, pod):
            plan.wake_at(_lost_at(facts, pod))
        elif not pod.tracked:
            lost.append(pod)
    # Until a loss is noted, the pod is the only record of it. A finished Job notes nothing more.
    if facts.job.status.outcome or not _unnoted_losses(facts):
        plan.add(DeletePod(pod, force=True) for pod in lost)
        plan.add(RecordEvent("Warning", "PodLost", _given_up(pod)) for pod in lost)


def name_stuck_pod(facts: Observed, plan: Plan) -> None:
    """For a Job that is waiting for its terminating pods."""
    if not (facts.pods.terminating and facts.job.skipped_by_builtin):
        return
    waited_for = (pod for pod in facts.pods.terminating if pod.node and not is_lost(facts, pod))
    ends = [(pod.grace_ends_at, pod.name, pod.node) for pod in waited_for if pod.grace_ends_at]
    if not ends:
        return
    end, name, node = min(ends)
    if facts.now < end + _NAMED_AFTER:
        plan.wake_at(end + _NAMED_AFTER)
        return
    message = f"Pod {name} should have ended by {format_time(end)}, but node {node} has not said so"
    plan.wait(Wait.POD_NOT_TERMINATING, Cause("PodNotTerminating", message))


def _unnoted_losses(facts: Observed) -> list[int]:
    """When each such pod was lost.

    A pod may have been counted as failed long before it is lost. So the time of the latest loss,
    and not the pod's name, is what keeps a pod from being noted twice.
    """
    if facts.policy.terminating_timeout is None:
        return []
    failed = (pod for pod in facts.pods.terminating if not pod.dismissed)
    pods = (pod for pod in failed if pending_timeout.REASON not in pod.reasons)
    times = (int(_lost_at(facts, pod)) for pod in pods if is_lost(facts, pod))
    return [time for time in times if time > count_in(facts.job.ledger.notes, _NOTED_UNTIL)]


def _given_up(pod: Pod) -> str:
    return f"Gave up on pod {pod.name}, which may still be running on node {pod.node}"


def _lost_at(facts: Observed, pod: Pod) -> float:
    timeout = facts.policy.terminating_timeout
    if timeout is None or pod.finished or pod.grace_ends_at is None:
        return math.inf
    return pod.grace_ends_at + timeout
