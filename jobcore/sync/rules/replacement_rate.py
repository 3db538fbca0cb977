"""No runaway, whatever ends the pods: a slot that keeps losing them is refilled slowly.

A pod may have failed with no retry delay, or been deleted, relabelled or dismissed. Each time that
one is replaced within a second of its creation, its slot gets a strike. With two strikes, the slot
gets one pod every two seconds. A success clears them, as does a pause of three seconds.

Only the times of our own creates count, since a watch that lags makes a pod's life look longer.
"""

from collections.abc import Collection, Iterable

from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.names import Slot
from jobcore.model.pod import Cause, Pod
from jobcore.sync.facts import Observed
from jobcore.sync.plan import Plan, Wait
from jobcore.sync.state import JobState, RecentPod
from jobcore.sync.tally import Tally

_SHORT_LIFE, _SLOW_INTERVAL, _STRIKES_LAST = 1, 2, 3  # Seconds.
_MOST_STRIKES = 2
_TOO_FAST = Cause(
    "ReplacingTooFast",
    f"Pods keep ending or leaving the Job within {_SHORT_LIFE}s of their creation, without "
    f"succeeding. Each is now replaced only after {_SLOW_INTERVAL}s",
)


def slots_not_held(facts: Observed, plan: Plan, slots: list[Slot]) -> list[Slot]:
    suspects = [each for each in facts.writes.recent_pods if _is_slowed(each, facts.now)]
    recent = _updated(suspects, facts.job, facts.pods.own, facts.now) if suspects else ()
    if not (held := [each for each in recent if each.gone]):
        return slots
    if facts.spec.indexed:
        indexes = {each.slot.index for each in held}
        allowed = [slot for slot in slots if slot.index not in indexes]
    else:
        allowed = slots[: max(0, len(slots) - len(held))]
    if len(allowed) < len(slots):
        _wait(facts, plan, min(each.created_at for each in held) + _SLOW_INTERVAL)
    return allowed


def recent_pods(
    state: JobState, job: Job, created: list[Slot], now: float
) -> tuple[RecentPod, ...]:
    """The next WriteMemory's list. A new pod takes over from one that is gone, if there is one."""
    earlier, remembered = state.writes.recent_pods, state.writes.ledger
    recent = _updated(earlier, job, state.pods, state.now) if earlier else []
    gone = [each for each in recent if each.gone]
    if not gone:
        return *recent, *(RecentPod(slot, now, 0) for slot in created)
    if remembered and Tally(job.status, job.ledger).successes(job.spec) > remembered.mark.successes:
        gone = []  # Another replica has counted successes, and these may be among them.
    recent = [each for each in recent if not each.gone]
    vacant: dict[int | None, list[RecentPod]] = {}
    for each in sorted(gone, key=lambda each: each.strikes):
        if _is_slowed(each, state.now):
            recent.append(each)
        else:
            vacant.setdefault(each.slot.index, []).append(each)
    for slot in created:
        before = vacant.get(slot.index)
        strikes = _strikes_after(before.pop(), state.now) if before else 0
        recent.append(RecentPod(slot, now, strikes))
    return *recent, *(each for group in vacant.values() for each in group)


def _updated(
    recent: Iterable[RecentPod], job: Job, pods: Collection[Pod], now: float
) -> list[RecentPod]:
    """Mark those that are gone. Drop those that succeeded, or are too old to pass on a strike."""
    young = [  # The clock may have been set back.
        each
        for each in recent
        if -_SHORT_LIFE <= now - each.created_at < (_STRIKES_LAST if each.strikes else _SHORT_LIFE)
    ]
    if not young:
        return []
    selects = job.spec.selector.matches
    succeeded = {
        (pod.index, pod.ordinal): pod.phase == "Succeeded"
        for pod in pods
        if (pod.live or (pod.tracked and pod.phase == "Succeeded")) and selects(pod.labels)
    }
    kept = []
    for each in young:
        if not (success := succeeded.get(each.slot)):
            kept.append(each._replace(gone=True) if success is None else each)
    return kept


def _is_slowed(pod: RecentPod, now: float) -> bool:
    return pod.strikes == _MOST_STRIKES and now < pod.created_at + _SLOW_INTERVAL


def _strikes_after(replaced: RecentPod, now: float) -> int:
    return replaced.strikes + (now - replaced.created_at < _SHORT_LIFE)


def _wait(facts: Observed, plan: Plan, until: float) -> None:
    plan.wait(Wait.REPLACING_TOO_FAST, _TOO_FAST)
    plan.wake_at(until)
    stated = facts.job.status.condition(keys.WAITING)
    if not stated or stated.reason != _TOO_FAST.reason:
        plan.warn(*_TOO_FAST)
