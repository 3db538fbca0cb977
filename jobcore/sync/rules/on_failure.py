"""jobcore.dev/on-failure: what becomes of a failed Job's live pods.

It takes two syncs. The first stores the verdict and counts the pods as failed, which makes them
UNWANTED. The second ends them. So no pod is touched before the stored Job has failed.
"""

from jobcore.model.pod import Pod
from jobcore.sync.actions import DeletePod, stop_or_delete
from jobcore.sync.draft import Draft
from jobcore.sync.pods import PodStage
from jobcore.sync.rules import active_deadline, cancel, pod_replacement


def pods_to_cut_short(draft: Draft) -> list[Pod]:
    """The pods that the failed Job does not wait for."""
    must_end = draft.spec.suspend or active_deadline.has_passed(draft) or cancel.is_cancelled(draft)
    if draft.policy.on_failure == "Finish" and not must_end:
        # A pod that restarts in place may never end by itself.
        return [pod for pod in draft.active if draft.spec.restarts_in_place and pod.restarts]
    ended = draft.pods[PodStage.ENDED]
    return draft.active + [pod for pod in ended if not pod_replacement.has_result(draft, pod)]


def end_pods(draft: Draft, pods: list[Pod]) -> None:
    if cancel.is_cancelled(draft):
        cancel.stop_pods(draft, pods)
    elif draft.policy.on_failure == "Delete":
        draft.add(map(DeletePod, pods))
    else:
        draft.add(stop_or_delete(pod, "the Job failed", draft.now, "JobFailed") for pod in pods)
