"""jobcore.dev/keep-failed-pods: only the first failed pod and the latest N-1 are kept."""

from jobcore.model.ledger import EMPTY_LEDGER
from jobcore.model.pod import Pod
from jobcore.model.values import evolve
from jobcore.sync.actions import DeletePod
from jobcore.sync.draft import Draft
from jobcore.sync.pods import used_up_test
from jobcore.sync.rules import oom_memory


def delete_excess(draft: Draft) -> None:
    keep = draft.policy.keep_failed_pods
    if keep is None:
        return
    failed = sorted(filter(is_candidate, draft.pods.own), key=order_of_failure)
    count = len(failed) + draft.failed_pods_left_out
    excess = failed[1 : max(1, count - keep + 1)] if keep else failed
    if excess:
        needed = _only_records(draft, failed)
        draft.add(DeletePod(pod) for pod in excess if not (pod.tracked or pod.uid in needed))


def _only_records(draft: Draft, failed: list[Pod]) -> set[str]:
    """The UIDs of the pods from which a restarted controller would rebuild what the ledger lacks.

    For each index that the stored ledger has no room for, those are its latest attempt and the
    latest in which each container ran out of memory. With no ledger at all, the count of ignored
    failures needs every pod.
    """
    job = draft.job
    if job.status.verdict:
        return set()
    if job.stored_ledger is None and job.policy.max_ignored_failures is not None:
        return {pod.uid for pod in failed}
    stored = job.stored_ledger or EMPTY_LEDGER
    is_stored = used_up_test(evolve(job, ledger=stored))
    latest = {
        (pod.index, oom_memory.killed_containers(pod)): pod.uid
        for pod in sorted(failed, key=lambda pod: pod.ordinal or 0)
        if pod.ordinal is not None
        and pod.ordinal >= stored.floor
        and not is_stored(pod.index, pod.ordinal)
    }
    return set(latest.values())


def is_candidate(pod: Pod) -> bool:
    return pod.phase == "Failed" and not pod.deleting


def order_of_failure(pod: Pod) -> tuple[float, int, int, str]:
    return pod.earliest_end, pod.ordinal or 0, pod.index or 0, pod.name
