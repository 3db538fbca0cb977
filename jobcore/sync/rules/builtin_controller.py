"""Standing back from an ordinary Job that the built-in controller turns out to be running too.

Two controllers would each start its pods, and each overwrite the other's counts.
"""

from collections.abc import Iterable

from jobcore.job import Job
from jobcore.model.pod import Pod
from jobcore.sync.actions import RecordEvent
from jobcore.sync.draft import Draft

_MESSAGE = (
    "The built-in Job controller has started pods for this Job, so jobcore leaves it alone. Set "
    "spec.managedBy on new Jobs, or run kube-controller-manager with --controllers=*,-job"
)


def runs_job(draft: Draft) -> bool:
    return draft.writes.builtin_runs_job or has_pods(draft.job, draft.pods.own)


def has_pods(job: Job, pods: Iterable[Pod]) -> bool:
    if job.explains:  # It names another manager, so the built-in controller skips it.
        return False
    rivals = [pod for pod in pods if pod.tracked_by_builtin]
    return any(pod.ordinal is None and job.owns(pod) for pod in rivals)


def warn(draft: Draft) -> None:
    if not draft.writes.builtin_runs_job:
        draft.actions.append(RecordEvent("Warning", "ManagedByAnother", _MESSAGE))
