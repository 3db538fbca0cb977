"""What a sync is given."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import NamedTuple

from attrs import field, frozen

from jobcore.job import Job
from jobcore.model.names import Slot
from jobcore.model.pod import Cause, Pod
from jobcore.model.values import evolve
from jobcore.sync.actions import PodWrite
from jobcore.sync.ledger_memory import RememberedLedger, with_remembered_ledger
from jobcore.sync.pods import used_up_test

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

    Keep one for each Job's UID. Start from `WriteMemory()`, and get the next from `learn`. The
    methods are the steps of which `learn` is made.
    """

    in_doubt: frozenset[Slot] = frozenset()
    taken: frozenset[Slot] = frozenset()
    refusal: Refusal | None = None
    creates_work: bool = False
    strict_start_time: bool = False
    ledger: RememberedLedger | None = field(default=None, repr=False)
    recent_pods: tuple[RecentPod, ...] = ()
    builtin_runs_job: bool = False
    refused_indexes: tuple[tuple[int, Refusal], ...] = ()  # Whose enlarged pods were refused.
    made: frozenset[Slot] = field(default=frozenset(), repr=False)  # While the ledger does not fit.
    refused_write: RefusedWrite | None = None

    def created(self) -> WriteMemory:
        """A create succeeded."""
        return self if self.creates_work else evolve(self, refusal=None, creates_work=True)

    def create_failed(
        self,
        slot: Slot,
        message: str,
        now: float,
        *,
        in_doubt: bool,
        retry: bool = True,
        at_least: float = 0,
    ) -> WriteMemory:
        """A create failed. `in_doubt` says that the pod may exist all the same, now or later.

        The next try waits `at_least` so many seconds, and with `retry` false it never comes.
        """
        doubts = self.in_doubt | {slot} if in_doubt else self.in_doubt
        earlier = self.refusal
        if earlier and now < earlier.retry_at:  # One of the same batch: it is no new retry.
            return evolve(self, in_doubt=doubts)
        refusal = Refusal.following(earlier, message, now)
        earliest = now + at_least if retry else math.inf
        refusal = evolve(refusal, retry_at=max(refusal.retry_at, earliest))
        return evolve(self, in_doubt=doubts, refusal=refusal, creates_work=False)

    def pod_ended(self, now: float, within: float = _CREATE_RETRY_BASE) -> WriteMemory:
        """A pod in the Job's namespace has ended. If a quota refused creates, it has room now."""
        if not (self.refusal or self.refused_indexes):
            return self
        return evolve(
            self,
            refusal=self.refusal and self.refusal.brought_forward(now, within),
            refused_indexes=tuple(
                (index, each.brought_forward(now, within)) for index, each in self.refused_indexes
            ),
        )

    def name_taken(self, slot: Slot) -> WriteMemory:
        """A create met a pod that will never be among the Job's pods: a settled or foreign one."""
        return evolve(self, taken=self.taken | {slot})

    def start_time_refused(self) -> WriteMemory:
        """A status write was refused over startTime, as servers before 1.34.2 do on a resume."""
        return evolve(self, strict_start_time=True)

    def pruned(self, job: Job, pods: Collection[Pod]) -> WriteMemory:
        """Without what the Job and its pods now show."""
        if not (self.in_doubt or self.taken or self.made):
            return self
        seen = {(pod.index, pod.ordinal) for pod in pods if job.owns(pod)}
        is_used_up = used_up_test(with_remembered_ledger(job, self.ledger)[0])
        slots = self.in_doubt | self.taken | self.made
        open_slots = {slot for slot in slots if not is_used_up(*slot)}
        return evolve(
            self,
            in_doubt=(self.in_doubt & open_slots) - seen,
            taken=self.taken & open_slots,
            made=self.made & open_slots,
        )


@frozen(slots=False)
class JobState:
    """One Job at one moment.

    `job` is None once a live read has shown it to be gone. `pods` are those that it owns, and
    any ownerless ones that it might adopt. Finished pods that are not `tracked` may be left out,
    except the failed ones of a Job that has keep-failed-pods. Of those, the latest N-1 may be
    left out, if `failed_pods_left_out` says how many. `now` is seconds since the epoch, by the API
    server's clock. `kubernetes_minor` is that server's minor version, which matters only to a Job
    that is being suspended.
    """

    job: Job | None
    pods: Collection[Pod]
    now: float
    writes: WriteMemory = WriteMemory()
    failed_pods_left_out: int = 0
    kubernetes_minor: int = DEFAULT_MINOR
