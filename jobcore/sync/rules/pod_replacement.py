"""spec.podReplacementPolicy: whether a terminating pod has failed already, or keeps its slot."""

from jobcore.model.pod import Pod
from jobcore.sync.draft import Draft
from jobcore.sync.pods import PodStage


def has_result(draft: Draft, pod: Pod) -> bool:
    """Whether a pod that is no longer live can be counted yet."""
    # A pod with no node will never run, and older clusters never give it a final phase.
    return pod.finished or draft.spec.replaces_terminating or not pod.scheduled


def slot_holders(draft: Draft) -> list[Pod]:
    """The pods that are not to be replaced."""
    active = draft.pods[PodStage.ACTIVE]
    return active if draft.spec.replaces_terminating else active + draft.pods.terminating
