"""The whole controller on the fake: throughput, memory, and its lease under load."""

import asyncio
import gc
import time
import tracemalloc
from contextlib import aclosing
from itertools import pairwise
from statistics import median

from jobcore import JOBS, LEASES, PODS, Controller, Json, how_job_ended
from jobcore.runtime import LeaderElector
from jobcore_bench import Workload, bench
from jobcore_fake import FakeBackend, FakeCluster, Run

from .cases import Case, job
from .checks import check
from .own_backend import RealTimeFake


def fake(cases: list[Case]):
    for case in cases:
        figures = bench(case.workload, runs=1, latency=case.round_trip).medians
        row = {
            "controller's CPU ms per pod": figures["cpu_ms_per_pod"],
            "writes per pod": figures["writes_per_pod"],
        }
        if not (case.round_trip or any(case.workload.pod_seconds)):
            row["FakeCluster's pods/s"] = case.workload.pods / asyncio.run(
                _in_a_test(case.workload)
            )
        yield case.name, row
    starts, retries = zip(*(asyncio.run(_six_retries()) for _ in range(30)), strict=True)
    yield "starting a cluster", {"ms": 1000 * median(starts)}
    yield "a Job that exhausts six retries", {"ms": 1000 * median(retries)}


async def _in_a_test(workload: Workload) -> float:
    """The seconds that a user's test pays, with the fake's own node and timeline."""
    async with FakeCluster() as cluster:
        cluster.script(Run(duration=0))
        start = time.perf_counter()
        submitted = (job(each["metadata"]["name"], **each["spec"]) for each in workload.jobs)
        await asyncio.gather(*(cluster.backend.create(JOBS, "default", each) for each in submitted))
        await cluster.run_until_idle()
        seconds = time.perf_counter() - start
        jobs = (await cluster.backend.list(JOBS))["items"]
        ended = [each for each in jobs if how_job_ended(each)]
        check("successes", sum(each["status"]["succeeded"] for each in ended), workload.pods)
        check("pods", len(cluster.pods()), workload.pods)
    return seconds


async def _six_retries() -> tuple[float, float]:
    start = time.perf_counter()
    async with FakeCluster() as cluster:
        started = time.perf_counter()
        cluster.script(1)
        failed = await cluster.run(job(backoffLimit=6))
        ended = time.perf_counter()
    check("failed pods", failed["status"]["failed"], 7)
    return started - start, ended - started


def large():
    yield "10,000 live pods", {"bytes kept per pod": asyncio.run(_kept(10_000, related=True))}
    yield "10,000 unrelated pods", {"bytes kept per pod": asyncio.run(_kept(10_000, related=False))}
    gap = asyncio.run(_longest_renewal_gap(100_000, seconds=15))
    yield "100,000 live pods that keep changing", {"longest s between lease renewals": gap}


async def _until_status(backend: FakeBackend, counter: str, count: int) -> None:
    async with asyncio.timeout(1800):
        while (await backend.get(JOBS, "default", "job"))["status"].get(counter) != count:
            await asyncio.sleep(0.1)


async def _populate(backend: FakeBackend, count: int) -> None:
    async with Controller(backend):
        await backend.create(JOBS, "default", job(completions=count, parallelism=count))
        await _until_status(backend, "active", count)


async def _pod_names(backend: FakeBackend) -> list[str]:
    return [pod["metadata"]["name"] for pod in (await backend.list(PODS))["items"]]


async def _kept(count: int, *, related: bool) -> float:
    backend = RealTimeFake(copy=False)
    if related:
        await _populate(backend, count)
    else:
        for number in range(count):
            pod: Json = job()["spec"]["template"] | {"metadata": {"name": f"web-{number}"}}
            await backend.create(PODS, "default", pod)
    tracemalloc.start()
    async with Controller(backend):
        await asyncio.sleep(1)
        gc.collect()
        kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    check("pods", len(await _pod_names(backend)), count)
    return kept / count


async def _longest_renewal_gap(count: int, seconds: float) -> float:
    """The lease is due every 2 s, and is given up after 10 s."""
    backend, renewals = RealTimeFake(copy=False), []
    await _populate(backend, count)
    names, ended = await _pod_names(backend), 0
    gc.freeze()  # The server's own objects would not be in a real controller's process.

    async def note_renewals() -> None:
        version = (await backend.list(LEASES))["metadata"]["resourceVersion"]
        async with aclosing(backend.watch(LEASES, resource_version=version)) as events:
            async for event in events:
                if event.type != "BOOKMARK":
                    renewals.append(time.monotonic())

    noting = asyncio.create_task(note_renewals())
    elector = LeaderElector(backend, "default", "lease")
    async with elector, Controller(elector.backend):
        until, success = time.monotonic() + seconds, {"status": {"phase": "Succeeded"}}
        while time.monotonic() < until:
            await backend.patch(PODS, "default", names[ended], success, subresource="status")
            ended += 1
            await asyncio.sleep(0.01)
        await _until_status(backend, "succeeded", ended)
    noting.cancel()
    gc.unfreeze()
    check("pods", len(await _pod_names(backend)), count)
    return max(later - earlier for earlier, later in pairwise(renewals))
