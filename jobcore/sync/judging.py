"""Whether a Job has succeeded or failed, asked in the built-in controller's order."""

from jobcore.model.status import JobStatus
from jobcore.sync import counting
from jobcore.sync.draft import Draft, Verdict
from jobcore.sync.rules import (
    active_deadline,
    backoff_limit,
    backoff_limit_per_index,
    bad_annotation,
    cancel,
    completions,
    pod_failure_policy,
    success_policy,
)
from jobcore.sync.tally import Tally


def judge(draft: Draft) -> Verdict | None:
    active_deadline.wake_when_due(draft)
    return (
        _stored_verdict(draft.job.status)
        or pod_failure_policy.verdict(draft)
        or backoff_limit.verdict(draft)
        or _deadline_verdict(draft)
        or backoff_limit_per_index.verdict(draft)
        or _success(draft, draft.seen, running=bool(draft.active) and not draft.spec.suspend)
        or cancel.verdict(draft)
    )


def _stored_verdict(status: JobStatus) -> Verdict | None:
    if stored := status.verdict:
        return Verdict(stored.type == "SuccessCriteriaMet", stored.reason, stored.message)
    return None


def _success(draft: Draft, tally: Tally, *, running: bool) -> Verdict | None:
    if bad_annotation.postpones_any_count(draft):
        return None  # That failure may yet fail the Job.
    return success_policy.verdict(draft, tally) or completions.verdict(draft, tally, running)


def _deadline_verdict(draft: Draft) -> Verdict | None:
    """Work that was done before the deadline stands, though we may see it only after."""
    if not active_deadline.has_passed(draft):
        return None
    in_time = active_deadline.results_in_time(draft)
    running = bool(draft.active) or len(in_time) < len(draft.results)
    if in_time and _success(draft, counting.with_results(draft, in_time), running=running):
        return None
    return active_deadline.verdict(draft)
