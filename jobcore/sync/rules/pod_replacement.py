"""spec.podReplacementPolicy: whether a terminating pod has failed already, or keeps its slot."""

from jobcore.model.pod import Pod
from jobcore.sync.draft import Draft
from jobcore.sync.pods import PodStage
from jobcore.sync.rules import completions, terminating_timeout


def has_result(draft: Draft, pod: Pod) -> bool:
    """Whether a pod that is no longer live can be counted yet."""
    # A pod with no node will never run, and older clusters never give it a final phase.
    if pod.finished or not pod.scheduled or not _waits_for_final_phase(draft):
        return True
    return terminating_timeout.is_lost(draft, pod)


def slot_holders(draft: Draft) -> list[Pod]:
    """The pods that are not to be replaced."""
    active, terminating = draft.pods[PodStage.ACTIVE], draft.pods.terminating
    return active + terminating if terminating and _waits_for_final_phase(draft) else active


def holds_up_job(draft: Draft) -> bool:
    """Whether a running Job would start a pod, were it not for its terminating ones."""
    if not (draft.pods.terminating and _waits_for_final_phase(draft)):
        return False
    return len(draft.active) < completions.pods_wanted(draft)


def _waits_for_final_phase(draft: Draft) -> bool:
    """Rules about failures need to know how the pod ended."""
    return not draft.spec.replaces_terminating or bool(draft.policy.failure_rules)
