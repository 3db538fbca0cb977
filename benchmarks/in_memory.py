"""The whole controller on the fake: throughput, latency, memory, and its lease under load."""

import asyncio
import gc
import time
import tracemalloc
from itertools import pairwise
from statistics import median

from jobcore import JOBS, LEASES, PODS, Controller, Job, SystemClock
from jobcore.runtime import LeaderElector
from jobcore_fake import FakeBackend, FakeCluster, Run
from jobcore_fake.api import ApiServer

from .parts import RUNNING, pod_manifests
from .workloads import TEMPLATE, Workload, check, manifest


def fake(workloads: list[Workload]):
    for workload in workloads:
        seconds = asyncio.run(_run(workload))
        yield workload.name, {"ms": 1000 * seconds, "pods/s": workload.pods / seconds}
    starts, retries = zip(*(asyncio.run(_six_retries()) for _ in range(30)), strict=True)
    yield "starting a cluster", {"ms": 1000 * median(starts)}
    yield "a Job that exhausts six retries", {"ms": 1000 * median(retries)}


async def _run(workload: Workload) -> float:
    async with FakeCluster() as cluster:
        cluster.script(Run(duration=0))
        start = time.perf_counter()
        for job in workload.manifests():
            cluster.api.create(JOBS, "default", job)
        await cluster.run_until_idle()
        seconds = time.perf_counter() - start
    counts = [
        (job["status"].get("succeeded"), "completionTime" in job["status"])
        for job in cluster.api.objects(JOBS)
    ]
    check("Jobs", counts, [(workload.completions, True)] * workload.jobs)
    check("pods", cluster.api.count(PODS), workload.pods)
    return seconds


async def _six_retries() -> tuple[float, float]:
    start = time.perf_counter()
    async with FakeCluster() as cluster:
        started = time.perf_counter()
        cluster.script(1)
        job = await cluster.run(manifest("job"))
        ended = time.perf_counter()
    check("failed pods", job["status"]["failed"], 7)
    return started - start, ended - started


def large():
    yield "10,000 live pods", {"bytes kept per pod": asyncio.run(_kept(10_000, related=True))}
    yield "10,000 unrelated pods", {"bytes kept per pod": asyncio.run(_kept(10_000, related=False))}
    gap = asyncio.run(_longest_renewal_gap(100_000, seconds=15))
    yield "100,000 live pods that keep changing", {"longest s between lease renewals": gap}


def _populate(api: ApiServer, count: int) -> None:
    job = api.create(JOBS, "default", manifest("job", completions=count, parallelism=count))
    for pod in pod_manifests(Job.from_json(job), range(count)):
        api.overwrite(PODS, api.create(PODS, "default", pod) | {"status": RUNNING})


async def _kept(count: int, *, related: bool) -> float:
    api = ApiServer(SystemClock())
    if related:
        _populate(api, count)
    else:
        for number in range(count):
            api.create(PODS, "default", TEMPLATE | {"metadata": {"name": f"web-{number}"}})
    tracemalloc.start()
    async with Controller(FakeBackend(api)):
        await asyncio.sleep(1)
        gc.collect()
        kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    check("pods", api.count(PODS), count)
    return kept / count


async def _longest_renewal_gap(count: int, seconds: float) -> float:
    """The lease is due every 2 s, and is given up after 10 s."""
    api, renewals = ApiServer(SystemClock()), []
    _populate(api, count)
    gc.freeze()  # The server's own objects would not be in a real controller's process.
    api.subscribe(LEASES, lambda *_: renewals.append(time.monotonic()))
    pods, ended = api.objects(PODS), 0
    elector = LeaderElector(FakeBackend(api), "default", "lease")
    async with elector, Controller(elector.backend):
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            api.overwrite(PODS, pods[ended] | {"status": {"phase": "Succeeded"}})
            ended += 1
            await asyncio.sleep(0.01)
        async with asyncio.timeout(60):
            while api.get(JOBS, "default", "job")["status"].get("succeeded") != ended:
                await asyncio.sleep(0.1)
    gc.unfreeze()
    check("pods", api.count(PODS), count)
    return max(later - earlier for earlier, later in pairwise(renewals))
