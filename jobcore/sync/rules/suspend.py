"""spec.suspend: the Suspended condition, and a new startTime on resuming.

A suspended Job wants no pods, so scaling dismisses them, and they are not counted as failed.
"""

from jobcore.model.values import evolve
from jobcore.sync.draft import Draft


def update_condition(draft: Draft) -> None:
    status, now = draft.status, draft.now
    if draft.spec.suspend == bool(status.condition("Suspended")):
        return
    if draft.spec.suspend:
        draft.status = status.with_condition("Suspended", "JobSuspended", "Job suspended", now)
        return
    status = status.with_condition("Suspended", "JobResumed", "Job resumed", now, value="False")
    draft.status = status if draft.writes.strict_start_time else evolve(status, start_time=int(now))
