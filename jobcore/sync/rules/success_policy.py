"""spec.successPolicy: an Indexed Job succeeds as soon as enough of the right indexes have."""

from jobcore.model.indexes import IndexSet
from jobcore.model.spec import JobSpec, SuccessRule
from jobcore.sync.tally import Tally
from jobcore.sync.verdict import Verdict


def verdict(spec: JobSpec, tally: Tally) -> Verdict | None:
    for position, rule in enumerate(spec.success_rules):
        if _is_met(rule, tally.status.completed_indexes):
            return Verdict(True, "SuccessPolicy", f"Matched rules at index {position}")
    return None


def _is_met(rule: SuccessRule, completed: IndexSet) -> bool:
    if rule.indexes is None:
        return rule.count is not None and len(completed) >= rule.count
    in_both = len(completed) + len(rule.indexes) - len(completed | rule.indexes)
    return in_both >= (rule.count or len(rule.indexes)) > 0
