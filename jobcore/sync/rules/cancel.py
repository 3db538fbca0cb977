"""jobcore.dev/cancel: the Job fails now, and its live pods are stopped and kept."""

from collections.abc import Sequence

from jobcore.model.pod import Pod
from jobcore.model.policy import CANCEL
from jobcore.model.status import FailureReason
from jobcore.sync.actions import stop_or_delete
from jobcore.sync.explain import shortened
from jobcore.sync.facts import Observed
from jobcore.sync.plan import Plan
from jobcore.sync.verdict import Verdict

_REASON = FailureReason.CANCELLED.value


def verdict(facts: Observed) -> Verdict | None:
    """It is asked last, so that a Job which has ended by itself keeps its own reason."""
    text = facts.job.settings.get(CANCEL.annotation)
    if text is None:
        return None
    because = f": {text.strip()}" if text.strip() else ""
    return Verdict(False, _REASON, shortened(f"Job was cancelled{because}"))


def is_cancelled(facts: Observed) -> bool:
    """Once the verdict is stored, removing the annotation changes nothing."""
    stored = facts.job.status.condition("FailureTarget")
    return CANCEL.annotation in facts.job.settings or bool(stored and stored.reason == _REASON)


def stop_pods(facts: Observed, plan: Plan, pods: Sequence[Pod]) -> None:
    plan.add(stop_or_delete(pod, "the Job was cancelled", facts.now, _REASON) for pod in pods)
