"""Asking jobcore to cancel a Job."""

from jobcore.backend import Backend
from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.kind import JobKind
from jobcore.model.wire import format_duration
from jobcore.operations.errors import JobEnded, OperationRefused
from jobcore.operations.manager import is_run_by_jobcore, may_be_no_job, other_manager
from jobcore.waiting.follower import Deadline, Follower
from jobcore.waiting.job_summary import summarize
from jobcore.waiting.lookup import find_job
from jobcore.waiting.summaries import JobSummary

CANCELLED = "Cancelled"
_LONGEST_REASON = 500


async def cancel_job(
    backend: Backend,
    name: str,
    namespace: str = "default",
    *,
    kind: JobKind | None = None,
    reason: str = "",
    wait: bool = False,
    timeout: float | None = None,
    force: bool = False,
) -> JobSummary:
    """Ask jobcore to fail a Job and to stop its pods, which are kept with their logs.

    It returns the Job as last seen: once the request is stored or, with `wait`, once the Job has
    failed or been deleted. Asking again changes nothing, and the first `reason` stands.

    Raises JobEnded if it is too late, TimeoutError if `wait` takes over `timeout` seconds, and
    ApiError 404 for no such Job. Other controllers ignore the request, so it raises
    OperationRefused unless `force` is set or the Job shows that jobcore runs it.
    """
    if len(reason) > _LONGEST_REASON:
        raise ValueError(f"the reason has {len(reason)} characters, and may have {_LONGEST_REASON}")
    if reason != reason.encode(errors="replace").decode():
        raise ValueError("the reason is not valid text: give it in UTF-8")
    deadline = Deadline(backend.clock, timeout)
    job = await find_job(backend, name, namespace, kind)
    _refuse_if_too_late(summarize(job))
    if job.status.outcome:
        return summarize(job)
    if not force:
        await _refuse_unless_ours(backend, job)
    if keys.CANCEL not in job.settings:
        job = await _annotate(backend, job, reason or "no reason was given")
        _refuse_if_too_late(summarize(job))
    return await _wait_for_end(backend, job, deadline, timeout) if wait else summarize(job)


async def _refuse_unless_ours(backend: Backend, job: Job) -> None:
    insist = "If jobcore does run it, insist (--force)"
    if await may_be_no_job(backend, job):
        raise OperationRefused(
            f"nothing shows that {summarize(job).kind} {job.name} is run as a Job. {insist}"
        )
    if not await is_run_by_jobcore(backend, job):
        manager = other_manager(job) or "the built-in controller"
        raise OperationRefused(
            f"Job {job.name} seems to be run by {manager}, and only jobcore can cancel a Job. "
            f"Suspending or deleting it will stop it, but deletes its running pods too. {insist}"
        )


async def _annotate(backend: Backend, job: Job, reason: str) -> Job:
    # The UID spares a new Job of the same name. A version would conflict with every status write.
    patch = {"metadata": {"uid": job.uid, "annotations": {keys.CANCEL: reason}}}
    reply = await backend.patch(job.kind.resource, job.namespace, job.name, patch)
    return Job.from_json(reply, kind=job.kind)


async def _wait_for_end(
    backend: Backend, job: Job, deadline: Deadline, timeout: float | None
) -> JobSummary:
    result = await Follower(backend, job).run(deadline)
    if result.outcome == "Timeout":
        waited = f"{result.job.kind} {job.name} did not end in {format_duration(timeout or 0)}"
        raise TimeoutError(f"{waited}: {result.job.waiting or 'its pods are still stopping'}")
    if result.outcome == "Complete":
        _refuse_if_too_late(result.job)
    return result.job


def _refuse_if_too_late(job: JobSummary) -> None:
    if job.state in ("Complete", "SuccessCriteriaMet"):
        raise JobEnded(f"{job.kind} {job.name} was not cancelled: it has already succeeded")
    if job.state == "Failed" and job.reason != CANCELLED:
        raise JobEnded(f"{job.kind} {job.name} was not cancelled: it had failed ({job.reason})")
