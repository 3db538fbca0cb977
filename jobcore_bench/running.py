"""A benchmark from start to end: some runs of each controller, in turn."""

from __future__ import annotations

import asyncio
import cProfile
import gc
import sys
import traceback
from collections.abc import Callable
from contextlib import AsyncExitStack
from os import PathLike
from typing import TypeAlias

from attrs import evolve, frozen

from jobcore import JOBS, ApiError, Json
from jobcore_bench.environments import (
    ClusterEnvironment,
    Environment,
    FakeEnvironment,
    UsersCluster,
)
from jobcore_bench.judge import BadRun
from jobcore_bench.meters import MeteredBackend, QueueTimes
from jobcore_bench.program import JOBCORE_PROGRAM, Program
from jobcore_bench.report import BenchReport, Figures, percentile
from jobcore_bench.threads import watching_threads
from jobcore_bench.under_test import JOBCORE, MANAGER, ControllerUnderTest, UsersController
from jobcore_bench.workload_run import RunPlan, Submissions, prepared, unless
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
    command: str | None = None,
    managed_by: str | None = None,
    real: bool = False,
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

    It runs on the fake, unless `real` starts a control plane for each run, or `context` names a
    real cluster's in the kubeconfig. `profile` is a file for the cProfile data of one more run.
    `progress` is given a line for each step.

    `command`, in place of `controller`, starts any Job controller as a process, and implies `real`.
    "{kubeconfig}" in it stands for the control plane's. Its Jobs name the manager `managed_by`.

    It has its own event loop: from async code, call it through `asyncio.to_thread`. Raises BadRun
    if the Jobs are not run correctly, ValueError for a bad argument, and
    `jobcore_fake.real.MissingBinaries` if `real` finds no Kubernetes.
    """
    if runs < 1:
        raise ValueError(f"runs must be at least 1, not {runs}")
    if not 0 <= latency <= _LONGEST_LATENCY:
        raise ValueError(f"the latency must be from 0 to {_LONGEST_LATENCY} s, not {latency} s")
    if kubeconfig is not None and not context:
        raise ValueError("a real cluster is used only by name: give its context too")
    real = real or command is not None
    if real and context:
        raise ValueError("a context cannot go with real or a command, which start a control plane")
    if command is None and managed_by is not None:
        raise ValueError("managed_by is for the Jobs of a command: give the command too")
    if command is not None and (controller is not None or profile is not None):
        raise ValueError("a command is measured from outside, with no controller or profile")
    subject: _Contender = JOBCORE if controller is None else ControllerUnderTest.of(controller)
    say = progress or (lambda _: None)
    session = _Session(
        Workload.parse(workload) if isinstance(workload, str) else workload,
        subject if command is None else Program.parse(command, managed_by),
        latency,
        UsersCluster(kubeconfig, context, say) if context else None,
        real,
        say,
    )
    return asyncio.run(session.run_all(runs, profile))


@frozen
class _Floor:
    name: str = "floor"


_Contender: TypeAlias = ControllerUnderTest | Program | _Floor


@frozen
class _Session:
    workload: Workload
    subject: _Contender
    latency: float
    cluster: UsersCluster | None
    real: bool
    say: Callable[[str], object]
    time_limit: float | None = None

    async def run_all(self, runs: int, profile: str | PathLike[str] | None) -> BenchReport:
        self._check()
        contenders = self._contenders()
        results: dict[str, list[Figures]] = {part: [] for part in contenders}
        async with AsyncExitStack() as stack:
            if self.cluster:
                await stack.enter_async_context(self.cluster.opened())
            # In turn, so that a slow spell of the machine hits all alike.
            for number in range(1, runs + 1):
                for part, contender in contenders.items():
                    self.say(f"Run {number} of {runs}: {contender.name} on {self.workload.name}")
                    results[part].append(await self._run(contender))
            is_operator = isinstance(self.subject, ControllerUnderTest) and self.subject.is_operator
            if self.subject is not JOBCORE and not is_operator:
                await self._try_with_lasting_pods()
            if profile is not None:
                self.say(f"One more run, for the profile in {profile}")
                with cProfile.Profile() as profiler:
                    await self._run(self.subject)
                profiler.dump_stats(profile)
        context = self.cluster.context if self.cluster else None
        setup = setup_of(self.workload, self.latency, context, self.real)
        beside = results.get("jobcore", []), results.get("floor", [])
        return BenchReport(setup, self.subject.name, results["subject"], *beside)

    def _contenders(self) -> dict[str, _Contender]:
        """By their part in the report, in the order of a round."""
        subject, workload = self.subject, self.workload
        if isinstance(subject, ControllerUnderTest):
            is_compared = subject is not JOBCORE and subject.resource == JOBS
            return {"jobcore": JOBCORE, "subject": subject} if is_compared else {"subject": subject}
        # The program goes first, so that a mistake in its command shows at once.
        contenders: dict[str, _Contender] = {"subject": subject, "jobcore": JOBCORE_PROGRAM}
        # Otherwise waiting sets the time, and the server's work is no floor worth the name.
        if not (self.latency or workload.failure_rate or any(workload.pod_seconds)):
            contenders["floor"] = _Floor()
        return contenders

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
        subject = self.subject if isinstance(self.subject, ControllerUnderTest) else JOBCORE
        if not self._submissions(subject):
            hint = _OWN_RESOURCE_HINT if subject.replaces_jobcore else ""
            raise ValueError(f"{self.workload.name} has no {subject.resource.kind} to submit{hint}")
        if subject.resource != JOBS and (self.cluster or self.real):
            why = ": on a real cluster, the pods of the Jobs that it creates would really run"
            raise ValueError(
                f"a reconciler of {subject.resource} is measured only on the fake"
                + (why if self.cluster else "")
            )

    def _submissions(self, controller: ControllerUnderTest) -> Submissions:
        if (resource := controller.resource) == JOBS:
            return [(JOBS, prepared(job, MANAGER)) for job in self.workload.jobs]
        return [(resource, each) for each in self.workload.objects if each["kind"] == resource.kind]

    async def _run(self, contender: _Contender) -> Figures:
        gc.collect()  # So that this run does not pay for the last one's garbage.
        try:
            if self.real or not isinstance(contender, ControllerUnderTest):
                return await self._run_on_new_plane(contender)
            if self.cluster:
                return await self._measure(contender, await self.cluster.new_environment())
            return await self._measure(contender, FakeEnvironment(self.workload))
        except BadRun as error:
            is_unsure = isinstance(contender, ControllerUnderTest) and contender.replaces_jobcore
            hint = _RUNS_JOBS_HINT if is_unsure else ""
            raise BadRun(f"{contender.name}: {error}{hint}") from error.__cause__
        except ApiError as error:
            if (self.cluster or self.real) and error.code not in (400, 409, 422):
                raise
            hint = ". Is its CRD in the manifest?" if error.code == 404 else ""
            raise ValueError(f"{self.workload.name} is refused: {error}{hint}") from None

    async def _run_on_new_plane(self, contender: _Contender) -> Figures:
        # These need the `real` extra.
        from jobcore_bench.floor import measure_floor
        from jobcore_bench.plane import NAMESPACE, connect, new_plane
        from jobcore_bench.program_run import measure_program

        if isinstance(contender, Program):
            return await measure_program(contender, self.workload, self.latency, self.time_limit)
        if isinstance(contender, _Floor):
            return await measure_floor(self.workload)
        with new_plane() as plane:
            async with connect(plane) as backend:
                environment = ClusterEnvironment(backend, NAMESPACE, lambda: connect(plane))
                return await self._measure(contender, environment)

    async def _measure(self, controller: ControllerUnderTest, environment: Environment) -> Figures:
        bugs: asyncio.Queue[Exception] = asyncio.Queue()
        backend = MeteredBackend(
            environment.backend,
            self.latency,
            environment.meter,
            lets_fake_catch_up=bool(controller.reconciler and environment.meter),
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
                run = await unless(_first_bug(bugs), environment.play(plan))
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


async def _first_bug(bugs: asyncio.Queue[Exception]) -> BadRun:
    bug = await bugs.get()
    frames = traceback.extract_tb(bug.__traceback__)[1:]
    place = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
    error = BadRun(f"it raised {bug!r}{place}")
    error.__cause__ = bug
    return error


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
