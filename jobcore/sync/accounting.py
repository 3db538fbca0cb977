"""Counting each pod exactly once.

A pod's result takes three syncs: it is recorded in the Job, its finalizer is released, and its
UID moves from status.uncountedTerminatedPods into a counter. A success of an Indexed Job is
recorded in completedIndexes instead, where a repeat does no harm.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from attrs import evolve

from jobcore.job import Job
from jobcore.model.indexes import NO_INDEXES, IndexSet
from jobcore.model.ledger import MAX_INDEXES, NEW_INDEX, IndexRecord, Ledger
from jobcore.model.names import Slot
from jobcore.model.pod import Pod
from jobcore.model.spec import JobSpec
from jobcore.model.status import JobStatus
from jobcore.sync.census import Census
from jobcore.sync.explain import describe_failure
from jobcore.sync.failure_policy import match_failure

MAX_UNCOUNTED = 500  # Keeps the status near 20 KB.


class Books(NamedTuple):
    """A Job's status and ledger, as they stand part of the way through a sync."""

    status: JobStatus
    ledger: Ledger

    def successes(self, spec: JobSpec) -> int:
        if spec.indexed:
            return len(self.status.completed_indexes)
        return self.status.succeeded + len(self.status.uncounted_succeeded)

    @property
    def failed(self) -> int:
        return self.status.failed + len(self.status.uncounted_failed)

    @property
    def room(self) -> int:
        """How many more pods one status write can record."""
        waiting = len(self.status.uncounted_succeeded) + len(self.status.uncounted_failed)
        return max(0, MAX_UNCOUNTED - waiting)

    @property
    def finished_indexes(self) -> IndexSet:
        return self.status.completed_indexes | (self.status.failed_indexes or NO_INDEXES)


def open_books(job: Job, census: Census, taken: Collection[Slot]) -> Books:
    """The stored books, with released pods counted and the names of spent pods used up."""
    status = job.status
    if status.uncounted_succeeded or status.uncounted_failed:
        status = _count_released(status, {pod.uid for pod in census.own if pod.tracked})
    books = Books(status, job.ledger)
    if not (census.spent or census.shed or taken or (job.spec.indexed and _needs_reshaping(job))):
        return books
    entries = _Entries(job, books)
    for slot in sorted(taken):
        entries.use_up(*slot)
    # A ledger that could have an index's counts, and has none, shed them with the index.
    ledger_is_whole = job.has_ledger and len(job.ledger.indexes) < MAX_INDEXES
    entries.uids += [pod.uid for pod in census.shed]
    for pod in census.spent:
        if ledger_is_whole and pod.ordinal is not None:
            entries.use_up(pod.index, pod.ordinal)
        else:
            entries.add_spent(pod)
    return entries.close()


def record(job: Job, books: Books, pods: Sequence[Pod], now: float) -> Books:
    """Enter pods that ended by themselves, or that somebody else deleted."""
    if not pods:
        return books
    entries = _Entries(job, books)
    # Times are in whole seconds. In a tie the success comes last, and resets the delay.
    ordered = sorted(pods, key=lambda pod: (pod.ended_at, pod.phase == "Succeeded", pod.name))
    if job.spec.backoff_limit_per_index is not None:
        # A pod carries the failures of earlier attempts, so those must not be added after it.
        ordered.sort(key=lambda pod: -1 if pod.ordinal is None else pod.ordinal)
    for pod in ordered:
        if pod.phase == "Succeeded":
            entries.add_success(pod)
        else:
            entries.add_failure(pod, now)
    return entries.close()


def record_casualties(job: Job, books: Books, pods: Sequence[Pod]) -> Books:
    """Enter pods that the Job's failure cuts short. They count as failed but fail no index."""
    if not pods:
        return books
    entries = _Entries(job, books)
    for pod in pods:
        entries.use_up_name_of(pod)
        if match_failure(job.spec, pod).action == "Ignore":
            entries.ignored.append(pod)
        elif pod.tracked:
            entries.failed.append(pod.uid)
    return entries.close()


