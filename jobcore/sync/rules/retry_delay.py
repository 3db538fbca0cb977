"""What delays a retry: jobcore.dev/backoff-base, doubled for each failure, up to backoff-max.

The delay runs from the end of the last failed pod, and a success resets it. It is the whole Job's,
except under backoffLimitPerIndex, where each index has its own. It holds back only new pods.
"""

from jobcore.model.ledger import NEW_INDEX, IndexRecord, Ledger
from jobcore.model.names import Slot
from jobcore.model.pod import Cause
from jobcore.model.policy import Policy
from jobcore.model.wire import format_time
from jobcore.sync.explain import plural
from jobcore.sync.facts import Facts
from jobcore.sync.plan import Plan, Wait
from jobcore.sync.state import doubled
from jobcore.sync.tally import TallyBuilder


def lengthen(tally: TallyBuilder, ended_at: int) -> None:
    tally.streak, tally.failed_at = tally.streak + 1, max(tally.failed_at, ended_at)


def reset(tally: TallyBuilder) -> None:
    tally.streak = tally.failed_at = 0


def holds_back_job(facts: Facts, plan: Plan) -> bool:
    """Whether no pod may be created yet. If so, the plan is told why and until when."""
    ledger = facts.counts.ledger
    retry_at = job_retry_time(facts.policy, ledger)
    if facts.now < retry_at:
        _wait(plan, plural(ledger.streak, "pod failure"), retry_at)
    return facts.now < retry_at


def slots_due(facts: Facts, plan: Plan, slots: list[Slot]) -> list[Slot]:
    """Leave out the indexes that are backing off. They hold their slots, as in Kubernetes."""
    if not (records := facts.counts.ledger.indexes):
        return slots
    due, waiting = [], []
    for slot in slots:
        record = NEW_INDEX if slot.index is None else records.get(slot.index, NEW_INDEX)
        if (retry_at := index_retry_time(facts.policy, record)) <= facts.now:
            due.append(slot)
        else:
            waiting.append((retry_at, slot.index))
    if waiting:
        retry_at, index = min(waiting)
        _wait(plan, f"a failure of index {index}", retry_at)
    return due


def job_retry_time(policy: Policy, ledger: Ledger) -> float:
    return _retry_time(policy, ledger.streak, ledger.failed_at)


def index_retry_time(policy: Policy, record: IndexRecord) -> float:
    return _retry_time(policy, record.failures + record.ignored_failures, record.failed_at)


def _retry_time(policy: Policy, failures: int, failed_at: float) -> float:
    return failed_at + doubled(policy.backoff_base, policy.backoff_max, failures) if failures else 0


def _wait(plan: Plan, cause: str, retry_at: float) -> None:
    message = f"Backing off after {cause}: next try at {format_time(retry_at)}"
    plan.wait(Wait.BACKOFF, Cause("Backoff", message))
    plan.wake_at(retry_at)
