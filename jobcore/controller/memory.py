"""What the controller keeps of one Job between syncs. Losing it is safe."""

from collections.abc import Sequence

from attrs import Factory, define, evolve

from jobcore.controller.batch import Batch
from jobcore.job import Job
from jobcore.model.ledger import Ledger
from jobcore.model.status import JobStatus
from jobcore.sync.actions import Action, AdoptPod, WriteStatus
from jobcore.sync.state import WriteMemory

QUIET_PODS = 20
REST_PER_POD, LONGEST_REST = 0.0002, 1


@define
class Memory:
    writes: WriteMemory = Factory(WriteMemory)
    # The cache keeps no settled pod, and no ownerless one that is older than the Job that wants it.
    needs_overlooked_pods: bool = False
    # A change does not start a sync before this time. A wake-up does.
    rests_until: float = 0
    _postponed_until: float | None = None
    _last_stored: tuple[JobStatus, Ledger] | None = None

    def postpone(self, job: Job, actions: Sequence[Action], now: float) -> float:
        """How long a busy controller may sit on these actions, hoping for more to say.

        Only a write of the numbers of live pods can wait. A short pod has ended by then.
        """
        if not _only_gauges(job, actions):
            return 0
        if self._postponed_until is None:
            self._postponed_until = now + LONGEST_REST
        return self._postponed_until - now

    def pace(self, job: Job, actions: Sequence[Action], started: float) -> None:
        """Set the rest that follows a sync which has just started."""
        self._postponed_until = None
        if self._last_stored and self._last_stored == _stated(actions):
            # A rival with another view has undone our write. Do not fight it at full speed.
            self.rests_until = started + LONGEST_REST
        elif job.status.active > QUIET_PODS:
            # Each status write of a busy Job should carry many changes.
            self.rests_until = started + min(LONGEST_REST, job.status.active * REST_PER_POD)
        else:
            self.rests_until = 0

    def learn(self, job: Job, actions: Sequence[Action], batch: Batch) -> None:
        self.writes = batch.writes
        if not batch.status_refused:
            self._last_stored = _stated(actions) or self._last_stored
        if batch.met_overlooked:
            self.needs_overlooked_pods = True
        elif self.needs_overlooked_pods and not (batch.errors or job.unreadable):
            self.needs_overlooked_pods = AdoptPod in map(type, actions)


def _stated(actions: Sequence[Action]) -> tuple[JobStatus, Ledger] | None:
    first = actions[0] if actions else None
    return (first.status, first.ledger) if isinstance(first, WriteStatus) else None


def _only_gauges(job: Job, actions: Sequence[Action]) -> bool:
    if len(actions) != 1 or not (stated := _stated(actions)):
        return False
    (new, ledger), old = stated, job.status
    gauged = evolve(old, active=new.active, ready=new.ready, terminating=new.terminating)
    # A Job with a deadline also has a wake-up, so its startTime never waits.
    return (new, ledger) == (evolve(gauged, start_time=new.start_time), job.ledger)
