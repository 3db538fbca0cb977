"""Bringing a Job's live pods to the number that it wants: which to create, and which to end."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from jobcore.model import keys
from jobcore.model.ledger import MAX_BYTES, NEW_INDEX
from jobcore.model.names import Slot
from jobcore.model.pod import Cause, Pod
from jobcore.sync.actions import DeletePod, DismissPod
from jobcore.sync.draft import MAX_PER_SYNC, Draft
from jobcore.sync.pods import PodStage
from jobcore.sync.rules import (
    completions,
    on_failure,
    oom_memory,
    pod_replacement,
    replacement_rate,
    retry_delay,
)
from jobcore.sync.template import create_pod

_PROGRESS = {"Pending": 0, "Unknown": 1, "Running": 2}


def remove_unwanted(draft: Draft) -> None:
    """End the live pods from which the stored Job expects no result, and delete dismissed ones."""
    stored, pods = draft.job.status, draft.pods
    if pods.terminating:
        draft.add(DeletePod(pod) for pod in pods.terminating if _awaits_deletion(pod))
    unwanted = pods[PodStage.UNWANTED]
    if stored.conditions and stored.outcome:
        unwanted = pods[PodStage.ACTIVE] + unwanted
    if unwanted and stored.condition("FailureTarget"):
        on_failure.end_pods(draft, unwanted)
    elif unwanted:
        draft.add(map(DismissPod, unwanted))


def dismiss_the_rest(draft: Draft) -> None:
    """A Job that has succeeded has no use for its live pods, once the stored Job says so."""
    if draft.job.status.condition("SuccessCriteriaMet"):
        draft.dismiss(draft.active)
    else:
        draft.dismissing += draft.active
        draft.retire(draft.active)


def scale_down(draft: Draft) -> None:
    """Dismiss the active pods that the Job has no use for. The least advanced go first."""
    surplus: list[Pod] = []
    pods = draft.active
    if draft.spec.indexed and len({pod.index for pod in pods}) < len(pods):
        best = _best_of_each_index(pods)
        surplus = [pod for pod in pods if best[pod.index] is not pod]
        pods = list(best.values())
    if (excess := len(pods) - completions.pods_wanted(draft)) > 0:
        # A rival whose ledger does not fit, even if ours does, may know the lower names to be used
        # up. It will dismiss those pods, so we must keep the others.
        is_cramped = draft.job.ledger_room < MAX_BYTES and not draft.spec.indexed
        surplus += sorted(pods, key=_ordinal if is_cramped else _advancement)[:excess]
    if surplus:
        draft.dismiss(surplus)


def scale_up(draft: Draft) -> None:
    """Create the pods that are missing, or say why they must wait."""
    holders = pod_replacement.slot_holders(draft)
    missing = completions.pods_wanted(draft) - len(holders)
    if missing <= 0:
        return
    if (refusal := draft.writes.refusal) and draft.now < refusal.retry_at:
        draft.blocked_by = Cause("FailedCreate", f"Error creating: {refusal.message}")
        draft.wake_at(refusal.retry_at)
        return
    slots: list[Slot] = []
    if not retry_delay.delays_job(draft):
        free = _free_indexes(draft, holders) if draft.spec.indexed else _free_ordinals(draft)
        if draft.writes.refused_indexes:
            free = oom_memory.slots_not_refused(draft, free)
        due = retry_delay.slots_due(draft, islice(free, missing))
        slots = [*islice(replacement_rate.slots_not_held(draft, due), MAX_PER_SYNC)]
    if slots or draft.delayed_by:
        draft.blocked_by = draft.blocked_by or _standing_refusal(draft)
    # A pod that is about to be adopted will fill a slot.
    if not (draft.awaits_write or draft.pods[PodStage.ADOPTABLE]):
        draft.actions += [create_pod(draft.job, slot, draft.seen.ledger) for slot in slots]


def _awaits_deletion(pod: Pod) -> bool:
    has_no_kubelet_to_stop_it = pod.stop_reason is not None and not pod.scheduled
    return (pod.dismissed or has_no_kubelet_to_stop_it) and not pod.deleting


def _best_of_each_index(pods: list[Pod]) -> dict[int | None, Pod]:
    """An earlier attempt is never kept: to dismiss a later one would use up both their names."""
    latest = {pod.index: pod.ordinal for pod in sorted(pods, key=_ordinal)}
    eligible = (pod for pod in pods if pod.ordinal in (None, latest[pod.index]))
    return {pod.index: pod for pod in sorted(eligible, key=_advancement)}


def _advancement(pod: Pod) -> tuple[object, ...]:
    progress = pod.scheduled, _PROGRESS.get(pod.phase, 0), pod.ready, -pod.restarts
    return *progress, -pod.created_at, -(pod.index or 0), -(pod.ordinal or 0), pod.name


def _ordinal(pod: Pod) -> tuple[object, ...]:
    return -1 if pod.ordinal is None else pod.ordinal, pod.name


def _free_ordinals(draft: Draft) -> Iterator[Slot]:
    """Creates in doubt come first: if one lands after all, it must not be a pod too many."""
    ledger, doubts = draft.seen.ledger, sorted(draft.writes.in_doubt)
    retries = (slot.ordinal for slot in doubts if slot.ordinal not in ledger.used)
    candidates = chain(retries, ledger.used.gaps(ledger.floor, sys.maxsize))
    for ordinal in _unoccupied(candidates, {pod.ordinal for pod in draft.pods.own}):
        yield Slot(None, ordinal)


def _free_indexes(draft: Draft, holders: list[Pod]) -> Iterator[Slot]:
    count, seen, occupied = draft.spec.completions or 0, draft.seen, {pod.index for pod in holders}
    doubted = (slot.index for slot in sorted(draft.writes.in_doubt) if slot.index is not None)
    retries = (index for index in doubted if index < count and not seen.is_finished(index))
    for index in _unoccupied(chain(retries, seen.unfinished_indexes(count, occupied)), occupied):
        yield Slot(index, draft.seen.ledger.indexes.get(index, NEW_INDEX).attempts)


def _unoccupied(candidates: Iterable[int], occupied: set[int | None]) -> Iterator[int]:
    for number in candidates:
        if number not in occupied:
            occupied.add(number)
            yield number


def _standing_refusal(draft: Draft) -> Cause | None:
    """What the Job says holds, through retries and restarts, until a create shows otherwise."""
    stated = draft.job.status.condition(keys.WAITING)
    if stated and stated.reason == "FailedCreate" and not draft.writes.creates_work:
        return Cause(stated.reason, stated.message)
    return None
