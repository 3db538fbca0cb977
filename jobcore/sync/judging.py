"""Whether a Job has succeeded or failed, asked in the built-in controller's order."""

from jobcore.model.status import JobStatus
from jobcore.sync import counting
from jobcore.sync.facts import Facts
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
from jobcore.sync.verdict import Verdict


def judge(facts: Facts) -> Verdict | None:
    return (
        _stored_verdict(facts.job.status)
        or pod_failure_policy.verdict(facts)
        or backoff_limit.verdict(facts)
        or _deadline_verdict(facts)
        or backoff_limit_per_index.verdict(facts)
        or _success(facts, facts.counts, running=bool(facts.pods.active) and not facts.spec.suspend)
        or cancel.verdict(facts)
    )


def _stored_verdict(status: JobStatus) -> Verdict | None:
    if stored := status.verdict:
        return Verdict(stored.type == "SuccessCriteriaMet", stored.reason, stored.message)
    return None


def _success(facts: Facts, counts: Tally, *, running: bool) -> Verdict | None:
    if bad_annotation.postpones_any_count(facts):
        return None  # The postponed failure may yet fail the Job.
    spec = facts.spec
    return success_policy.verdict(spec, counts) or completions.verdict(spec, counts, running)


def _deadline_verdict(facts: Facts) -> Verdict | None:
    """Work that was done before the deadline stands, though we may see it only after."""
    if not active_deadline.has_passed(facts):
        return None
    if in_time := active_deadline.results_in_time(facts):
        counts = counting.with_results(facts, facts.earlier_counts, in_time)
        running = bool(facts.pods.active) or len(in_time) < len(facts.results)
        if _success(facts, counts, running=running):
            return None
    return active_deadline.verdict(facts)
