"""jobcore.dev/keep-failed-pods: only the first failed pod and the latest N-1 are kept."""

from collections.abc import Sequence

from jobcore.model.pod import Pod
from jobcore.sync.actions import DeletePod
from jobcore.sync.facts import Observed
from jobcore.sync.plan import Plan


def excess(facts: Observed) -> list[Pod]:
    """The failed pods past the limit that have been released."""
    keep = facts.policy.keep_failed_pods
    if keep is None:
        return []
    failed = failed_pods(facts)
    count = len(failed) + facts.failed_pods_left_out
    past_limit = failed[1 : max(1, count - keep + 1)] if keep else failed
    return [pod for pod in past_limit if not pod.tracked]


def delete(plan: Plan, pods: Sequence[Pod]) -> None:
    plan.add(map(DeletePod, pods))


def failed_pods(facts: Observed) -> list[Pod]:
    return sorted(filter(is_candidate, facts.pods.own), key=order_of_failure)


def is_candidate(pod: Pod) -> bool:
    return pod.phase == "Failed" and not pod.deleting


def order_of_failure(pod: Pod) -> tuple[float, int, int, str]:
    return pod.earliest_end, pod.ordinal or 0, pod.index or 0, pod.name
