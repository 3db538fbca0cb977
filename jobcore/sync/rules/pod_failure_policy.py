"""spec.podFailurePolicy: whether a failure counts, is ignored, or fails its index or the Job."""

from typing import NamedTuple

from jobcore.model.pod import Pod
from jobcore.model.spec import FailureRule
from jobcore.model.status import FailureReason
from jobcore.sync.explain import describe_failure
from jobcore.sync.facts import Facts, Observed
from jobcore.sync.rules import failure_rules, terminating_timeout
from jobcore.sync.verdict import Verdict, failure


class RuleMatch(NamedTuple):
    action: str
    message: str = ""
    names_exit_code: bool = False  # Then the message needs nothing more about the pod.


_NO_MATCH = RuleMatch("Count")


def match(facts: Observed, pod: Pod) -> RuleMatch:
    """The first rule that the failed pod meets, the spec's before the annotation's."""
    if found := match_in_spec(facts, pod):
        return found
    by_reason = failure_rules.match(facts, pod)
    return RuleMatch(*by_reason) if by_reason else _NO_MATCH


def match_in_spec(facts: Observed, pod: Pod) -> RuleMatch | None:
    # The exit code of a pod that we stopped says nothing of its work.
    for position, rule in enumerate(() if pod.stop_reason else facts.spec.pod_failure_policy):
        if evidence := _evidence(rule, pod):
            message = f"{evidence} matching {rule.action} rule at index {position}"
            return RuleMatch(rule.action, message, names_exit_code=bool(rule.operator))
    return None


def verdict(facts: Facts) -> Verdict | None:
    if not (facts.spec.pod_failure_policy or facts.policy.failure_rules):
        return None
    failed = [pod for pod in facts.results if pod.phase != "Succeeded"]
    for pod in sorted(failed, key=lambda pod: (pod.ended_at, pod.name)):
        found = match(facts, pod)
        if found.action == "FailJob":
            lost = terminating_timeout.is_lost(facts, pod)
            culprit = "" if found.names_exit_code else describe_failure(pod, lost=lost)
            return failure(facts, FailureReason.POD_FAILURE_POLICY, found.message, culprit)
    return None


def _evidence(rule: FailureRule, pod: Pod) -> str | None:
    name = f"{pod.namespace}/{pod.name}"
    if rule.operator:
        for container, code, _ in pod.exits:
            listed = code in rule.exit_codes
            if rule.container in (None, container) and listed == (rule.operator == "In"):
                return f"Container {container} for pod {name} failed with exit code {code}"
    for pattern in rule.conditions:
        if pattern in pod.conditions:
            return f"Pod {name} has condition {pattern[0]}"
    return None
