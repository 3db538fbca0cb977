"""The delay between a pod's failure and the next pod."""

from jobcore.model.ledger import IndexRecord, Ledger
from jobcore.model.policy import Policy

_LARGEST_EXPONENT = 200  # 2.0 ** 1024 overflows.


def doubled(base: float, cap: float, failures: int) -> float:
    """The delay after so many failures in a row."""
    return min(cap, base * 2.0 ** min(failures - 1, _LARGEST_EXPONENT)) if failures else 0


def job_retry_time(policy: Policy, ledger: Ledger) -> float:
    return _retry_time(policy, ledger.streak, ledger.failed_at)


def index_retry_time(policy: Policy, record: IndexRecord) -> float:
    return _retry_time(policy, record.failures + record.ignored_failures, record.failed_at)


def _retry_time(policy: Policy, failures: int, failed_at: float) -> float:
    return failed_at + doubled(policy.backoff_base, policy.backoff_max, failures) if failures else 0
