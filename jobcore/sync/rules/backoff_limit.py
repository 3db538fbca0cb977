"""spec.backoffLimit: a Job fails when failed pods *exceed* it, or restarts in place *reach* it."""

from jobcore.sync.draft import Draft, Verdict
from jobcore.sync.explain import describe_failure

_EXCEEDED = "BackoffLimitExceeded", "Job has reached the specified backoff limit"


def verdict(draft: Draft) -> Verdict | None:
    limit = draft.spec.backoff_limit
    if draft.seen.failures > limit:
        return draft.failure(*_EXCEEDED)
    if not draft.spec.restarts_in_place:
        return None
    unfinished = (*draft.active, *draft.pods.terminating)
    restarted = [pod for pod in unfinished if pod.restarts and not pod.dismissed]
    if sum(pod.restarts for pod in restarted) < max(1, limit):
        return None
    worst = max(restarted, key=lambda pod: (pod.restarts, pod.name))
    return draft.failure(*_EXCEEDED, describe_failure(worst))
