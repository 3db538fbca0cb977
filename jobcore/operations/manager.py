"""Which controller runs a Job. Only jobcore heeds its annotations, and the others say nothing."""

from contextlib import suppress

from jobcore.backend import ApiError, Backend
from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.resources import BATCH_JOBS, JOBS
from jobcore.waiting.job_facts import has_spec, has_traces_of_jobcore, names_jobcore
from jobcore.waiting.lookup import list_pods


async def is_run_by_jobcore(backend: Backend, job: Job) -> bool:
    return names_jobcore(job) or await _shows_traces(backend, job)


async def may_be_no_job(backend: Backend, job: Job) -> bool:
    """A user can name any resource, and without its mapping only our traces show it to be a Job."""
    is_known = job.kind.resource in (JOBS, BATCH_JOBS) or has_spec(job)
    return not (is_known or await _shows_traces(backend, job))


async def _shows_traces(backend: Backend, job: Job) -> bool:
    pods = []
    with suppress(ApiError):  # The ledger may still tell.
        pods = await list_pods(backend, job)
    return has_traces_of_jobcore(job, pods)


def other_manager(job: Job) -> str | None:
    """Whose a Job is if it is not jobcore's. None stands for the built-in controller."""
    return None if job.spec.managed_by == keys.BUILTIN_MANAGER else job.spec.managed_by
