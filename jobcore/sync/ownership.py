"""Which pods are the Job's, and when our finalizer leaves them."""

from collections.abc import Iterable

from jobcore.model.pod import Pod
from jobcore.sync.actions import AdoptPod, DisownPod, ReleasePod
from jobcore.sync.facts import Observed
from jobcore.sync.plan import Plan
from jobcore.sync.rules import pod_replacement


def adopt(facts: Observed, plan: Plan) -> None:
    if pods := facts.pods.adoptable:
        plan.add(AdoptPod(pod, facts.job) for pod in pods)


def disown_unselected(facts: Observed, plan: Plan) -> None:
    if pods := facts.pods.unselected:
        plan.add(DisownPod(pod, facts.job) for pod in pods)


def release_recorded(facts: Observed, plan: Plan) -> None:
    """Release the pods from which the stored Job has nothing more to learn."""
    stored, pods = facts.job.status, facts.pods
    done = pods.recorded
    if stored.outcome:
        done = [*pods.ended, *done, *pods.out_of_range]
    elif stored.condition("SuccessCriteriaMet"):  # It need not wait for a pod's final phase.
        done = [*done, *(pod for pod in pods.ended if not pod_replacement.has_result(facts, pod))]
    if done:
        release(plan, done)


def release_all(facts: Observed, plan: Plan) -> None:
    release(plan, [*facts.pods.own, *facts.pods.unselected])


def release(plan: Plan, pods: Iterable[Pod]) -> None:
    plan.add(ReleasePod(pod) for pod in pods if pod.tracked)
