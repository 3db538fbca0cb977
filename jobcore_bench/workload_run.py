"""Everything around the controller in one run: submitting, running the pods, and judging."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import aclosing, suppress
from typing import Any, TypeAlias, TypeVar

from attrs import frozen

from jobcore import (
    JOBS,
    PODS,
    Backend,
    Job,
    JobStatus,
    Json,
    Policy,
    Resource,
    WatchEvent,
    how_job_ended,
)
from jobcore.model.keys import DEFAULT_MANAGER, WAITING
from jobcore_bench.history import JobHistory
from jobcore_bench.judge import BadRun, check_ending, check_no_runaway, check_starts, was_edited
from jobcore_bench.meters import CpuMeter
from jobcore_bench.node import RecordedNode, job_uid_of
from jobcore_bench.workloads import Workload

T = TypeVar("T")
Work: TypeAlias = Coroutine[Any, Any, None]
Submissions: TypeAlias = Sequence[tuple[Resource, Json]]

SCHEDULER = "jobcore-bench"  # There is none by this name, so no real node gets the pods.
PATIENCE_SECONDS = 30
# Beside the node, what a server would look up and, in a new namespace or on a fake, not find.
_LEFT_OUT = (
    "nodeName",
    "serviceAccount",
    "serviceAccountName",
    "priorityClassName",
    "runtimeClassName",
)
_ROUND_TRIPS_OF_PATIENCE = 100  # A wide Job's pods are released in several rounds.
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
    the built-in controller. Raises BadRun if they are not run correctly.
    """
    jobs = [(JOBS, prepared(job, managed_by)) for job in workload.jobs]
    run = WorkloadRun(backend, namespace, RunPlan(workload, jobs), time.perf_counter)
    await run.play()
    run.judge()
    return run.seconds


def prepared(job: Json, managed_by: str | None) -> Json:
    """The Job, with nothing that would take it to another controller or its pods to a real node."""
    spec = {key: value for key, value in job.get("spec", {}).items() if key != "managedBy"}
    template = spec.get("template", {})
    pod = {key: value for key, value in template.get("spec", {}).items() if key not in _LEFT_OUT}
    spec["template"] = template | {"spec": pod | {"schedulerName": SCHEDULER}}
    return job | {"spec": spec | ({"managedBy": managed_by} if managed_by else {})}


async def watch_from_now(
    backend: Backend, resource: Resource, namespace: str, observe: Callable[[WatchEvent], None]
) -> Work:
    """Gives the endless work of passing on each change that is made after this call returns."""

    async def follow(version: str) -> None:
        while True:
            watch = backend.watch(resource, namespace, resource_version=version)
            async with aclosing(watch) as events:
                async for event in events:
                    version = event.object["metadata"]["resourceVersion"]
                    if event.type != "BOOKMARK":
                        observe(event)

    return follow((await backend.list(resource, namespace, limit=1))["metadata"]["resourceVersion"])


async def unless(failure: Coroutine[Any, Any, BadRun], work: Coroutine[Any, Any, T]) -> T:
    """The result of `work`. If `failure` returns first, its error is raised."""
    working, failing = asyncio.create_task(work), asyncio.create_task(failure)
    try:
        await asyncio.wait((working, failing), return_when=asyncio.FIRST_COMPLETED)
        if failing.done():
            raise failing.result()
        return working.result()
    finally:
        working.cancel()
        failing.cancel()
        await asyncio.gather(working, failing, return_exceptions=True)


@frozen
class RunPlan:
    workload: Workload
    objects: Submissions
    latency: float = 0
    has_operator: bool = False  # It works beside the Job controller, and may create and edit Jobs.
    time_limit: float | None = None  # Real seconds, after which the run so far is judged.

    def patience(self, longest_retry_delay: float = 0) -> float:
        """The seconds that make a stall, if no pod is created or released and no Job ends."""
        silence = self.workload.longest_silence + _ROUND_TRIPS_OF_PATIENCE * self.latency
        return PATIENCE_SECONDS + silence + max(0, longest_retry_delay - Policy().backoff_max)


