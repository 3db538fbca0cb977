"""spec.suspend: the Suspended condition, and a new startTime on resuming.

A suspended Job wants no pods, so scaling dismisses them, and they are not counted as failed.
"""

from jobcore.job import Job
from jobcore.model.values import evolve
from jobcore.sync.draft import Draft

_CLEARS_START_TIME_FROM = 36  # As the built-in controller of that minor version does.


def is_due(job: Job) -> bool:
    """Whether the next sync suspends a Job that has started, and so needs the server's version."""
    started = job.status.start_time is not None and not job.status.verdict
    return job.spec.suspend and started and not job.status.condition("Suspended")


def update_condition(draft: Draft) -> None:
    status, now = draft.status, draft.now
    if draft.spec.suspend == bool(status.condition("Suspended")):
        return
    if draft.spec.suspend:
        status = status.with_condition("Suspended", "JobSuspended", "Job suspended", now)
        clears = draft.kubernetes_minor >= _CLEARS_START_TIME_FROM
        draft.status = evolve(status, start_time=None) if clears else status
        return
    status = status.with_condition("Suspended", "JobResumed", "Job resumed", now, value="False")
    draft.status = status if draft.writes.strict_start_time else evolve(status, start_time=int(now))
