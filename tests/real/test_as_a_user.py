"""The flag and the command, each in a process of its own."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest

from tests.test_docs import ROOT, TEST_FILES

ODD_TESTS = """
import pytest

def test_that_catches_everything(jobcore_sync_cluster):
    try:
        jobcore_sync_cluster.advance(3600)
    except Exception:
        pass

@pytest.mark.asyncio
@pytest.mark.filterwarnings("error:the test left tasks")
async def test_that_sleeps(jobcore_cluster):
    await jobcore_cluster.clock.sleep(3600)

@pytest.mark.jobcore(start=0)
def test_of_1970(jobcore_sync_cluster):
    pass

def test_that_fails(jobcore_sync_cluster):
    jobcore_sync_cluster.submit("examples/jobs/retry.yaml")
    assert False
"""


def run_pytest(folder, *flags, env=None):
    """For each test, its outcome and message. Also the output."""
    command = [sys.executable, "-m", "pytest", "--junit-xml=report.xml", *flags]
    run = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=400)
    outcomes = {}
    for case in ElementTree.parse(folder / "report.xml").iter("testcase"):
        outcomes[case.get("name")] = next(((e.tag, e.get("message")) for e in case), ("passed", ""))
    return outcomes, run.stdout


@pytest.mark.cluster
def test_the_manual_and_the_examples_pass_or_are_skipped_with_the_reason(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "test_odd.py").write_text(ODD_TESTS)
    for sample in TEST_FILES:
        if "jobcore_cluster" in sample.text or "jobcore_sync_cluster" in sample.text:
            (tmp_path / f"{sample.module}.py").write_text(sample.text, encoding="utf-8")
    (tmp_path / "examples/test_httpx_backend.py").unlink()  # It uses no fixture.
    flags = "--jobcore-real", "--jobcore-longest-wait=45", "-n2", "--dist=worksteal"
    outcomes, output = run_pytest(tmp_path, *flags)

    assert outcomes.pop("test_that_fails")[0] == "failure"
    assert "jobcore timeline" in output
    skipped = {name.partition("[")[0]: why for name, (kind, why) in outcomes.items() if why}
    assert {kind for kind, _ in outcomes.values()} == {"passed", "skipped"}, output
    reasons = {
        "test_that_catches_everything": "a jump of 1h",
        "test_that_sleeps": "a timer",
        "test_of_1970": "a start date",
        "test_a_week_leaves_three_runs": "a jump of",
        "test_there_are_no_jobs_yet": "respx",
        "test_it_gives_up_after_three_retries": "the next pod, or the end, of Job orders",
        "test_it_does_not_wait_for_ever": "the deadline of Job orders",
        "test_it_rolls_once_through_crashes_and_timeouts": "fault injection",
        "test_it_says_when_a_rollout_has_stalled": "the progress deadline of Deployment shop",
        "test_a_failed_step_ends_the_pipeline": "a timer of the node",
        "test_each_step_runs_once_through_crashes_and_timeouts": "fault injection",
    }
    assert skipped.keys() == reasons.keys()
    assert [name for name, words in reasons.items() if words not in skipped[name]] == []


def test_missing_binaries_are_named(tmp_path):
    (tmp_path / "test_one.py").write_text("def test_one(jobcore_sync_cluster): pass")
    (tmp_path / "etcd").touch(0o755)
    env = os.environ | {"KUBEBUILDER_ASSETS": str(tmp_path), "PATH": ""}
    outcomes, output = run_pytest(tmp_path, "--jobcore-real", env=env)
    assert outcomes["test_one"][0] == "error"
    assert f"cannot find kube-apiserver, kube-controller-manager in {tmp_path}" in output
    assert "micromamba create" in output


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.cluster
def test_serve_gives_kubectl_a_cluster_on_loopback_and_leaves_nothing_after_sigkill(tmp_path):
    kubeconfig, temporary = tmp_path / "kubeconfig", Path(os.environ.get("TMPDIR", "/tmp"))
    command = [sys.executable, "-m", "jobcore", "serve", "--real", "--kubeconfig-out", kubeconfig]
    kubectl = [Path(os.environ["KUBEBUILDER_ASSETS"], "kubectl"), "--kubeconfig", kubeconfig]
    kubectl += ["--cache-dir", tmp_path]
    (tmp_path / "script.yaml").write_text("[{logs: hello, duration: 0s}]")
    with subprocess.Popen([*command, "--script", tmp_path / "script.yaml"]) as serve:
        try:
            wait_for(kubeconfig.exists)
            subprocess.run([*kubectl, "create", "job", "hi", "--image=app"], check=True)
            subprocess.run([*kubectl, "wait", "--for=condition=Complete", "job/hi"], check=True)
            assert subprocess.check_output([*kubectl, "logs", "job/hi"]) == b"hello\n"
            family = [parent := psutil.Process(serve.pid), *parent.children()]
            connections = [each for process in family for each in process.net_connections()]
            assert {each.laddr.ip for each in connections} == {"127.0.0.1"}
            (folder,) = {Path(each.cwd()) for each in family if each.name() == "etcd"}
            assert folder.is_relative_to(temporary.resolve())
        finally:
            serve.send_signal(signal.SIGKILL)
    wait_for(lambda: all(map(is_gone, family)) and not folder.exists())