def recordable(
    job: Job, census: Census, pods: list[Pod], seen: Books, room: int, may_retry: bool
) -> list[Pod]:
    """Which of the ended pods fit into this status write. `seen` has them all entered."""
    counts_per_index = may_retry and job.spec.backoff_limit_per_index is not None
    if counts_per_index and len(seen.ledger.indexes) > MAX_INDEXES:
        pods = list(_not_sole_witnesses(job, census, pods, seen))
    if len(pods) <= room:
        return pods
    # Earlier attempts first, since recording one attempt uses up all that came before it.
    return sorted(pods, key=lambda pod: (pod.ordinal or 0, pod.index or 0, pod.name))[:room]


def _not_sole_witnesses(job: Job, census: Census, pods: list[Pod], seen: Books) -> Iterable[Pod]:
    """With the ledger full, a failed pod holds its index's counts until its replacement does."""
    latest: dict[int | None, int] = {}
    for pod in census.own:
        latest[pod.index] = max(latest.get(pod.index, -1), pod.ordinal or 0)
    for pod in pods:
        has_no_place = pod.index in seen.ledger.indexes and pod.index not in job.ledger.indexes
        if not has_no_place or pod.ordinal is None or pod.ordinal < latest[pod.index]:
            yield pod


def _needs_reshaping(job: Job) -> bool:
    """Whether an Indexed Job is new, or has shed indexes that its books still hold."""
    status, failed = job.status, job.status.failed_indexes
    if (failed is None) != (job.spec.backoff_limit_per_index is None):
        return True
    completions, records = job.spec.completions or 0, job.ledger.indexes
    return (
        status.completed_indexes.stop > completions
        or (failed is not None and failed.stop > completions)
        or (bool(records) and max(records) >= completions)
    )


def _count_released(status: JobStatus, tracked: set[str]) -> JobStatus:
    succeeded = tuple(uid for uid in status.uncounted_succeeded if uid in tracked)
    failed = tuple(uid for uid in status.uncounted_failed if uid in tracked)
    return evolve(
        status,
        succeeded=status.succeeded + len(status.uncounted_succeeded) - len(succeeded),
        failed=status.failed + len(status.uncounted_failed) - len(failed),
        uncounted_succeeded=succeeded,
        uncounted_failed=failed,
    )


