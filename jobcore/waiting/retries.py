"""When a Job's next pod is due after a failure. Nothing here does I/O."""

from collections.abc import Collection

from jobcore.job import Job
from jobcore.model.indexes import NO_INDEXES
from jobcore.model.ledger import IndexRecord, Ledger
from jobcore.model.pod import Pod
from jobcore.model.policy import DEFAULT_POLICY, Policy
from jobcore.sync.rules.retry_delay import index_retry_time, job_retry_time
from jobcore.waiting.job_facts import is_jobcores, lacks_pods


def next_retry(job: Job, pods: Collection[Pod], now: float) -> float | None:
    """None unless a pod is being held back."""
    by_jobcore = is_jobcores(job, pods)
    if not lacks_pods(job) or (by_jobcore and job.bad_annotations):
        return None
    ledger = job.ledger if by_jobcore and job.stored_ledger else _ledger_from(job, pods)
    return _earliest(job, job.policy if by_jobcore else DEFAULT_POLICY, ledger, now)


def _earliest(job: Job, policy: Policy, ledger: Ledger, now: float) -> float | None:
    if (for_all := job_retry_time(policy, ledger)) > now:
        return for_all
    finished = job.status.completed_indexes | (job.status.failed_indexes or NO_INDEXES)
    records = (record for index, record in ledger.indexes.items() if index not in finished)
    times = (index_retry_time(policy, record) for record in records)
    return min((time for time in times if time > now), default=None)


def _ledger_from(job: Job, pods: Collection[Pod]) -> Ledger:
    """The built-in controller keeps its delays in memory. They follow from the pods that remain."""
    failed = sorted((pod for pod in pods if pod.phase == "Failed"), key=_end)
    if job.spec.backoff_limit_per_index is not None:
        return Ledger(indexes={pod.index or 0: _record_after(pod) for pod in failed})
    last_success = max((_end(pod) for pod in pods if pod.phase == "Succeeded"), default=0)
    streak = [pod for pod in failed if _end(pod) > last_success]
    return Ledger(streak=len(streak), failed_at=_end(streak[-1]) if streak else 0)


def _record_after(pod: Pod) -> IndexRecord:
    earlier_failures = pod.index_failures + pod.index_ignored_failures
    return IndexRecord(failures=earlier_failures + 1, failed_at=_end(pod))


def _end(pod: Pod) -> int:
    return int(pod.ended_at or 0)
