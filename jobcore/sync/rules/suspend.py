"""spec.suspend: the Job wants no pods, and its clock stops.

Scaling dismisses its pods, so they do not count as failed. A resume gives it a new startTime, from
which its deadline runs afresh.
"""

import math

from jobcore.job import Job
from jobcore.model.status import Condition, JobStatus
from jobcore.model.values import evolve
from jobcore.sync.actions import RecordEvent
from jobcore.sync.facts import Observed

_CLEARS_START_TIME_FROM = 36  # As the built-in controller of that minor version does.


def is_due(job: Job) -> bool:
    """Whether the next sync suspends a Job that has started, and so needs the server's version."""
    started = job.status.start_time is not None and not job.status.verdict
    return job.spec.suspend and started and not job.status.condition("Suspended")


def with_condition(facts: Observed, status: JobStatus) -> JobStatus:
    now = facts.now
    if facts.spec.suspend == bool(status.condition("Suspended")):
        return status
    if facts.spec.suspend:
        status = status.with_condition("Suspended", "JobSuspended", "Job suspended", now)
        clears = facts.kubernetes_minor >= _CLEARS_START_TIME_FROM
        return evolve(status, start_time=None) if clears else status
    status = status.with_condition("Suspended", "JobResumed", "Job resumed", now, value="False")
    return status if facts.writes.strict_start_time else evolve(status, start_time=int(now))


def event(condition: Condition) -> RecordEvent:
    reason = "Suspended" if condition.status == "True" else "Resumed"
    return RecordEvent("Normal", reason, condition.message)


def active_since(facts: Observed) -> float:
    """When the Job last started or resumed. It is infinite while the Job's clock is stopped."""
    status = facts.job.status
    stored_as_suspended = status.condition("Suspended")
    # After its verdict, a Job records no resume, so its clock would never start again.
    if facts.spec.suspend or (stored_as_suspended and status.verdict):
        return math.inf
    if stored_as_suspended or status.start_time is None:
        return int(facts.now)
    # Some servers refuse to move startTime on a resume, so the condition's time counts too.
    resumed = status.condition("Suspended", "False")
    return max(status.start_time, (resumed and resumed.changed_at) or 0)


def finishes_unstarted(facts: Observed) -> bool:
    """A suspended Job that needs no completions is Complete without a startTime."""
    spec = facts.spec
    return spec.suspend and spec.completions == 0 and not facts.writes.strict_start_time
