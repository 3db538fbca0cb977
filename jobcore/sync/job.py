"""sync_job: the order in which the parts are asked, for each stage of a Job's life."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from jobcore.model.job import Job
from jobcore.model.pod import Cause, Pod
from jobcore.sync import accounting, ending, scaling
from jobcore.sync.accounting import Books
from jobcore.sync.actions import (
    Action,
    AdoptPod,
    DeleteJob,
    DismissPod,
    DisownPod,
    ReleasePod,
    WakeAfter,
    WriteStatus,
)
from jobcore.sync.census import Census
from jobcore.sync.explain import stuck_pods
from jobcore.sync.scaling import MAX_PER_SYNC
from jobcore.sync.state import JobState, WriteMemory
from jobcore.sync.status import (
    announce,
    with_gauges,
    with_outcome,
    with_start,
    with_suspension,
    with_verdict,
    with_waiting,
)
from jobcore.sync.verdict import Verdict, deadline_of, decide, stored_verdict, success

_SHORTEST_SLEEP = 0.001  # A shorter one may be lost to rounding, and wake at the same time.


class _Plan(NamedTuple):
    books: Books
    actions: list[Action]
    waiting: Cause | None
    wake_times: tuple[float | None, ...]


def sync_job(state: JobState) -> tuple[Action, ...]:
    """Decide what to do next for one Job. Pure: the same state always gives the same actions.

    A step that depends on another waits for a later sync. So apply the actions, and call it again
    whenever the Job or one of its pods has changed, or a `WakeAfter` is due.
    """
    job, now = state.job, state.now
    if job is None:
        return tuple(_release(state.pods))
    census = Census(job, state.pods)
    if job.deleting:
        return tuple(_let_go(job, census, now))
    if job.unreadable:
        waiting = None if job.status.outcome else job.unreadable
        return tuple(_write(job, Books(with_waiting(job, job.status, waiting, now), job.ledger)))

    actions: list[Action] = [DisownPod(pod, job) for pod in census.strays]
    actions += ending.discards(job, census)
    if job.status.outcome:
        return (*actions, *_tidy(job, census, now))
    actions += [AdoptPod(pod, job) for pod in census.adoptable]
    actions += _release(census.releasable)
    actions += _remove_unwanted(job, census.unwanted, now)

    (status, ledger), planned, waiting, wake_times = _plan(job, census, state.writes, now)
    waiting = None if status.outcome else job.bad_annotations or waiting
    books = Books(with_waiting(job, status, waiting, now), ledger)
    return (*_write(job, books), *actions, *planned, *_wake(wake_times, now))


def _plan(job: Job, census: Census, writes: WriteMemory, now: float) -> _Plan:
    opened = accounting.open_books(job, census, writes.taken)
    ended = ending.with_results(job, census)
    # Decisions rest on every result that was seen, though one write may not hold them all.
    full = accounting.record(job, opened, ended, now)

    deadline = deadline_of(job, now)
    overdue = deadline is not None and deadline <= now
    verdict = stored_verdict(job.status)
    if verdict is None:
        in_time = overdue and _succeeded_in_time(job, census, opened, ended, deadline or now)
        verdict = decide(job, census, ended, full, overdue and not in_time)

    fitting = accounting.recordable(job, census, ended, full, opened.room, verdict is None)
    books = full if len(fitting) == len(ended) else accounting.record(job, opened, fitting, now)
    books = Books(with_start(job, books.status, now), books.ledger)
    if verdict:
        plan = _conclude(job, census, books, verdict, overdue, writes, now)
    else:
        plan = _carry_on(job, census, books, full, _awaits_proof(job, census, opened), writes, now)
    if overdue or deadline is None or plan.books.status.outcome:
        return plan
    return plan._replace(wake_times=(*plan.wake_times, deadline))


def _succeeded_in_time(
    job: Job, census: Census, opened: Books, ended: list[Pod], deadline: float
) -> bool:
    """Whether the work was done before the deadline, though we see it only now."""
    early = [pod for pod in ended if (pod.ended_at or 0) < deadline]
    running = bool(census.active) or len(early) < len(ended)
    books = accounting.record(job, opened, early, deadline)
    return bool(early) and success(job.spec, books, running=running) is not None


def _awaits_proof(job: Job, census: Census, opened: Books) -> bool:
    """Whether a pod that will never be counted must hold its slot for one more sync.

    If our copy of the Job is stale, that pod was counted already and needs no replacement. Only a
    status write that goes through shows that it is not.
    """
    if census.adoptable:
        return True
    return opened.ledger is not job.ledger and opened.ledger.capped() != job.ledger


def _carry_on(
    job: Job, census: Census, books: Books, full: Books, hold: bool, writes: WriteMemory, now: float
) -> _Plan:
    surplus, growth = [], scaling.NO_GROWTH
    if not job.bad_annotations:
        surplus = scaling.surplus(job, census, full)
        growth = scaling.grow(job, census, full, writes, now)
    active = _without(census.active, surplus)
    timeouts = ending.time_out(job, active, now)
    status = with_suspension(job, books.status, writes, now)
    creates = () if hold else growth.creates
    # Creates are counted once they are seen, so that a refused one never shows as active.
    status = with_gauges(status, active, _leaving(census) + len(surplus))
    refused = growth.waiting if growth.waiting and growth.waiting.reason != "Backoff" else None
    return _Plan(
        Books(status, books.ledger),
        [*_dismiss(surplus), *timeouts.actions, *creates],
        refused or stuck_pods(active) or growth.waiting,
        (growth.wake_at, timeouts.wake_at),
    )


def _conclude(
    job: Job,
    census: Census,
    books: Books,
    verdict: Verdict,
    overdue: bool,
    writes: WriteMemory,
    now: float,
) -> _Plan:
    """Wind the pods down. None is touched before the stored Job has the verdict."""
    actions: list[Action] = []
    if verdict.success:
        leaving = [] if job.bad_annotations else census.active
        if stored_verdict(job.status):
            actions += _dismiss(leaving)
            actions += _release(_without(census.ended, ending.with_results(job, census)))
    else:
        leaving = ending.casualties(job, census, overdue)
        books = accounting.record_casualties(job, books, leaving[: books.room])
    active = _without(census.active, leaving)
    timeouts = ending.time_out(job, active, now)
    status = with_verdict(books.status, verdict, now)
    status = with_gauges(status, active, _leaving(census) + len(census.active) - len(active))
    unsettled = status.active or status.terminating or census.ended or census.releasable
    if not (unsettled or census.adoptable or status.uncounted_failed or status.uncounted_succeeded):
        status = with_outcome(job, status, verdict, writes, now)
    books = Books(status, books.ledger)
    return _Plan(books, [*actions, *timeouts.actions], stuck_pods(active), (timeouts.wake_at,))


def _tidy(job: Job, census: Census, now: float) -> list[Action]:
    """A finished Job's status is final, so a pod that turns up now is removed uncounted."""
    actions = _remove_unwanted(job, census.active + census.unwanted, now)
    actions += _release(census.ended + census.releasable)
    expiry = ending.expiry_of(job)
    if expiry is not None and expiry <= now:
        return [*actions, DeleteJob(job)]
    return actions + _wake([expiry], now)


