"""The benchmarks run, and notice a wrong count. Their timings are not judged here."""

import json

import pytest

from benchmarks.__main__ import main
from benchmarks.parts import settled_state
from benchmarks.workloads import WrongCount, check, first_right, manifest, run_jobs
from jobcore import sync_job
from jobcore_fake import FakeCluster


def cases(folder):
    figures = json.loads((folder / "figures.json").read_text())["figures"]
    return {(figure["suite"], figure["case"], figure["unit"]) for figure in figures}


def test_a_workload_and_a_backend_of_your_own(tmp_path, capsys):
    options = ["--workload=2x3x2", "--backend=benchmarks.own_backend:example", "--runs=1"]
    main(["fake", *options, f"--output={tmp_path}"])
    assert {("fake", "2x3x2", "pods/s"), ("backend", "2x3x2", "pods/s")} <= cases(tmp_path)
    assert "| 2x3x2" in capsys.readouterr().out


@pytest.mark.parametrize("mode", ["NonIndexed", "Indexed"])
def test_the_job_that_sync_is_timed_on_is_settled(mode):
    assert sync_job(settled_state(10, 100, mode)) == ()


async def test_a_run_with_a_failed_pod_is_refused():
    async def run(cluster):
        with pytest.raises(WrongCount, match="expected"):
            await run_jobs(cluster.backend, "default", [manifest("job", completions=1)])

    async with FakeCluster() as cluster:
        cluster.script(1, 0)
        await cluster.run_until(run(cluster))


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
    with pytest.raises(WrongCount):
        first_right("burst", runs_that_count(*[1121] * (retries + 1), 1000), retries)
