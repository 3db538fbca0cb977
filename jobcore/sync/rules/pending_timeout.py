"""jobcore.dev/pending-timeout: a pod that does not start in time is stopped, and has failed."""

from jobcore.model.ledger import Ledger, count_in
from jobcore.model.pod import Pod
from jobcore.model.wire import format_duration
from jobcore.sync.actions import RecordEvent, StopPod
from jobcore.sync.draft import MAX_PER_SYNC, Draft
from jobcore.sync.explain import describe_obstacle, shortened
from jobcore.sync.tally import TallyBuilder

REASON = "PendingTimeout"
_NOTE = "pendingTimeouts"


def note_failure(tally: TallyBuilder, pod: Pod) -> None:
    """For `jobcore status`, which cannot read the reason from a pod that we have deleted."""
    if REASON in pod.reasons:
        tally.notes[_NOTE] = count_in(tally.notes, _NOTE) + 1


def count(ledger: Ledger) -> int:
    return count_in(ledger.notes, _NOTE)


def stop_overdue_pods(draft: Draft) -> None:
    limit = draft.policy.pending_timeout
    if limit is None:
        return
    overdue = []
    for pod in draft.active:
        if pod.phase != "Pending" or pod.has_run:
            continue
        if pod.created_at + limit <= draft.now:
            overdue.append(pod)
        else:
            draft.wake_at(pod.created_at + limit)
    for pod in overdue[:MAX_PER_SYNC]:
        cause = f": {describe_obstacle(pod.obstacle)}" if pod.obstacle else ""
        reason = shortened(f"did not start within {format_duration(limit)}{cause}")
        # Even with no node, since a plain delete would leave no reason. Such a pod is deleted next.
        draft.actions += [
            StopPod(pod, f"it {reason}", draft.now, REASON),
            RecordEvent("Warning", REASON, f"Pod {pod.name} {reason}"),
        ]
