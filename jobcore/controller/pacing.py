"""When a Job's status writes may wait for each other, so that each one carries more.

A failure, a new condition and the Job's end are never held back, and nothing waits over a second.
"""

import math

from attrs import define

from jobcore.controller.batch import Batch
from jobcore.job import Job
from jobcore.model.ledger import Ledger
from jobcore.model.status import JobStatus
from jobcore.model.values import evolve

QUIET_PODS = 20
REST_PER_POD, LONGEST_REST = 0.0002, 1
# A wide Job's progress is written at once so many times, and from then on at intervals.
PROMPT_WRITES, PROGRESS_INTERVAL = 4, 0.4


@define
class Pace:
    """Of one Job. Times are monotonic."""

    rests_until: float = 0  # A change does not start a sync before this time. A wake-up does.
    gathering: bool = False  # A sync is due shortly, and routine changes can wait for it.
    _postponed_until: float | None = None
    _next_progress_at: float = -math.inf  # Each status write puts this off by an interval.
    _last_stored: tuple[JobStatus, Ledger] | None = None

    def write_delay(self, batch: Batch, now: float, *, backlogged: bool) -> float:
        """How long the batch's status write should wait, in the hope of more to say."""
        if backlogged and _only_gauges(batch):  # A short pod will have ended by then.
            if self._postponed_until is None:
                self._postponed_until = now + LONGEST_REST
            return self._postponed_until - now
        write = batch.status_write
        if write and write.can_wait and write.job.spec.parallelism > QUIET_PODS:
            return round(self._next_progress_at - now, 3)
        return 0

    def started(self, job: Job, batch: Batch, now: float) -> None:
        """Set the rest that follows a sync."""
        if write := batch.status_write:
            self._postponed_until = None
            most_credit = now - (PROMPT_WRITES - 1) * PROGRESS_INTERVAL
            earlier = min(max(self._next_progress_at, most_credit), now)
            self._next_progress_at = earlier + PROGRESS_INTERVAL
        if write and self._last_stored == (write.status, write.ledger):
            # A rival has undone our write. Do not fight it at full speed.
            self.rests_until = now + LONGEST_REST
        elif (size := job.status.active + len(job.ledger.indexes)) > QUIET_PODS:
            # A sync reads every live pod, so a large Job's syncs should each see many changes.
            self.rests_until = now + min(LONGEST_REST, size * REST_PER_POD)
        else:
            self.rests_until = 0

    def finished(self, batch: Batch, now: float) -> None:
        if (write := batch.status_write) and not batch.status_refused:
            self._last_stored = write.status, write.ledger
        if batch.retry_after:
            self.rests_until = max(self.rests_until, now + batch.retry_after)


def _only_gauges(batch: Batch) -> bool:
    if len(batch.actions) != 1 or not (write := batch.status_write):
        return False
    old, new = write.job.status, write.status
    gauged = evolve(old, active=new.active, ready=new.ready, terminating=new.terminating)
    # A Job with a deadline also has a wake-up, so its startTime never waits.
    return (new, write.ledger) == (evolve(gauged, start_time=new.start_time), write.job.ledger)
