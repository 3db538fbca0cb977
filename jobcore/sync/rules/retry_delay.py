"""What delays a retry: jobcore.dev/backoff-base, doubled for each failure, up to backoff-max.

The delay runs from the end of the last failed pod, and a success resets it. It is the whole Job's,
except under backoffLimitPerIndex, where each index has its own. It holds back only new pods.
"""

from collections.abc import Iterable, Iterator

from jobcore.model.ledger import NEW_INDEX, IndexRecord, Ledger
from jobcore.model.names import Slot
from jobcore.model.pod import Cause
from jobcore.model.policy import Policy
from jobcore.model.wire import format_time
from jobcore.sync.draft import Draft
from jobcore.sync.explain import plural
from jobcore.sync.state import doubled
from jobcore.sync.tally import TallyBuilder


def lengthen(tally: TallyBuilder, ended_at: int) -> None:
    tally.streak, tally.failed_at = tally.streak + 1, max(tally.failed_at, ended_at)


def reset(tally: TallyBuilder) -> None:
    tally.streak = tally.failed_at = 0


def delays_job(draft: Draft) -> bool:
    """Whether no pod may be created yet. If so, the draft is told why and until when."""
    ledger = draft.seen.ledger
    retry_at = job_retry_time(draft.policy, ledger)
    if draft.now < retry_at:
        _wait(draft, plural(ledger.streak, "pod failure"), retry_at)
    return draft.now < retry_at


def slots_due(draft: Draft, slots: Iterable[Slot]) -> Iterator[Slot]:
    """Leave out the indexes that are backing off. They hold their slots, as in Kubernetes."""
    records = draft.seen.ledger.indexes
    earliest = None
    for slot in slots:
        record = NEW_INDEX if slot.index is None else records.get(slot.index, NEW_INDEX)
        retry_at = index_retry_time(draft.policy, record)
        if retry_at <= draft.now:
            yield slot
        elif earliest is None or (retry_at, slot) < earliest:
            earliest = retry_at, slot
            _wait(draft, f"a failure of index {slot.index}", retry_at)


def job_retry_time(policy: Policy, ledger: Ledger) -> float:
    return _retry_time(policy, ledger.streak, ledger.failed_at)


def index_retry_time(policy: Policy, record: IndexRecord) -> float:
    return _retry_time(policy, record.failures + record.ignored_failures, record.failed_at)


def _retry_time(policy: Policy, failures: int, failed_at: float) -> float:
    return failed_at + doubled(policy.backoff_base, policy.backoff_max, failures) if failures else 0


def _wait(draft: Draft, cause: str, retry_at: float) -> None:
    message = f"Backing off after {cause}: next try at {format_time(retry_at)}"
    draft.delayed_by = Cause("Backoff", message)
    draft.wake_at(retry_at)
