"""spec.activeDeadlineSeconds: the Job fails once it has run for so long."""

import math

from jobcore.model.pod import Pod
from jobcore.sync.draft import Draft, Verdict
from jobcore.sync.explain import describe_failure


def has_passed(draft: Draft) -> bool:
    return _deadline(draft) <= draft.now


def wake_when_due(draft: Draft) -> None:
    if draft.now < (deadline := _deadline(draft)):
        draft.wake_at(deadline)


def results_in_time(draft: Draft) -> list[Pod]:
    deadline = _deadline(draft)
    return [pod for pod in draft.results if pod.earliest_end < deadline]


def verdict(draft: Draft) -> Verdict:
    """For a Job that is out of time. It blames a pod that is stuck or crashing, if there is one."""
    troubled = [pod for pod in draft.active if pod.obstacle or pod.restarts]
    worst = max(troubled, key=lambda pod: (pod.restarts, pod.name), default=None)
    culprit = describe_failure(worst) if worst else None
    return draft.failure(
        "DeadlineExceeded", "Job was active longer than specified deadline", culprit
    )


def _deadline(draft: Draft) -> float:
    """The count starts afresh with each resume."""
    limit, status = draft.spec.active_deadline, draft.job.status
    if limit is None or draft.spec.suspend:
        return math.inf
    if status.verdict and status.condition("Suspended"):
        return math.inf  # No resume is recorded any more, so the count would never start.
    if status.start_time is None or status.condition("Suspended"):
        return int(draft.now) + limit
    # Some servers refuse to move startTime on a resume, so the condition's time counts too.
    resumed = status.condition("Suspended", "False")
    return max(status.start_time, (resumed and resumed.changed_at) or 0) + limit
