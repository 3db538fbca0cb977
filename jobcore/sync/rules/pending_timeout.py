"""jobcore.dev/pending-timeout: a pod that does not start in time is stopped, and has failed."""

from collections.abc import Sequence

from jobcore.model.ledger import Ledger, count_in
from jobcore.model.pod import Pod
from jobcore.model.wire import format_duration
from jobcore.sync.actions import StopPod
from jobcore.sync.explain import describe_obstacle, shortened
from jobcore.sync.facts import Observed
from jobcore.sync.plan import MAX_PER_SYNC, Plan
from jobcore.sync.tally import TallyBuilder

REASON = "PendingTimeout"
_NOTE = "pendingTimeouts"


def note_failure(tally: TallyBuilder, pod: Pod) -> None:
    """For `jobcore status`, which cannot read the reason from a pod that we have deleted."""
    if REASON in pod.reasons:
        tally.notes[_NOTE] = count_in(tally.notes, _NOTE) + 1


def count(ledger: Ledger) -> int:
    return count_in(ledger.notes, _NOTE)


def stop_overdue_pods(facts: Observed, plan: Plan, running: Sequence[Pod]) -> None:
    limit = facts.policy.pending_timeout
    if limit is None:
        return
    overdue = []
    for pod in running:
        if pod.phase != "Pending" or pod.has_run:
            continue
        if pod.created_at + limit <= facts.now:
            overdue.append(pod)
        else:
            plan.wake_at(pod.created_at + limit)
    for pod in overdue[:MAX_PER_SYNC]:
        cause = f": {describe_obstacle(pod.obstacle)}" if pod.obstacle else ""
        reason = shortened(f"did not start within {format_duration(limit)}{cause}")
        # A pod with no node is stopped too, and deleted next: a plain delete would leave no reason.
        plan.add([StopPod(pod, f"it {reason}", facts.now, REASON)])
        plan.warn(REASON, f"Pod {pod.name} {reason}")
