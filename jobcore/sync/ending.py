"""Letting go of pods: which are released, dismissed, stopped or deleted, and when."""

from collections.abc import Iterable
from typing import NamedTuple

from jobcore.job import Job
from jobcore.model.pod import Pod
from jobcore.model.wire import format_duration
from jobcore.sync.actions import Action, DeletePod, DismissPod, RecordEvent, ReleasePod, StopPod
from jobcore.sync.census import Census
from jobcore.sync.explain import describe_obstacle, shortened
from jobcore.sync.scaling import MAX_PER_SYNC


class Timeouts(NamedTuple):
    actions: tuple[Action, ...] = ()
    wake_at: float | None = None


NO_TIMEOUTS = Timeouts()


def release(pods: Iterable[Pod]) -> list[Action]:
    return [ReleasePod(pod) for pod in [pod for pod in pods if pod.tracked][:MAX_PER_SYNC]]


def dismiss(pods: list[Pod]) -> list[Action]:
    return [DismissPod(pod) for pod in pods[:MAX_PER_SYNC]]


def remove_unwanted(job: Job, pods: list[Pod], now: float) -> list[Action]:
    """End live pods from which the stored Job expects no result."""
    if job.bad_annotations:
        return []
    if not job.status.condition("FailureTarget"):
        return dismiss(pods)
    if job.policy.on_failure == "Delete":
        return [DeletePod(pod) for pod in pods[:MAX_PER_SYNC]]
    return [_stop(pod, "the Job failed", now) for pod in pods[:MAX_PER_SYNC]]


def casualties(job: Job, census: Census, overdue: bool) -> list[Pod]:
    """The pods that a failed Job does not wait for."""
    if job.bad_annotations:  # What its user wants done with them is unknown.
        return []
    if job.policy.on_failure != "Finish" or overdue or job.spec.suspend:
        return census.active + [pod for pod in census.ended if not _has_result(job, pod)]
    # A pod that restarts in place may never end by itself.
    return [pod for pod in census.active if job.spec.restarts_in_place and pod.restarts]


def with_results(job: Job, census: Census) -> list[Pod]:
    return [pod for pod in census.ended if _has_result(job, pod)]


def _has_result(job: Job, pod: Pod) -> bool:
    """A deleted pod has failed at once, unless podReplacementPolicy waits for its final phase."""
    # A pod with no node will never run, and older clusters never give it a final phase.
    return pod.finished or job.spec.replaces_terminating or not pod.scheduled


def time_out(job: Job, active: list[Pod], now: float) -> Timeouts:
    """Stop the pods that are still Pending after pending-timeout. They then count as failed."""
    limit = job.policy.pending_timeout
    if limit is None or job.bad_annotations:
        return NO_TIMEOUTS
    pending = [pod for pod in active if pod.phase == "Pending"]
    actions: list[Action] = []
    for pod in [pod for pod in pending if pod.created_at + limit <= now][:MAX_PER_SYNC]:
        cause = f": {describe_obstacle(pod.obstacle)}" if pod.obstacle else ""
        reason = shortened(f"did not start within {format_duration(limit)}{cause}")
        event = RecordEvent("Warning", "PendingTimeout", f"Pod {pod.name} {reason}")
        actions += _stop(pod, f"it {reason}", now), event
    later = [pod.created_at + limit for pod in pending if now < pod.created_at + limit]
    return Timeouts(tuple(actions), min(later, default=None))


def _stop(pod: Pod, reason: str, now: float) -> DeletePod | StopPod:
    # Only a kubelet can stop a pod, and an unscheduled one has none.
    return StopPod(pod, reason, now) if pod.scheduled else DeletePod(pod)


def discards(job: Job, census: Census) -> list[DeletePod]:
    """Dismissed pods, and the failed ones that keep-failed-pods has no room for."""
    if job.bad_annotations:
        return []
    pods = [pod for pod in census.terminating if pod.dismissed and not pod.deleting]
    if (keep := job.policy.keep_failed_pods) is not None:
        failed = [pod for pod in census.own if pod.phase == "Failed" and not pod.deleting]
        failed.sort(key=lambda pod: (pod.ended_at, pod.ordinal or 0, pod.index or 0, pod.name))
        middle = failed[1 : max(1, len(failed) - keep + 1)] if keep else failed
        pods += [pod for pod in middle if not pod.tracked]
    return [DeletePod(pod) for pod in pods[:MAX_PER_SYNC]]


def expiry_of(job: Job) -> float | None:
    """When a finished custom resource is to be deleted. The cluster itself does this for a Job."""
    ending = job.status.condition("Complete") or job.status.condition("Failed")
    if not job.kind.is_custom or job.spec.ttl_after_finished is None or job.bad_annotations:
        return None
    return ending.changed_at + job.spec.ttl_after_finished if ending and ending.changed_at else None
