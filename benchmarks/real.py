"""`jobcore run` beside kube-controller-manager, each on a fresh etcd and kube-apiserver."""

import asyncio
import re
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import psutil

from jobcore import NAMESPACES, PODS
from jobcore_bench import Workload, run_workload
from jobcore_k8s import KubernetesBackend
from tools.control_plane import ControlPlane

from .cases import MANAGER, Case, job
from .checks import check, first_right
from .slow_link import slow_link

CONTENDERS = ("floor", "jobcore", "builtin-tuned", "builtin")
TUNING = ("--kube-api-qps=5000", "--kube-api-burst=5000", "--concurrent-job-syncs=50")
BUILTIN_RETRIES = 5
_WRITES = re.compile(
    r'^apiserver_request_total\{.*resource="(?:pods|jobs|events)"'
    r'.*verb="(?:POST|PUT|PATCH|DELETE)".*\} (\S+)$',
    re.MULTILINE,
)


def cluster(cases: list[Case], contenders: list[str]):
    for case in cases:
        for contender in contenders:
            if contender == "floor" and (case.round_trip or any(case.workload.pod_seconds)):
                continue  # Waiting sets their time, and not the server's work.
            name = f"{case.name}, {contender}"
            # The built-in controller now and then runs too many pods. jobcore gets no second try.
            retries = BUILTIN_RETRIES if contender.startswith("builtin") else 0
            yield name, first_right(name, partial(_measure, case, contender), retries)


def _measure(case: Case, contender: str) -> dict[str, float]:
    with ControlPlane() as plane:
        if contender == "floor":
            return asyncio.run(_floor(plane, case.workload))
        return asyncio.run(_controller(plane, case, contender))


def fairness():
    with ControlPlane() as plane:
        seconds = asyncio.run(_beside_a_large_job(plane))
    case = "one-pod Jobs beside a 10,000-pod Job"
    yield case, {"median s": sorted(seconds)[len(seconds) // 2], "longest s": max(seconds)}


@contextmanager
def _started(plane: ControlPlane, contender: str, kubeconfig: Path):
    if contender != "jobcore":
        flags = [f"--kubeconfig={kubeconfig}", *TUNING * contender.endswith("tuned")]
        yield plane.start_controller_manager("job", flags=flags)
        return
    command = [sys.executable, "-m", "jobcore", "run", "--no-leader-elect", "--log-level=warning"]
    with subprocess.Popen([*command, f"--kubeconfig={kubeconfig}"]) as process:
        try:
            yield process
        finally:
            process.kill()  # A clean stop would need the relay, which this wait holds up.


@asynccontextmanager
async def _at_work(plane: ControlPlane, contender: str, round_trip: float = 0):
    """A way to run a workload in a new namespace, and the controller's process, once it works."""
    manager, numbers = MANAGER if contender == "jobcore" else None, count()

    async def run(workload: Workload) -> float:
        namespace = f"run-{next(numbers)}"
        await backend.create(NAMESPACES, None, {"metadata": {"name": namespace}})
        return await run_workload(backend, namespace, workload, managed_by=manager)

    async with (
        KubernetesBackend.connect(plane.kubeconfig) as backend,
        slow_link(plane, round_trip) as kubeconfig,
    ):
        with _started(plane, contender, kubeconfig) as process:
            await run(Workload("first", [job(completions=0)]))
            yield run, psutil.Process(process.pid)


async def _controller(plane: ControlPlane, case: Case, contender: str) -> dict[str, float]:
    workload = case.workload
    # Ours are a create for each Job, and for each pod its end and, if it lasts, its start.
    our_writes = len(workload.jobs) + workload.pods * (2 if any(workload.pod_seconds) else 1)
    async with _at_work(plane, contender, case.round_trip) as (run, process):
        writes, cpu = _writes_served(plane), sum(process.cpu_times()[:2])
        seconds = await run(workload)
        cpu = sum(process.cpu_times()[:2]) - cpu
        return {
            "s": seconds,
            "CPU ms per pod": 1000 * cpu / workload.pods,
            "peak MiB": _peak_memory(process) / 2**20,
            "writes per pod": (_writes_served(plane) - writes - our_writes) / workload.pods,
        }


async def _floor(plane: ControlPlane, workload: Workload) -> dict[str, float]:
    """No controller: only the three writes that every pod needs."""
    template = workload.jobs[0]["spec"]["template"]
    names = (f"pod-{number}" for number in range(workload.pods))
    lanes = min(32, sum(each["spec"]["parallelism"] for each in workload.jobs))

    async def lane() -> None:
        for name in names:
            metadata = {"name": name, "finalizers": ["example.com/tracking"]}
            await backend.create(PODS, "default", template | {"metadata": metadata})
            success = {"status": {"phase": "Succeeded"}}
            await backend.patch(PODS, "default", name, success, subresource="status")
            await backend.patch(PODS, "default", name, {"metadata": {"finalizers": None}})

    async with KubernetesBackend.connect(plane.kubeconfig) as backend:
        start = time.perf_counter()
        await asyncio.gather(*(lane() for _ in range(lanes)))
        seconds = time.perf_counter() - start
        done = await backend.list(PODS, "default", field_selector="status.phase=Succeeded")
    check("pods", len(done["items"]), workload.pods)
    return {"s": seconds}


async def _beside_a_large_job(plane: ControlPlane) -> list[float]:
    async with _at_work(plane, "jobcore") as (run, _):
        large, seconds = asyncio.create_task(run(Workload.parse("1x10000x1000"))), []
        await asyncio.sleep(1)
        while not large.done():
            seconds.append(await run(Workload.parse("1x1x1")))
        await large
    return seconds


def _writes_served(plane: ControlPlane) -> float:
    return sum(map(float, _WRITES.findall(plane.kubectl("get", "--raw", "/metrics"))))


def _peak_memory(process: psutil.Process) -> int:
    """Linux keeps the peak. Elsewhere this is the memory at the end."""
    if not psutil.LINUX:
        return process.memory_info().rss
    with open(f"/proc/{process.pid}/status") as status:
        return next(1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM"))
