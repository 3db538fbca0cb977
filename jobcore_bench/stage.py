"""Everything around the controller in one run: submitting, running the pods, and judging."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import aclosing, suppress
from typing import Any, TypeAlias

from jobcore import JOBS, PODS, Backend, JobStatus, Json, Resource, WatchEvent, how_job_ended
from jobcore.model.keys import DEFAULT_MANAGER, WAITING
from jobcore_bench.judge import BadRun, check_ending, check_no_runaway
from jobcore_bench.node import ScriptedNode, owner_of
from jobcore_bench.workloads import Workload

Work: TypeAlias = Coroutine[Any, Any, None]

SCHEDULER = "jobcore-bench"  # There is none by this name, so no real node gets the pods.
PATIENCE_SECONDS = 30
_SUBMISSIONS_AT_ONCE = 16
_QUIET_SECONDS = 1  # The last Events are sent in this time, and an operator's next Job is made.


async def run_workload(
    backend: Backend,
    namespace: str,
    workload: Workload,
    *,
    managed_by: str | None = DEFAULT_MANAGER,
) -> float:
    """The seconds that a controller which is already running needs for a workload's Jobs.

    It may be in any language and any process. This submits the Jobs to a namespace that exists,
    plays the nodes' part, and leaves the objects behind. None for `managed_by` gives the Jobs to
    the built-in controller. Raises BadRun if they do not end correctly.
    """
    jobs = [(JOBS, prepared(job, managed_by)) for job in workload.jobs]
    stage = Stage(backend, namespace, workload, time.perf_counter)
    await stage.play(jobs)
    return stage.seconds


def prepared(job: Json, managed_by: str | None) -> Json:
    """The Job, with nothing that would take it to another controller or its pods to a real node."""
    spec = {key: value for key, value in job.get("spec", {}).items() if key != "managedBy"}
    template = spec.get("template", {})
    pod = {key: value for key, value in template.get("spec", {}).items() if key != "nodeName"}
    spec["template"] = template | {"spec": pod | {"schedulerName": SCHEDULER}}
    return job | {"spec": spec | ({"managedBy": managed_by} if managed_by else {})}


class Stage:
    """`timed` wraps each of its tasks, for a caller that counts their CPU time."""

    def __init__(
        self,
        backend: Backend,
        namespace: str,
        workload: Workload,
        now: Callable[[], float],
        timed: Callable[[Work], Work] = lambda work: work,
    ) -> None:
        self.seconds = 0.0
        self._backend, self._namespace, self._now, self._timed = backend, namespace, now, timed
        self._patience = PATIENCE_SECONDS + workload.longest_silence
        self._node = ScriptedNode(backend, workload, self._spawn)
        self._tasks = asyncio.TaskGroup()
        self._jobs: dict[str, Json] = {}
        self._ended: set[str] = set()
        self._submitted: set[str] = set()
        self._might_be_over = asyncio.Event()
        self._started = self._progressed = 0.0

    @property
    def pods(self) -> int:
        return sum(counts.created for counts in self._node.counts.values())

    @property
    def jobs(self) -> int:
        return len(self._jobs)

    async def play(self, objects: Sequence[tuple[Resource, Json]]) -> None:
        """Submit the objects, and return once their Jobs have ended correctly."""
        try:
            async with self._tasks:
                watches = [
                    self._spawn(self._follow(resource, await self._version(resource), observe))
                    for resource, observe in ((JOBS, self._see_job), (PODS, self._see_pod))
                ]
                self._started = self._progressed = self._now()
                pending = list(reversed(objects))
                await asyncio.wait(
                    [self._spawn(self._submit(pending)) for _ in range(_SUBMISSIONS_AT_ONCE)]
                )
                await self._wait_for_the_end()
                for watch in watches:
                    watch.cancel()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        for uid, job in self._jobs.items():
            check_ending(job, self._node.counts[uid])

    def _spawn(self, work: Work) -> asyncio.Task[None]:
        task = self._tasks.create_task(self._timed(work))
        task.add_done_callback(lambda _: work.close())  # It may be cancelled before it starts.
        return task

    async def _submit(self, pending: list[tuple[Resource, Json]]) -> None:
        while pending:
            resource, body = pending.pop()
            metadata = body.get("metadata", {}) | {"namespace": self._namespace}
            stored = await self._backend.create(
                resource, self._namespace, body | {"metadata": metadata}
            )
            if resource == JOBS:
                self._submitted.add(stored["metadata"]["uid"])
                if stored["spec"].get("managedBy") != body["spec"].get("managedBy"):
                    raise BadRun("the cluster drops spec.managedBy: it needs Kubernetes 1.32")

    async def _version(self, resource: Resource) -> str:
        page = await self._backend.list(resource, self._namespace, limit=1)
        return str(page["metadata"]["resourceVersion"])

    async def _follow(
        self, resource: Resource, version: str, observe: Callable[[WatchEvent], None]
    ) -> None:
        while True:
            watch = self._backend.watch(resource, self._namespace, resource_version=version)
            async with aclosing(watch) as events:
                async for event in events:
                    version = event.object["metadata"]["resourceVersion"]
                    if event.type != "BOOKMARK":
                        observe(event)

    def _see_job(self, event: WatchEvent) -> None:
        job, uid = event.object, event.object["metadata"]["uid"]
        self._jobs[uid] = job
        if uid not in self._ended and job["status"].get("conditions") and how_job_ended(job):
            self._ended.add(uid)
            self._progressed = self._now()
            self.seconds = self._progressed - self._started
            if self._is_over():
                self._might_be_over.set()

    def _see_pod(self, event: WatchEvent) -> None:
        self._node.observe(event)
        if event.type == "ADDED":
            self._progressed = self._now()
            if job := self._jobs.get(owner := owner_of(event.object)):
                check_no_runaway(job, self._node.counts[owner])
        elif self._is_over():
            self._might_be_over.set()

    def _is_over(self) -> bool:
        if self._node.held or not self._jobs or len(self._ended) < len(self._jobs):
            return False
        return self._submitted <= self._ended

    async def _wait_for_the_end(self) -> None:
        while True:
            if self._is_over():
                last = self._progressed
                await self._pause(asyncio.Event(), _QUIET_SECONDS)
                if self._is_over() and self._progressed == last:
                    return
            elif self._now() - self._progressed > self._patience:
                raise BadRun(self._stall())
            self._might_be_over.clear()
            # One long pause: part of each wake-up's cost would be charged to the controller.
            until_stall = self._progressed + self._patience - self._now()
            seconds = _QUIET_SECONDS if self._is_over() else max(until_stall, _QUIET_SECONDS)
            await self._pause(self._might_be_over, seconds)

    async def _pause(self, until: asyncio.Event, seconds: float) -> None:
        with suppress(TimeoutError):
            # On both clocks: virtual time stands still beside a controller that never rests.
            async with self._backend.clock.timeout(seconds), asyncio.timeout(_QUIET_SECONDS):
                await until.wait()

    def _stall(self) -> str:
        waiting = [job for uid, job in self._jobs.items() if uid not in self._ended]
        if not self._jobs:
            return f"no Job was created in {self._patience:g} s"
        if not waiting:
            return f"the Jobs ended, but {len(self._node.held)} pods were left with a finalizer"
        job = waiting[0]
        status, pods = JobStatus.from_json(job["status"]), self._node.counts[job["metadata"]["uid"]]
        condition = status.condition(WAITING) or status.condition("Suspended")
        return (
            f"{len(waiting)} of {len(self._jobs)} Jobs did not end, and no pod was created for "
            f"{self._patience:g} s. Job {job['metadata']['name']} had {pods.created} pods"
            + (f": {condition.message}" if condition else "")
        )
