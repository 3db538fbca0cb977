"""One run of a program on a new control plane, measured from outside."""

import asyncio
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil  # type: ignore[import-untyped]

from jobcore import JOBS, Backend
from jobcore.cli import printable
from jobcore_bench.judge import BadRun
from jobcore_bench.meters import MeteredBackend
from jobcore_bench.plane import NAMESPACE, connect, new_plane, writes_served
from jobcore_bench.program import Program
from jobcore_bench.report import Figures
from jobcore_bench.slow_link import slow_link
from jobcore_bench.workload_run import RunPlan, WorkloadRun, prepared, unless
from jobcore_bench.workloads import Workload

_ONE_POD = Workload.parse("1x1x1").jobs[0] | {"metadata": {"generateName": "warm-up-"}}
_WARM_UP = Workload("the warm-up Job", [_ONE_POD])
_POLL_SECONDS = 0.2
_LAST_LINES, _LAST_BYTES = 15, 3000


async def measure_program(
    program: Program, workload: Workload, latency: float, time_limit: float | None
) -> Figures:
    """With a `time_limit`, the run is only judged, and gives no figures."""
    with new_plane() as plane:
        async with connect(plane) as server, slow_link(plane, latency) as kubeconfig:
            backend = MeteredBackend(server, 0, None, lets_fake_catch_up=False)
            process = plane.spawn("program", program.command_for(kubeconfig), _only(kubeconfig))
            running = _RunningProgram(program, process, backend, latency)
            try:
                await running.warm_up()
                writes, cpu = writes_served(plane) - backend.writes, running.cpu_seconds()
                run = await running.play(workload, time_limit)
                cpu, memory = running.cpu_seconds() - cpu, running.peak_memory()
                writes = writes_served(plane) - backend.writes - writes
            except BadRun as error:
                raise BadRun(f"{error}\n{_last_output(plane.folder / 'program.log')}") from None
            finally:
                plane.stop("program")
    if time_limit:
        return {}
    if not run.pods:
        raise BadRun("no pod was run")
    return {
        "seconds": run.seconds,
        "pods_per_second": run.pods / run.seconds,
        "jobs_per_second": run.jobs / run.seconds,
        "writes_per_pod": writes / run.pods,
        "cpu_ms_per_pod": 1000 * cpu / run.pods,
        "peak_memory_mib": memory / 2**20,
    }


class _RunningProgram:
    """Its CPU time and memory include its descendants', since it may be only a wrapper."""

    def __init__(
        self, program: Program, process: subprocess.Popen[bytes], backend: Backend, latency: float
    ) -> None:
        self._managed_by, self._process = program.managed_by, process
        self._backend, self._latency = backend, latency

    async def warm_up(self) -> None:
        """Only a Job that it has run shows that a program has started and filled its caches."""
        try:
            await self.play(_WARM_UP, None)
        except BadRun as error:
            manager = self._managed_by or "no manager"
            hint = f". Its Jobs name {manager}, which --managed-by changes"
            is_running = self._process.poll() is None
            raise BadRun(f"before the timing began, {error}{hint * is_running}") from None

    async def play(self, workload: Workload, time_limit: float | None) -> WorkloadRun:
        jobs = [(JOBS, prepared(job, self._managed_by)) for job in workload.jobs]
        plan = RunPlan(workload, jobs, self._latency, time_limit=time_limit)
        run = WorkloadRun(self._backend, NAMESPACE, plan, time.perf_counter)
        await unless(self._exits(), run.play())
        run.judge()
        return run

    def cpu_seconds(self) -> float:
        seconds = 0.0
        for process in self._family():
            with suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:4])  # With the children that have ended.
        return seconds

    def peak_memory(self) -> int:
        size = 0
        for process in self._family():
            with suppress(psutil.Error, OSError):
                size += _peak_memory(process)
        return size

    async def _exits(self) -> BadRun:
        while self._process.poll() is None:
            await asyncio.sleep(_POLL_SECONDS)
        return self._exit_error()

    def _exit_error(self) -> BadRun:
        code = self._process.returncode
        return BadRun(f"it was killed by signal {-code}" if code < 0 else f"it exited with {code}")

    def _family(self) -> list[psutil.Process]:
        if self._process.poll() is not None:
            raise self._exit_error()
        parent = psutil.Process(self._process.pid)
        return [parent, *parent.children(recursive=True)]


def _peak_memory(process: psutil.Process) -> int:
    """Linux keeps the peak. Elsewhere this is the memory at the end."""
    with suppress(FileNotFoundError):
        for line in Path(f"/proc/{process.pid}/status").read_bytes().splitlines():
            if line.startswith(b"VmHWM:"):
                return 1024 * int(line.split()[1])
    return int(process.memory_info().rss)


def _only(kubeconfig: Path) -> dict[str, str]:
    """This process's environment, with no way to another cluster."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith("KUBERNETES_SERVICE_")}
    return kept | {"KUBECONFIG": str(kubeconfig), "PYTHONUNBUFFERED": "1"}


def _last_output(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _LAST_BYTES))
        lines = file.read(_LAST_BYTES).decode(errors="replace").splitlines()[-_LAST_LINES:]
    shown = (f"  {printable(line.expandtabs())}" for line in lines)
    return "\n".join(["Its last output:", *shown]) if lines else "It printed nothing."
