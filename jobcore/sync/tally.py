"""A Job's counts, which are its status and its ledger together, and how to add to them."""

from itertools import islice
from typing import NamedTuple

from attrs import evolve

from jobcore.job import Job
from jobcore.model.indexes import NO_INDEXES, IndexSet
from jobcore.model.ledger import MAX_INDEXES, NEW_INDEX, Ledger
from jobcore.model.pod import Pod
from jobcore.model.spec import JobSpec
from jobcore.model.status import JobStatus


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

    @property
    def finished_indexes(self) -> IndexSet:
        return self.status.completed_indexes | (self.status.failed_indexes or NO_INDEXES)


class TallyBuilder:
    """Gathers changes, so that the frozen status and ledger are rebuilt once for many pods."""

    def __init__(self, job: Job, base: Tally) -> None:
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

    def use_up(self, index: int | None, ordinal: int) -> None:
        """No pod of this name is created or counted again."""
        if not self.spec.indexed:
            self.ordinals.append(ordinal)
        elif index is not None:
            record = self.records.get(index, NEW_INDEX)
            self.records[index] = record._replace(attempts=max(record.attempts, ordinal + 1))

    def use_up_name_of(self, pod: Pod) -> None:
        """A pod whose name the ledger cannot speak for is remembered by its UID."""
        if pod.ordinal is None or (pod.ordinal < self.base.ledger.floor and not self.spec.indexed):
            self.uids.append(pod.uid)
        else:
            self.use_up(pod.index, pod.ordinal)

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
        finished = Tally(status, ledger).finished_indexes
        completions = self.spec.completions or 0
        indexes = {
            index: record
            for index, record in self.records.items()
            if index < completions and index not in finished
        }
        # An ignored failure is not in the status. If its index will not fit in the ledger either,
        # only its UID can show that it was recorded.
        left_out = set(islice(indexes, MAX_INDEXES, None)) if self.ignored else set()
        self.uids += [pod.uid for pod in self.ignored if pod.index in left_out]
        ledger = Ledger(
            used=ledger.used | IndexSet.of(self.ordinals),
            floor=ledger.floor,
            indexes=indexes,
            uids=(*ledger.uids, *self.uids),
            streak=self.streak,
            failed_at=self.failed_at,
            last_failure=self.last_failure,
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
        # The server lets the counter fall only while completions equals parallelism.
        lowest = 0 if completions == self.spec.parallelism else status.succeeded
        return evolve(
            status,
            succeeded=max(lowest, len(completed)),
            completed_indexes=completed,
            failed_indexes=None if status.failed_indexes is None else failed,
        )
