"""Why a Job is not moving: the one answer for `wait`, `status` and the fake's StuckError.

jobcore's controller states the reason in a condition. The built-in controller does not, and a
controller that is not running writes nothing at all. Then the reason is worked out from the Job's
pods and events. Nothing here does I/O.
"""

from collections.abc import Collection, Iterable

from jobcore.job import INVALID_STATUS, Job
from jobcore.model import keys
from jobcore.model.pod import Cause, Pod
from jobcore.model.status import JobStatus
from jobcore.model.wire import Json, format_time, parse_time
from jobcore.pod_events import cause_in, last_seen, latest_event
from jobcore.sync.explain import stuck_pods
from jobcore.waiting.job_facts import has_spec, lacks_pods, may_lack_status_field
from jobcore.waiting.retries import next_retry

# How long a busy controller may take before we doubt that there is one.
_SECONDS_TO_START = 10
_SECONDS_TO_COUNT = 60
_CANCEL_PENDING = Cause("CancelPending", "no controller has acted on the request to cancel it")


def find_stall(job: Job, pods: Collection[Pod], events: Iterable[Json], now: float) -> Cause | None:
    """`pods` are those of the Job that still exist. `events` matter if `needs_events(job)`."""
    if job.status.outcome:
        return None
    if stated := stated_reason(job):
        return stated
    if job.unreadable and job.unreadable.reason == INVALID_STATUS:
        return job.unreadable
    return (
        _status_elsewhere(job, pods)
        or _uncounted_pod(job, pods, now)
        or (_standing_warning(pods, events) if lacks_pods(job) else None)
        or stuck_pods([pod for pod in pods if pod.live])
        or _backoff(job, pods, now)
        or _scaled_to_zero(job)
        or _never_started(job, pods, now)
    )


def stated_reason(job: Job) -> Cause | None:
    """What the Job itself shows, without its pods and events."""
    stated = job.status.condition(keys.WAITING)
    # A controller that has not seen the cancellation has not kept its condition up to date either.
    if keys.CANCEL in job.settings and not (job.status.verdict or (stated and job.unreadable)):
        return _CANCEL_PENDING
    return Cause(stated.reason, stated.message) if stated else None


def needs_events(job: Job) -> bool:
    return lacks_pods(job) and not job.status.condition(keys.WAITING)


def _status_elsewhere(job: Job, pods: Collection[Pod]) -> Cause | None:
    """It only seems stuck, because we were not given the status_field that its controller has."""
    fields = (pod.status_field for pod in pods) if may_lack_status_field(job) else ()
    if field := next(filter(None, fields), None):
        return Cause("StatusNotFound", f"Its pods say that its status field is {field}")
    return None


def _standing_warning(pods: Collection[Pod], events: Iterable[Json]) -> Cause | None:
    """The latest warning, such as a refused pod, unless a pod has been created or ended since."""
    latest = latest_event(event for event in events if event.get("type") == "Warning")
    moved_at = max((pod.ended_at or pod.created_at for pod in pods), default=0)
    return cause_in(latest) if latest and last_seen(latest) >= moved_at else None


def _backoff(job: Job, pods: Collection[Pod], now: float) -> Cause | None:
    if (retry_at := next_retry(job, pods, now)) is None:
        return None
    return Cause("Backoff", f"A pod failed: the next is expected at {format_time(retry_at)}")


def _scaled_to_zero(job: Job) -> Cause | None:
    spec, status = job.spec, job.status
    if not has_spec(job) or spec.parallelism or spec.suspend or status.active:
        return None
    done = status.succeeded if spec.completions is None else status.succeeded >= spec.completions
    return None if done else Cause("ZeroParallelism", "It runs no pod while its parallelism is 0")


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
