"""Each example does what it says, and those that are programs are run as their users run them."""

import asyncio
import signal
import ssl
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import httpx
import pytest

from examples import janitor, sync_by_hand
from examples.httpx_backend import HttpxBackend
from examples.suite_operator import TEST_SUITE, report
from jobcore import (
    LEASES,
    PODS,
    ApiError,
    Controller,
    CreatePod,
    Job,
    JobState,
    TransportError,
    sync_job,
)
from jobcore_fake import FakeCluster, SyncFakeCluster
from jobcore_fake.contract import BackendContract
from jobcore_k8s import KubernetesBackend
from tests.support.kubelet import running_kubelet

EXAMPLES = Path(__file__).parents[1] / "examples"
PATIENCE = 60  # Real seconds, after which a test fails and does not hang.


@pytest.fixture
def cluster():
    """For a program, which compares timestamps with the machine's clock."""
    with SyncFakeCluster(start=time.time()) as cluster:
        yield cluster


@contextmanager
def program(cluster, *words):
    """Python, with the fake as its cluster."""
    with cluster.server.as_default(), subprocess.Popen([sys.executable, "-u", *words]) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(process, condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert process.poll() is None, "the program ended"
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def items(cluster, resource):
    return cluster.call(lambda: cluster.backend.list(resource))["items"]


# sync_by_hand.py


def test_sync_by_hand_retries_its_job(capsys):
    sync_by_hand.main()
    lines = capsys.readouterr().out.splitlines()
    assert sum(line.startswith("CreatePod") for line in lines) == 2
    assert lines[-1] == "Complete, with 1 succeeded and 1 failed"


@pytest.fixture
def by_hand():
    """A cluster with a Job and no controller, its respx router, and a way to run the Job."""
    with (
        SyncFakeCluster(controller=False) as cluster,
        cluster.mount_respx(skip_time=False) as mount,
        httpx.Client(base_url=mount.url) as http,
    ):
        job = Job.from_json(cluster.submit(EXAMPLES / "jobs/retry.yaml"))

        def sleep(seconds):
            cluster.advance(seconds)
            assert now() < started + 100, "the Job does not end"

        now, started = cluster.clock.now, cluster.clock.now()
        yield cluster, job, mount, lambda: sync_by_hand.run_job(http, job.name, now, sleep)


def test_sync_by_hand_waits_longer_after_each_refusal(by_hand):
    cluster, _, mount, run = by_hand
    tries = []

    def refuse_three(request):
        tries.append(cluster.clock.now())
        return httpx.Response(403, json={"message": "no"}) if len(tries) <= 3 else None

    mount.router.post(path__regex="/pods$").mock(side_effect=refuse_three)
    assert run().status.succeeded == 1
    assert [each - tries[0] for each in tries] == [0, 1, 3, 7]


def test_sync_by_hand_passes_over_a_name_that_is_taken(by_hand):
    cluster, job, _, run = by_hand
    (wanted,) = [each for each in sync_job(JobState(job, [], 0)) if type(each) is CreatePod]
    cluster.submit({**wanted.manifest, "metadata": {"name": wanted.name}})
    assert run().status.succeeded == 1
    assert len(cluster.pods()) == 2


# suite_operator.py and suite_kopf.py


async def test_a_suite_retries_each_shard(capsys):
    async with FakeCluster(kind=TEST_SUITE, on_finished=report) as cluster:
        cluster.script(1, index=1, attempt=1)
        cluster.script(1, index=2)
        await cluster.submit(EXAMPLES / "suite_crd.yaml")
        suite = await cluster.run(EXAMPLES / "suite.yaml")
        assert suite.reason == "FailedIndexes"
        status = suite["status"]
        assert (status["phase"], status["passed"], status["failedShards"]) == ("Failed", 3, "2")
        assert len(cluster.pods(suite)) == 6
        await cluster.delete(suite)
        await cluster.run_until_idle()
        assert cluster.pods() == []
    assert capsys.readouterr().out == "checkout: 3 of 4 shards passed\n"


def test_the_operator_runs_as_a_program(cluster):
    cluster.submit(EXAMPLES / "suite_crd.yaml")
    cluster.submit(EXAMPLES / "suite.yaml")

    def status():
        return items(cluster, TEST_SUITE.resource)[0].get("status", {})

    with program(cluster, EXAMPLES / "suite_operator.py") as operator:
        wait_for(operator, lambda: status().get("phase") == "Passed")
    assert status()["passed"] == 4


def test_kopf_runs_a_suite_and_reacts_to_its_end(cluster):
    cluster.script(1, index=2)
    cluster.submit(EXAMPLES / "suite_crd.yaml")
    cluster.submit(EXAMPLES / "suite.yaml")
    command = "-m", "kopf", "run", EXAMPLES / "suite_kopf.py", "--all-namespaces", "--standalone"

    def suite():
        return items(cluster, TEST_SUITE.resource)[0]

    with program(cluster, *command) as kopf:
        labels = wait_for(kopf, lambda: suite()["metadata"].get("labels"))
        kopf.send_signal(signal.SIGTERM)
        assert kopf.wait(PATIENCE) == 0
    assert labels == {"example.com/triage": "needed"}
    assert (suite()["status"]["passed"], suite()["status"]["failedShards"]) == (3, "2")


# janitor.py


def config_map(name, keep=None):
    metadata = {"name": name, "labels": {janitor.KEEP: keep} if keep else {}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}


@asynccontextmanager
async def replica(cluster):
    task = asyncio.create_task(janitor.lead(cluster.backend, "default"))
    try:
        await cluster.advance(0)
        yield
    finally:
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task


async def names(cluster):
    page = await cluster.backend.list(
        janitor.CONFIG_MAPS, field_selector="metadata.name!=kube-root-ca.crt"
    )
    return [each["metadata"]["name"] for each in page["items"]]


async def test_the_janitor_deletes_on_time_and_nothing_else(jobcore_cluster):
    cluster = jobcore_cluster
    for name, keep in {"bad": "soon", "due": "60", "kept": None, "longer": "60"}.items():
        await cluster.submit(config_map(name, keep))
    async with replica(cluster):
        await cluster.advance(59)
        await cluster.patch(config_map("longer"), config_map("longer", "90"))
        assert await names(cluster) == ["bad", "due", "kept", "longer"]
        await cluster.advance(1)
        assert await names(cluster) == ["bad", "kept", "longer"]
        await cluster.advance(30)
        assert await names(cluster) == ["bad", "kept"]
    (event,) = cluster.events()
    assert (event["involvedObject"]["name"], event["reason"]) == ("bad", "BadLabel")


async def test_a_second_janitor_stands_by(jobcore_cluster):
    cluster = jobcore_cluster
    await cluster.submit(config_map("bad", "soon"))
    async with replica(cluster), replica(cluster):
        await cluster.advance(60)
        assert [event["count"] for event in cluster.events()] == [1]


def test_the_janitor_runs_as_a_program(cluster):
    cluster.submit(config_map("due", "0"))
    with program(cluster, EXAMPLES / "janitor.py") as process:
        wait_for(process, lambda: not cluster.api.peek(janitor.CONFIG_MAPS, "default", "due"))
    assert [lease["metadata"]["name"] for lease in items(cluster, LEASES)] == ["janitor"]


# httpx_backend.py and the example tests


def test_the_example_tests_pass(pytester):
    result = pytester.runpytest_subprocess(EXAMPLES, "-p", "no:cacheprovider", timeout=2 * PATIENCE)
    assert result.ret == pytest.ExitCode.OK
    assert "skipped" not in result.parseoutcomes()


async def test_the_controller_runs_on_the_httpx_backend():
    async with FakeCluster(controller=False) as cluster:
        finished = asyncio.Queue()
        await cluster.submit(EXAMPLES / "jobs/retry.yaml")
        with cluster.mount_respx() as mount:
            async with (
                httpx.AsyncClient(base_url=mount.url) as http,
                Controller(HttpxBackend(http), managed_by=None, on_finished=finished.put),
            ):
                job = await asyncio.wait_for(finished.get(), PATIENCE)
    assert job.status.outcome == "Complete"


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        (httpx.ReadError("reset"), TransportError),
        (httpx.Response(200, text='{"cut'), TransportError),
        (httpx.Response(502, text="<html>"), TransportError),
        (httpx.Response(504, json={"kind": "Status", "reason": "Timeout"}), ApiError),
    ],
)
async def test_the_httpx_backend_doubts_a_write_with_no_clear_answer(respx_mock, answer, error):
    respx_mock.post().mock(side_effect=[answer])
    async with httpx.AsyncClient(base_url="https://jobcore.invalid") as http:
        with pytest.raises(error) as caught:
            await HttpxBackend(http).create(PODS, "default", {})
    assert caught.value.may_have_applied


