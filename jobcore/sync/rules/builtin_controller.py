"""Standing back from an ordinary Job that the built-in controller turns out to be running too.

Two controllers would each start its pods, and each overwrite the other's counts.
"""

from collections.abc import Iterable

from jobcore.job import Job
from jobcore.model.pod import Pod
from jobcore.sync.facts import Observed
from jobcore.sync.plan import Plan

_MESSAGE = (
    "The built-in Job controller has started pods for this Job, so jobcore leaves it alone. Set "
    "spec.managedBy on new Jobs, or run kube-controller-manager with --controllers=*,-job"
)


def runs_job(facts: Observed) -> bool:
    return facts.writes.builtin_runs_job or has_pods(facts.job, facts.pods.own)


def has_pods(job: Job, pods: Iterable[Pod]) -> bool:
    for pod in pods:
        if pod.tracked_by_builtin and pod.ordinal is None and job.owns(pod):
            return not job.skipped_by_builtin
    return False


def warn(facts: Observed, plan: Plan) -> None:
    if not facts.writes.builtin_runs_job:
        plan.warn("ManagedByAnother", _MESSAGE)
