"""jobcore.dev/max-ignored-failures: once so many failures have been ignored, further ones count."""

from jobcore.model.ledger import count_in
from jobcore.sync.tally import TallyBuilder

_NOTE = "ignored"


def apply(tally: TallyBuilder, action: str) -> str:
    """What to do with a failure for which the rules have chosen this action."""
    limit = tally.policy.max_ignored_failures
    if limit is None or action != "Ignore":
        return action
    if (ignored := count_in(tally.notes, _NOTE)) >= limit:
        return "Count"
    tally.notes[_NOTE] = ignored + 1
    return action


def raise_count_to(tally: TallyBuilder, ignored: int) -> None:
    if ignored > count_in(tally.notes, _NOTE):
        tally.notes[_NOTE] = min(ignored, tally.policy.max_ignored_failures or 0)
