"""Bringing a Job's live pods to the number that it wants: which to create, and which to end."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from jobcore.model.ledger import NEW_INDEX
from jobcore.model.names import Slot
from jobcore.model.pod import Pod
from jobcore.sync import refused_creates
from jobcore.sync.actions import DeletePod, DismissPod
from jobcore.sync.facts import Facts, Observed
from jobcore.sync.ledger import overflow
from jobcore.sync.plan import MAX_PER_SYNC, Plan
from jobcore.sync.rules import (
    completions,
    on_failure,
    pod_replacement,
    replacement_rate,
    retry_delay,
)
from jobcore.sync.template import create_pod

_PROGRESS = {"Pending": 0, "Unknown": 1, "Running": 2}


def remove_unwanted(facts: Observed, plan: Plan) -> None:
    """End the live pods from which the stored Job expects no result, and delete dismissed ones."""
    stored, pods = facts.job.status, facts.pods
    if pods.terminating:
        plan.add(DeletePod(pod) for pod in pods.terminating if _awaits_deletion(pod))
    unwanted = [*pods.active, *pods.unwanted] if stored.outcome else pods.unwanted
    if unwanted and stored.condition("FailureTarget"):
        on_failure.end_pods(facts, plan, unwanted)
    elif unwanted:
        plan.add(map(DismissPod, unwanted))


def dismiss_the_rest(facts: Facts, plan: Plan) -> None:
    """A Job that has succeeded has no use for its live pods, once the stored Job says so."""
    if facts.job.status.condition("SuccessCriteriaMet"):
        plan.add(map(DismissPod, facts.pods.active))


def scale_down(facts: Facts, plan: Plan) -> Sequence[Pod]:
    """Dismiss the active pods that the Job has no use for, and return the others."""
    kept, surplus = facts.pods.active, []
    if facts.spec.indexed and len({pod.index for pod in kept}) < len(kept):
        best = _best_of_each_index(kept)
        surplus = [pod for pod in kept if best[pod.index] is not pod]
        kept = list(best.values())
    if (excess := len(kept) - completions.pods_wanted(facts)) > 0:
        order = _ordinal if overflow.must_keep_highest_names(facts.job) else _advancement
        kept = sorted(kept, key=lambda pod: (not _is_index_finished(facts, pod), order(pod)))
        surplus, kept = surplus + kept[:excess], kept[excess:]
    if surplus:
        plan.add(map(DismissPod, surplus))
    return kept


def scale_up(facts: Facts, plan: Plan, *, may_create: bool) -> None:
    """Create the pods that are missing, or say why they must wait."""
    holders = pod_replacement.slot_holders(facts)
    missing = completions.pods_wanted(facts) - len(holders)
    if missing <= 0 or refused_creates.hold_back_job(facts, plan):
        return
    if retry_delay.holds_back_job(facts, plan):
        refused_creates.restate(facts, plan)
        return
    free = _free_indexes(facts, holders) if facts.spec.indexed else _free_ordinals(facts)
    # Enough to fill one sync, even if every slot that could be waiting is.
    may_wait = len(facts.counts.ledger.indexes) + len(facts.writes.recent_pods)
    slots = refused_creates.first_slots(facts, plan, free, min(missing, MAX_PER_SYNC + may_wait))
    if slots:
        refused_creates.restate(facts, plan)
    slots = replacement_rate.slots_not_held(facts, plan, retry_delay.slots_due(facts, plan, slots))
    # A pod that is about to be adopted will fill a slot.
    if may_create and not facts.pods.adoptable:
        plan.add(create_pod(facts.job, slot, facts.counts.ledger) for slot in slots)


def _awaits_deletion(pod: Pod) -> bool:
    has_no_kubelet_to_stop_it = pod.stop_reason is not None and not pod.node
    return (pod.dismissed or has_no_kubelet_to_stop_it) and not pod.deleting


def _is_index_finished(facts: Facts, pod: Pod) -> bool:
    """An adopted pod and one of ours can share an index, and either may finish it."""
    return facts.spec.indexed and pod.index is not None and facts.counts.is_finished(pod.index)


def _best_of_each_index(pods: Sequence[Pod]) -> dict[int | None, Pod]:
    """An earlier attempt is never kept: to dismiss a later one would use up both their names."""
    latest = {pod.index: pod.ordinal for pod in sorted(pods, key=_ordinal)}
    eligible = (pod for pod in pods if pod.ordinal in (None, latest[pod.index]))
    return {pod.index: pod for pod in sorted(eligible, key=_advancement)}


def _advancement(pod: Pod) -> tuple[object, ...]:
    progress = bool(pod.node), _PROGRESS.get(pod.phase, 0), pod.ready, -pod.restarts
    return *progress, -pod.created_at, -(pod.index or 0), -(pod.ordinal or 0), pod.name


def _ordinal(pod: Pod) -> tuple[object, ...]:
    return -1 if pod.ordinal is None else pod.ordinal, pod.name


def _free_ordinals(facts: Facts) -> Iterator[Slot]:
    """Creates in doubt come first: if such a pod lands after all, it must not be one too many."""
    ledger, doubts = facts.counts.ledger, sorted(facts.writes.in_doubt)
    retries = (slot.ordinal for slot in doubts if slot.ordinal not in ledger.used)
    candidates = chain(retries, ledger.used.gaps(ledger.floor, sys.maxsize))
    for ordinal in _unoccupied(candidates, {pod.ordinal for pod in facts.pods.own}):
        yield Slot(None, ordinal)


def _free_indexes(facts: Facts, holders: Sequence[Pod]) -> Iterator[Slot]:
    count, counts = facts.spec.completions or 0, facts.counts
    occupied = {pod.index for pod in holders}
    doubted = (slot.index for slot in sorted(facts.writes.in_doubt) if slot.index is not None)
    retries = (index for index in doubted if index < count and not counts.is_finished(index))
    for index in _unoccupied(chain(retries, counts.unfinished_indexes(count, occupied)), occupied):
        yield Slot(index, counts.ledger.indexes.get(index, NEW_INDEX).attempts)


def _unoccupied(candidates: Iterable[int], occupied: set[int | None]) -> Iterator[int]:
    for number in candidates:
        if number not in occupied:
            occupied.add(number)
            yield number
