"""What a sync is given."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import TYPE_CHECKING, NamedTuple

from attrs import field, frozen

from jobcore.job import Job
from jobcore.model.names import Slot
from jobcore.model.pod import Cause, Pod
from jobcore.model.values import evolve
from jobcore.sync.actions import PodWrite
from jobcore.sync.pods import used_up_test

if TYPE_CHECKING:
    from jobcore.sync.ledger.memory import RememberedLedger

DEFAULT_MINOR = 34
_CREATE_RETRY_BASE, _CREATE_RETRY_MAX = 1, 60
_LARGEST_EXPONENT = 200  # 2.0 ** 1024 overflows.


def doubled(base: float, cap: float, failures: int) -> float:
    """The delay after so many failures in a row."""
    return min(cap, base * 2.0 ** min(failures - 1, _LARGEST_EXPONENT)) if failures else 0


@frozen(slots=False)
class Refusal:
    """The latest failed create."""

    message: str
    retry_at: float
    count: int

    @classmethod
    def following(cls, earlier: Refusal | None, message: str, now: float) -> Refusal:
        count = earlier.count + 1 if earlier else 1
        return cls(message, now + doubled(_CREATE_RETRY_BASE, _CREATE_RETRY_MAX, count), count)

    def brought_forward(self, now: float, within: float) -> Refusal:
        if self.retry_at == math.inf:
            return self
        # A quota may take a moment to notice, so the delay starts again from about there.
        count = min(self.count, math.ceil(within))
        return Refusal(self.message, min(self.retry_at, now + within), count)


class RefusedWrite(NamedTuple):
    """A change to a pod that the server refuses. rules/refused_writes.py says what it is for."""

    kind: type[PodWrite]
    pod_uid: str
    code: int
    cause: Cause
    tries: int


class RecentPod(NamedTuple):
    """A pod that we created moments ago. rules/replacement_rate.py says what it is for."""

    slot: Slot
    created_at: float
    strikes: int  # How often its slot has lately been refilled too soon.
    gone: bool = False  # Without a success. This stays true, though a new pod may take its name.


@frozen(slots=False)
class WriteMemory:
    """What replies have told about one Job that its objects do not show. Losing it is safe.

    Keep one for each Job's UID. Start from `WriteMemory()`, and get the next from `learn`.
    """

    in_doubt: frozenset[Slot] = frozenset()  # Creates that may have landed, or may yet.
    taken: frozenset[Slot] = frozenset()  # Names held by a pod that will give the Job no result.
    refusal: Refusal | None = None
    creates_work: bool = False
    strict_start_time: bool = False  # The server refuses to move startTime, as before 1.34.2.
    ledger: RememberedLedger | None = field(default=None, repr=False)
    recent_pods: tuple[RecentPod, ...] = ()
    builtin_runs_job: bool = False
    refused_indexes: tuple[tuple[int, Refusal], ...] = ()  # Whose enlarged pods were refused.
    made: frozenset[Slot] = field(default=frozenset(), repr=False)  # See ledger/overflow.py.
    refused_write: RefusedWrite | None = None

    @property
    def obstacles(self) -> object:
        """What stands in the way of creates. If `learn` changes this, sync again at once."""
        return self.refusal, self.refused_indexes, self.taken


def still_open(writes: WriteMemory, job: Job, pods: Collection[Pod]) -> WriteMemory:
    """The memory, without the slots that the Job and its pods now account for."""
    if not (writes.in_doubt or writes.taken or writes.made):
        return writes
    seen, is_used_up = {(p.index, p.ordinal) for p in pods if job.owns(p)}, used_up_test(job)
    slots = writes.in_doubt | writes.taken | writes.made
    open_slots = {slot for slot in slots if not is_used_up(*slot)}
    return evolve(
        writes,
        in_doubt=(writes.in_doubt & open_slots) - seen,
        taken=writes.taken & open_slots,
        made=writes.made & open_slots,
    )


@frozen(slots=False)
class JobState:
    """One Job at one moment.

    `job` is None once a live read has shown it to be gone. `pods` are those that it owns, and any
    ownerless ones that it might adopt. Succeeded pods that are not `tracked` may be left out. Give
    the failed ones, since a lost ledger is rebuilt from them; if you leave out the latest, say how
    many in `failed_pods_left_out`, for keep-failed-pods.

    `now` is seconds since the epoch, by the API server's clock. `kubernetes_minor` is that server's
    minor version, which matters only to a Job that is being suspended.
    """

    job: Job | None
    pods: Collection[Pod]
    now: float
    writes: WriteMemory = WriteMemory()
    failed_pods_left_out: int = 0
    kubernetes_minor: int = DEFAULT_MINOR
