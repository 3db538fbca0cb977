"""Following one Job and its pods to the end."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Literal

from jobcore.backend import ApiError, Backend, BackendError, TransportError
from jobcore.clock import Clock
from jobcore.model import keys
from jobcore.model.resources import BATCH_JOBS, EVENTS, JOBS, PODS, Resource
from jobcore.model.selector import Selector
from jobcore.model.wire import Json, format_duration
from jobcore.runtime import Informer
from jobcore.runtime.reflector import list_pages
from jobcore.waiting.copier import Connections
from jobcore.waiting.files import LogFolder
from jobcore.waiting.observations import SeenPod, concluded_by, summarize_job
from jobcore.waiting.saver import LogSaver
from jobcore.waiting.summaries import JobSummary, Progress, WaitResult

MAX_STREAMS = 200
# The time that the first look at a Job and the last look at its pods get, whatever the timeout.
_LOOK = 5.0
_NAME = re.compile(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?")

_Outcome = Literal["Complete", "Failed", "Deleted", "Timeout"]
_DECIDED: dict[str, _Outcome] = {
    "Complete": "Complete",
    "SuccessCriteriaMet": "Complete",
    "Failed": "Failed",
    "FailureTarget": "Failed",
}


async def wait_for_job(
    backend: Backend,
    name: str,
    namespace: str = "default",
    *,
    resource: Resource | None = None,
    logs: str | os.PathLike[str] | None = None,
    timeout: float | None = None,
    on_progress: Callable[[Progress], object] | None = None,
    max_streams: int = MAX_STREAMS,
) -> WaitResult:
    """Wait until a Job ends, is deleted, or `timeout` seconds pass on the backend's clock.

    Without `resource` the name is a Job's, or failing that a BatchJob's. With `logs`, each
    container run's output is saved in that folder; `max_streams` runs are followed at once and
    any more are polled. `on_progress` must not block, and what it raises ends the wait.

    Raises ValueError for an impossible argument, OSError if the folder cannot be written to, and
    BackendError if the Job or its pods cannot be read at the start: ApiError 404 for no such Job.
    Later errors from the backend are retried.
    """
    for what, text in (("Job name", name), ("namespace", namespace)):
        if not _NAME.fullmatch(text):
            raise ValueError(f"{text!r} is no {what}: use lower-case letters, digits, - and .")
    if timeout is not None and not timeout >= 0:
        raise ValueError("timeout must not be negative")

    deadline = _Deadline(backend.clock, timeout)
    try:
        async with deadline.limit(at_least=_LOOK):
            resource, job = await _find(backend, namespace, name, resource)
    except TimeoutError:
        waited = format_duration(max(timeout or 0, _LOOK))
        raise TransportError(f"the API server did not answer in {waited}") from None
    folder = None if logs is None else LogFolder(Path(logs))
    return await _Wait(backend, resource, job, folder, max_streams, on_progress).run(deadline)


async def _find(
    backend: Backend, namespace: str, name: str, resource: Resource | None
) -> tuple[Resource, Json]:
    try:
        return resource or JOBS, await backend.get(resource or JOBS, namespace, name)
    except ApiError as error:
        if resource is None and error.code in (403, 404):
            with suppress(ApiError):
                return BATCH_JOBS, await backend.get(BATCH_JOBS, namespace, name)
        raise


def _pod_selector(resource: Resource, job: Json) -> str:
    """It only narrows the watch: a pod's owner says whether it is the Job's."""
    spec = job.get("spec") or {}
    if resource == JOBS:
        return str(Selector.from_json(spec.get("selector") or {}))
    # No API server has checked a custom resource's own selector.
    return "" if spec.get("manualSelector") else f"{keys.CONTROLLER_UID}={job['metadata']['uid']}"


class _Deadline:
    def __init__(self, clock: Clock, timeout: float | None) -> None:
        self._clock = clock
        self._end = None if timeout is None else clock.monotonic() + timeout

    def limit(self, at_least: float = 0) -> AbstractAsyncContextManager[None]:
        if self._end is None:
            return nullcontext()
        return self._clock.timeout(max(self._end - self._clock.monotonic(), at_least))


class _Wait:
    def __init__(
        self,
        backend: Backend,
        resource: Resource,
        job: Json,
        folder: LogFolder | None,
        max_streams: int,
        on_progress: Callable[[Progress], object] | None,
    ) -> None:
        self._backend = backend
        self._on_progress = on_progress
        self._job = summarize_job(resource.kind, job)
        self._pods: dict[str, SeenPod] = {}
        self._outcome: _Outcome = "Timeout"
        self._over = asyncio.Event()
        self._crash: Exception | None = None
        self._warned: set[str] = set()

        self._selector = _pod_selector(resource, job)
        namespace = self._job.namespace
        self._job_informer = Informer(
            backend,
            resource,
            namespaces=[namespace],
            field_selector=f"metadata.name={self._job.name}",
            parse=partial(summarize_job, resource.kind),
            on_change=lambda _, new: self._job_changed(new),
        )
        self._pod_informer = Informer(
            backend,
            PODS,
            namespaces=[namespace],
            label_selector=self._selector,
            parse=SeenPod.from_json,
            on_change=self._pod_changed,
        )
        connections = Connections(backend, namespace, max_streams)
        self._saver = folder and LogSaver(connections, folder, self._log_failed, self._crashed)

    async def run(self, deadline: _Deadline) -> WaitResult:
        self._report(Progress(self._job))
        self._job_changed(self._job)
        async with self._saver or nullcontext(), AsyncExitStack() as informers:
            with suppress(TimeoutError):
                async with deadline.limit(at_least=_LOOK):
                    # The Job first: its TTL may remove it while a long list of pods is read.
                    if not self._over.is_set():
                        await informers.enter_async_context(self._job_informer)
                        self._job_changed(
                            self._job_informer.get(self._job.namespace, self._job.name)
                        )
                    await informers.enter_async_context(self._pod_informer)
                async with deadline.limit():
                    await self._over.wait()
                async with deadline.limit(at_least=_LOOK):
                    await self._catch_up()
                    if self._saver and not self._crash:
                        await self._saver.drain()
        if self._crash:
            raise self._crash
        return self._result()

    def _job_changed(self, job: JobSummary | None) -> None:
        if self._over.is_set():
            return
        if job is None or job.uid != self._job.uid:
            # A watch that was down may have missed the last step before a TTL removed the Job.
            self._end(_DECIDED.get(self._job.state, "Deleted"))
            return
        if job != self._job:
            self._job = job
            self._report(Progress(job))
        if job.state in ("Complete", "Failed"):
            self._end(_DECIDED[job.state])

    def _pod_changed(self, old: SeenPod | None, new: SeenPod | None) -> None:
        if (
            old
            and old.summary.uid in self._pods
            and not (new and new.summary.uid == old.summary.uid)
        ):
            self._record(self._pods[old.summary.uid].removed())
        # A pod that the Job once owned stays of interest: deleting a Job can orphan its pods.
        if new and (known := self._pods.get(new.summary.uid)):
            self._record(new.after(known))
        elif new and new.owner == self._job.uid:
            self._record(new)

    def _record(self, pod: SeenPod) -> None:
        known = self._pods.get(pod.summary.uid)
        self._pods[pod.summary.uid] = pod
        if self._saver:
            self._saver.update(pod)
        if known is None or known.summary != pod.summary:
            self._report(Progress(self._job, pod.summary))

    async def _catch_up(self) -> None:
        """Read what the watches may not have shown. The result stands without it."""
        with suppress(BackendError, TimeoutError):
            async with self._backend.clock.timeout(_LOOK):
                async for pod in self._list(PODS, label_selector=self._selector):
                    self._pod_informer.observe(pod)
                if self._outcome == "Deleted":
                    ours = f"involvedObject.uid={self._job.uid}"
                    async for event in self._list(EVENTS, field_selector=ours):
                        self._job = concluded_by(event, self._job)
                        self._outcome = _DECIDED.get(self._job.state, "Deleted")

    async def _list(self, resource: Resource, **selectors: str) -> AsyncIterator[Json]:
        async for page in list_pages(self._backend, resource, self._job.namespace, **selectors):
            for item in page["items"] or ():
                yield item

    def _log_failed(self, pod: str, error: str) -> None:
        # One cause, such as a missing permission or a full disk, hits every pod alike.
        cause = error.replace(pod, "")
        if cause not in self._warned:
            self._warned.add(cause)
            self._report(Progress(self._job, warning=f"cannot save a log of {pod}: {error}"))

    def _report(self, progress: Progress) -> None:
        if self._on_progress and not self._crash:
            try:
                self._on_progress(progress)
            except Exception as error:
                self._crashed(error)

    def _crashed(self, error: Exception) -> None:
        """Carry an error from a callback or a task to the caller."""
        self._crash = self._crash or error
        self._over.set()

    def _end(self, outcome: _Outcome) -> None:
        self._outcome = outcome
        self._over.set()

    def _result(self) -> WaitResult:
        seen = sorted(self._pods.values(), key=lambda pod: (pod.summary.index or 0, pod.created))
        pods = (pod.summary for pod in seen)
        if self._saver:
            return WaitResult(self._outcome, self._job, tuple(map(self._saver.with_logs, pods)))
        return WaitResult(self._outcome, self._job, tuple(pods))
