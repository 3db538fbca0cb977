"""The Job controller: its options, and how its pieces make one control loop of the runtime."""

from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from contextlib import asynccontextmanager
from random import Random

from attrs import evolve

from jobcore.backend import Backend
from jobcore.controller.batch import Dependencies
from jobcore.controller.hooks import BeforeCreate
from jobcore.controller.observer import Metrics, Observer, OnFinished
from jobcore.controller.server_time import ServerTime
from jobcore.controller.syncer import JobSyncer, SyncFunction
from jobcore.controller.view import JobKey, View
from jobcore.controller.window import WriteWindow
from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.kind import JOB, JobKind
from jobcore.model.policy import DEFAULT_POLICY, Policy
from jobcore.model.resources import EVENTS, JOBS, PODS
from jobcore.runtime.manager import ControlLoop, ManagerContext, Runnable, RunnableGroup
from jobcore.runtime.queue import ExponentialBackoff, WorkQueue
from jobcore.runtime.rights import EVENTS_RIGHT, Right, finalizers_right
from jobcore.runtime.service import Service
from jobcore.sync.job import sync_job

RETRY_BASE, RETRY_MAX = 1, 60
SLOW_SECONDS = 5
GRACE_SECONDS = 3  # A sync is safe to cut short, and releasing the last pods needs the time.


class Controller(Service, Runnable):
    """Runs Jobs for the length of an `async with`, or inside a `jobcore.runtime.Manager`.

    It manages the Jobs whose spec.managedBy is `managed_by`, or is among them; None stands for
    Jobs that name no manager, which is safe only where no built-in controller runs. With a custom
    `kind` it manages every object of that kind. `namespaces` and the label `selector` narrow that.

    `before_create(job, pod)` may change the pod's manifest, or return another. If it raises, the
    create counts as refused. `on_finished(job)` is called when a Job is seen to end. Either may
    be async. `sync(state)` decides in the place of `sync_job`, and may call it.

    Entering waits for the caches to fill. It raises ApiError if the server refuses to list, and
    waits out any other failure. Do not enter a Controller that you give to a Manager. There it
    writes only while the Manager holds its lease, and uses the Manager's `namespaces` and metrics
    unless it has its own.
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
        sync: SyncFunction | None = None,
    ) -> None:
        if workers < 1:
            raise ValueError(f"workers must be at least 1, not {workers}")
        self._backend = backend
        self._managers = [managed_by] if isinstance(managed_by, str | None) else managed_by
        self._kind, self._namespaces, self._selector = kind, namespaces, selector
        self._policy, self._workers, self._metrics = policy, workers, metrics
        self._before_create, self._on_finished = before_create, on_finished
        self._sync = sync or sync_job
        self._loop: ControlLoop[JobKey] | None = None
        self._own_group: RunnableGroup | None = None

    @property
    def ready(self) -> bool:
        """Whether its caches are filled and its workers are running."""
        return self._loop is not None and self._loop.running

    async def run_forever(self) -> None:
        """Wait until cancelled, for a program that has nothing else to do inside the block."""
        if self._own_group is None:
            raise RuntimeError("call run_forever() inside `async with Controller(...)`")
        await self._own_group.until_failure()

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        async with RunnableGroup(ManagerContext(self._backend), [self]) as self._own_group:
            yield

    def _rights(self) -> Iterable[Right]:
        resource = self._kind.resource
        rights = [
            # Kubernetes honours ttlSecondsAfterFinished only on its own Jobs.
            Right(resource, "get list watch" if resource == JOBS else "get list watch delete"),
            Right(resource, "update", "status"),
            Right(PODS, "get list watch create patch delete"),
            EVENTS_RIGHT,
            Right(EVENTS, "list", without_it="a Job will not say why a volume does not mount"),
        ]
        if resource == JOBS:
            loss = "ttl-after-success and ttl-after-failure will not work"
            rights.append(Right(JOBS, "delete", without_it=loss))
        rights.append(finalizers_right(resource))
        return [evolve(each, namespaces=self._namespaces) for each in rights]

    def _check_joins(self, backend: Backend, others: Sequence[object]) -> None:
        if backend is not self._backend:
            raise ValueError("give the Controller the same backend as its Manager")

    def _build_loop(self, context: ManagerContext) -> ControlLoop[JobKey]:
        backend, metrics = context.backend, self._metrics or _metrics_of(context)
        self._queue: WorkQueue[JobKey] = WorkQueue(
            ExponentialBackoff(RETRY_BASE, RETRY_MAX, Random(backend.clock.now())),
            clock=backend.clock,
            metrics=metrics.queue(self._kind.resource.kind.lower()) if metrics else None,
        )
        self._view = view = View(
            backend,
            self._kind,
            self._managers,
            self._namespaces or context.namespaces,
            self._selector,
            self._policy,
            self._job_changed,
            self._enqueue,
        )
        self._observer = observer = Observer(backend, metrics, self._on_finished)
        time, window = ServerTime(backend), WriteWindow(backend)
        dependencies = Dependencies(backend, view, observer, time, window, self._before_create)
        self._syncer = JobSyncer(dependencies, self._queue, metrics, self._sync)
        self._loop = ControlLoop(
            self._queue,
            self._syncer.reconcile,
            self._workers,
            [view.jobs, view.pods],
            self._syncer.serving(),
            grace=GRACE_SECONDS,
            slow_after=SLOW_SECONDS,
        )
        return self._loop

    def _job_changed(self, old: Job | None, new: Job | None) -> None:
        self._observer.count_waiting(old, new)
        self._syncer.caches_are_filled = self.ready
        self._syncer.job_changed(old, new)

    def _enqueue(self, key: JobKey, routine: bool) -> None:
        self._syncer.enqueue(key, routine=routine)


def _metrics_of(context: ManagerContext) -> Metrics | None:
    if context.metrics is None:
        return None
    from jobcore.metrics import JobMetrics  # It needs an extra.

    return context.metrics.once(JobMetrics)
