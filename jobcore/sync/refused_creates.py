"""Waiting after the server has refused a pod, as a quota or a webhook makes it do.

The whole Job waits, unless the refused pod was larger than the Job's others. Then only its index
does.
"""

from collections.abc import Iterator
from itertools import islice

from jobcore.model import keys
from jobcore.model.names import Slot
from jobcore.model.pod import Cause
from jobcore.sync.facts import Facts
from jobcore.sync.plan import Plan, Wait

_REASON = "FailedCreate"


def hold_back_job(facts: Facts, plan: Plan) -> bool:
    """Whether no pod may be created yet. If so, the plan is told why and until when."""
    refusal = facts.writes.refusal
    if refusal is None or refusal.retry_at <= facts.now:
        return False
    plan.wait(Wait.REFUSED_CREATE, Cause(_REASON, f"Error creating: {refusal.message}"))
    plan.wake_at(refusal.retry_at)
    return True


def first_slots(facts: Facts, plan: Plan, free: Iterator[Slot], count: int) -> list[Slot]:
    """The first `count` free slots. An index that is waiting leaves its place to the next."""
    if not facts.writes.refused_indexes:
        return list(islice(free, count))
    refusals, cause = dict(facts.writes.refused_indexes), None
    slots: list[Slot] = []
    while len(slots) < count and (slot := next(free, None)):
        if slot.index is not None and (refusal := refusals.get(slot.index)):
            message = f"Error creating a pod for index {slot.index}: {refusal.message}"
            cause = cause or Cause(_REASON, message)
            if facts.now < refusal.retry_at:
                plan.wake_at(refusal.retry_at)
                continue
        slots.append(slot)
    plan.wait(Wait.REFUSED_CREATE, cause)
    return slots


def restate(facts: Facts, plan: Plan) -> None:
    """A refusal that the Job states holds, through retries and restarts, until a create works."""
    stated = facts.job.status.condition(keys.WAITING)
    if stated and stated.reason == _REASON and not facts.writes.creates_work:
        plan.wait(Wait.REFUSED_CREATE_EARLIER, Cause(stated.reason, stated.message))