def _let_go(job: Job, census: Census, now: float) -> list[Action]:
    """The garbage collector deals with a deleted Job's pods. Ours is only not to hold them up."""
    releases = _release(census.own + census.strays)
    if job.unreadable or job.status.outcome:
        return releases
    status = accounting.open_books(job, census, ()).status
    status = with_gauges(status, census.active + census.unwanted, len(census.terminating))
    return _write(job, Books(with_waiting(job, status, None, now), job.ledger)) + releases


def _remove_unwanted(job: Job, pods: list[Pod], now: float) -> list[Action]:
    if not pods or job.bad_annotations:
        return []
    if job.status.condition("FailureTarget"):
        return [ending.cut_short(job, pod, now) for pod in pods[:MAX_PER_SYNC]]
    return _dismiss(pods)


def _write(job: Job, books: Books) -> list[Action]:
    status, ledger = books
    if ledger is not job.ledger:
        ledger = ledger.capped()
    if (status is job.status or status == job.status) and ledger == job.ledger:
        return [*announce(job, status)] if job.bad_annotations or job.unreadable else []
    return [WriteStatus(job, status, ledger), *announce(job, status)]


def _wake(times: Iterable[float | None], now: float) -> list[Action]:
    earliest = min([time for time in times if time is not None], default=math.inf)
    return [WakeAfter(max(earliest - now, _SHORTEST_SLEEP))] if earliest < math.inf else []


def _release(pods: Iterable[Pod]) -> list[Action]:
    return [ReleasePod(pod) for pod in [pod for pod in pods if pod.tracked][:MAX_PER_SYNC]]


def _dismiss(pods: list[Pod]) -> list[Action]:
    return [DismissPod(pod) for pod in pods[:MAX_PER_SYNC]]


def _leaving(census: Census) -> int:
    return len(census.terminating) + len(census.unwanted)


def _without(pods: list[Pod], others: list[Pod]) -> list[Pod]:
    if not others:
        return pods
    uids = {pod.uid for pod in others}
    return [pod for pod in pods if pod.uid not in uids]
