"""Rebuilding a ledger from the pods that still exist, and from the status.

A released pod was counted. If its name is not used up, the ledger that counted it has been lost.
Under backoffLimitPerIndex, each pod also carries its index's earlier failures as annotations. If
those pods are gone too, status.failed still bounds the failures of all indexes together.
"""

from jobcore.model.ledger import NEW_INDEX, count_in
from jobcore.model.pod import Pod
from jobcore.model.spec import JobSpec
from jobcore.sync.facts import Observed
from jobcore.sync.rules import (
    avoid_failed_nodes,
    max_ignored_failures,
    oom_memory,
    pod_failure_policy,
)
from jobcore.sync.tally import TallyBuilder

# The failures in status.failed that no present index has to answer for.
_WRITTEN_OFF = "writtenOff"


def rebuild_from_pods(observed: Observed, tally: TallyBuilder) -> None:
    """Enter what the ledger lacks of pods that need no count: dismissed and counted ones."""
    pods = observed.pods
    for pod in pods.missing_from_ledger:
        tally.use_up(pod.index, pod.ordinal or 0)
        if pod.index is not None and tally.spec.backoff_limit_per_index is not None:
            _recover_index(observed, tally, pod, pod.index)
        if _has_failed(pod):
            oom_memory.note_failure(tally, pod)
            avoid_failed_nodes.note_failure(tally, pod)
    if pods.missing_from_ledger and tally.policy.max_ignored_failures is not None:
        failed = filter(_has_failed, [*pods.recorded, *pods.released])
        ignored = sum(_is_ignored(observed, pod) for pod in failed)
        max_ignored_failures.raise_count_to(tally, ignored)


def take_counts_from(tally: TallyBuilder, pod: Pod, index: int) -> None:
    """Before a pod's own failure is counted, make sure of those that came before it."""
    if pod.ordinal is not None:  # An adopted pod's annotations are about some other Job.
        _raise_counts(tally, index, pod.index_failures, pod.index_ignored_failures)


def in_order_of_attempt(spec: JobSpec, pods: list[Pod]) -> list[Pod]:
    """A pod carries the failures of earlier attempts, so those must not be added after it."""
    if spec.backoff_limit_per_index is None:
        return pods
    return sorted(pods, key=lambda pod: -1 if pod.ordinal is None else pod.ordinal)


def all_retries_are_spent(tally: TallyBuilder) -> bool:
    """Whether one more failure must be past some index's limit, whatever the ledger says."""
    job = tally.job
    if job.stored_ledger and job.source["metadata"].get("generation", 1) > 1:
        return False  # Earlier failures may have come under another limit, or with more indexes.
    failures = tally.base.failures + len(tally.failed) - count_in(tally.notes, _WRITTEN_OFF)
    failed_indexes = len(tally.base.status.failed_indexes or ()) + len(tally.failed_indexes)
    retries = (job.spec.backoff_limit_per_index or 0) * (job.spec.completions or 0)
    return failures - failed_indexes >= retries


def write_off(tally: TallyBuilder, failures: int) -> None:
    """Keep failures of an index that has finished out of `all_retries_are_spent`."""
    tally.notes[_WRITTEN_OFF] = count_in(tally.notes, _WRITTEN_OFF) + failures


def write_off_all(tally: TallyBuilder) -> None:
    """After a scale-down, nothing says how many failures were those of the indexes that went."""
    if tally.spec.backoff_limit_per_index is not None:
        tally.notes[_WRITTEN_OFF] = tally.base.failures


def _recover_index(observed: Observed, tally: TallyBuilder, pod: Pod, index: int) -> None:
    job = observed.job
    if _WRITTEN_OFF in tally.notes and job.ledger.indexes_fit(job.ledger_room):
        return  # The ledger has room but no entry, so the index was scaled away and starts afresh.
    failures, ignored = pod.index_failures, pod.index_ignored_failures
    if pod.dismissed or pod.phase == "Succeeded":
        _raise_counts(tally, index, failures, ignored)
        return
    is_ignored, ended_at = _is_ignored(observed, pod), int(pod.end_time(observed.now))
    _raise_counts(tally, index, failures + (not is_ignored), ignored + is_ignored, ended_at)


def _raise_counts(
    tally: TallyBuilder, index: int, failures: int, ignored: int, failed_at: int = 0
) -> None:
    record = tally.records.get(index, NEW_INDEX)
    tally.records[index] = record._replace(
        failures=max(record.failures, failures),
        ignored_failures=max(record.ignored_failures, ignored),
        failed_at=max(record.failed_at, failed_at),
    )


def _has_failed(pod: Pod) -> bool:
    return pod.phase == "Failed" and not pod.dismissed


def _is_ignored(observed: Observed, pod: Pod) -> bool:
    return pod_failure_policy.match(observed, pod).action == "Ignore"
