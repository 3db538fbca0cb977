"""Following one Job and its pods to the end."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    nullcontext,
    suppress,
)
from functools import partial
from typing import Literal, NoReturn

from jobcore.backend import ApiError, Backend, BackendError
from jobcore.clock import Clock
from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.pod import Cause
from jobcore.model.resources import PODS
from jobcore.model.wire import Json
from jobcore.runtime import Informer
from jobcore.runtime.service import background
from jobcore.waiting.job_facts import is_pod_of
from jobcore.waiting.job_summary import concluded_by, summarize
from jobcore.waiting.logs.copier import Connections
from jobcore.waiting.logs.files import LogFolder
from jobcore.waiting.logs.saver import LogSaver
from jobcore.waiting.lookup import (
    explain_slow_start,
    list_all,
    list_events,
    pod_selector,
    server_lead,
)
from jobcore.waiting.seen_pod import SeenPod
from jobcore.waiting.stalls import find_stall, needs_events
from jobcore.waiting.summaries import Progress, WaitResult

MAX_STREAMS = 200
# The seconds that the first read of a Job and the last read of its pods get, whatever the timeout.
READ_TIME = 5.0
_STALL_CHECK_INTERVAL = 5.0

_Outcome = Literal["Complete", "Failed", "Deleted", "Timeout"]
_DECIDED: dict[str, _Outcome] = {
    "Complete": "Complete",
    "SuccessCriteriaMet": "Complete",
    "Failed": "Failed",
    "FailureTarget": "Failed",
}


class Deadline:
    """One timeout, shared by several steps."""

    def __init__(self, clock: Clock, timeout: float | None) -> None:
        if timeout is not None and not timeout >= 0:
            raise ValueError("timeout must not be negative")
        self._clock = clock
        self._end = None if timeout is None else clock.monotonic() + timeout

    def limit(self, at_least: float = 0) -> AbstractAsyncContextManager[None]:
        if self._end is None:
            return nullcontext()
        return self._clock.timeout(max(self._end - self._clock.monotonic(), at_least))


class Follower:
    """Follows one Job, by its UID, from a version that has been read already."""

    def __init__(
        self,
        backend: Backend,
        job: Job,
        on_progress: Callable[[Progress], object] | None = None,
        folder: LogFolder | None = None,
        max_streams: int = MAX_STREAMS,
    ) -> None:
        self._backend = backend
        self._on_progress = on_progress
        self._job = job
        self._summary = summarize(job)
        self._stall: Cause | None = None
        self._events: list[Json] | None = None
        self._may_list_events = True
        self._pods_known = False
        self._server_lead = 0.0
        self._pods: dict[str, SeenPod] = {}
        self._outcome: _Outcome = "Timeout"
        self._over = asyncio.Event()
        self._crash: Exception | None = None
        self._warned: set[str] = set()

        self._selector = pod_selector(job)
        namespace = self._job.namespace
        self._job_informer = Informer(
            backend,
            job.kind.resource,
            namespaces=[namespace],
            field_selector=f"metadata.name={self._job.name}",
            parse=partial(Job.from_json, kind=job.kind),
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

    async def run(self, deadline: Deadline) -> WaitResult:
        self._report(Progress(self._summary))
        self._job_changed(self._job)
        async with self._saver or nullcontext(), AsyncExitStack() as informers:
            with suppress(TimeoutError):
                async with deadline.limit(at_least=READ_TIME):
                    # The Job first: its TTL may remove it while a long list of pods is read.
                    if not self._over.is_set():
                        await informers.enter_async_context(self._job_informer)
                        self._job_changed(
                            self._job_informer.get(self._job.namespace, self._job.name)
                        )
                    await informers.enter_async_context(self._pod_informer)
                    self._pods_known = True
                    if not self._over.is_set():
                        self._server_lead = await server_lead(self._backend)
                async with deadline.limit(), background(self._keep_explaining()):
                    await self._over.wait()
                async with deadline.limit(at_least=READ_TIME):
                    await self._catch_up()
                    if self._saver and not self._crash:
                        await self._saver.drain()
            if not self._over.is_set() and self._pods_known:
                # A short timeout may have left no time to read the events.
                if self._events is None and needs_events(self._job):
                    await self._read_events()
                await self._explain()
        if self._crash:
            raise self._crash
        return self._result()

    def _job_changed(self, job: Job | None) -> None:
        if self._over.is_set():
            return
        if job is None or job.uid != self._job.uid:
            # A watch that was down may have missed the last step before a TTL removed the Job.
            self._end(_DECIDED.get(self._summary.state, "Deleted"))
            return
        # Our own reason must not outlast a new pod, or the condition that it agreed with.
        if job.status.active > self._job.status.active or self._job.status.condition(keys.WAITING):
            self._stall = None
        self._job = job
        self._summarize()
        if job.status.outcome:
            self._end(job.status.outcome)

    def _summarize(self) -> None:
        if (summary := summarize(self._job, self._stall)) != self._summary:
            self._summary = summary
            self._report(Progress(summary))

    async def _keep_explaining(self) -> NoReturn:
        # At intervals, since a stall is the absence of changes.
        while True:
            if needs_events(self._job):
                await self._read_events()
            await self._explain()
            await self._backend.clock.sleep(_STALL_CHECK_INTERVAL, background=True)

    async def _explain(self) -> None:
        pods = [seen.pod for seen in self._pods.values() if not seen.gone]
        now = self._backend.clock.now() + self._server_lead
        if self._may_list_events and not self._job.status.condition(keys.WAITING):
            async with self._reading_events():
                pods = await explain_slow_start(self._backend, pods, now)
        self._stall = find_stall(self._job, pods, self._events or (), now)
        self._summarize()

    async def _read_events(self) -> None:
        if self._may_list_events:
            async with self._reading_events():
                self._events = await list_events(self._backend, self._job)

    @asynccontextmanager
    async def _reading_events(self) -> AsyncIterator[None]:
        """If they can be had. A wait works without them."""
        try:
            async with self._backend.clock.timeout(READ_TIME):
                yield
        except (BackendError, TimeoutError) as error:
            self._may_list_events = not (isinstance(error, ApiError) and error.code == 403)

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
        elif new and is_pod_of(self._job, new.pod):
            self._record(new)

    def _record(self, pod: SeenPod) -> None:
        known = self._pods.get(pod.summary.uid)
        self._pods[pod.summary.uid] = pod
        if self._saver:
            self._saver.update(pod)
        if known is None or known.summary != pod.summary:
            self._report(Progress(self._summary, pod.summary))

    async def _catch_up(self) -> None:
        """Read what the watches may not have shown. The result stands without it."""
        with suppress(BackendError, TimeoutError):
            async with self._backend.clock.timeout(READ_TIME):
                namespace, selector = self._job.namespace, self._selector
                async for pod in list_all(self._backend, PODS, namespace, label_selector=selector):
                    self._pod_informer.observe(pod)
        if self._outcome == "Deleted":
            await self._read_events()
            for event in self._events or ():
                self._summary = concluded_by(event, self._summary)
            self._outcome = _DECIDED.get(self._summary.state, "Deleted")

    def _log_failed(self, pod: str, error: str) -> None:
        # One cause, such as a missing permission or a full disk, hits every pod alike.
        cause = error.replace(pod, "")
        if cause not in self._warned:
            self._warned.add(cause)
            self._report(Progress(self._summary, warning=f"cannot save a log of {pod}: {error}"))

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
        seen = sorted(
            self._pods.values(), key=lambda each: (each.pod.index or 0, each.pod.created_at)
        )
        pods = (pod.summary for pod in seen)
        if self._saver:
            return WaitResult(self._outcome, self._summary, tuple(map(self._saver.with_logs, pods)))
        return WaitResult(self._outcome, self._summary, tuple(pods))
