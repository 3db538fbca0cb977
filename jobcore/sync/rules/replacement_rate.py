"""No runaway, whatever ends the pods: a slot that keeps losing them is refilled slowly.

A pod is short-lived if it is gone within a second and did not succeed. It may have failed with no
retry delay, or been deleted, relabelled or dismissed. After three in a row, the slot gets one pod
every two seconds. This rests on WriteMemory alone, since the ledger may be what is under attack.
"""

from collections.abc import Collection, Iterable, Iterator

from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.names import Slot
from jobcore.model.pod import Cause, Pod
from jobcore.sync.actions import RecordEvent
from jobcore.sync.draft import Draft
from jobcore.sync.state import JobState, RecentPod
from jobcore.sync.tally import Tally

SHORT_LIFE, SLOW_INTERVAL = 1, 2
_FREE_REPLACEMENTS = 2
_REMEMBERED_FOR = 3  # A slot that stays empty this long starts again with free replacements.
_TOO_FAST = Cause(
    "ReplacingTooFast",
    f"Pods keep ending or leaving the Job within {SHORT_LIFE}s of their creation, without "
    f"succeeding. Each is now replaced only after {SLOW_INTERVAL}s",
)


def slots_not_held(draft: Draft, slots: Iterable[Slot]) -> Iterator[Slot]:
    suspects = [
        each for each in draft.writes.recent_pods if each.predecessors >= _FREE_REPLACEMENTS
    ]
    recent = _updated(suspects, draft.job, draft.pods.own, draft.now) if suspects else ()
    held = [each for each in recent if each.short_lived and draft.now < _free_at(each)]
    if not held:
        return iter(slots)
    wanted = list(slots)
    if draft.spec.indexed:
        indexes = {each.slot.index for each in held}
        allowed = [slot for slot in wanted if slot.index not in indexes]
    else:
        allowed = wanted[: max(0, len(wanted) - len(held))]
    if len(allowed) < len(wanted):
        _wait(draft, min(map(_free_at, held)))
    return iter(allowed)


def recent_pods(
    state: JobState, job: Job, created: list[Slot], now: float
) -> tuple[RecentPod, ...]:
    """The next WriteMemory's list. A new pod takes over from a short-lived one, if there is one."""
    earlier, remembered = state.writes.recent_pods, state.writes.ledger
    recent = _updated(earlier, job, state.pods, state.now) if earlier else []
    vacated = [each for each in recent if each.short_lived]
    if not vacated:
        return *recent, *(RecentPod(slot, now, 0) for slot in created)
    if remembered and Tally(job.status, job.ledger).successes(job.spec) > remembered.mark.successes:
        vacated = []  # Another replica has counted successes, and these may be among them.
    recent = [each for each in recent if not each.short_lived]
    waiting: dict[int | None, list[RecentPod]] = {}
    for each in sorted(vacated, key=lambda each: each.predecessors):
        if each.predecessors >= _FREE_REPLACEMENTS and state.now < _free_at(each):
            recent.append(each)
        else:
            waiting.setdefault(each.slot.index, []).append(each)
    for slot in created:
        before = waiting[slot.index].pop().predecessors + 1 if waiting.get(slot.index) else 0
        recent.append(RecentPod(slot, now, min(before, _FREE_REPLACEMENTS)))
    return *recent, *(each for group in waiting.values() for each in group)


def _updated(
    recent: Iterable[RecentPod], job: Job, pods: Collection[Pod], now: float
) -> list[RecentPod]:
    """Mark those that have turned out short-lived, and drop those that no longer can."""
    selects = job.spec.selector.matches
    succeeded = {
        (pod.index, pod.ordinal): pod.phase == "Succeeded"
        for pod in pods
        if (pod.live or (pod.tracked and pod.phase == "Succeeded")) and selects(pod.labels)
    }
    kept = []
    for each in recent:
        age, success = now - each.created_at, succeeded.get(each.slot)
        if success or not age + SHORT_LIFE >= 0:  # The clock may have been set back.
            continue
        if each.short_lived:
            if age < _REMEMBERED_FOR:
                kept.append(each)
        elif success is None:
            # We may be looking late, so a slot that is already slowed gets no benefit of the doubt.
            is_slowed = each.predecessors >= _FREE_REPLACEMENTS
            if age < (SLOW_INTERVAL if is_slowed else SHORT_LIFE):
                kept.append(each._replace(short_lived=True))
        elif age < SHORT_LIFE:
            kept.append(each)
    return kept


def _free_at(pod: RecentPod) -> float:
    return pod.created_at + SLOW_INTERVAL


def _wait(draft: Draft, until: float) -> None:
    draft.blocked_by = _TOO_FAST
    draft.wake_at(until)
    stated = draft.job.status.condition(keys.WAITING)
    if not stated or stated.reason != _TOO_FAST.reason:
        draft.actions.append(RecordEvent("Warning", *_TOO_FAST))
