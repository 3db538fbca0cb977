"""jobcore.dev/max-ignored-failures: once so many failures have been ignored, further ones count."""

from jobcore.model.ledger import count_in
from jobcore.sync.draft import Draft
from jobcore.sync.pods import PodStage
from jobcore.sync.rules import pod_failure_policy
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


def recover_count(draft: Draft, tally: TallyBuilder) -> None:
    """The ledger has missed some pods, so those that remain may show more than it does."""
    if draft.policy.max_ignored_failures is None:
        return
    counted = draft.pods[PodStage.RECORDED] + draft.pods[PodStage.RELEASED]
    failed = (pod for pod in counted if pod.phase == "Failed" and not pod.dismissed)
    ignored = sum(pod_failure_policy.match(draft, pod).action == "Ignore" for pod in failed)
    if ignored > count_in(tally.notes, _NOTE):
        tally.notes[_NOTE] = min(ignored, draft.policy.max_ignored_failures)
