"""A benchmark from start to end: some runs of each controller, in turn."""

from __future__ import annotations

import asyncio
import cProfile
import gc
import sys
import traceback
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from os import PathLike
from typing import Any

from attrs import evolve, frozen

from jobcore import JOBS, ApiError, Json
from jobcore_bench.environments import Environment, FakeEnvironment, RealCluster
from jobcore_bench.judge import BadRun
from jobcore_bench.meters import MeteredBackend, QueueTimes
from jobcore_bench.report import BenchReport, Figures, percentile
from jobcore_bench.threads import watching_threads
from jobcore_bench.under_test import JOBCORE, MANAGER, ControllerUnderTest, UsersController
from jobcore_bench.workload_run import RunPlan, Submissions, WorkloadRun, prepared
from jobcore_bench.workloads import DEFAULT, Workload, setup_of

_LONGEST_LATENCY = 10
_TRIAL_POD_SECONDS = (1, 2)
_TRIAL_TIME_LIMIT = 5
_RUNS_JOBS_HINT = (
    "\nIt was taken for a Job controller. If it is another kind, name a Reconciler that holds it."
)
_OWN_RESOURCE_HINT = ". If the function is for another resource, name a Reconciler that holds it"


def bench(
    workload: Workload | str = DEFAULT,
    *,
    controller: UsersController | None = None,
    runs: int = 5,
    latency: float = 0,
    context: str | None = None,
    kubeconfig: str | PathLike[str] | None = None,
    profile: str | PathLike[str] | None = None,
    progress: Callable[[str], object] | None = None,
) -> BenchReport:
    """Measure jobcore's controller on a workload and, beside it, `controller`.

    That is a function in the place of `sync_job`, an async `reconcile(job, client)` that runs Jobs
    by itself, or a `jobcore.runtime.Reconciler`. `latency` is the seconds added to each round trip.

    It runs on the fake, unless `context` names a real cluster's in the kubeconfig. `profile` is a
    file for the cProfile data of one more run. `progress` is given a line for each step.

    It has its own event loop: from async code, call it through `asyncio.to_thread`. Raises BadRun
    if the Jobs are not run correctly, and ValueError for a bad argument.
    """
    if runs < 1:
        raise ValueError(f"runs must be at least 1, not {runs}")
    if not 0 <= latency <= _LONGEST_LATENCY:
        raise ValueError(f"the latency must be from 0 to {_LONGEST_LATENCY} s, not {latency} s")
    if kubeconfig is not None and not context:
        raise ValueError("a real cluster is used only by name: give its context too")
    say = progress or (lambda _: None)
    session = _Session(
        Workload.parse(workload) if isinstance(workload, str) else workload,
        JOBCORE if controller is None else ControllerUnderTest.of(controller),
        latency,
        RealCluster(kubeconfig, context, say) if context else None,
        say,
    )
    *baseline, measured = asyncio.run(session.run_all(runs, profile))
    setup = setup_of(session.workload, latency, context)
    return BenchReport(setup, session.subject.name, measured, baseline[0] if baseline else [])


