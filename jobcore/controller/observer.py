"""Telling the world what the controller does: events, logs, metrics and the on_finished hook."""

import asyncio
import inspect
import logging
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Literal, Protocol, TypeAlias, runtime_checkable

from jobcore.backend import Backend, BackendError
from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.pod import Pod
from jobcore.runtime.events import EventRecorder
from jobcore.runtime.queue import QueueMetrics
from jobcore.runtime.service import Service
from jobcore.sync.actions import Action, RecordEvent

logger = logging.getLogger(__name__)

HOOK_GRACE_SECONDS = 5
OnFinished: TypeAlias = Callable[[Job], object]


class Metrics(Protocol):
    """What jobcore.metrics.PrometheusMetrics provides. Its `waiting_changed` is optional."""

    def queue(self, name: str) -> QueueMetrics: ...
    def synced(self, job: Job, actions: Sequence[Action], seconds: float, ok: bool) -> None: ...
    def job_changed(self, old: Job, new: Job) -> None: ...
    def pod_created(self, job: Job, ok: bool) -> None: ...


@runtime_checkable
class _CountsWaiting(Protocol):
    """What a Metrics may offer as well."""

    def waiting_changed(self, reason: str, change: int) -> None: ...


class Observer(Service):
    def __init__(
        self, backend: Backend, metrics: Metrics | None, on_finished: OnFinished | None
    ) -> None:
        self._recorder = EventRecorder(backend, "jobcore")
        self._metrics = metrics
        self._gauge = metrics if isinstance(metrics, _CountsWaiting) else None
        self._waiting: Counter[str] = Counter()
        self._on_finished = on_finished
        self._hooks: set[asyncio.Task[None]] = set()

    def announce(self, job: Job, event: RecordEvent) -> None:
        logger.info("%s/%s: %s: %s", job.namespace, job.name, event.reason, event.message)
        self._record(job, event.type, event.reason, event.message)

    def created(self, job: Job, pod_name: str) -> None:
        logger.debug("%s/%s: created pod %s", job.namespace, job.name, pod_name)
        self._record(job, "Normal", "SuccessfulCreate", f"Created pod: {pod_name}")
        if self._metrics:
            self._metrics.pod_created(job, True)

    def create_failed(self, job: Job, error: BackendError) -> None:
        self.announce(job, RecordEvent("Warning", "FailedCreate", f"Error creating: {error}"))
        if self._metrics:
            self._metrics.pod_created(job, False)

    def deleted(self, job: Job, pod: Pod) -> None:
        logger.debug("%s/%s: deleted pod %s", job.namespace, job.name, pod.name)
        self._record(job, "Normal", "SuccessfulDelete", f"Deleted pod: {pod.name}")

    def job_changed(self, old: Job, new: Job) -> None:
        if self._metrics:
            self._metrics.job_changed(old, new)
        if self._on_finished and new.status.outcome and not old.status.outcome:
            # In a task of its own, so that a slow hook holds up no Job.
            task = asyncio.create_task(self._call(self._on_finished, new))
            self._hooks.add(task)
            task.add_done_callback(self._hooks.discard)

    def count_waiting(self, old: Job | None, new: Job | None) -> None:
        """Takes every change to the cache of Jobs, including its first list and deletions."""
        if self._gauge and (before := _waiting_reason(old)) != (after := _waiting_reason(new)):
            for reason, change in ((before, -1), (after, 1)):
                if reason is not None:
                    self._waiting[reason] += change
                    self._gauge.waiting_changed(reason, change)

    def _withdraw_waiting(self) -> None:
        """The metrics outlive this term as leader, and the next term counts its Jobs afresh."""
        gauge, self._gauge = self._gauge, None
        if gauge:
            for reason, count in self._waiting.items():
                gauge.waiting_changed(reason, -count)

    def job_gone(self, uid: str) -> None:
        self._recorder.forget(uid)

    def _record(
        self, job: Job, kind: Literal["Normal", "Warning"], reason: str, message: str
    ) -> None:
        resource = job.kind.resource
        meta = {"namespace": job.namespace, "name": job.name, "uid": job.uid}
        subject = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": meta}
        self._recorder.record(subject, kind, reason, message)

    async def _call(self, hook: OnFinished, job: Job) -> None:
        try:
            if inspect.isawaitable(result := hook(job)):
                await result
        except Exception:
            logger.exception("on_finished failed for %s/%s", job.namespace, job.name)

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        async with self._recorder:
            try:
                yield
            finally:
                self._withdraw_waiting()
                try:
                    if self._hooks:
                        await asyncio.wait(self._hooks, timeout=HOOK_GRACE_SECONDS)
                finally:
                    for task in self._hooks:
                        task.cancel()
                    await asyncio.gather(*self._hooks, return_exceptions=True)


def _waiting_reason(job: Job | None) -> str | None:
    condition = job.status.condition(keys.WAITING) if job else None
    return condition.reason if condition else None
