"""spec.backoffLimitPerIndex and maxFailedIndexes: each index has its own failures and limit.

An unfinished index's counts are in the ledger. Each of its pods also carries, as annotations, the
counts from before it, so the pods can stand in for a ledger that is lost or full.
"""

from collections.abc import Sequence

from attrs import evolve

from jobcore.model import keys
from jobcore.model.indexes import NO_INDEXES
from jobcore.model.ledger import MAX_INDEXES, NEW_INDEX, IndexRecord
from jobcore.model.pod import Pod
from jobcore.model.spec import JobSpec
from jobcore.sync.draft import Draft, Verdict
from jobcore.sync.tally import TallyBuilder


def covers(draft: Draft, pod: Pod) -> bool:
    return draft.spec.backoff_limit_per_index is not None and pod.index is not None


def prepare_status(draft: Draft) -> None:
    """status.failedIndexes is present, if empty, exactly when there is a limit per index."""
    unlimited = draft.spec.backoff_limit_per_index is None
    if unlimited != (draft.status.failed_indexes is None):
        draft.status = evolve(draft.status, failed_indexes=None if unlimited else NO_INDEXES)


def in_order_of_attempt(draft: Draft, pods: list[Pod]) -> list[Pod]:
    """A pod carries the failures of earlier attempts, so those must not be added after it."""
    if draft.spec.backoff_limit_per_index is None:
        return pods
    return sorted(pods, key=lambda pod: -1 if pod.ordinal is None else pod.ordinal)


def count_failure(tally: TallyBuilder, pod: Pod, action: str, ended_at: int) -> bool:
    """Count it against its index. Returns whether it is now the best reason for the Job to fail."""
    index, limit = pod.index or 0, tally.spec.backoff_limit_per_index or 0
    record = tally.records.get(index, NEW_INDEX)
    if pod.ordinal is not None:
        record = _at_least(record, pod.index_failures, pod.index_ignored_failures)
    tally.records[index] = record = record._replace(
        failures=record.failures + (action != "Ignore"),
        ignored_failures=record.ignored_failures + (action == "Ignore"),
        failed_at=ended_at,
    )
    if action == "FailIndex" or record.failures > limit:
        tally.failed_indexes.add(index)
        return True
    # Once an index has failed, a failure that is retried is not what ends the Job.
    return not (tally.failed_indexes or tally.base.status.failed_indexes)


def recover_counts(tally: TallyBuilder, pod: Pod, action: str) -> None:
    """Learn an index's counts from a pod that was counted in a ledger which we no longer have."""
    failures, ignored = pod.index_failures, pod.index_ignored_failures
    if not (pod.dismissed or pod.phase == "Succeeded"):
        failures, ignored = failures + (action != "Ignore"), ignored + (action == "Ignore")
    index = pod.index or 0
    tally.records[index] = _at_least(tally.records.get(index, NEW_INDEX), failures, ignored)


def recordable_when_ledger_is_full(draft: Draft, pods: Sequence[Pod]) -> Sequence[Pod]:
    """A failed pod whose index does not fit keeps its finalizer until its replacement exists."""
    wanted, stored = draft.seen.ledger.indexes, draft.job.ledger.indexes
    if draft.spec.backoff_limit_per_index is None or len(wanted) <= MAX_INDEXES:
        return pods
    latest: dict[int | None, int] = {}
    for pod in draft.pods.own:
        latest[pod.index] = max(latest.get(pod.index, -1), pod.ordinal or 0)

    def is_only_evidence(pod: Pod) -> bool:
        return pod.index in wanted and pod.index not in stored and pod.ordinal == latest[pod.index]

    return [pod for pod in pods if not is_only_evidence(pod)]


def verdict(draft: Draft) -> Verdict | None:
    failed, most = draft.seen.status.failed_indexes, draft.spec.max_failed_indexes
    if not failed:
        return None
    if most is not None and len(failed) > most:
        message = "Job has exceeded the specified maximal number of failed indexes"
        return draft.failure("MaxFailedIndexesExceeded", message)
    if len(failed) + len(draft.seen.status.completed_indexes) >= (draft.spec.completions or 0):
        return draft.failure("FailedIndexes", "Job has failed indexes")
    return None


def pod_annotations(spec: JobSpec, record: IndexRecord) -> dict[str, str]:
    if spec.backoff_limit_per_index is None:
        return {}
    annotations = {keys.INDEX_FAILURES: str(record.failures)}
    if record.ignored_failures:
        annotations[keys.INDEX_IGNORED_FAILURES] = str(record.ignored_failures)
    return annotations


def _at_least(record: IndexRecord, failures: int, ignored_failures: int) -> IndexRecord:
    return record._replace(
        failures=max(record.failures, failures),
        ignored_failures=max(record.ignored_failures, ignored_failures),
    )
