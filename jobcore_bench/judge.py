"""Whether a Job was run correctly. A figure from a wrong run is worthless."""

import re
from collections import deque

from jobcore import Job, JobStatus, Json
from jobcore.model import keys
from jobcore_bench.expected_status import CLOCK_SLACK, ExpectedStatus
from jobcore_bench.history import JobHistory, PodRun


class BadRun(Exception):
    """The Jobs were not run correctly, so there is no figure. The message says what went wrong."""


def check_no_runaway(history: JobHistory) -> None:
    """Cheap enough for every new pod. It stops a run that might otherwise never end."""
    spec, name = history.latest["spec"], history.latest["metadata"]["name"]
    allowed = spec.get("completions", 0) + spec["parallelism"] + history.failures
    if len(history.pods) > 2 * allowed:
        raise BadRun(f"Job {name} has {len(history.pods)} pods, and needs at most {allowed}")


def was_edited(history: JobHistory) -> bool:
    def terms(job: Json) -> tuple[object, Json]:
        annotations = job["metadata"].get("annotations", {}).items()
        settings = {key: text for key, text in annotations if key.startswith(keys.PREFIX)}
        return job["metadata"].get("generation"), settings | {keys.LEDGER: None}

    return terms(history.first) != terms(history.latest)


def check_starts(job: Job, history: JobHistory) -> None:
    """Each pod needs a reason to exist.

    A controller's cache may lag, so a pod can be right although a later result forbids it. The
    controller is therefore taken to have seen as few results as will explain its pods.
    """
    seen, known = ExpectedStatus(job), ExpectedStatus(job)
    unseen: deque[PodRun] = deque()
    running: set[str | None] = set()
    started = 0
    for change, pod in history.changes:
        if change == "ended":
            unseen.append(pod)
            known.add(pod)
            running.discard(pod.index)
            continue
        while (objection := seen.objection_to_start(pod, started)) and unseen:
            seen.add(unseen.popleft())
        if job.spec.indexed and not objection:
            objection = _objection_to_index(job, pod, known, running)
        if objection:
            raise BadRun(f"Job {job.name} got the pod {pod.name}, but {objection}{_hint(history)}")
        running.add(pod.index)
        started += 1


def _objection_to_index(
    job: Job, pod: PodRun, known: ExpectedStatus, running: set[str | None]
) -> str | None:
    index = int(pod.index) if pod.index and re.fullmatch("0|[1-9][0-9]{0,9}", pod.index) else None
    if index is None or index >= (job.spec.completions or 0):
        return f"its annotation {keys.COMPLETION_INDEX} is {pod.index!r:.40}"
    if pod.index in running:
        return f"index {index} already had a pod"
    return known.objection_to_index(index, pod)


def check_ending(job: Job, history: JobHistory, submitted_at: float) -> None:
    status, expected = JobStatus.from_json(history.latest["status"]), ExpectedStatus(job)
    kept = [pod for pod in history.pods if not pod.was_deleted]
    # A deleted pod has no result that a controller may rely on, but may still have exited with 0.
    most_successes = expected.succeeded + sum(pod.exit_code == 0 for pod in history.pods)
    ended = [pod for pod in kept if pod.ended_at <= history.ended_at]
    for pod in ended:
        expected.add(pod)
    if status.outcome == "Failed":
        fault = _failure_fault(job, expected, history.ended_at - submitted_at)
    elif expected.meets_success_policy:  # It may end early, and its last pods then go uncounted.
        fault = None if status.succeeded else "its status counts no success"
    else:
        fault = _completion_fault(job, expected, status) or _late_or_deleted(job, history)
    if not fault and len(ended) < len(kept):
        fault = f"{len(kept) - len(ended)} of its pods were still running"
    if not fault and status.succeeded > most_successes:
        fault = f"its status counts {status.succeeded} successes, and there were {most_successes}"
    if fault:
        raise BadRun(f"Job {job.name} is {status.outcome}, but {fault}{_hint(history)}")


def _failure_fault(job: Job, expected: ExpectedStatus, age: float) -> str | None:
    deadline = job.spec.active_deadline
    is_overdue = deadline is not None and age + CLOCK_SLACK >= deadline
    if expected.reason_to_fail or is_overdue or keys.CANCEL in job.settings:
        return None
    return f"only {expected.failed} of its pods counted as failed, after {age:.0f} s"


def _completion_fault(job: Job, expected: ExpectedStatus, status: JobStatus) -> str | None:
    wanted, succeeded = job.spec.completions, expected.succeeded
    if succeeded == 0 if wanted is None else succeeded != wanted:
        return f"{succeeded} of its pods succeeded, where it asks for {wanted or 1}"
    if expected.reason_to_fail:
        return expected.reason_to_fail
    if status.succeeded != succeeded:
        return f"its status counts {status.succeeded} successes, and there were {succeeded}"
    if status.failed != expected.failed:
        return f"its status counts {status.failed} failures, and there were {expected.failed}"
    if status.completed_indexes and set(status.completed_indexes) != expected.completed_indexes:
        return f"its status lists the completed indexes {status.completed_indexes!s:.80}"
    return None


def _late_or_deleted(job: Job, history: JobHistory) -> str | None:
    if any(pod.was_deleted for pod in history.pods):
        return "not all of its pods ran to their end"
    if history.pods and (deadline := job.spec.active_deadline) is not None:
        start = history.pods[0].started_at  # Not the status's time, which the controller writes.
        if max(pod.ended_at for pod in history.pods) > start + deadline + CLOCK_SLACK:
            return f"its pods ran past its activeDeadlineSeconds of {deadline}"
    return None


def _hint(history: JobHistory) -> str:
    deleted = next((pod.name for pod in history.pods if pod.was_deleted), None)
    return f". The pod {deleted} was deleted before it ended" if deleted else ""
