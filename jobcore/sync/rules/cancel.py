"""jobcore.dev/cancel: the Job fails now, and its live pods are stopped and kept."""

from jobcore.model.pod import Pod
from jobcore.model.policy import CANCEL
from jobcore.sync.actions import stop_or_delete
from jobcore.sync.draft import Draft, Verdict
from jobcore.sync.explain import shortened

_REASON = "Cancelled"


def verdict(draft: Draft) -> Verdict | None:
    """It is asked last, so that a Job which has ended by itself keeps its own reason."""
    text = draft.job.settings.get(CANCEL.annotation)
    if text is None:
        return None
    because = f": {text.strip()}" if text.strip() else ""
    return Verdict(False, _REASON, shortened(f"Job was cancelled{because}"))


def is_cancelled(draft: Draft) -> bool:
    """Once the verdict is stored, removing the annotation changes nothing."""
    stored = draft.job.status.condition("FailureTarget")
    return CANCEL.annotation in draft.job.settings or bool(stored and stored.reason == _REASON)


def stop_pods(draft: Draft, pods: list[Pod]) -> None:
    draft.add(stop_or_delete(pod, "the Job was cancelled", draft.now, _REASON) for pod in pods)
