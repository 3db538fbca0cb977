"""podFailurePolicy: which rule a failed pod meets."""

from typing import NamedTuple

from jobcore.model.pod import Pod
from jobcore.model.spec import FailureRule, JobSpec


class Match(NamedTuple):
    action: str
    message: str


def match_failure(spec: JobSpec, pod: Pod) -> Match:
    """The first rule that the pod meets. A pod that meets none counts."""
    # The exit code of a pod that we stopped says nothing of its work.
    for position, rule in enumerate(() if pod.stop_reason else spec.failure_rules):
        if evidence := _evidence(rule, pod):
            return Match(rule.action, f"{evidence} matching {rule.action} rule at index {position}")
    return Match("Count", "")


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
