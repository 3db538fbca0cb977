"""How many pods a running Job should have: which to create, and which it can do without."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.ledger import NEW_INDEX
from jobcore.model.names import Slot
from jobcore.model.pod import Cause, Pod
from jobcore.model.wire import format_time
from jobcore.sync.accounting import Books
from jobcore.sync.actions import CreatePod
from jobcore.sync.backoff import index_retry_time, job_retry_time
from jobcore.sync.census import Census
from jobcore.sync.explain import plural
from jobcore.sync.state import WriteMemory
from jobcore.sync.template import create_pod

MAX_PER_SYNC = 500
_PROGRESS = {"Pending": 0, "Unknown": 1, "Running": 2}


class Growth(NamedTuple):
    creates: tuple[CreatePod, ...] = ()
    refusal: Cause | None = None
    backoff: Cause | None = None
    wake_at: float | None = None


NO_GROWTH = Growth()


def pods_wanted(job: Job, census: Census, books: Books) -> int:
    spec = job.spec
    if spec.suspend:
        return 0
    if spec.completions is None:  # After a work queue's first success, its pods run on unreplaced.
        return len(census.active) if books.successes(spec) else spec.parallelism
    return max(0, min(spec.parallelism, spec.completions - books.successes(spec)))


def surplus(job: Job, census: Census, wanted: int) -> list[Pod]:
    """The active pods that the Job has no use for. The least advanced go first."""
    spares: list[Pod] = []
    pods = census.active
    if job.spec.indexed and len({pod.index for pod in pods}) < len(pods):
        best = {pod.index: pod for pod in sorted(pods, key=_advancement)}
        spares = [pod for pod in pods if best[pod.index] is not pod]
        pods = list(best.values())
    excess = len(pods) - wanted
    return spares + sorted(pods, key=_advancement)[:excess] if excess > 0 else spares


def grow(
    job: Job, census: Census, books: Books, wanted: int, writes: WriteMemory, now: float
) -> Growth:
    """The pods to create now, or why they must wait. `books` has every ended pod entered."""
    spec = job.spec
    missing = wanted - len(census.active)
    if not spec.replaces_terminating:
        missing -= len(census.terminating)
    if missing <= 0:
        return NO_GROWTH
    if writes.refusal and now < writes.refusal.retry_at:
        refusal = Cause("FailedCreate", f"Error creating: {writes.refusal.message}")
        return Growth(refusal=refusal, wake_at=writes.refusal.retry_at)
    refused = _standing_refusal(job, writes)
    if now < (retry_at := job_retry_time(job.policy, books.ledger)):
        backoff = _backoff(plural(books.ledger.streak, "pod failure"), retry_at)
        return Growth((), refused, backoff, retry_at)

    free = _free_indexes if spec.indexed else _free_ordinals
    creates: list[CreatePod] = []
    delayed: list[tuple[float, Slot]] = []
    # An index that is backing off holds its slot, as it does under the built-in controller.
    for slot in islice(free(job, census, books, sorted(writes.in_doubt)), missing):
        record = (
            NEW_INDEX if slot.index is None else books.ledger.indexes.get(slot.index, NEW_INDEX)
        )
        if now < (retry_at := index_retry_time(job.policy, record)):
            delayed.append((retry_at, slot))
            continue
        creates.append(create_pod(job, slot, record))
        if len(creates) == MAX_PER_SYNC:
            break
    if not delayed:
        return Growth(tuple(creates), refused if creates else None)
    retry_at, slot = min(delayed)
    backoff = _backoff(f"a failure of index {slot.index}", retry_at)
    return Growth(tuple(creates), refused, backoff, retry_at)


def _advancement(pod: Pod) -> tuple[object, ...]:
    progress = pod.scheduled, _PROGRESS.get(pod.phase, 0), pod.ready, -pod.restarts
    return *progress, -pod.created_at, -(pod.index or 0), -(pod.ordinal or 0), pod.name


def _free_ordinals(job: Job, census: Census, books: Books, doubts: list[Slot]) -> Iterator[Slot]:
    ledger = books.ledger
    retries = (slot.ordinal for slot in doubts if slot.ordinal not in ledger.used)
    candidates = chain(retries, ledger.used.gaps(ledger.floor, sys.maxsize))
    for ordinal in _unoccupied(candidates, {pod.ordinal for pod in census.own}):
        yield Slot(None, ordinal)


def _free_indexes(job: Job, census: Census, books: Books, doubts: list[Slot]) -> Iterator[Slot]:
    completions, finished = job.spec.completions or 0, books.finished_indexes
    holders = census.active if job.spec.replaces_terminating else census.active + census.terminating
    doubted = (slot.index for slot in doubts if slot.index is not None)
    retries = (index for index in doubted if index < completions and index not in finished)
    candidates = chain(retries, finished.gaps(0, completions))
    for index in _unoccupied(candidates, {pod.index for pod in holders}):
        yield Slot(index, books.ledger.indexes.get(index, NEW_INDEX).attempts)


def _unoccupied(candidates: Iterable[int], occupied: set[int | None]) -> Iterator[int]:
    for number in candidates:
        if number not in occupied:
            occupied.add(number)
            yield number


def _standing_refusal(job: Job, writes: WriteMemory) -> Cause | None:
    """What the Job says holds, through retries and restarts, until a create shows otherwise."""
    stated = job.status.condition(keys.WAITING)
    if stated and stated.reason == "FailedCreate" and not writes.creates_work:
        return Cause(stated.reason, stated.message)
    return None


def _backoff(cause: str, retry_at: float) -> Cause:
    return Cause("Backoff", f"Backing off after {cause}: next try at {format_time(retry_at)}")
