"""One visit to one Job: read the caches, call sync_job, apply its actions, and learn from them."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from attrs import Factory, define

from jobcore.controller.batch import Batch, Dependencies
from jobcore.controller.last_releases import release_last_pods
from jobcore.controller.observer import Metrics
from jobcore.controller.pacing import Pace
from jobcore.controller.server_version import ask_minor_version
from jobcore.controller.view import JobKey, key_of
from jobcore.job import Job
from jobcore.model import keys
from jobcore.model.pod import Pod
from jobcore.runtime.queue import WorkQueue
from jobcore.runtime.service import background
from jobcore.sync.actions import Action, AdoptPod, RecordEvent
from jobcore.sync.learning import after_pod_ended, learn
from jobcore.sync.ledger.memory import may_need_repair
from jobcore.sync.plan import MAX_PER_SYNC
from jobcore.sync.pods import is_adoptable
from jobcore.sync.rules import suspend
from jobcore.sync.state import DEFAULT_MINOR, JobState, WriteMemory

SyncFunction = Callable[[JobState], Sequence[Action]]

BACKLOG = 8  # With so many Jobs waiting for a worker, the controller is busy.
FOREIGN_RECHECK_SECONDS = 30
QUOTA_RETRY_SECONDS = 4


@define
class JobMemory:
    """What the controller keeps of one Job between syncs. Losing it is safe."""

    writes: WriteMemory = Factory(WriteMemory)
    pace: Pace = Factory(Pace)
    # The cache keeps no succeeded pod once it is released, nor an ownerless pod that is older than
    # the Job that wants it. While such pods matter, each sync lists them from the server.
    needs_uncached_pods: bool = False
    # Released failed pods are left out of a sync, unless the ledger may need rebuilding from them.
    needs_failed_pods: bool = True
    is_foreign: bool = False  # The Job exists, and another controller runs it.


class JobSyncer:
    """The View calls `job_changed` and `enqueue`, and the queue's workers call `reconcile`."""

    def __init__(
        self,
        dependencies: Dependencies,
        queue: WorkQueue[JobKey],
        metrics: Metrics | None,
        sync: SyncFunction,
    ) -> None:
        self._decide = sync
        self.memory: dict[JobKey, JobMemory] = {}
        self.caches_are_filled = False
        self._dependencies = dependencies
        self._view = dependencies.view
        self._clock = dependencies.backend.clock
        self._time = dependencies.time
        self._queue = queue
        self._refused: dict[str, set[JobKey]] = {}  # By namespace: Jobs that a quota may hold up.
        self._view.on_pod_ended = self._pod_ended_in
        self._metrics = metrics

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """Around the workers' lifetime."""
        async with self._dependencies.observer, background(self._view.slow_starts.keep_looking()):
            yield
            foreign = {key for key, memory in self.memory.items() if memory.is_foreign}
            await release_last_pods(self._view, self._clock, self.reconcile, foreign)

    def job_changed(self, old: Job | None, new: Job | None) -> None:
        if old and new and old.uid == new.uid:
            if int(new.resource_version) <= int(old.resource_version):
                # The server was restored from a backup, which undid the writes that we remember.
                self._forget(key_of(new))
            self._dependencies.observer.job_changed(old, new)
            self.enqueue(key_of(new))
            return
        if old:
            self._dependencies.observer.job_gone(old.uid)
            self._queue.add(key_of(old))
        if new:
            # Pods that a manual selector matches may be older than the Job, and were not kept.
            manual = new.spec.selector.labels.get(keys.CONTROLLER_UID) != new.uid
            memory = JobMemory(needs_uncached_pods=manual and self.caches_are_filled)
            self.memory[key_of(new)] = memory
            self._queue.add(key_of(new))

    def enqueue(self, key: JobKey, *, routine: bool = False) -> None:
        memory = self.memory.get(key)
        if routine and memory and memory.pace.gathering:
            return
        if memory and memory.pace.rests_until:
            self._queue.add_after(key, memory.pace.rests_until - self._clock.monotonic())
        else:
            self._queue.add(key)

    async def reconcile(self, key: JobKey) -> None:
        self._queue.cancel_timer(key)  # Every sync states its next wake-up anew.
        if memory := self.memory.get(key):
            memory.pace.gathering = False
        job = self._view.job(key)
        batch = await (self._sync(key, job) if job else self._release_orphans(key))
        if batch and batch.errors:
            raise batch.errors[0]

    async def _sync(self, key: JobKey, job: Job) -> Batch | None:
        memory = self.memory.get(key) or self.memory.setdefault(key, JobMemory())
        uncached: list[Pod] = []
        if self._time.is_due:
            await self._time.measure()
            job = self._view.job(key) or job
        if skew := self._time.take_warning():
            self._dependencies.observer.announce(job, RecordEvent("Warning", "ClockSkew", skew))
        if memory.needs_uncached_pods and not job.unreadable:
            uncached = await self._view.list_uncached(job)
            job = self._view.job(key) or job
        minor = None
        if suspend.is_due(job):
            minor = await ask_minor_version(self._dependencies.backend)
        started = self._clock.monotonic()
        state = self._state_of(job, memory, uncached, minor or DEFAULT_MINOR)
        batch = Batch(self._dependencies, state, self._decide(state))

        backlogged = len(self._queue) >= BACKLOG or self._dependencies.window.server_is_busy
        delay = memory.pace.write_delay(batch, started, backlogged=backlogged)
        if delay > 0:  # Dropping an action is always safe, and the others need not wait for it.
            batch.status_write = None
            # A batch that was cut at the limit needs its next sync now.
            memory.pace.gathering = len(batch.actions) < MAX_PER_SYNC
            self._queue.add_after(key, delay)
        memory.pace.started(job, batch, started)
        if batch.wake_up:
            self._queue.add_after(key, batch.wake_up.seconds)
        if batch.actions:
            await batch.apply()
        memory.pace.finished(batch, self._clock.monotonic())
        # A finished Job's memory is dropped below, so it need learn nothing.
        finished = job.status.outcome is not None
        memory.writes = state.writes if finished else learn(state, batch.replies, self._time.now())
        memory.needs_failed_pods &= batch.status_refused or delay > 0
        memory.needs_uncached_pods = _needs_uncached_pods(job, batch, memory.needs_uncached_pods)

        if batch.creates and any(reply.code == 403 for reply in batch.replies):
            self._refused.setdefault(key.namespace, set()).add(key)
        if batch.sync_again or memory.writes.obstacles != state.writes.obstacles:
            self.enqueue(key)
        if finished:
            self._forget(key)
        if self._metrics:
            seconds = self._clock.monotonic() - started
            self._metrics.synced(job, batch.actions, seconds, not batch.errors)
        return batch

    def _state_of(self, job: Job, memory: JobMemory, uncached: list[Pod], minor: int) -> JobState:
        memory.needs_failed_pods |= may_need_repair(job, memory.writes.ledger)
        pods, left_out = self._view.pods_of(job, uncached, all_failed=memory.needs_failed_pods)
        return JobState(job, pods, self._time.now(), memory.writes, left_out, minor)

    def _forget(self, key: JobKey) -> None:
        self.memory.pop(key, None)
        if (refused := self._refused.get(key.namespace)) is not None:
            refused.discard(key)
            if not refused:
                del self._refused[key.namespace]

    def _pod_ended_in(self, namespace: str) -> None:
        """Whoever's pod it was, it may have freed the quota that a Job is waiting for."""
        for key in self._refused.pop(namespace, ()):
            if memory := self.memory.get(key):
                memory.writes = after_pod_ended(
                    memory.writes, self._time.now(), QUOTA_RETRY_SECONDS
                )
                self.enqueue(key)

    async def _release_orphans(self, key: JobKey) -> Batch | None:
        """Sync a key that names no Job of ours."""
        self._forget(key)
        if not self._view.tracked_pods(key):
            return None
        # A cache that lacks a Job proves nothing: it may lag, or the Job may be another's.
        live = await self._view.read_live(key) if key.uid else None
        pods = self._view.tracked_pods(key)
        if live and self._view.job(key):
            return None
        if live:
            pace = Pace(rests_until=self._clock.monotonic() + FOREIGN_RECHECK_SECONDS)
            self.memory[key] = JobMemory(pace=pace, is_foreign=True)
            self._queue.add_after(key, FOREIGN_RECHECK_SECONDS, background=True)
            # The built-in controller may have adopted a pod that one of our Jobs left behind.
            manager = live.get("spec", {}).get("managedBy", keys.BUILTIN_MANAGER)
            builtin = live.get("apiVersion") == "batch/v1" and manager == keys.BUILTIN_MANAGER
            pods = [pod for pod in pods if builtin and pod.ordinal is None]
        state = JobState(None, pods, self._clock.now())
        batch = Batch(self._dependencies, state, self._decide(state))
        await batch.apply()
        return batch


def _needs_uncached_pods(job: Job, batch: Batch, needed: bool) -> bool:
    if any(reply.holder and _is_uncached(job, reply.holder) for reply in batch.replies):
        return True  # A create has run into one such pod, so there may be more.
    if not needed or batch.errors or job.unreadable:
        return needed
    return AdoptPod in map(type, batch.changes)


def _is_uncached(job: Job, pod: Pod) -> bool:
    is_own = job.owns(pod) and job.spec.selector.matches(pod.labels)
    return (is_own and pod.settled) or is_adoptable(job, pod)
