"""spec.backoffLimit: a Job fails when failed pods *exceed* it, or restarts in place *reach* it."""

from jobcore.model.status import FailureReason
from jobcore.sync.explain import describe_failure
from jobcore.sync.facts import Facts
from jobcore.sync.verdict import Verdict, failure

_EXCEEDED = FailureReason.BACKOFF_LIMIT_EXCEEDED, "Job has reached the specified backoff limit"


def verdict(facts: Facts) -> Verdict | None:
    limit = facts.spec.backoff_limit
    if facts.counts.failures > limit:
        return failure(facts, *_EXCEEDED)
    if not facts.spec.restarts_in_place:
        return None
    unfinished = (*facts.pods.active, *facts.pods.terminating)
    restarted = [pod for pod in unfinished if pod.restarts and not pod.dismissed]
    if sum(pod.restarts for pod in restarted) < max(1, limit):
        return None
    worst = max(restarted, key=lambda pod: (pod.restarts, pod.name))
    return failure(facts, *_EXCEEDED, describe_failure(worst))
