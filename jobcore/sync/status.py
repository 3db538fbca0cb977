"""The changes to a Job's conditions and times, and the events that announce them."""

from collections.abc import Sequence

from attrs import evolve

from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.pod import Cause, Pod
from jobcore.model.status import Condition, JobStatus
from jobcore.sync.actions import RecordEvent
from jobcore.sync.explain import shortened
from jobcore.sync.state import WriteMemory
from jobcore.sync.verdict import Verdict


def with_gauges(status: JobStatus, active: Sequence[Pod], terminating: int) -> JobStatus:
    ready = len([pod for pod in active if pod.ready])
    if (status.active, status.ready, status.terminating) == (len(active), ready, terminating):
        return status
    return evolve(status, active=len(active), ready=ready, terminating=terminating)


def with_start(job: Job, status: JobStatus, now: float) -> JobStatus:
    if status.start_time is None and not job.spec.suspend:
        return evolve(status, start_time=int(now))
    return status


def with_suspension(job: Job, status: JobStatus, writes: WriteMemory, now: float) -> JobStatus:
    if job.spec.suspend == bool(status.condition("Suspended")):
        return status
    if job.spec.suspend:
        return _with_condition(status, "Suspended", "True", "JobSuspended", "Job suspended", now)
    status = _with_condition(status, "Suspended", "False", "JobResumed", "Job resumed", now)
    return status if writes.strict_start_time else evolve(status, start_time=int(now))


def with_verdict(status: JobStatus, verdict: Verdict, now: float) -> JobStatus:
    kind = "SuccessCriteriaMet" if verdict.success else "FailureTarget"
    return _with_condition(status, kind, "True", verdict.reason, verdict.message, now)


def with_outcome(
    job: Job, status: JobStatus, verdict: Verdict, writes: WriteMemory, now: float
) -> JobStatus:
    never_started = job.spec.suspend and job.spec.completions == 0 and not writes.strict_start_time
    if status.start_time is None and not never_started:
        status = evolve(status, start_time=int(now))
    if verdict.success:
        # Another replica, with another clock, may have written startTime.
        status = evolve(status, completion_time=max(int(now), status.start_time or 0))
    kind = "Complete" if verdict.success else "Failed"
    return _with_condition(status, kind, "True", verdict.reason, verdict.message, now)


def with_waiting(job: Job, status: JobStatus, cause: Cause | None, now: float) -> JobStatus:
    if cause and job.explains:
        message = shortened(cause.message)
        return _with_condition(status, keys.WAITING, "True", cause.reason, message, now)
    if not status.condition(keys.WAITING):
        return status
    others = tuple(each for each in status.conditions if each.type != keys.WAITING)
    return evolve(status, conditions=others)


def announce(job: Job, status: JobStatus) -> list[RecordEvent]:
    """The events for going from the stored status to this one."""
    events = []
    if (fault := job.unreadable or job.bad_annotations) and not status.outcome:
        stated = job.status.condition(keys.WAITING)
        if not stated or stated.message != shortened(fault.message):
            events.append(RecordEvent("Warning", *fault))
    for condition in status.conditions:
        if condition in job.status.conditions:
            continue
        if condition.type == "Suspended":
            reason = "Suspended" if condition.status == "True" else "Resumed"
            events.append(RecordEvent("Normal", reason, condition.message))
        elif condition.type == "Failed":
            events.append(RecordEvent("Warning", condition.reason, condition.message))
        elif condition.type == "Complete":
            if job.spec.completions is not None and status.succeeded > job.spec.completions:
                message = "Too many succeeded pods running after completion count reached"
                events.append(RecordEvent("Warning", "TooManySucceededPods", message))
            events.append(RecordEvent("Normal", "Completed", "Job completed"))
    return events


def _with_condition(
    status: JobStatus, kind: str, value: str, reason: str, message: str, now: float
) -> JobStatus:
    old = status.condition(kind, value)
    if old and (old.reason, old.message) == (reason, message):
        return status
    new = Condition(kind, value, reason, message, int(now), old.changed_at if old else int(now))
    conditions = tuple(new if each.type == kind else each for each in status.conditions)
    return evolve(status, conditions=conditions if new in conditions else (*conditions, new))
