"""jobcore.dev/failure-rules: podFailurePolicy's actions, chosen by the reason for a failure."""

from jobcore.job import INVALID_ANNOTATION, Job
from jobcore.model import keys
from jobcore.model.pod import Cause, Pod
from jobcore.sync.facts import Observed
from jobcore.sync.rules import pending_timeout, terminating_timeout

_ANNOTATION = keys.PREFIX + "failure-rules"


def match(facts: Observed, pod: Pod) -> tuple[str, str] | None:
    """The action of the first rule that matches any of the pod's reasons, and words for that."""
    for pattern, action in facts.policy.failure_rules or ():
        for reason in _reasons(facts, pod):
            if reason.startswith(pattern[:-1]) if pattern.endswith("*") else reason == pattern:
                name = f"{pod.namespace}/{pod.name}"
                return action, f"Pod {name} failed with reason {reason} matching {pattern}={action}"
    return None


def fault(job: Job) -> Cause | None:
    """A controller's default is for all kinds of Job, so there FailIndex only counts."""
    rules = job.policy.failure_rules
    if not rules or job.spec.backoff_limit_per_index is not None:
        return None
    if _ANNOTATION in job.settings and any(action == "FailIndex" for _, action in rules):
        message = f"Annotation {_ANNOTATION} has FailIndex, which needs spec.backoffLimitPerIndex"
        return Cause(INVALID_ANNOTATION, message)
    return None


def _reasons(facts: Observed, pod: Pod) -> tuple[str, ...]:
    if pod.stop_reason:
        # A pod that the first release stopped has no reason. If uncounted, it had timed out.
        return pod.reasons or (pending_timeout.REASON,)
    is_lost = terminating_timeout.is_lost(facts, pod)
    return (terminating_timeout.REASON, *pod.reasons) if is_lost else pod.reasons
