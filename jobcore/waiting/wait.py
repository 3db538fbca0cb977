"""wait_for_job: find a Job, and follow it."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from jobcore.backend import Backend, TransportError
from jobcore.model.kind import JobKind
from jobcore.model.wire import format_duration
from jobcore.waiting.follower import MAX_STREAMS, READ_TIME, Deadline, Follower
from jobcore.waiting.logs.files import LogFolder
from jobcore.waiting.lookup import find_job
from jobcore.waiting.summaries import Progress, WaitResult


async def wait_for_job(
    backend: Backend,
    name: str,
    namespace: str = "default",
    *,
    logs: str | os.PathLike[str] | None = None,
    timeout: float | None = None,
    on_progress: Callable[[Progress], object] | None = None,
    max_streams: int = MAX_STREAMS,
    kind: JobKind | None = None,
) -> WaitResult:
    """Wait until a Job ends, is deleted, or `timeout` seconds pass on the backend's clock.

    The name is a Job's, or failing that a BatchJob's. For a custom resource give its `kind`.
    With `logs`, each container run's output is saved in that folder; `max_streams` runs are
    followed at once and any more are polled.
    `on_progress` must not block, and what it raises ends the wait.

    Raises ValueError for an impossible argument, OSError if the folder cannot be written to, and
    BackendError if the Job or its pods cannot be read at the start: ApiError 404 for no such Job.
    Later errors from the backend are retried.
    """
    deadline = Deadline(backend.clock, timeout)
    try:
        async with deadline.limit(at_least=READ_TIME):
            job = await find_job(backend, name, namespace, kind)
    except TimeoutError:
        waited = format_duration(max(timeout or 0, READ_TIME))
        raise TransportError(f"the API server did not answer in {waited}") from None
    folder = None if logs is None else LogFolder(Path(logs))
    return await Follower(backend, job, on_progress, folder, max_streams).run(deadline)