class WorkloadRun:
    """One run of a workload. `meter` counts the CPU time of its tasks."""

    def __init__(
        self,
        backend: Backend,
        namespace: str,
        plan: RunPlan,
        now: Callable[[], float],
        meter: CpuMeter | None = None,
        nodes_backend: Backend | None = None,
    ) -> None:
        self.seconds = 0.0
        self._backend, self._namespace, self._now, self._meter = backend, namespace, now, meter
        self._plan, self._patience = plan, plan.patience()
        self._node = RecordedNode(nodes_backend or backend, plan.workload, meter)
        self._tasks = asyncio.TaskGroup()
        self._jobs: dict[str, JobHistory] = {}
        self._ended: set[str] = set()
        self._submitted: set[str] = set()
        self._released: set[str] = set()
        self._might_be_over = asyncio.Event()
        self._started = self._progressed = self._submitted_at = 0.0
        self._was_cut_short = False

    @property
    def pods(self) -> int:
        return sum(len(history.pods) for history in self._node.histories.values())

    @property
    def jobs(self) -> int:
        return len(self._jobs)

    async def play(self) -> None:
        """Submit the objects, and return once their Jobs have ended."""
        try:
            async with asyncio.timeout(self._plan.time_limit), self._tasks:
                services = [self._spawn(self._node.run())]
                for resource, observe in ((JOBS, self._see_job), (PODS, self._see_pod)):
                    watch = await watch_from_now(self._backend, resource, self._namespace, observe)
                    services.append(self._spawn(watch))
                self._started = self._progressed = self._now()
                self._submitted_at = self._backend.clock.now()
                pending = list(reversed(self._plan.objects))
                await asyncio.wait(
                    [self._spawn(self._submit(pending)) for _ in range(_SUBMISSIONS_AT_ONCE)]
                )
                await self._wait_for_the_end()
                for service in services:
                    service.cancel()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        except TimeoutError:
            self._was_cut_short = True

    def judge(self) -> None:
        """Raises BadRun unless the Jobs were run correctly."""
        for history in self._jobs.values():
            # A Job controller that edits a Job is still held to the Job as it was submitted.
            edited = self._plan.has_operator and was_edited(history)
            job = Job.from_json(history.latest if edited else history.first)
            if not edited:
                check_starts(job, history)
            if not self._was_cut_short:
                check_ending(job, history, self._submitted_at)
        if self._was_cut_short or self._plan.has_operator:
            return
        for uid, history in self._node.histories.items():
            if uid not in self._submitted and history.pods:
                raise BadRun(f"the pod {history.pods[0].name} belongs to none of the Jobs")

    def _spawn(self, work: Work) -> asyncio.Task[None]:
        task = self._tasks.create_task(self._meter.timed(work) if self._meter else work)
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

    def _see_job(self, event: WatchEvent) -> None:
        job, uid = event.object, event.object["metadata"]["uid"]
        if event.type == "ADDED" and self._is_ours(job["spec"]["template"]):
            self._jobs[uid] = self._node.history_of(uid)
            self._jobs[uid].first = job
            if self._plan.workload.failure_rate:
                longest_delay = Job.from_json(job).policy.backoff_max
                self._patience = max(self._patience, self._plan.patience(longest_delay))
        if not (history := self._jobs.get(uid)):
            return
        history.latest = job
        if uid not in self._ended and job["status"].get("conditions") and how_job_ended(job):
            self._ended.add(uid)
            history.ended_at = self._backend.clock.now()
            self._progressed = self._now()
            self.seconds = self._progressed - self._started
            if self._is_over():
                self._might_be_over.set()

    def _see_pod(self, event: WatchEvent) -> None:
        if not self._is_ours(event.object):
            return
        uid, held = event.object["metadata"]["uid"], self._node.held
        was_held = uid in held
        self._node.observe(event)
        # Under a rate limit, releasing a wide Job's pods takes as long as creating them.
        if was_held and uid not in held and uid not in self._released:
            self._released.add(uid)
            self._progressed = self._now()
        if event.type == "ADDED":
            self._progressed = self._now()
            if history := self._jobs.get(job_uid_of(event.object)):
                check_no_runaway(history)
        elif self._is_over():
            self._might_be_over.set()

    def _is_ours(self, pod: Json) -> bool:
        """The namespace may hold real work, whose pods must not be given a made-up status."""
        return self._plan.has_operator or pod["spec"].get("schedulerName") == SCHEDULER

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
        waiting = [each for uid, each in self._jobs.items() if uid not in self._ended]
        if not self._jobs:
            return f"no Job was created in {self._patience:g} s"
        if not waiting:
            return f"the Jobs ended, but {len(self._node.held)} pods were left with a finalizer"
        job, pods = waiting[0].latest, waiting[0].pods
        status = JobStatus.from_json(job["status"])
        condition = status.condition(WAITING) or status.condition("Suspended")
        hint = "" if pods else ". A pod is run only if it keeps its template's schedulerName"
        return (
            f"{len(waiting)} of {len(self._jobs)} Jobs did not end, and no pod was created for "
            f"{self._patience:g} s. Job {job['metadata']['name']} had {len(pods)} pods"
            + (f": {condition.message}" if condition else hint)
        )
