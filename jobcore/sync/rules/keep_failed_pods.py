"""jobcore.dev/keep-failed-pods: only the first failed pod and the latest N-1 are kept."""

from jobcore.model.pod import Pod
from jobcore.sync.actions import DeletePod
from jobcore.sync.draft import Draft


def delete_excess(draft: Draft) -> None:
    keep = draft.policy.keep_failed_pods
    if keep is None:
        return
    failed = sorted(filter(is_candidate, draft.pods.own), key=order_of_failure)
    count = len(failed) + draft.failed_pods_left_out
    excess = failed[1 : max(1, count - keep + 1)] if keep else failed
    draft.add(DeletePod(pod) for pod in excess if not pod.tracked)


def is_candidate(pod: Pod) -> bool:
    return pod.phase == "Failed" and not pod.deleting


def order_of_failure(pod: Pod) -> tuple[float, int, int, str]:
    return pod.earliest_end, pod.ordinal or 0, pod.index or 0, pod.name
