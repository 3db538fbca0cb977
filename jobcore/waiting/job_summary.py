"""A Job's state in a few fields, from its status or, once it has gone, from its events."""

from attrs import evolve

from jobcore.job import INVALID_ANNOTATION, INVALID_SPEC, INVALID_STATUS, UNSUPPORTED_LEDGER, Job
from jobcore.model.pod import Cause
from jobcore.model.status import FailureReason
from jobcore.model.wire import Json
from jobcore.waiting.job_facts import has_spec
from jobcore.waiting.stalls import stated_reason
from jobcore.waiting.summaries import JobSummary

_STATES = ("Complete", "Failed", "FailureTarget", "SuccessCriteriaMet", "Suspended")
_HOLDS = (INVALID_ANNOTATION, INVALID_SPEC, INVALID_STATUS, UNSUPPORTED_LEDGER)


def summarize(job: Job, stall: Cause | None = None) -> JobSummary:
    """`stall` is why the Job is waiting, for use if its own conditions do not say."""
    status = job.status
    state = next(filter(None, map(status.condition, _STATES)), None)
    waiting = None if status.outcome else stated_reason(job) or stall
    is_held = waiting is not None and waiting.reason in _HOLDS
    return JobSummary(
        kind=job.source.get("kind") or job.kind.resource.kind,
        namespace=job.namespace,
        name=job.name,
        uid=job.uid,
        state=state.type if state else "Held" if is_held else "Running",
        reason=state.reason if state else "",
        message=state.message if state else "",
        waiting=": ".join(filter(None, (waiting.reason, waiting.message))) if waiting else "",
        completions=job.spec.completions if has_spec(job) else _stated_completions(job),
        active=status.active,
        succeeded=status.succeeded,
        failed=status.failed,
        completed_indexes=str(status.completed_indexes),
        failed_indexes=str(status.failed_indexes or ""),
        waiting_reason=waiting.reason if waiting else "",
    )


def _stated_completions(job: Job) -> int | None:
    try:
        completions = job.kind.spec(job.source).get("completions")
    except Exception:  # The mapping is the user's code.
        return None
    return completions if type(completions) is int else None


def concluded_by(event: Json, job: JobSummary) -> JobSummary:
    """The Job with the result that one of its events announces. Events outlive a Job's TTL."""
    reason = event.get("reason") or ""
    if reason != "Completed" and reason not in list(FailureReason):
        return job
    state = "Complete" if reason == "Completed" else "Failed"
    message = event.get("message") or ""
    return evolve(job, state=state, reason=reason, message=message, waiting="", waiting_reason="")
