"""One sync in the making: what it was given, and what its stages have decided so far.

A Draft is changed in place, but never leaves the call of sync_job that made it.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from jobcore.job import Job
from jobcore.model.ledger import Ledger
from jobcore.model.pod import Cause, Pod
from jobcore.sync.actions import Action, DismissPod, WakeAfter
from jobcore.sync.ledger_memory import with_remembered_ledger
from jobcore.sync.pods import JobPods, PodStage
from jobcore.sync.state import JobState
from jobcore.sync.tally import Tally

MAX_PER_SYNC = 500  # Of each kind of pod write, as in the built-in controller.
_SHORTEST_SLEEP = 0.001  # A shorter one may be lost to rounding, and wake at the same time.


class Verdict(NamedTuple):
    """How the Job will end, as SuccessCriteriaMet or FailureTarget says while its pods stop."""

    success: bool
    reason: str
    message: str


class Draft:
    def __init__(self, job: Job, state: JobState) -> None:
        job, self.ledger_was_undone = with_remembered_ledger(job, state.writes.ledger)
        self.job = job
        self.spec = job.spec
        self.policy = job.policy
        self.pods = JobPods(job, state.pods)
        self.writes = state.writes
        self.failed_pods_left_out = state.failed_pods_left_out
        self.now = state.now
        self.kubernetes_minor = state.kubernetes_minor

        # Counting fills these in. Decisions rest on `seen`, even where one write cannot hold it.
        self.results: Sequence[Pod] = ()  # The pods whose results are new.
        self.known = Tally(job.status, job.ledger)  # Without those results.
        self.seen = self.known  # With all of them.
        self.awaits_write = False  # No pod may be created until this sync's status is stored.
        self.counts_are_final = False  # This sync's status completes the Job.

        # What this sync will store and ask for.
        self.status = job.status
        self.ledger = job.ledger
        self.verdict: Verdict | None = None
        self.active = self.pods[PodStage.ACTIVE]  # Less those that this sync ends.
        self.dismissing: list[Pod] = []  # Those of them that are active until that is seen.
        self.actions: list[Action] = []

        # Why the Job is waiting, the most pressing first.
        self.held_by: Cause | None = None  # Its owner must correct it.
        self.blocked_by: Cause | None = None  # Something outside it must change.
        self.delayed_by: Cause | None = None  # Time must pass.
        self.wake_time = math.inf

    def add(self, writes: Iterable[Action]) -> None:
        """Ask for pod writes of one kind. Those past the limit are left to the next sync."""
        self.actions += islice(writes, MAX_PER_SYNC)

    def retire(self, pods: Sequence[Pod]) -> None:
        """Leave these pods out of what the later stages do."""
        if pods:
            uids = {pod.uid for pod in pods}
            self.active = [pod for pod in self.active if pod.uid not in uids]

    def dismiss(self, pods: Sequence[Pod]) -> None:
        self.add(map(DismissPod, pods))
        self.dismissing += pods
        self.retire(pods)

    def ledger_to_keep(self, ledger: Ledger) -> Ledger:
        """What the next sync will have of it. Only a caller of `learn` keeps what does not fit."""
        return ledger.trimmed() if self.writes.ledger else ledger.capped(self.job.ledger_room)

    def wake_at(self, time: float) -> None:
        if time < self.wake_time:
            self.wake_time = time

    def failure(self, reason: str, message: str, culprit: str | None = None) -> Verdict:
        """A failed verdict that names its culprit, by default the last pod to fail."""
        if culprit is None:
            culprit = self.seen.ledger.last_failure
        detail = f". Last failure: {culprit}" if culprit and self.job.explains else ""
        return Verdict(False, reason, message + detail)

    def finish(self) -> tuple[Action, ...]:
        if self.wake_time == math.inf:
            return tuple(self.actions)
        return *self.actions, WakeAfter(max(self.wake_time - self.now, _SHORTEST_SLEEP))
