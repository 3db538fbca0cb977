"""The next step of an unfinished Job: count, judge, and then carry on or wind down."""

from typing import NamedTuple

from jobcore.job import Job
from jobcore.model.pod import Cause, Pod
from jobcore.sync import accounting, ending, scaling
from jobcore.sync.accounting import Books
from jobcore.sync.actions import Action
from jobcore.sync.census import Census
from jobcore.sync.explain import stuck_pods
from jobcore.sync.state import WriteMemory
from jobcore.sync.status import (
    with_gauges,
    with_outcome,
    with_start,
    with_suspension,
    with_verdict,
)
from jobcore.sync.verdict import Verdict, deadline_of, decide, stored_verdict, success


class Plan(NamedTuple):
    books: Books
    actions: list[Action]
    waiting: Cause | None
    wake_times: tuple[float | None, ...]


def plan_for(job: Job, census: Census, writes: WriteMemory, now: float) -> Plan:
    # Three sets of books: `opened` is what is stored, `seen` adds every result in sight, and
    # `books` adds those that this write has room for. Decisions rest on `seen`.
    opened = accounting.open_books(job, census, writes.taken)
    ended = ending.with_results(job, census)
    seen = accounting.record(job, opened, ended, now)

    deadline = deadline_of(job, now)
    overdue = deadline is not None and deadline <= now
    verdict = stored_verdict(job.status)
    if verdict is None:
        in_time = overdue and _succeeded_in_time(job, census, opened, ended, deadline or now)
        verdict = decide(job, census, ended, seen, overdue and not in_time)

    fitting = accounting.recordable(job, census, ended, seen, opened.room, verdict is None)
    books = seen if len(fitting) == len(ended) else accounting.record(job, opened, fitting, now)
    books = Books(with_start(job, books.status, now), books.ledger)
    if verdict:
        plan = _conclude(job, census, books, verdict, overdue, writes, now)
    else:
        hold = _awaits_proof(job, census, opened, fitting)
        plan = _carry_on(job, census, books, seen, hold, writes, now)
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


def _awaits_proof(job: Job, census: Census, opened: Books, recorded: list[Pod]) -> bool:
    """Whether an ended pod must hold its slot for one more sync.

    If our copy of the Job is stale, a pod that we will never count was counted already, and a
    deleted one may have been counted with its other result: it is a failure first, and can then
    succeed. Only a status write that goes through shows that neither is so.
    """
    if census.adoptable or (recorded and any(pod.deleting for pod in recorded)):
        return True
    return opened.ledger is not job.ledger and opened.ledger.capped() != job.ledger


def _carry_on(
    job: Job, census: Census, books: Books, seen: Books, hold: bool, writes: WriteMemory, now: float
) -> Plan:
    status, surplus, growth = books.status, [], scaling.NO_GROWTH
    if not job.bad_annotations:
        wanted = scaling.pods_wanted(job, census, seen)
        surplus = scaling.surplus(job, census, wanted)
        growth = scaling.grow(job, census, seen, wanted, writes, now)
        status = with_suspension(job, status, writes, now)
    active = _without(census.active, surplus)
    timeouts = ending.time_out(job, active, now)
    creates = () if hold else growth.creates
    # Creates are counted once they are seen, so that a refused one never shows as active.
    status = with_gauges(status, active, _leaving(census) + len(surplus))
    return Plan(
        Books(status, books.ledger),
        [*ending.dismiss(surplus), *timeouts.actions, *creates],
        growth.refusal or stuck_pods(active) or growth.backoff,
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
) -> Plan:
    """Wind the pods down. None is touched before the stored Job has the verdict."""
    actions: list[Action] = []
    if verdict.success:
        leaving = [] if job.bad_annotations else census.active
        if stored_verdict(job.status):
            actions += ending.dismiss(leaving)
            actions += ending.release(_without(census.ended, ending.with_results(job, census)))
    else:
        leaving = ending.casualties(job, census, overdue)
        books = accounting.record_casualties(job, books, leaving[: books.room])
    active = _without(census.active, leaving)
    timeouts = ending.time_out(job, active, now)
    status = with_verdict(books.status, verdict, now)
    status = with_gauges(status, active, _leaving(census) + len(census.active) - len(active))
    held = census.ended or census.releasable or census.shed
    unsettled = status.active or status.terminating or held
    if not (unsettled or census.adoptable or status.uncounted_failed or status.uncounted_succeeded):
        status = with_outcome(job, status, verdict, writes, now)
    books = Books(status, books.ledger)
    return Plan(books, [*actions, *timeouts.actions], stuck_pods(active), (timeouts.wake_at,))


def _leaving(census: Census) -> int:
    return len(census.terminating) + len(census.unwanted)


def _without(pods: list[Pod], others: list[Pod]) -> list[Pod]:
    if not others:
        return pods
    uids = {pod.uid for pod in others}
    return [pod for pod in pods if pod.uid not in uids]