class _Entries:
    """Gathers changes, so that the frozen books are rebuilt once for a whole batch of pods."""

    def __init__(self, job: Job, books: Books) -> None:
        self.spec = job.spec
        self.books = books
        self.succeeded: list[str] = []
        self.failed: list[str] = []
        self.ignored: list[Pod] = []
        self.completed_indexes: set[int] = set()
        self.failed_indexes: set[int] = set()
        self.ordinals: list[int] = []
        self.uids: list[str] = []
        self.records = dict(books.ledger.indexes)
        self.streak, self.failed_at = books.ledger.streak, books.ledger.failed_at
        self.last_failure = books.ledger.last_failure

    def use_up(self, index: int | None, ordinal: int) -> None:
        if not self.spec.indexed:
            self.ordinals.append(ordinal)
        elif index is not None:
            known = self.records.get(index, NEW_INDEX)
            self.records[index] = known._replace(attempts=max(known.attempts, ordinal + 1))

    def use_up_name_of(self, pod: Pod) -> None:
        if pod.ordinal is None or (pod.ordinal < self.books.ledger.floor and not self.spec.indexed):
            self.uids.append(pod.uid)
        elif self.spec.indexed and pod.index is not None:
            # The pod's annotations outlast a ledger that was dropped or had no room.
            carried = (pod.ordinal + 1, pod.index_failures, pod.index_ignored_failures, 0)
            known = self.records.get(pod.index, NEW_INDEX)
            self.records[pod.index] = IndexRecord(*map(max, known, carried))
        else:
            self.ordinals.append(pod.ordinal)

    def add_spent(self, pod: Pod) -> None:
        self.use_up_name_of(pod)
        if self.spec.backoff_limit_per_index is None or pod.index is None:
            return
        # If it failed, that was counted in a ledger that is lost.
        if not (pod.dismissed or pod.phase == "Succeeded"):
            ignored = match_failure(self.spec, pod).action == "Ignore"
            counts = pod.index_failures + (not ignored), pod.index_ignored_failures + ignored
            carried = IndexRecord(0, *counts)
            self.records[pod.index] = IndexRecord(*map(max, self.records[pod.index], carried))

    def add_success(self, pod: Pod) -> None:
        self.use_up_name_of(pod)
        self.streak = self.failed_at = 0
        if self.spec.indexed and pod.index is not None:
            self.completed_indexes.add(pod.index)
        else:
            self.succeeded.append(pod.uid)

    def add_failure(self, pod: Pod, now: float) -> None:
        self.use_up_name_of(pod)
        ended_at = int(max(0, min(pod.ended_at or now, now)))  # A node's clock may run ahead.
        action = match_failure(self.spec, pod).action
        failed_an_index = False
        if self.spec.backoff_limit_per_index is None or pod.index is None:
            self.streak, self.failed_at = self.streak + 1, max(self.failed_at, ended_at)
        else:
            failures = self._add_index_failure(pod.index, action, ended_at)
            if action == "FailIndex" or failures > self.spec.backoff_limit_per_index:
                self.failed_indexes.add(pod.index)
                failed_an_index = True
        if action == "Ignore":
            self.ignored.append(pod)
            return
        self.failed.append(pod.uid)
        # Once an index has failed, a failure that is retried is not what ends the Job.
        if failed_an_index or not (self.failed_indexes or self.books.status.failed_indexes):
            self.last_failure = describe_failure(pod)

    def _add_index_failure(self, index: int, action: str, ended_at: int) -> int:
        known = self.records.get(index, NEW_INDEX)
        self.records[index] = updated = known._replace(
            failures=known.failures + (action != "Ignore"),
            ignored_failures=known.ignored_failures + (action == "Ignore"),
            failed_at=ended_at,
        )
        return updated.failures

    def close(self) -> Books:
        status, ledger = self.books
        if self.spec.indexed:
            status = self._with_indexes(status)
        if self.succeeded or self.failed:
            status = evolve(
                status,
                uncounted_succeeded=(*status.uncounted_succeeded, *self.succeeded),
                uncounted_failed=(*status.uncounted_failed, *self.failed),
            )
        finished = Books(status, ledger).finished_indexes
        completions = self.spec.completions or 0
        indexes = {
            index: record
            for index, record in self.records.items()
            if index < completions and index not in finished
        }
        # An ignored failure is not in the status. If its index will not fit either, only its UID
        # can show that it was recorded.
        unplaced = set(islice(indexes, MAX_INDEXES, None)) if self.ignored else set()
        self.uids += [pod.uid for pod in self.ignored if pod.index in unplaced]
        ledger = Ledger(
            used=ledger.used | IndexSet.of(self.ordinals),
            floor=ledger.floor,
            indexes=indexes,
            uids=(*ledger.uids, *self.uids),
            streak=self.streak,
            failed_at=self.failed_at,
            last_failure=self.last_failure,
        )
        return Books(status, ledger)

    def _with_indexes(self, status: JobStatus) -> JobStatus:
        # An index's first result stands, and an elastic Job forgets those that it has shed.
        completions = self.spec.completions or 0
        failed = (status.failed_indexes or NO_INDEXES).between(0, completions)
        completed = status.completed_indexes.between(0, completions)
        completed |= IndexSet.of(each for each in self.completed_indexes if each not in failed)
        failed |= IndexSet.of(each for each in self.failed_indexes if each not in completed)
        # The server lets the counter fall only while completions equals parallelism.
        lowest = 0 if completions == self.spec.parallelism else status.succeeded
        return evolve(
            status,
            succeeded=max(lowest, len(completed)),
            completed_indexes=completed,
            failed_indexes=None if self.spec.backoff_limit_per_index is None else failed,
        )
