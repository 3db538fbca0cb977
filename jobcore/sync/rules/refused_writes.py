"""Saying that a Job is stuck because the API server refuses a change to one of its pods."""

from collections.abc import Sequence

from jobcore.model.pod import Cause
from jobcore.sync.actions import Action, PodWrite
from jobcore.sync.facts import Observed
from jobcore.sync.state import RefusedWrite

# A 5xx is mostly a passing fault, but it is also how a webhook that is down refuses a write.
_SERVER_ERRORS_IN_A_ROW = 3


def describe(write: PodWrite, message: object) -> Cause:
    verb = type(write).__name__.removesuffix("Pod")
    return Cause(f"Failed{verb}", f"Cannot {verb.lower()} pod {write.pod.name}: {message}")


def remember(
    earlier: RefusedWrite | None, refusals: Sequence[tuple[PodWrite, int, str]]
) -> RefusedWrite | None:
    """One of a sync's refused writes, which are given with their HTTP statuses and messages.

    The first words stand while the same write is refused. New words would be a new status, which
    would start another sync at once.
    """
    if not refusals:
        return earlier
    for write, code, _ in refusals:
        if earlier and _is_about(earlier, write):
            return earlier._replace(tries=earlier.tries + 1, code=min(code, earlier.code))
    write, code, message = min(refusals, key=lambda each: each[0].pod.name)
    return RefusedWrite(type(write), write.pod.uid, code, describe(write, message), tries=1)


def standing(facts: Observed, actions: Sequence[Action]) -> Cause | None:
    """The refusal of a write that this sync asks for again."""
    refused = facts.writes.refused_write
    if refused is None or (refused.code >= 500 and refused.tries < _SERVER_ERRORS_IN_A_ROW):
        return None
    writes = (action for action in actions if isinstance(action, PodWrite))
    return refused.cause if any(_is_about(refused, write) for write in writes) else None


def _is_about(refused: RefusedWrite, write: PodWrite) -> bool:
    return (refused.kind, refused.pod_uid) == (type(write), write.pod.uid)
