"""Whether a Job has succeeded or failed, asked in the built-in controller's order."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from jobcore.job import Job
from jobcore.model.pod import Pod
from jobcore.model.spec import JobSpec, SuccessRule
from jobcore.model.status import JobStatus
from jobcore.sync.accounting import Books
from jobcore.sync.census import Census
from jobcore.sync.explain import describe_failure
from jobcore.sync.failure_policy import match_failure

_RESTARTS = attrgetter("restarts", "name")


class Verdict(NamedTuple):
    success: bool
    reason: str
    message: str


def stored_verdict(status: JobStatus) -> Verdict | None:
    for kind in ("SuccessCriteriaMet", "FailureTarget"):
        if condition := status.condition(kind):
            return Verdict(kind == "SuccessCriteriaMet", condition.reason, condition.message)
    return None


def deadline_of(job: Job, now: float) -> float | None:
    """When the Job runs out of time. The count starts afresh with each resume."""
    if job.spec.active_deadline is None or job.spec.suspend:
        return None
    status = job.status
    if status.start_time is None or status.condition("Suspended"):
        return int(now) + job.spec.active_deadline
    # Some servers refuse to move startTime on a resume, so the condition's time counts too.
    resumed = status.condition("Suspended", "False")
    return max(status.start_time, (resumed and resumed.changed_at) or 0) + job.spec.active_deadline


def decide(
    job: Job, census: Census, ended: Sequence[Pod], books: Books, overdue: bool
) -> Verdict | None:
    """A new verdict. `books` has the `ended` pods entered."""
    spec = job.spec

    def failure(reason: str, message: str, culprit: str = books.ledger.last_failure) -> Verdict:
        detail = f". Last failure: {culprit}" if culprit and job.explains else ""
        return Verdict(False, reason, message + detail)

    if spec.failure_rules:
        for pod in sorted(ended, key=attrgetter("ended_at", "name")):
            action, message = match_failure(spec, pod)
            if pod.phase != "Succeeded" and action == "FailJob":
                culprit = "" if message.startswith("Container") else describe_failure(pod)
                return failure("PodFailurePolicy", message, culprit)
    over_limit = "BackoffLimitExceeded", "Job has reached the specified backoff limit"
    if books.failed > spec.backoff_limit:
        return failure(*over_limit)
    if spec.restarts_in_place and (crashing := _restarted_too_often(spec, census)):
        return failure(*over_limit, describe_failure(crashing))
    if overdue:
        late = "DeadlineExceeded", "Job was active longer than specified deadline"
        if troubled := [pod for pod in census.active if pod.obstacle or pod.restarts]:
            return failure(*late, describe_failure(max(troubled, key=_RESTARTS)))
        return failure(*late)
    if failed_indexes := books.status.failed_indexes:
        if spec.max_failed_indexes is not None and len(failed_indexes) > spec.max_failed_indexes:
            message = "Job has exceeded the specified maximal number of failed indexes"
            return failure("MaxFailedIndexesExceeded", message)
        if len(books.finished_indexes) >= (spec.completions or 0):
            return failure("FailedIndexes", "Job has failed indexes")
    return success(spec, books, running=bool(census.active) and not spec.suspend)


def success(spec: JobSpec, books: Books, *, running: bool) -> Verdict | None:
    for position, rule in enumerate(spec.success_rules):
        if _is_met(rule, books.status):
            return Verdict(True, "SuccessPolicy", f"Matched rules at index {position}")
    if spec.completions is None:
        done = books.successes(spec) > 0 and not running
    else:
        done = books.successes(spec) >= spec.completions
    if done:
        return Verdict(True, "CompletionsReached", "Reached expected number of succeeded pods")
    return None


def _is_met(rule: SuccessRule, status: JobStatus) -> bool:
    completed = status.completed_indexes
    if rule.indexes is None:
        return rule.count is not None and len(completed) >= rule.count
    in_both = len(completed) + len(rule.indexes) - len(completed | rule.indexes)
    return in_both >= (rule.count or len(rule.indexes)) > 0


def _restarted_too_often(spec: JobSpec, census: Census) -> Pod | None:
    """The pod with the most restarts, if together they *reach* the limit."""
    pods = [
        pod for pod in (*census.active, *census.terminating) if pod.restarts and not pod.dismissed
    ]
    if sum(pod.restarts for pod in pods) < max(1, spec.backoff_limit):
        return None
    return max(pods, key=_RESTARTS)