# On a real API server


@pytest.mark.cluster
async def test_a_real_server_takes_the_suite_and_its_status(empty_control_plane):
    plane = empty_control_plane
    plane.kubectl("apply", "-f", str(EXAMPLES / "suite_crd.yaml"))
    plane.kubectl("wait", "--for=condition=Established", "crd/testsuites.example.com")
    plane.kubectl("apply", "-f", str(EXAMPLES / "suite.yaml"))
    finished = asyncio.Queue()
    async with (
        KubernetesBackend.connect(plane.kubeconfig) as backend,
        running_kubelet(backend, "default"),
        Controller(backend, kind=TEST_SUITE, on_finished=finished.put),
    ):
        await asyncio.wait_for(finished.get(), PATIENCE)
    row = plane.kubectl("get", "testsuites", "--no-headers")
    assert row.split() == ["checkout", "Passed", "4"]


@pytest.mark.cluster
class TestHttpxBackendOnARealServer(BackendContract):
    @pytest.fixture
    async def backend(self, control_plane):
        trust = ssl.create_default_context(cafile=control_plane.authority)
        headers = {"Authorization": f"Bearer {control_plane.token}"}
        async with httpx.AsyncClient(
            base_url=control_plane.url, headers=headers, verify=trust, trust_env=False
        ) as http:
            yield HttpxBackend(http)
