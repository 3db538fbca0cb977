"""The Job controller: its parts, how they are joined, and their lifetime."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from random import Random

from jobcore.backend import Backend
from jobcore.controller.batch import Wiring
from jobcore.controller.hooks import BeforeCreate
from jobcore.controller.observer import Metrics, Observer, OnFinished
from jobcore.controller.server_time import ServerTime
from jobcore.controller.syncer import JobSyncer
from jobcore.controller.view import JobKey, View
from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.kind import JOB, JobKind
from jobcore.model.policy import DEFAULT_POLICY, Policy
from jobcore.runtime.limiters import ExponentialBackoff
from jobcore.runtime.queue import WorkQueue
from jobcore.runtime.service import Service, background

RETRY_BASE, RETRY_MAX = 1, 60
WRITES_AT_ONCE = 128
SLOW_SYNC_SECONDS = 5


class Controller(Service):
    """Runs Jobs for the length of an `async with`.

    It manages the Jobs whose spec.managedBy is `managed_by`, or is among them; None stands for
    Jobs that name no manager, which is safe only where no built-in controller runs. With a custom
    `kind` it manages every object of that kind. `namespaces` and the label `selector` narrow that.

    `before_create(job, pod)` may change the pod's manifest, or return another. If it raises, the
    create counts as refused. `on_finished(job)` is called when a Job is seen to end. Either may
    be async.

    Entering waits for the caches to fill. It raises ApiError if the server refuses to list, and
    waits out any other failure.
    """

    def __init__(
        self,
        backend: Backend,
        *,
        managed_by: str | Collection[str | None] | None = keys.DEFAULT_MANAGER,
        kind: JobKind = JOB,
        namespaces: Collection[str] = (),
        selector: str = "",
        policy: Policy = DEFAULT_POLICY,
        workers: int = 32,
        before_create: BeforeCreate | None = None,
        on_finished: OnFinished | None = None,
        metrics: Metrics | None = None,
    ) -> None:
        if workers < 1:
            raise ValueError(f"workers must be at least 1, not {workers}")
        managers = [managed_by] if isinstance(managed_by, str | None) else managed_by
        self._clock = backend.clock
        self._workers = workers
        self._processing: asyncio.Task[None] | None = None
        self._queue: WorkQueue[JobKey] = WorkQueue(
            ExponentialBackoff(RETRY_BASE, RETRY_MAX, Random(self._clock.now())),
            clock=self._clock,
            metrics=metrics.queue(kind.resource.kind.lower()) if metrics else None,
        )
        self._view = View(
            backend, kind, managers, namespaces, selector, policy, self._job_changed, self._enqueue
        )
        self._observer = Observer(backend, metrics, on_finished)
        turns = asyncio.Semaphore(WRITES_AT_ONCE)
        wiring = Wiring(
            backend, self._view, self._observer, ServerTime(backend), turns, before_create
        )
        self._syncer = JobSyncer(wiring, self._queue, metrics)

    @property
    def ready(self) -> bool:
        """Whether its caches are filled and its workers are running."""
        return self._processing is not None and not self._processing.done()

    async def run_forever(self) -> None:
        """Wait until cancelled, for a program that has nothing else to do inside the block."""
        if self._processing is None:
            raise RuntimeError("call run_forever() inside `async with Controller(...)`")
        await asyncio.shield(self._processing)

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        try:
            # Jobs first: they decide which pods are worth keeping.
            async with (
                self._observer,
                self._view.jobs,
                self._view.pods,
                background(self._process()) as tasks,
            ):
                self._processing = tasks[0]
                self._syncer.caches_are_filled = True
                yield
        finally:
            self._queue.shut_down()

    async def _process(self) -> None:
        await self._queue.process(
            self._syncer.reconcile, workers=self._workers, patience=SLOW_SYNC_SECONDS
        )

    def _job_changed(self, old: Job | None, new: Job | None) -> None:
        self._syncer.job_changed(old, new)

    def _enqueue(self, key: JobKey) -> None:
        self._syncer.enqueue(key)
