"""spec.activeDeadlineSeconds: the Job fails once it has run for so long."""

import math

from jobcore.model.pod import Pod
from jobcore.model.status import FailureReason
from jobcore.sync.explain import describe_failure
from jobcore.sync.facts import Facts, Observed
from jobcore.sync.plan import Plan
from jobcore.sync.rules import suspend
from jobcore.sync.verdict import Verdict, failure


def has_passed(facts: Observed) -> bool:
    return _deadline(facts) <= facts.now


def wake_when_due(facts: Observed, plan: Plan) -> None:
    if facts.now < (deadline := _deadline(facts)):
        plan.wake_at(deadline)


def results_in_time(facts: Facts) -> list[Pod]:
    deadline = _deadline(facts)
    return [pod for pod in facts.results if pod.earliest_end < deadline]


def verdict(facts: Facts) -> Verdict:
    """For a Job that is out of time. It blames a pod that is stuck or crashing, if there is one."""
    troubled = [pod for pod in facts.pods.active if pod.obstacle or pod.restarts]
    worst = max(troubled, key=lambda pod: (pod.restarts, pod.name), default=None)
    culprit = describe_failure(worst) if worst else None
    message = "Job was active longer than specified deadline"
    return failure(facts, FailureReason.DEADLINE_EXCEEDED, message, culprit)


def _deadline(facts: Observed) -> float:
    limit = facts.spec.active_deadline
    return math.inf if limit is None else suspend.active_since(facts) + limit
