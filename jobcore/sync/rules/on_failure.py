"""jobcore.dev/on-failure: what becomes of a failed Job's live pods.

It takes two syncs. The first stores the verdict and counts the pods as failed, which makes them
UNWANTED. The second ends them. So no pod is touched before the stored Job has failed.
"""

from collections.abc import Sequence

from jobcore.model.pod import Pod
from jobcore.sync.actions import DeletePod, stop_or_delete
from jobcore.sync.facts import Observed
from jobcore.sync.plan import Plan
from jobcore.sync.rules import active_deadline, cancel, pod_replacement


def split_pods(facts: Observed) -> tuple[list[Pod], list[Pod]]:
    """The pods that the failed Job does not wait for, and the active ones that it does."""
    pods = facts.pods
    must_end = facts.spec.suspend or active_deadline.has_passed(facts) or cancel.is_cancelled(facts)
    if must_end or facts.policy.on_failure != "Finish":
        terminating = (pod for pod in pods.ended if not pod_replacement.has_result(facts, pod))
        return [*pods.active, *terminating], []
    # A pod that restarts in place may never end by itself.
    restarting = {pod.uid for pod in pods.active if facts.spec.restarts_in_place and pod.restarts}
    cut_short = [pod for pod in pods.active if pod.uid in restarting]
    return cut_short, [pod for pod in pods.active if pod.uid not in restarting]


def end_pods(facts: Observed, plan: Plan, pods: Sequence[Pod]) -> None:
    if cancel.is_cancelled(facts):
        cancel.stop_pods(facts, plan, pods)
    elif facts.policy.on_failure == "Delete":
        plan.add(map(DeletePod, pods))
    else:
        plan.add(stop_or_delete(pod, "the Job failed", facts.now, "JobFailed") for pod in pods)
