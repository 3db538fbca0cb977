"""The controller: when each Job is synced, and what is remembered between its syncs."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from random import Random

from jobcore.backend import Backend
from jobcore.controller.batch import Batch, BeforeCreate, Wiring
from jobcore.controller.memory import Memory
from jobcore.controller.observer import Metrics, Observer, OnFinished
from jobcore.controller.view import JobKey, View, key_of
from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.kind import JOB, JobKind
from jobcore.model.pod import Pod
from jobcore.model.policy import DEFAULT_POLICY, Policy
from jobcore.runtime.limiters import ExponentialBackoff
from jobcore.runtime.queue import WorkQueue
from jobcore.runtime.service import Service, background
from jobcore.sync.actions import WakeAfter
from jobcore.sync.job import sync_job
from jobcore.sync.state import JobState, WriteMemory

RETRY_BASE, RETRY_MAX = 1, 60
WRITES_AT_ONCE = 128
SLOW_SYNC_SECONDS = 5
BACKLOG = 8  # With so many Jobs waiting for a worker, the controller is busy.
FOREIGN_RECHECK_SECONDS = 30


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
        self._metrics = metrics
        self._memory: dict[JobKey, Memory] = {}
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
        self._wiring = Wiring(backend, self._view, self._observer, turns, before_create)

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
                yield
        finally:
            self._queue.shut_down()

    async def _process(self) -> None:
        await self._queue.process(
            self._reconcile, workers=self._workers, patience=SLOW_SYNC_SECONDS
        )

    def _job_changed(self, old: Job | None, new: Job | None) -> None:
        if old and new and old.uid == new.uid:
            self._observer.job_changed(old, new)
            self._enqueue(key_of(new))
            return
        if old:
            self._observer.job_gone(old.uid)
            self._queue.add(key_of(old))
        if new:
            # Pods that a manual selector matches may be older than the Job, and were not kept.
            manual = new.spec.selector.labels.get(keys.CONTROLLER_UID) != new.uid
            self._memory[key_of(new)] = Memory(needs_overlooked_pods=manual and self.ready)
            self._queue.add(key_of(new))

    def _enqueue(self, key: JobKey) -> None:
        memory = self._memory.get(key)
        if memory and memory.rests_until:
            self._queue.add_after(key, memory.rests_until - self._clock.monotonic())
        else:
            self._queue.add(key)

    async def _reconcile(self, key: JobKey) -> None:
        self._queue.cancel_timer(key)  # Every sync states its next wake-up anew.
        job = self._view.job(key)
        batch = await (self._sync(key, job) if job else self._release_orphans(key))
        if batch and batch.errors:
            raise batch.errors[0]

    async def _sync(self, key: JobKey, job: Job) -> Batch | None:
        memory = self._memory.get(key) or self._memory.setdefault(key, Memory())
        overlooked: list[Pod] = []
        if memory.needs_overlooked_pods and not job.unreadable:
            overlooked = await self._view.list_overlooked(job)
            job = self._view.job(key) or job
        started, pods = self._clock.monotonic(), self._view.pods_of(job, overlooked)
        writes = memory.writes.pruned(job, pods)
        actions = sync_job(JobState(job, pods, self._clock.now(), writes))

        if len(self._queue) >= BACKLOG and (delay := memory.postpone(job, actions, started)) > 0:
            self._queue.add_after(key, delay)
            return None
        memory.pace(job, actions, started)
        if actions and isinstance(wake := actions[-1], WakeAfter):
            self._queue.add_after(key, wake.seconds)
        batch = Batch(self._wiring, job, writes)
        if actions:
            await batch.apply(actions)
        memory.learn(job, actions, batch)
        if batch.was_stale or batch.writes != writes:
            self._enqueue(key)
        if job.status.outcome:
            self._memory.pop(key, None)
        if self._metrics:
            self._metrics.synced(job, actions, self._clock.monotonic() - started, not batch.errors)
        return batch

    async def _release_orphans(self, key: JobKey) -> Batch | None:
        """Sync a key that names no Job of ours."""
        self._memory.pop(key, None)
        if not self._view.held_by(key):
            return None
        # A cache that lacks a Job proves nothing: it may lag, or the Job may be another's.
        live = await self._view.read_live(key) if key.uid else None
        pods = self._view.held_by(key)
        if live and self._view.job(key):
            return None
        if live:
            self._memory[key] = Memory(
                rests_until=self._clock.monotonic() + FOREIGN_RECHECK_SECONDS
            )
            self._queue.add_after(key, FOREIGN_RECHECK_SECONDS, background=True)
            # The built-in controller may have adopted a pod that one of our Jobs left behind.
            manager = live.get("spec", {}).get("managedBy", keys.BUILTIN_MANAGER)
            builtin = live.get("apiVersion") == "batch/v1" and manager == keys.BUILTIN_MANAGER
            pods = [pod for pod in pods if builtin and pod.ordinal is None]
        batch = Batch(self._wiring, None, WriteMemory())
        await batch.apply(sync_job(JobState(None, pods, self._clock.now())))
        return batch
