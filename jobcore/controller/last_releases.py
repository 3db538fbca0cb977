"""At a clean stop, releasing the pods of finished and deleted Jobs. No controller may follow us.

A Job is Complete before its last pods are released, and a program may stop as soon as it sees that,
or as soon as it has deleted the Job. The pods of a running Job keep the finalizer.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Container, Iterable
from contextlib import suppress

from jobcore.backend import ApiError, BackendError
from jobcore.clock import Clock
from jobcore.controller.view import JobKey, View

logger = logging.getLogger(__name__)

REREAD_SECONDS, RELEASE_SECONDS = 2, 10
_JOBS_AT_ONCE = 32
_RETRY_SECONDS = 0.2

Visit = Callable[[JobKey], Awaitable[object]]


async def release_last_pods(
    view: View, clock: Clock, reconcile: Visit, others_jobs: Container[JobKey]
) -> None:
    """`others_jobs` are known to be run by another controller, which releases their pods."""

    def is_running(key: JobKey) -> bool:
        job = view.job(key)
        return job is not None and not (job.deleting or job.status.outcome)

    async def reread(key: JobKey) -> None:
        await view.jobs.refresh(key.namespace, key.name)

    async def release(key: JobKey) -> None:
        # Repeat: one sync releases a limited number of pods, and a stale pod's release fails.
        before = None
        while (pods := view.tracked_pods(key)) and pods != before and not is_running(key):
            before = pods
            await reconcile(key)

    # The watch may not have shown a deletion yet.
    await _visit_all(
        filter(is_running, view.keys_with_tracked_pods()), reread, clock, REREAD_SECONDS
    )
    ours = (key for key in view.keys_with_tracked_pods() if key not in others_jobs)
    await _visit_all(ours, release, clock, RELEASE_SECONDS)


async def _visit_all(keys: Iterable[JobKey], visit: Visit, clock: Clock, seconds: float) -> None:
    pending = list(keys)

    async def work_through() -> None:
        while pending:
            key = pending.pop()
            try:
                await visit(key)
            except BackendError as error:
                logger.warning("Pods of %s may keep their finalizer: %s", key, error)
                if _may_pass(error):
                    await clock.sleep(max(error.retry_after, _RETRY_SECONDS))
                    pending.insert(0, key)

    if pending:
        with suppress(TimeoutError):
            async with clock.shutdown_timeout(seconds):
                await asyncio.gather(*(work_through() for _ in range(_JOBS_AT_ONCE)))


def _may_pass(error: BackendError) -> bool:
    return error.may_have_applied or (isinstance(error, ApiError) and error.code == 429)