@frozen
class _Session:
    workload: Workload
    subject: ControllerUnderTest
    latency: float
    cluster: RealCluster | None
    say: Callable[[str], object]
    time_limit: float | None = None

    async def run_all(self, runs: int, profile: str | PathLike[str] | None) -> list[list[Figures]]:
        """A list of runs for each controller: jobcore's if it is compared, then the subject's."""
        self._check()
        compared = self.subject is not JOBCORE and self.subject.resource == JOBS
        controllers = [JOBCORE, self.subject] if compared else [self.subject]
        results: list[list[Figures]] = [[] for _ in controllers]
        async with AsyncExitStack() as stack:
            if self.cluster:
                await stack.enter_async_context(self.cluster.opened())
            # In turn, so that a slow spell of the machine hits both alike.
            for number in range(1, runs + 1):
                for controller, figures in zip(controllers, results, strict=True):
                    self.say(f"Run {number} of {runs}: {controller.name} on {self.workload.name}")
                    figures.append(await self._run(controller))
            if self.subject is not JOBCORE and not self.subject.is_operator:
                await self._try_with_lasting_pods()
            if profile is not None:
                self.say(f"One more run, for the profile in {profile}")
                with cProfile.Profile() as profiler:
                    await self._run(self.subject)
                profiler.dump_stats(profile)
        return results

    async def _try_with_lasting_pods(self) -> None:
        """A pod that ends before the next is created hides a controller that does not wait."""
        lasting = "with pods that run for {} to {} s".format(*_TRIAL_POD_SECONDS)
        self.say(f"One more run, untimed: {self.subject.name} {lasting}")
        objects = map(_without_deadline, self.workload.objects)
        workload = evolve(self.workload, objects=objects, pod_seconds=_TRIAL_POD_SECONDS)
        trial = evolve(self, workload=workload, latency=0, time_limit=_TRIAL_TIME_LIMIT)
        try:
            await trial._run(self.subject)
        except BadRun as error:
            raise BadRun(f"In the untimed run {lasting}, {error}") from error.__cause__

    def _check(self) -> None:
        resource = self.subject.resource
        if not self._submissions(self.subject):
            hint = _OWN_RESOURCE_HINT if self.subject.replaces_jobcore else ""
            raise ValueError(f"{self.workload.name} has no {resource.kind} to submit{hint}")
        if resource != JOBS and self.cluster:
            raise ValueError(
                f"a reconciler of {resource} is measured only on the fake: on a real cluster, the "
                "pods of the Jobs that it creates would really run"
            )

    def _submissions(self, controller: ControllerUnderTest) -> Submissions:
        if (resource := controller.resource) == JOBS:
            return [(JOBS, prepared(job, MANAGER)) for job in self.workload.jobs]
        return [(resource, each) for each in self.workload.objects if each["kind"] == resource.kind]

    async def _run(self, controller: ControllerUnderTest) -> Figures:
        gc.collect()  # So that this run does not pay for the last one's garbage.
        try:
            if self.cluster:
                return await self._measure(controller, await self.cluster.new_environment())
            return await self._measure(controller, FakeEnvironment(self.workload))
        except BadRun as error:
            hint = _RUNS_JOBS_HINT if controller.replaces_jobcore else ""
            raise BadRun(f"{controller.name}: {error}{hint}") from error.__cause__
        except ApiError as error:
            if self.cluster and error.code not in (400, 409, 422):
                raise
            hint = ". Is its CRD in the manifest?" if error.code == 404 else ""
            raise ValueError(f"{self.workload.name} is refused: {error}{hint}") from None

    async def _measure(self, controller: ControllerUnderTest, environment: Environment) -> Figures:
        bugs: asyncio.Queue[Exception] = asyncio.Queue()
        backend = MeteredBackend(
            environment.backend,
            self.latency,
            environment.meter,
            lets_fake_catch_up=bool(controller.reconciler and not self.cluster),
        )
        times = QueueTimes(environment.now)
        objects = self._submissions(controller)
        plan = RunPlan(
            self.workload, objects, self.latency, controller.is_operator, self.time_limit
        )

        def is_waiting_outside() -> bool:
            """Only a user's async code can wait for what the fake's clock does not know of."""
            if controller.reconciler is None:
                return False
            return bool(times.under_way.difference(backend.delayed.values())) or threads_are_busy()

        with watching_threads() as threads_are_busy:
            ticking = environment.ticking(is_waiting_outside)
            async with (
                ticking,
                controller.running(backend, environment.namespace, times, bugs.put_nowait),
            ):
                run = await _unless_bug(environment.play(plan), bugs)
        run.judge()
        if self.time_limit:
            return {}
        if not (run.pods and times.reconciles):
            raise BadRun("no pod was run, or nothing was reconciled")
        return {
            "seconds": run.seconds,
            "reconciles_per_second": len(times.reconciles) / run.seconds,
            "pods_per_second": run.pods / run.seconds,
            "jobs_per_second": run.jobs / run.seconds,
            "sync_p50_ms": 1000 * percentile(times.reconciles, 50),
            "sync_p99_ms": 1000 * percentile(times.reconciles, 99),
            "queue_delay_p50_ms": 1000 * percentile(times.waits, 50),
            "queue_delay_p99_ms": 1000 * percentile(times.waits, 99),
            "writes_per_pod": backend.writes / run.pods,
            "cpu_ms_per_pod": 1000 * environment.controllers_cpu / run.pods,
            **(
                {"fake_cpu_ms_per_pod": 1000 * environment.fakes_cpu / run.pods}
                if environment.meter
                else {}
            ),
            **_peak_memory(),
        }


async def _unless_bug(
    play: Coroutine[Any, Any, WorkloadRun], bugs: asyncio.Queue[Exception]
) -> WorkloadRun:
    playing, bug = tasks = asyncio.create_task(play), asyncio.create_task(bugs.get())
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        if bug.done():
            frames = traceback.extract_tb(bug.result().__traceback__)[1:]
            place = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
            raise BadRun(f"it raised {bug.result()!r}{place}") from bug.result()
        return playing.result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _peak_memory() -> Figures:
    if sys.platform == "win32":
        return {}
    from resource import RUSAGE_SELF, getrusage

    unit = 1 if sys.platform == "darwin" else 1024
    return {"peak_memory_mib": getrusage(RUSAGE_SELF).ru_maxrss * unit / 2**20}


def _without_deadline(obj: Json) -> Json:
    """A deadline that suits the user's pods may be too short for the trial's."""
    if obj["kind"] != "Job":
        return obj
    spec = {key: value for key, value in obj["spec"].items() if key != "activeDeadlineSeconds"}
    return obj | {"spec": spec}
