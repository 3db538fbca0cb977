"""spec.podReplacementPolicy: whether a terminating pod has failed already, or keeps its slot."""

from collections.abc import Sequence

from jobcore.model.pod import Pod
from jobcore.sync.facts import Facts, Observed
from jobcore.sync.rules import completions, terminating_timeout


def has_result(facts: Observed, pod: Pod) -> bool:
    """Whether a pod that is no longer live can be counted yet."""
    # A pod with no node will never run, and older clusters never give it a final phase.
    if pod.finished or not pod.node or not _waits_for_final_phase(facts):
        return True
    return terminating_timeout.is_lost(facts, pod)


def slot_holders(facts: Observed) -> Sequence[Pod]:
    """The pods that are not to be replaced."""
    active, terminating = facts.pods.active, facts.pods.terminating
    return [*active, *terminating] if terminating and _waits_for_final_phase(facts) else active


def holds_up_job(facts: Facts, running: Sequence[Pod]) -> bool:
    """Whether a running Job would start a pod, were it not for its terminating ones."""
    if not (facts.pods.terminating and _waits_for_final_phase(facts)):
        return False
    return len(running) < completions.pods_wanted(facts)


def _waits_for_final_phase(facts: Observed) -> bool:
    """Rules about failures need to know how the pod ended."""
    return not facts.spec.replaces_terminating or bool(facts.policy.failure_rules)
