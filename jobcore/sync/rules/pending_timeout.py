"""jobcore.dev/pending-timeout: a pod that does not start in time is stopped, and has failed."""

from jobcore.model.wire import format_duration
from jobcore.sync.actions import RecordEvent, stop_or_delete
from jobcore.sync.draft import MAX_PER_SYNC, Draft
from jobcore.sync.explain import describe_obstacle, shortened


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
        event = RecordEvent("Warning", "PendingTimeout", f"Pod {pod.name} {reason}")
        draft.actions += stop_or_delete(pod, f"it {reason}", draft.now), event
