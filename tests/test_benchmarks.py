"""The benchmarks run, and notice a wrong count. Their timings are not judged here."""

import asyncio
import json

import pytest
from attrs import evolve

from benchmarks.__main__ import main
from benchmarks.cases import Case
from benchmarks.checks import check, first_right
from benchmarks.growth import growth
from benchmarks.parts import settled_state
from jobcore import sync_job
from jobcore_bench import BadRun, Workload, run_workload
from jobcore_fake import FakeCluster


def cases(folder):
    figures = [
        each for path in folder.iterdir() for each in json.loads(path.read_text())["figures"]
    ]
    return {(figure["suite"], figure["case"], figure["unit"]) for figure in figures}


def test_a_workload_and_a_backend_of_your_own(tmp_path, capsys):
    options = ["--workload=2x3x2", "--backend=benchmarks.own_backend:example", "--runs=1"]
    main(["fake", *options, f"--output={tmp_path}"])
    assert {("fake", "2x3x2", "FakeCluster's pods/s"), ("backend", "2x3x2", "pods/s")} <= cases(
        tmp_path
    )
    assert "| 2x3x2" in capsys.readouterr().out


@pytest.mark.parametrize("mode", ["NonIndexed", "Indexed"])
def test_the_job_that_sync_is_timed_on_is_settled(mode):
    assert sync_job(settled_state(10, 100, mode)) == ()


async def test_a_run_with_a_pod_that_failed_unasked_is_refused():
    async def run(cluster):
        with pytest.raises(BadRun, match="was deleted before it ended"):
            await run_workload(cluster.backend, "default", workload)

    async def lose_the_first_pod(cluster):
        await cluster.run_until(cluster.pods)
        await cluster.delete(cluster.pods()[0])

    workload = evolve(Workload.parse("1x1x1"), pod_seconds=5)
    async with FakeCluster(kubelet=False) as cluster:
        running = asyncio.create_task(run(cluster))
        await lose_the_first_pod(cluster)
        await cluster.run_until(running)


def test_a_case_is_scaled_by_its_jobs_or_else_its_pods():
    many, wide = Case.parse("many+20ms", 2), Case.parse("wide", 2)
    assert (len(many.workload.jobs), many.workload.pods, many.round_trip) == (600, 600, 0.02)
    assert (len(wide.workload.jobs), wide.workload.pods, wide.round_trip) == (1, 2000, 0)


def test_the_jobs_that_growth_is_measured_on_end_correctly():
    assert [figures["ratio"] > 0 for _, figures in growth(pods=4)] == [True] * 4


def runs_that_count(*pods):
    counts = iter(pods)

    def measure():
        check("pods", next(counts), 1000)
        return {"s": 5}

    return measure


def test_a_miscounted_run_is_reported_and_repeated(capsys):
    assert first_right("burst, builtin", runs_that_count(1121, 1000), retries=1) == {"s": 5}
    assert capsys.readouterr().err == (
        "Discarding a run of burst, builtin: pods: expected 1000, but found 1121\n"
    )


@pytest.mark.parametrize("retries", [0, 2])
def test_a_miscount_with_no_retry_left_ends_the_benchmark(retries):
    with pytest.raises(BadRun):
        first_right("burst", runs_that_count(*[1121] * (retries + 1), 1000), retries)
