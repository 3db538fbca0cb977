"""jobcore.dev/pending-timeout: a pod that does not start in time is stopped, and has failed."""

from jobcore.model.wire import format_duration
from jobcore.sync.actions import RecordEvent, StopPod, stop_or_delete
from jobcore.sync.draft import MAX_PER_SYNC, Draft
from jobcore.sync.explain import describe_obstacle, shortened

REASON = "PendingTimeout"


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
        # A plain delete would leave failure-rules no reason to match. This one is deleted next.
        end = StopPod if draft.policy.failure_rules else stop_or_delete
        draft.actions += [
            end(pod, f"it {reason}", draft.now, REASON),
            RecordEvent("Warning", REASON, f"Pod {pod.name} {reason}"),
        ]
