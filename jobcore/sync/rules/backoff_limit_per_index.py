"""spec.backoffLimitPerIndex and maxFailedIndexes: each index has its own failures and limit.

An unfinished index's counts are in the ledger. Each of its pods also carries, as annotations, the
counts from before it, so the pods can stand in for a ledger that is lost or full. If the pods
are gone too, status.failed still bounds the failures of all indexes together.
"""

from collections.abc import Sequence

from jobcore.model import keys
from jobcore.model.indexes import NO_INDEXES
from jobcore.model.ledger import EMPTY_LEDGER, NEW_INDEX, IndexRecord, count_in
from jobcore.model.pod import Pod
from jobcore.model.spec import JobSpec
from jobcore.model.values import evolve
from jobcore.sync.draft import Draft, Verdict
from jobcore.sync.rules import oom_memory, pod_replacement
from jobcore.sync.tally import TallyBuilder

# The failures in status.failed that no present index has to answer for.
_WRITTEN_OFF = "writtenOff"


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
    if not tally.is_open(index) or index in tally.failed_indexes:  # As an adopted pod can be.
        tally.notes[_WRITTEN_OFF] = count_in(tally.notes, _WRITTEN_OFF) + (action != "Ignore")
        return not tally.base.status.failed_indexes
    record = tally.records.get(index, NEW_INDEX)
    if pod.ordinal is not None:
        record = _at_least(record, pod.index_failures, pod.index_ignored_failures)
    tally.records[index] = record = record._replace(
        failures=record.failures + (action != "Ignore"),
        ignored_failures=record.ignored_failures + (action == "Ignore"),
        failed_at=ended_at,
    )
    out_of_retries = action != "Ignore" and _all_retries_are_spent(tally)
    if action == "FailIndex" or record.failures > limit or out_of_retries:
        tally.failed_indexes.add(index)
        oom_memory.note_failed_index(tally, record)
        return True
    # Once an index has failed, a failure that is retried is not what ends the Job.
    return not (tally.failed_indexes or tally.base.status.failed_indexes)


def _all_retries_are_spent(tally: TallyBuilder) -> bool:
    """Whether one more failure must be past some index's limit, whatever the ledger says."""
    if tally.job.has_ledger and tally.job.source["metadata"].get("generation", 1) > 1:
        return False  # Earlier failures may have come under another limit, or with more indexes.
    failures = tally.base.failures + len(tally.failed) - count_in(tally.notes, _WRITTEN_OFF)
    failed_indexes = len(tally.base.status.failed_indexes or ()) + len(tally.failed_indexes)
    retries = (tally.spec.backoff_limit_per_index or 0) * (tally.spec.completions or 0)
    return failures - failed_indexes >= retries


def note_scale_down(tally: TallyBuilder) -> None:
    """Nothing says how many of the failures so far were those of the indexes that have gone."""
    if tally.spec.backoff_limit_per_index is not None:
        tally.notes[_WRITTEN_OFF] = tally.base.failures


def recover_counts(draft: Draft, tally: TallyBuilder, pod: Pod, action: str) -> None:
    """Learn an index's counts from a pod that was counted in a ledger which we no longer have."""
    index = pod.index or 0
    if _WRITTEN_OFF in tally.notes and draft.job.ledger.indexes_fit(draft.job.ledger_room):
        return  # The ledger has room but no entry, so the index was scaled away and starts afresh.
    failures, ignored = pod.index_failures, pod.index_ignored_failures
    record = tally.records.get(index, NEW_INDEX)
    if not (pod.dismissed or pod.phase == "Succeeded"):
        failures, ignored = failures + (action != "Ignore"), ignored + (action == "Ignore")
        record = record._replace(failed_at=max(record.failed_at, int(pod.end_time(draft.now))))
    tally.records[index] = _at_least(record, failures, ignored)


def recordable_when_ledger_is_full(draft: Draft, pods: Sequence[Pod]) -> Sequence[Pod]:
    """A failed pod whose index does not fit keeps its finalizer until its replacement exists."""
    room = draft.job.ledger_room
    if draft.spec.backoff_limit_per_index is None or draft.seen.ledger.indexes_fit(room):
        return pods
    wanted, stored = draft.seen.ledger.indexes, (draft.job.stored_ledger or EMPTY_LEDGER).indexes
    latest: dict[int | None, int] = {}
    for pod in draft.pods.own:
        latest[pod.index] = max(latest.get(pod.index, -1), pod.ordinal or 0)

    def is_only_evidence(pod: Pod) -> bool:
        known = draft.known.ledger.indexes.get(pod.index or 0, NEW_INDEX)
        if known.attempts > (pod.ordinal or 0):
            return False  # This write uses up a later name, after which it would seem recorded.
        return pod.index in wanted and pod.index not in stored and pod.ordinal == latest[pod.index]

    # One that still holds its slot, as a lost pod does, would wait for its replacement for ever.
    holders = {pod.uid for pod in pod_replacement.slot_holders(draft)}
    return [pod for pod in pods if pod.uid in holders or not is_only_evidence(pod)]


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
