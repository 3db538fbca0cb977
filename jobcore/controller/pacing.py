"""When a Job's status writes may wait for each other, so that each one carries more."""

from attrs import define, evolve

from jobcore.controller.batch import Batch
from jobcore.job import Job
from jobcore.model.ledger import Ledger
from jobcore.model.status import JobStatus

QUIET_PODS = 20
REST_PER_POD, LONGEST_REST = 0.0002, 1


@define
class Pace:
    """Of one Job. Times are monotonic."""

    rests_until: float = 0  # A change does not start a sync before this time. A wake-up does.
    _postponed_until: float | None = None
    _last_stored: tuple[JobStatus, Ledger] | None = None

    def postponement(self, batch: Batch, now: float) -> float:
        """How long a busy controller may sit on this batch, hoping for more to say.

        Only a write of the numbers of live pods can wait. A short pod has ended by then.
        """
        if not _only_gauges(batch):
            return 0
        if self._postponed_until is None:
            self._postponed_until = now + LONGEST_REST
        return self._postponed_until - now

    def started(self, job: Job, batch: Batch, now: float) -> None:
        """Set the rest that follows a sync."""
        self._postponed_until = None
        write = batch.status_write
        if write and self._last_stored == (write.status, write.ledger):
            # A rival with another view has undone our write. Do not fight it at full speed.
            self.rests_until = now + LONGEST_REST
        elif (size := job.status.active + len(job.ledger.indexes)) > QUIET_PODS:
            # Each status write of a busy Job should carry many changes.
            self.rests_until = now + min(LONGEST_REST, size * REST_PER_POD)
        else:
            self.rests_until = 0

    def finished(self, batch: Batch) -> None:
        if (write := batch.status_write) and not batch.status_refused:
            self._last_stored = write.status, write.ledger


def _only_gauges(batch: Batch) -> bool:
    if len(batch.actions) != 1 or not (write := batch.status_write):
        return False
    old, new = write.job.status, write.status
    gauged = evolve(old, active=new.active, ready=new.ready, terminating=new.terminating)
    # A Job with a deadline also has a wake-up, so its startTime never waits.
    return (new, write.ledger) == (evolve(gauged, start_time=new.start_time), write.job.ledger)
