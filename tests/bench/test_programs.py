"""`--real` and `--command`: control planes that the benchmark starts, and programs on them."""

import json
import shlex
import sys
from contextlib import nullcontext

import psutil
import pytest
import yaml

from jobcore_bench import BenchReport, Workload, bench, floor, plane, program_run, workload_run
from jobcore_bench.workloads import setup_of
from tests.bench.controllers import POD

BUILTIN = (
    "kube-controller-manager --controllers=job --leader-elect=false --secure-port=0 "
    "--kubeconfig {kubeconfig}"
)
UNSEEN = {
    *("reconciles_per_second", "sync_p50_ms", "sync_p99_ms"),
    *("queue_delay_p50_ms", "queue_delay_p99_ms", "fake_cpu_ms_per_pod"),
}


def python(code):
    return f"{shlex.join([sys.executable, '-c', code])} {{kubeconfig}}"


@pytest.fixture(scope="module")
def one_plane():
    with plane.new_plane() as started:
        yield started


@pytest.fixture
def shared_plane(one_plane, monkeypatch):
    """Starting a control plane for each run would take most of these tests' time."""
    for module in (plane, floor, program_run):
        monkeypatch.setattr(module, "new_plane", lambda: nullcontext(one_plane))
    monkeypatch.setattr(workload_run, "_QUIET_SECONDS", 0.2)
    (one_plane.folder / "program.log").unlink(missing_ok=True)
    return one_plane


@pytest.fixture
def manifest(tmp_path):
    container = POD["containers"][0] | {"envFrom": [{"secretRef": {"name": "absent"}}]}
    pod = POD | {"serviceAccountName": "absent", "containers": [container]}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"generateName": "job-"}}
    (path := tmp_path / "job.yaml").write_text(
        yaml.safe_dump(job | {"spec": {"template": {"spec": pod}}})
    )
    return path


@pytest.mark.cluster
def test_a_manifest_that_names_an_account_and_a_secret(figures, shared_plane, manifest):
    result = figures("--real", "--manifest", manifest)
    assert (result["cluster"], result["fake_cpu_ms_per_pod"]) == ("real", None)
    assert result["sync_p50_ms"] > 0


@pytest.mark.cluster
def test_the_builtin_controller_beside_jobcore_and_the_floor(
    figures, shared_plane, manifest, monkeypatch
):
    monkeypatch.setattr("jobcore_bench.running._TRIAL_TIME_LIMIT", 0.1)
    on_the_fake = figures("--manifest", manifest)
    result = figures("--manifest", manifest, "--command", BUILTIN)
    assert result.keys() == on_the_fake.keys() | {"jobcore", "floor"}
    for process in (result, result["jobcore"]):
        assert {name for name, value in process.items() if value is None} == UNSEEN
        assert process["peak_memory_mib"] > 20
        assert process["writes_per_pod"] >= 3  # A create, a release, and the Job's status.
    assert (result["floor"]["writes_per_pod"], result["floor"]["cpu_ms_per_pod"]) == (2, None)


@pytest.mark.cluster
def test_a_program_that_exits(run, shared_plane):
    code = "import os, sys; print(os.environ['KUBECONFIG'] == sys.argv[1], '\\x1b'); sys.exit(3)"
    result = run("--command", python(code))
    assert (result.status, result.out) == (1, "")
    assert result.err.endswith("it exited with 3\nIts last output:\n  True \\x1b")


@pytest.mark.cluster
def test_a_program_that_does_nothing(run, shared_plane, monkeypatch):
    monkeypatch.setattr(workload_run, "PATIENCE_SECONDS", 0.5)
    code = "import os, time; print(os.getpid()); time.sleep(600)"
    result = run("--command", python(code), "--managed-by=example.com/idle", "--latency=1ms")
    assert result.status == 1
    assert "before the timing began, 1 of 1 Jobs did not end" in result.err
    assert "Its Jobs name example.com/idle" in result.err
    assert not psutil.pid_exists(int(result.err.split()[-1]))


def test_missing_binaries(run, monkeypatch, tmp_path):
    for name in ("KUBEBUILDER_ASSETS", "PATH"):
        monkeypatch.setenv(name, str(tmp_path))
    result = run("--real")
    assert (result.status, "cannot find etcd, kube-apiserver" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--command="], "needs {kubeconfig}"),
        (["--command=true"], "needs {kubeconfig}"),
        (["--command=true '{kubeconfig}"], "No closing quotation"),
        (["--command=absent-program {kubeconfig}"], "cannot find the program 'absent-program' in"),
        (["--managed-by=example.com/mine"], "needs --command"),
        (["--real", "--context=absent"], "cannot go with --context"),
        (["--command=true {kubeconfig}", "--context=absent"], "cannot go with --context"),
        (["--command=true {kubeconfig}", "--controller=a:b"], "cannot go with --controller"),
    ],
)
def test_bad_arguments(run, words, message):
    result = run(*words)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize(
    "options",
    [
        {"real": True, "context": "absent"},
        {"managed_by": "example.com/mine"},
        {"command": "true {kubeconfig}", "profile": "profile"},
    ],
)
def test_bad_keywords(options):
    with pytest.raises(ValueError, match="command"):
        bench(**options)


def test_a_commands_result_is_compared_only_with_a_commands(run, tmp_path):
    def report(**figures):
        return BenchReport(setup_of(Workload.parse("mixed"), 0, None, True), "mine", [figures])

    result, saved = report(writes_per_pod=2).to_json(), tmp_path / "saved.json"
    assert report(writes_per_pod=3, seconds=1).regressions(result) != []
    saved.write_text(json.dumps(result))
    assert "it measured mine: give --command too" in run("--real", "--compare", saved).err
    saved.write_text(json.dumps(result | {"reconciles_per_second": 1}))
    assert "without --command" in run("--command=true {kubeconfig}", "--compare", saved).err
