"""How Jobs are doing: their progress, their failures by reason, and what they wait for."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from attrs import evolve, field, frozen

from jobcore.backend import ApiError, Backend
from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.batch_job import BATCH_JOB
from jobcore.model.kind import JOB, JobKind
from jobcore.model.pod import Pod
from jobcore.model.policy import DEFAULT_POLICY, Policy
from jobcore.model.resources import EVENTS, PODS
from jobcore.model.wire import Json, parse_time
from jobcore.operations.manager import other_manager
from jobcore.sync.explain import describe_failure
from jobcore.sync.rules import pending_timeout, terminating_timeout
from jobcore.waiting.job_facts import is_jobcores, is_pod_of
from jobcore.waiting.job_summary import summarize
from jobcore.waiting.lookup import (
    check_name,
    explain_slow_start,
    find_job,
    list_all,
    pod_selector,
    server_lead,
)
from jobcore.waiting.retries import next_retry
from jobcore.waiting.stalls import find_stall, needs_events
from jobcore.waiting.summaries import JobSummary


@frozen(kw_only=True)
class JobReport:
    """A Job's summary, and what its pods and events add to it.

    `manager` is "jobcore", "built-in", or another controller's spec.managedBy. `failures` counts
    the failed pods that remain, were lost or timed out, by reason, ignored ones too, the commonest
    first. `failures_gone` is how many more the Job has counted. `restarts` are those of its pods'
    containers. `next_retry` is when a pod that is being held back is due. `warnings` say what could
    not be read. Times are by the API server's clock.
    """

    job: JobSummary
    manager: str
    created_at: float
    read_at: float
    failures: Mapping[str, int] = field(factory=dict)
    failures_gone: int = 0
    last_failure: str = ""
    restarts: int = 0
    next_retry: float | None = None
    warnings: tuple[str, ...] = ()


async def describe_job(
    backend: Backend,
    name: str,
    namespace: str = "default",
    *,
    kind: JobKind | None = None,
    policy: Policy = DEFAULT_POLICY,
) -> JobReport:
    """Report on one Job, whichever controller runs it. Raises ApiError 404 for no such Job.

    `policy` is the controller's own, from which the time of the next retry follows.
    """
    job = await find_job(backend, name, namespace, kind, policy)
    (report,) = await _reports(backend, namespace, [job])
    return report


async def describe_jobs(
    backend: Backend,
    namespace: str | None = "default",
    *,
    kind: JobKind | None = None,
    selector: str = "",
    policy: Policy = DEFAULT_POLICY,
) -> list[JobReport]:
    """Report on the Jobs that match a label `selector`, by namespace and name.

    A `namespace` of None means all. With no `kind`, they are the Jobs and the BatchJobs. Pods and
    events are each listed once, however many Jobs there are.
    """
    if namespace is not None:
        check_name("namespace", namespace)
    jobs: list[Job] = []
    for each in [kind] if kind else [JOB, BATCH_JOB]:
        try:
            async for obj in list_all(backend, each.resource, namespace, label_selector=selector):
                jobs.append(Job.from_json(obj, kind=each, policy=policy))
        except ApiError as error:
            # Most clusters have no BatchJobs, and there RBAC refuses before the server looks.
            if kind or each is JOB or error.code not in (403, 404):
                raise
    jobs.sort(key=lambda job: (job.namespace, job.name))
    return await _reports(backend, namespace, jobs) if jobs else []


async def _reports(backend: Backend, namespace: str | None, jobs: Sequence[Job]) -> list[JobReport]:
    warnings: list[str] = []
    pods: dict[str, list[Pod]] | None = None
    events: dict[str, list[Json]] = {}
    with _if_permitted("pods", warnings):
        pods = await _pods_by_job(backend, namespace, jobs)
    now = await server_lead(backend) + backend.clock.now()
    with _if_permitted("events", warnings):
        if any(map(needs_events, jobs)):
            events = await _warnings_by_job(backend, namespace, jobs)
        for job in jobs:
            if pods and not job.status.condition(keys.WAITING):
                pods[job.uid] = await explain_slow_start(backend, pods[job.uid], now)
    reports = [
        _report(job, (pods or {}).get(job.uid, ()), events.get(job.uid, ()), now) for job in jobs
    ]
    if pods is None:  # They need not be gone.
        reports = [evolve(report, failures_gone=0) for report in reports]
    return [evolve(report, warnings=tuple(warnings)) for report in reports]


@contextmanager
def _if_permitted(what: str, warnings: list[str]) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.code != 403:
            raise
        warnings.append(f"listing {what} is not permitted, so some reasons may be missing")


async def _pods_by_job(
    backend: Backend, namespace: str | None, jobs: Sequence[Job]
) -> dict[str, list[Pod]]:
    pods: dict[str, list[Pod]] = {job.uid: [] for job in jobs}
    async for obj in list_all(backend, PODS, namespace, label_selector=_pod_selector(jobs)):
        if (pod := Pod.from_json(obj)).owner and pod.owner.uid in pods:
            pods[pod.owner.uid].append(pod)
    return {job.uid: [pod for pod in pods[job.uid] if is_pod_of(job, pod)] for job in jobs}


async def _warnings_by_job(
    backend: Backend, namespace: str | None, jobs: Sequence[Job]
) -> dict[str, list[Json]]:
    events: dict[str, list[Json]] = {job.uid: [] for job in jobs}
    selector = "type=Warning" + (f",involvedObject.uid={jobs[0].uid}" if len(jobs) == 1 else "")
    async for event in list_all(backend, EVENTS, namespace, field_selector=selector):
        if (uid := event["involvedObject"].get("uid")) in events:
            events[uid].append(event)
    return events


def _pod_selector(jobs: Sequence[Job]) -> str:
    selectors = [pod_selector(job) for job in jobs]
    if len(selectors) == 1:
        return selectors[0]
    generated = all(each.startswith(f"{keys.CONTROLLER_UID}=") for each in selectors)
    return keys.CONTROLLER_UID if generated else ""


def _report(job: Job, pods: Collection[Pod], events: Iterable[Json], now: float) -> JobReport:
    failed = [pod for pod in pods if pod.phase == "Failed" and not pod.dismissed]
    # A pod can be counted as soon as it is deleted or stopped, before it has a final phase.
    ending = sum(not (pod.live or pod.finished or pod.dismissed) for pod in pods)
    reasons = Counter(sorted(map(_failure_reason, failed)))
    # jobcore deletes these pods itself, so the ledger counts them.
    for rule in (pending_timeout, terminating_timeout):
        reasons |= Counter({rule.REASON: rule.count(job.ledger)})
    latest = max(failed, key=lambda pod: (pod.ended_at, pod.name), default=None)
    return JobReport(
        job=summarize(job, find_stall(job, pods, events, now)),
        manager="jobcore" if is_jobcores(job, pods) else other_manager(job) or "built-in",
        created_at=parse_time(job.source["metadata"]["creationTimestamp"]),
        read_at=now,
        failures=dict(reasons.most_common()),
        failures_gone=max(0, job.status.failed - reasons.total() - ending),
        last_failure=job.ledger.last_failure or (describe_failure(latest) if latest else ""),
        restarts=sum(pod.restarts for pod in pods),
        next_retry=next_retry(job, pods, now),
    )


def _failure_reason(pod: Pod) -> str:
    return next(iter(pod.reasons), "Stopped" if pod.stop_reason else "Unknown")
