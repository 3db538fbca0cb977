"""sync_job: what is done at each stage of a Job's life."""

import math
from collections.abc import Iterable

from attrs import evolve

from jobcore.job import INVALID_STATUS, Job
from jobcore.model.ledger import Ledger
from jobcore.model.pod import Cause
from jobcore.model.status import JobStatus
from jobcore.sync import accounting, ending
from jobcore.sync.actions import (
    Action,
    AdoptPod,
    CreatePod,
    DeleteJob,
    DisownPod,
    RecordEvent,
    WakeAfter,
    WriteStatus,
)
from jobcore.sync.census import Census
from jobcore.sync.plan import plan_for
from jobcore.sync.state import JobState
from jobcore.sync.status import announce, with_gauges, with_waiting

_SHORTEST_SLEEP = 0.001  # A shorter one may be lost to rounding, and wake at the same time.


def sync_job(state: JobState) -> tuple[Action, ...]:
    """Decide what to do next for one Job. Pure: the same state always gives the same actions.

    A step that depends on another waits for a later sync. So apply the actions, and call it again
    whenever the Job or one of its pods has changed, or a `WakeAfter` is due.
    """
    job, now = state.job, state.now
    if job is None:
        return tuple(ending.release(state.pods))
    census = Census(job, state.pods)
    if job.deleting:
        return tuple(_let_go(job, census, now))
    if fault := job.unreadable or _changed_mode(job, census):
        return tuple(_report(evolve(job, unreadable=fault), fault, now))
    if job.status.outcome:
        return tuple(_tidy(job, census, now))

    follow_ups = [] if len(census.active) == len(state.pods) else _follow_up(job, census, now)
    (status, ledger), planned, waiting, wake_times = plan_for(job, census, state.writes, now)
    waiting = None if status.outcome else job.bad_annotations or waiting
    status = with_waiting(job, status, waiting, now)
    writes = [] if _only_starts(job, status, planned) else _write(job, status, ledger)
    return (*writes, *follow_ups, *planned, *_wake(wake_times, now))


def _changed_mode(job: Job, census: Census) -> Cause | None:
    """No server stops this change to a custom resource, and it would void the Job's counts."""
    if not job.kind.is_custom or job.status.outcome:
        return None
    indexed, ledger = job.spec.indexed, job.ledger
    other_books = ledger.used if indexed else ledger.indexes or job.status.completed_indexes
    ours = (pod for pod in census.own if pod.ordinal is not None)
    if other_books or any((pod.index is None) == indexed for pod in ours):
        return Cause("InvalidSpec", "spec.completionMode cannot change once there are pods")
    return None


def _report(job: Job, fault: Cause, now: float) -> list[Action]:
    if fault.reason == INVALID_STATUS:  # A write would destroy what we cannot read.
        return [RecordEvent("Warning", *fault)]
    waiting = None if job.status.outcome else fault
    return _write(job, with_waiting(job, job.status, waiting, now), job.ledger)


def _only_starts(job: Job, status: JobStatus, planned: list[Action]) -> bool:
    """Whether the status can wait for the sync that the first creates will cause.

    That saves a small Job a quarter of its status writes. A deadline needs its startTime at once.
    """
    if job.status.start_time is not None or job.spec.active_deadline is not None:
        return False
    is_blank = status == JobStatus(start_time=status.start_time)
    return is_blank and CreatePod in map(type, planned)


def _follow_up(job: Job, census: Census, now: float) -> list[Action]:
    """The pod writes that follow from what is stored already."""
    return [
        *(DisownPod(pod, job) for pod in census.strays),
        *(AdoptPod(pod, job) for pod in census.adoptable),
        *ending.discards(job, census),
        *ending.release(census.releasable),
        *ending.remove_unwanted(job, census.unwanted, now),
    ]


def _tidy(job: Job, census: Census, now: float) -> list[Action]:
    """A finished Job's status is final, so a pod that turns up now is removed uncounted."""
    actions: list[Action] = [DisownPod(pod, job) for pod in census.strays]
    actions += ending.discards(job, census)
    actions += ending.remove_unwanted(job, census.active + census.unwanted, now)
    actions += ending.release(census.ended + census.releasable + census.shed)
    expiry = ending.expiry_of(job)
    if expiry is not None and expiry <= now:
        return [*actions, DeleteJob(job)]
    return actions + _wake([expiry], now)


def _let_go(job: Job, census: Census, now: float) -> list[Action]:
    """The garbage collector deals with a deleted Job's pods. Ours is only not to hold them up."""
    releases = ending.release(census.own + census.strays)
    if job.unreadable or job.status.outcome:
        return releases
    status = accounting.open_books(job, census, ()).status
    status = with_gauges(status, census.active + census.unwanted, len(census.terminating))
    return _write(job, with_waiting(job, status, None, now), job.ledger) + releases


def _write(job: Job, status: JobStatus, ledger: Ledger) -> list[Action]:
    if ledger is not job.ledger:
        ledger = ledger.capped()
    if (status, ledger) == (job.status, job.ledger):
        return [*announce(job, status)] if job.bad_annotations or job.unreadable else []
    return [WriteStatus(job, status, ledger), *announce(job, status)]


def _wake(times: Iterable[float | None], now: float) -> list[Action]:
    earliest = math.inf
    for time in times:
        if time is not None and time < earliest:
            earliest = time
    return [WakeAfter(max(earliest - now, _SHORTEST_SLEEP))] if earliest < math.inf else []
