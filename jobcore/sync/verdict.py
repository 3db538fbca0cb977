"""How a Job will end, as SuccessCriteriaMet or FailureTarget says while its last pods stop."""

from typing import NamedTuple

from jobcore.model.status import FailureReason
from jobcore.sync.facts import Facts


class Verdict(NamedTuple):
    success: bool
    reason: str
    message: str


def failure(
    facts: Facts, reason: FailureReason, message: str, culprit: str | None = None
) -> Verdict:
    """A failed verdict that names its culprit, by default the last pod to fail."""
    if culprit is None:
        culprit = facts.counts.ledger.last_failure
    detail = f". Last failure: {culprit}" if culprit and facts.job.skipped_by_builtin else ""
    return Verdict(False, reason.value, message + detail)
