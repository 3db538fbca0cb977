"""Why a Job is not moving, where no jobcore.dev/Waiting condition says. Nothing here does I/O.

The built-in controller writes no such condition, and a controller that is not running writes
nothing at all. So the reason is worked out from the Job's pods and events.
"""

from collections.abc import Collection, Iterable

from jobcore.job import INVALID_STATUS, Job
from jobcore.model import keys
from jobcore.model.pod import Cause, Pod
from jobcore.model.status import JobStatus
from jobcore.model.wire import Json, parse_time
from jobcore.sync.explain import stuck_pods
from jobcore.waiting.job_summary import has_spec

# How long a busy controller may take before we doubt that there is one.
_SECONDS_TO_START = 10
_SECONDS_TO_COUNT = 60


def find_stall(job: Job, pods: Collection[Pod], events: Iterable[Json], now: float) -> Cause | None:
    """`pods` are those of the Job that still exist. `events` matter only if `lacks_pods(job)`."""
    if job.status.outcome:
        return None
    if job.unreadable and job.unreadable.reason == INVALID_STATUS:
        return job.unreadable
    return (
        _uncounted_pod(job, pods, now)
        or (_standing_warning(pods, events) if lacks_pods(job) else None)
        or stuck_pods([pod for pod in pods if pod.live])
        or _never_started(job, pods, now)
    )


def lacks_pods(job: Job) -> bool:
    """Whether it is running with fewer pods than its spec asks for."""
    spec, status = job.spec, job.status
    decided = status.condition("FailureTarget") or status.condition("SuccessCriteriaMet")
    if status.outcome or decided or spec.suspend:
        return False
    if not has_spec(job):
        return not status.active
    if spec.completions is None:
        return not status.succeeded and status.active < spec.parallelism
    left = spec.completions - status.succeeded - len(status.failed_indexes or ())
    return status.active < min(spec.parallelism, left)


def _standing_warning(pods: Collection[Pod], events: Iterable[Json]) -> Cause | None:
    """The latest warning, such as a refused pod, unless a pod has been created or ended since."""
    latest = max((e for e in events if e.get("type") == "Warning"), key=_last_seen, default=None)
    moved_at = max((pod.ended_at or pod.created_at for pod in pods), default=0)
    if latest is None or _last_seen(latest) < moved_at:
        return None
    return Cause(latest.get("reason") or "Warning", latest.get("message") or "")


def _last_seen(event: Json) -> float:
    repeated = (event.get("series") or {}).get("lastObservedTime") or event.get("lastTimestamp")
    return parse_time(repeated or event.get("eventTime") or event["metadata"]["creationTimestamp"])


def _never_started(job: Job, pods: Collection[Pod], now: float) -> Cause | None:
    age = now - parse_time(job.source["metadata"]["creationTimestamp"])
    if pods or job.status != JobStatus() or age < _SECONDS_TO_START:
        return None
    return _no_controller(job, "No controller has started it")


def _uncounted_pod(job: Job, pods: Collection[Pod], now: float) -> Cause | None:
    """A pod has long ended, and the status still has it as active."""
    running = sum(not pod.finished for pod in pods)
    last_end = max((pod.ended_at or 0 for pod in pods if pod.finished), default=now)
    if job.status.active <= running or now - last_end < _SECONDS_TO_COUNT:
        return None
    return _no_controller(job, "Pods have ended and no controller has counted them")


def _no_controller(job: Job, evidence: str) -> Cause:
    if job.kind.is_custom:
        advice = f"check that a controller runs for {job.kind.resource}"
    elif job.spec.managed_by in (None, keys.BUILTIN_MANAGER):
        advice = "check that kube-controller-manager is running"
    else:
        advice = f"check that one runs for spec.managedBy {job.spec.managed_by}"
    return Cause("NoController", f"{evidence}: {advice}")
