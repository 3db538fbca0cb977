"""A Job's counts, which are its status and its ledger together, and how to add to them."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from jobcore.job import Job
from jobcore.model.indexes import NO_INDEXES, IndexSet
from jobcore.model.ledger import NEW_INDEX, IndexRecord, Ledger
from jobcore.model.pod import Pod
from jobcore.model.spec import JobSpec
from jobcore.model.status import JobStatus
from jobcore.model.values import evolve


class Tally(NamedTuple):
    status: JobStatus
    ledger: Ledger

    def successes(self, spec: JobSpec) -> int:
        if spec.indexed:
            return len(self.status.completed_indexes)
        return self.status.succeeded + len(self.status.uncounted_succeeded)

    @property
    def failures(self) -> int:
        return self.status.failed + len(self.status.uncounted_failed)

    def is_finished(self, index: int) -> bool:
        return index in self.status.completed_indexes or index in (self.status.failed_indexes or ())

    def unfinished_indexes(self, count: int, started: Iterable[int | None]) -> Iterator[int]:
        """Those below `count`, lowest first. `started` is a hint, of those that have pods."""
        completed, failed = self.status.completed_indexes, self.status.failed_indexes
        if not failed:
            return completed.gaps(0, count)
        # Both sets may be long. If the indexes in progress fill every gap, neither need be read.
        stop = max(completed.stop, failed.stop)
        known = (each for each in chain(started, self.ledger.indexes) if each is not None)
        gaps = {each for each in known if each < stop and not self.is_finished(each)}
        if len(gaps) + len(completed) + len(failed) == stop:
            return chain(sorted(gaps), range(stop, count))
        return (completed | failed).gaps(0, count)


def lowest_succeeded(spec: JobSpec, status: JobStatus) -> int:
    """The server lets an Indexed Job's counter fall only while completions equals parallelism."""
    return 0 if spec.completions == spec.parallelism else status.succeeded


class TallyBuilder:
    """Gathers changes, so that the frozen status and ledger are rebuilt once for many pods."""

    def __init__(self, job: Job, base: Tally) -> None:
        self.job = job
        self.spec = job.spec
        self.policy = job.policy
        self.base = base
        # To be added to the base.
        self.succeeded: list[str] = []
        self.failed: list[str] = []
        self.ignored: list[Pod] = []
        self.completed_indexes: set[int] = set()
        self.failed_indexes: set[int] = set()
        self.ordinals: list[int] = []
        self.uids: list[str] = []
        # To replace the base's.
        self.records = dict(base.ledger.indexes)
        self.streak, self.failed_at = base.ledger.streak, base.ledger.failed_at
        self.last_failure = base.ledger.last_failure
        self.notes = dict(base.ledger.notes)

    def is_open(self, index: int) -> bool:
        """Whether the index was in range and unfinished, before these changes."""
        return index < (self.spec.completions or 0) and not self.base.is_finished(index)

    def use_up(self, index: int | None, ordinal: int) -> None:
        """No pod of this name is created or counted again."""
        if not self.spec.indexed:
            self.ordinals.append(ordinal)
        elif index is not None and self.is_open(index):
            record = self.records.get(index, NEW_INDEX)
            self.records[index] = record._replace(attempts=max(record.attempts, ordinal + 1))

    def use_up_name_of(self, pod: Pod) -> None:
        """A pod whose name the ledger cannot speak for is remembered by its UID."""
        if pod.ordinal is None or (pod.ordinal < self.base.ledger.floor and not self.spec.indexed):
            self.uids.append(pod.uid)
        else:
            self.use_up(pod.index, pod.ordinal)

    def open_records(self) -> dict[int, IndexRecord]:
        """The records, less those of the indexes that these changes finish."""
        for index in self.completed_indexes | self.failed_indexes:
            self.records.pop(index, None)
        return self.records

    def build(self) -> Tally:
        status, ledger = self.base
        if self.spec.indexed:
            status = self._with_indexes(status)
        if self.succeeded or self.failed:
            status = evolve(
                status,
                uncounted_succeeded=(*status.uncounted_succeeded, *self.succeeded),
                uncounted_failed=(*status.uncounted_failed, *self.failed),
            )
        ledger = Ledger(
            used=ledger.used | IndexSet.of(self.ordinals) if self.ordinals else ledger.used,
            floor=ledger.floor,
            indexes=self.open_records(),
            uids=(*ledger.uids, *self.uids),
            streak=self.streak,
            failed_at=self.failed_at,
            last_failure=self.last_failure,
            notes=self.notes,
            extras=ledger.extras,
        )
        return Tally(status, ledger)

    def _with_indexes(self, status: JobStatus) -> JobStatus:
        # An index's first result stands, and a Job forgets the indexes that were scaled away.
        completions = self.spec.completions or 0
        failed = (status.failed_indexes or NO_INDEXES).between(0, completions)
        completed = status.completed_indexes.between(0, completions)
        completed |= IndexSet.of(each for each in self.completed_indexes if each not in failed)
        failed |= IndexSet.of(each for each in self.failed_indexes if each not in completed)
        return evolve(
            status,
            succeeded=max(lowest_succeeded(self.spec, status), len(completed)),
            completed_indexes=completed,
            failed_indexes=None if status.failed_indexes is None else failed,
        )
