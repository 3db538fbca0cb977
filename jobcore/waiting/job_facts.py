"""What a bystander can tell about a Job. Nothing here does I/O."""

from collections.abc import Collection

from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.pod import Pod
from jobcore.model.status import JobStatus


def has_spec(job: Job) -> bool:
    """False for a custom resource whose spec is invalid, or whose mapping we were not given."""
    return bool(job.spec.template)


def may_lack_status_field(job: Job) -> bool:
    """Whether its status could be in a field that we were not told of."""
    return job.kind.is_custom and not job.kind.status_field and job.status == JobStatus()


def is_pod_of(job: Job, pod: Pod) -> bool:
    """If we may be looking in the wrong field, all of the object's pods count: they name it."""
    same_object = pod.owner is not None and pod.owner.uid == job.uid
    return job.owns(pod) or (same_object and may_lack_status_field(job))


def lacks_pods(job: Job) -> bool:
    """Whether it is running with fewer pods than its spec asks for."""
    spec, status = job.spec, job.status
    if status.outcome or status.verdict or spec.suspend:
        return False
    if not has_spec(job):
        return not status.active
    if spec.completions is None:
        return not status.succeeded and status.active < spec.parallelism
    left = spec.completions - status.succeeded - len(status.failed_indexes or ())
    return status.active < min(spec.parallelism, left)


def is_jobcores(job: Job, pods: Collection[Pod]) -> bool:
    """jobcore can run under any spec.managedBy, or none. Then only its traces tell."""
    return names_jobcore(job) or has_traces_of_jobcore(job, pods)


def has_traces_of_jobcore(job: Job, pods: Collection[Pod]) -> bool:
    if newest := max(pods, key=lambda pod: pod.created_at, default=None):
        return newest.tracked or newest.ordinal is not None
    return job.stored_ledger is not None


def names_jobcore(job: Job) -> bool:
    """Whether the Job itself says that jobcore runs it."""
    return job.kind.is_custom or job.spec.managed_by == keys.DEFAULT_MANAGER
