"""What is counted as CPU and as time, and what is a regression."""

import asyncio
import json
import multiprocessing
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
from attrs import evolve

from jobcore import JOBS, PODS
from jobcore.runtime import Reconciler
from jobcore_bench import BenchReport, Workload, bench
from tests.bench.controllers import add_pod, plain

ONE_POD = Workload.parse("1x1x1")
RELEASED = json.loads((Path(__file__).parent / "data" / "saved-by-dfb3753.json").read_text())
BURN = "import time\nend = time.thread_time() + 0.1\nwhile time.thread_time() < end: pass"


def beside_jobcore(first_call, workload=ONE_POD, **options):
    """The figures of an operator that awaits `first_call(job, client)` once for each Job."""
    seen = set()

    async def reconcile(job, client):
        if job["metadata"]["name"] not in seen:
            seen.add(job["metadata"]["name"])
            await first_call(job, client)

    return bench(workload, controller=Reconciler(JOBS, reconcile), runs=1, **options).medians


def test_cpu_in_a_thread_counts():
    assert beside_jobcore(lambda *_: asyncio.to_thread(exec, BURN, {}))["cpu_ms_per_pod"] >= 100


def test_a_reconcile_that_computes_does_not_hold_up_the_node():
    async def costly(job, client):
        end = time.thread_time() + 0.01
        while time.thread_time() < end:
            pass
        await plain(job, client)

    figures = bench("1x6x2", controller=costly, runs=1).medians
    assert round(figures["reconciles_per_second"] * figures["seconds"]) <= 9  # Else 12.


def test_cpu_in_a_child_process_counts():
    async def call(*_):
        subprocess.run([sys.executable, "-S", "-c", BURN], check=True)

    assert beside_jobcore(call)["cpu_ms_per_pod"] >= 80  # It is counted in ticks of 10 ms.


@pytest.mark.skipif(sys.platform != "linux", reason="a live process's CPU is read from /proc")
def test_cpu_in_a_process_pool_counts():
    async def call(*_):
        pool.submit(exec, BURN, {}).result()

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(int).result()
        assert beside_jobcore(call)["cpu_ms_per_pod"] >= 80


@pytest.mark.parametrize(
    "start",
    [
        lambda work: asyncio.get_running_loop().run_in_executor(None, work),
        lambda work: threading.Thread(target=work).start(),
    ],
    ids=["executor", "thread"],
)
def test_time_is_not_skipped_while_a_thread_works_in_the_background(start):
    passed = []

    async def call(job, client):
        clock = client.backend.clock
        began = clock.monotonic()
        start(lambda: (time.sleep(0.05), passed.append(clock.monotonic() - began)))

    beside_jobcore(call, evolve(ONE_POD, pod_seconds=3600))
    assert passed[0] < 3600


def test_one_reconciles_latency_does_not_skip_anothers_real_wait():
    finished = []

    async def call(job, client):
        if job["metadata"]["name"] == "job-0":
            await asyncio.sleep(0.01)
        else:
            while not finished and len(requests) < 3:
                requests.append(await client.backend.list(PODS))
        finished.append(job["metadata"]["name"])

    requests = []
    beside_jobcore(call, evolve(Workload.parse("2x1x1"), pod_seconds=600), latency=10)
    assert finished == ["job-0", "job-1"]


def test_a_jobs_luck_does_not_depend_on_which_job_is_served_first():
    async def last_job_first(job, client):
        if job["metadata"]["name"] == "job-0" and not client.owned(PODS):
            await client.backend.list(PODS)
            await add_pod(job, client, 0)
        else:
            await plain(job, client)

    workload = evolve(Workload.parse("2x2x1"), pod_seconds=(0, 3600))
    report = bench(workload, controller=last_job_first, runs=1, latency=0.01)
    assert report.medians["seconds"] == pytest.approx(report.jobcore_runs[0]["seconds"], abs=30)


def regressions(saved, **changes):
    run = {name: saved[name] for name in saved["spread"]} | changes
    return [line.split()[0] for line in BenchReport({}, "mine", [run]).regressions(saved)]


def test_fewer_and_fuller_reconciles_are_no_regression():
    assert regressions(RELEASED, reconciles_per_second=0.01, sync_p50_ms=99, sync_p99_ms=99) == []


def test_fewer_pods_at_the_same_total_cost_are_no_regression():
    halved = {"pods_per_second": RELEASED["pods_per_second"] / 2, "cpu_ms_per_pod": 2.5}
    assert regressions(RELEASED, **halved, writes_per_pod=10) == []
    assert regressions(RELEASED, **halved, writes_per_pod=14) == ["writes_per_pod"]


@pytest.mark.parametrize(
    ("setup", "throughput_counts"),
    [
        ({}, True),
        ({"failure_rate": 0.1}, False),
        ({"pod_seconds": [1, 8]}, False),
        ({"pod_seconds": [1, 8], "objects_sha256": "0"}, True),
        ({"pod_seconds": [1, 8], "jobs_per_second": 1 / 120}, True),
    ],
)
def test_throughput_is_compared_unless_luck_decides_it(setup, throughput_counts):
    found = regressions(
        RELEASED | setup, seconds=240, pods_per_second=0.025, writes_per_pod=7, cpu_ms_per_pod=2
    )
    assert found == ["pods_per_second"] * throughput_counts + ["writes_per_pod", "cpu_ms_per_pod"]
