"""Which controller runs a Job. Only jobcore heeds its annotations, and the others say nothing."""

from contextlib import suppress

from jobcore.backend import ApiError, Backend
from jobcore.job import Job
from jobcore.model import keys
from jobcore.waiting.job_facts import is_jobcores, names_jobcore
from jobcore.waiting.lookup import list_pods


async def is_run_by_jobcore(backend: Backend, job: Job) -> bool:
    pods = []
    if not names_jobcore(job):
        with suppress(ApiError):  # The ledger may still tell.
            pods = await list_pods(backend, job)
    return is_jobcores(job, pods)


def other_manager(job: Job) -> str | None:
    """Whose a Job is if it is not jobcore's. None stands for the built-in controller."""
    return None if job.spec.managed_by == keys.BUILTIN_MANAGER else job.spec.managed_by
