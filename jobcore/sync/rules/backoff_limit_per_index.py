"""spec.backoffLimitPerIndex and maxFailedIndexes: each index has its own failures and limit.

An unfinished index's counts are in the ledger. Each pod also carries the counts from before it, in
the annotations that the built-in controller uses.
"""

from jobcore.model import keys
from jobcore.model.indexes import NO_INDEXES
from jobcore.model.ledger import NEW_INDEX, IndexRecord
from jobcore.model.spec import JobSpec
from jobcore.model.status import FailureReason, JobStatus
from jobcore.model.values import evolve
from jobcore.sync.facts import Facts
from jobcore.sync.tally import TallyBuilder
from jobcore.sync.verdict import Verdict, failure


def with_failed_indexes_field(spec: JobSpec, status: JobStatus) -> JobStatus:
    """status.failedIndexes is present, if empty, exactly when there is a limit per index."""
    unlimited = spec.backoff_limit_per_index is None
    if unlimited == (status.failed_indexes is None):
        return status
    return evolve(status, failed_indexes=None if unlimited else NO_INDEXES)


def count_failure(tally: TallyBuilder, index: int, action: str, ended_at: int) -> bool:
    """Count a failure against its index. Returns whether the index has now failed."""
    record = tally.records.get(index, NEW_INDEX)
    tally.records[index] = record = record._replace(
        failures=record.failures + (action != "Ignore"),
        ignored_failures=record.ignored_failures + (action == "Ignore"),
        failed_at=ended_at,
    )
    return action == "FailIndex" or record.failures > (tally.spec.backoff_limit_per_index or 0)


def verdict(facts: Facts) -> Verdict | None:
    failed, most = facts.counts.status.failed_indexes, facts.spec.max_failed_indexes
    if not failed:
        return None
    if most is not None and len(failed) > most:
        message = "Job has exceeded the specified maximal number of failed indexes"
        return failure(facts, FailureReason.MAX_FAILED_INDEXES_EXCEEDED, message)
    if len(failed) + len(facts.counts.status.completed_indexes) >= (facts.spec.completions or 0):
        return failure(facts, FailureReason.FAILED_INDEXES, "Job has failed indexes")
    return None


def pod_annotations(spec: JobSpec, record: IndexRecord) -> dict[str, str]:
    if spec.backoff_limit_per_index is None:
        return {}
    annotations = {keys.INDEX_FAILURES: str(record.failures)}
    if record.ignored_failures:
        annotations[keys.INDEX_IGNORED_FAILURES] = str(record.ignored_failures)
    return annotations
