"""On a real cluster a benchmark leaves nothing that would outlast its namespaces."""

import json
import signal
import subprocess
import sys
import time

import pytest

from jobcore_bench import BadRun, bench
from tests.bench.controllers import plain

pytestmark = pytest.mark.cluster


def listed(plane, resource):
    """Those of benchmarks. No namespace controller runs here, so they stay to be looked at."""
    items = json.loads(plane.kubectl("get", "--raw", f"/api/v1/{resource}"))["items"]
    homes = (each["metadata"].get("namespace", each["metadata"]["name"]) for each in items)
    return [each for each, home in zip(items, homes, strict=True) if "jobcore-bench-" in home]


def assert_nothing_is_held(plane):
    assert {each["status"]["phase"] for each in listed(plane, "namespaces")} == {"Terminating"}
    assert [pod for pod in listed(plane, "pods") if pod["metadata"].get("finalizers")] == []


def test_a_run(control_plane):
    report = bench("2x2x2", runs=1, context="local", kubeconfig=control_plane.kubeconfig)
    assert round(report.medians["pods_per_second"] * report.medians["seconds"]) == 4
    assert "fake_cpu_ms_per_pod" not in report.medians
    assert_nothing_is_held(control_plane)


def test_a_controller_that_ignores_parallelism(control_plane, monkeypatch):
    monkeypatch.setattr("jobcore_bench.workload_run._QUIET_SECONDS", 0.1)

    async def too_wide(job, client):
        await plain(job | {"spec": job["spec"] | {"parallelism": 2}}, client)

    cluster = {"context": "local", "kubeconfig": control_plane.kubeconfig}
    with pytest.raises(BadRun, match=r"too_wide: .* a parallelism of 1"):
        bench("1x2x1", controller=too_wide, runs=1, **cluster)


def test_an_interrupted_run(control_plane):
    before = len(listed(control_plane, "pods"))
    command = [sys.executable, "-m", "jobcore", "bench", "--workload=1x2x2", "--pod-duration=10m"]
    command += ["--context=local", f"--kubeconfig={control_plane.kubeconfig}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None and len(listed(control_plane, "pods")) < before + 2:
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[0], process.returncode) == (b"", 130)
    assert_nothing_is_held(control_plane)
