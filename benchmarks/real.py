"""`jobcore run` beside kube-controller-manager, each on a fresh etcd and kube-apiserver."""

import asyncio
import re
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager
from functools import partial

import psutil

from jobcore import JOBS, PODS
from jobcore_k8s import KubernetesBackend
from tests.support.control_plane import ControlPlane
from tests.support.kubelet import ScriptedKubelet

from .workloads import MANAGER, TEMPLATE, Workload, check, first_right, in_lanes, manifest, run_jobs

CONTENDERS = ("floor", "jobcore", "builtin-tuned", "builtin")
TUNING = ("--kube-api-qps=5000", "--kube-api-burst=5000", "--concurrent-job-syncs=50")
BUILTIN_RETRIES = 5
_WRITES = re.compile(
    r'^apiserver_request_total\{.*resource="(?:pods|jobs|events)"'
    r'.*verb="(?:POST|PUT|PATCH|DELETE)".*\} (\S+)$',
    re.MULTILINE,
)


def cluster(workloads: list[Workload], contenders: list[str]):
    for workload in workloads:
        for contender in contenders:
            case = f"{workload.name}, {contender}"
            # The built-in controller now and then runs too many pods. jobcore gets no second try.
            retries = BUILTIN_RETRIES if contender.startswith("builtin") else 0
            yield case, first_right(case, partial(_measure, workload, contender), retries)


def _measure(workload: Workload, contender: str) -> dict[str, float]:
    measure = _floor if contender == "floor" else _controller
    with ControlPlane() as plane:
        return asyncio.run(measure(plane, workload, contender))


def fairness():
    with ControlPlane() as plane:
        seconds = asyncio.run(_beside_a_large_job(plane))
    case = "one-pod Jobs beside a 10,000-pod Job"
    yield case, {"median s": sorted(seconds)[len(seconds) // 2], "longest s": max(seconds)}


@contextmanager
def _started(plane: ControlPlane, contender: str):
    if contender != "jobcore":
        yield plane.start_controller_manager("job", flags=TUNING * contender.endswith("tuned"))
        return
    command = [sys.executable, "-m", "jobcore", "run", "--no-leader-elect", "--log-level=warning"]
    with subprocess.Popen([*command, f"--kubeconfig={plane.kubeconfig}"]) as process:
        try:
            yield process
        finally:
            process.terminate()


@asynccontextmanager
async def _at_work(plane: ControlPlane, contender: str, manager: str | None):
    """A client, a kubelet and the controller's process, once that has run a first Job."""
    with _started(plane, contender) as process:
        async with (
            KubernetesBackend.connect(plane.kubeconfig) as backend,
            ScriptedKubelet(backend, "default") as kubelet,
        ):
            async with asyncio.timeout(60):
                await run_jobs(backend, "default", [manifest("first", manager, completions=0)])
            yield backend, kubelet, psutil.Process(process.pid)


async def _controller(plane: ControlPlane, workload: Workload, contender: str) -> dict[str, float]:
    manager = MANAGER if contender == "jobcore" else None
    async with _at_work(plane, contender, manager) as (backend, kubelet, process):
        writes, cpu = _writes_served(plane), sum(process.cpu_times()[:2])
        start = time.perf_counter()
        await run_jobs(backend, "default", workload.manifests(manager))
        seconds = time.perf_counter() - start
        await asyncio.sleep(1)  # For the last events.
        cpu = sum(process.cpu_times()[:2]) - cpu
        writes = _writes_served(plane) - writes - workload.jobs - workload.pods  # Less our own.
        check("pods", len(kubelet.seen), workload.pods)
        return {
            "s": seconds,
            "CPU ms per pod": 1000 * cpu / workload.pods,
            "peak MiB": _peak_memory(process) / 2**20,
            "writes per pod": writes / workload.pods,
        }


async def _floor(plane: ControlPlane, workload: Workload, _: str) -> dict[str, float]:
    """No controller: only the three writes that every pod needs."""
    async with KubernetesBackend.connect(plane.kubeconfig) as backend:

        async def live(name: str) -> None:
            metadata = {"name": name, "finalizers": ["example.com/tracking"]}
            await backend.create(PODS, "default", TEMPLATE | {"metadata": metadata})
            success = {"status": {"phase": "Succeeded"}}
            await backend.patch(PODS, "default", name, success, subresource="status")
            await backend.patch(PODS, "default", name, {"metadata": {"finalizers": None}})

        start = time.perf_counter()
        names = (f"pod-{number}" for number in range(workload.pods))
        await in_lanes(live, names, min(32, workload.jobs * workload.parallelism))
        seconds = time.perf_counter() - start
        done = await backend.list(PODS, "default", field_selector="status.phase=Succeeded")
    check("pods", len(done["items"]), workload.pods)
    return {"s": seconds}


async def _beside_a_large_job(plane: ControlPlane) -> list[float]:
    async with _at_work(plane, "jobcore", MANAGER) as (backend, _, _):
        large = manifest("large", completions=10_000, parallelism=1000)
        running, seconds = asyncio.create_task(run_jobs(backend, "default", [large])), []
        while not (await asyncio.wait([running], timeout=1))[0]:
            start = time.perf_counter()
            await run_jobs(backend, "default", [manifest(f"small-{len(seconds)}", completions=1)])
            seconds.append(time.perf_counter() - start)
        await running
        check("Jobs", len((await backend.list(JOBS, "default"))["items"]), len(seconds) + 2)
    return seconds


def _writes_served(plane: ControlPlane) -> float:
    return sum(map(float, _WRITES.findall(plane.kubectl("get", "--raw", "/metrics"))))


def _peak_memory(process: psutil.Process) -> int:
    """Linux keeps the peak. Elsewhere this is the memory at the end."""
    if not psutil.LINUX:
        return process.memory_info().rss
    with open(f"/proc/{process.pid}/status") as status:
        return next(1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM"))
