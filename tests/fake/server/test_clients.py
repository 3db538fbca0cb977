"""Each client submits a Job that fails twice, waits for it, reads its logs and deletes it."""

import asyncio
import os
import socket
import subprocess
import sys
from contextlib import nullcontext

import kr8s
import kr8s.asyncio
import kubernetes
import kubernetes_asyncio
import lightkube
import pytest
from lightkube.resources.batch_v1 import Job
from lightkube.resources.core_v1 import Pod
from lightkube.types import CascadeType

from jobcore_fake import FakeCluster
from jobcore_fake.server import mount_respx, serve
from tests.fake.server.harness import FAILS_TWICE, JOBS, LOGS, eventually, job


@pytest.fixture(params=["socket", "respx"])
def reach(request, monkeypatch):
    """Makes a cluster the one that clients find, by each transport in turn."""

    def refuse(*_):
        pytest.fail("the respx mount opened a socket")

    def by_socket(cluster):
        monkeypatch.setenv("KUBECONFIG", str(cluster.kubeconfig))
        return nullcontext()

    if request.param == "socket":
        return by_socket
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    return mount_respx


def test_kubernetes(cluster, server):
    cluster.script(*FAILS_TWICE)
    with server.as_default(), kubernetes.config.new_client_from_config() as client:
        batch, core = kubernetes.client.BatchV1Api(client), kubernetes.client.CoreV1Api(client)
        batch.create_namespaced_job("default", job())
        watch = kubernetes.watch.Watch()
        for event in watch.stream(batch.list_namespaced_job, "default", timeout_seconds=20):
            if event["object"].status.completion_time:
                watch.stop()
        status = batch.read_namespaced_job_status("work", "default").status
        pods = core.list_namespaced_pod("default", label_selector="job-name=work").items
        logs = [core.read_namespaced_pod_log(pod.metadata.name, "default") for pod in pods]
        batch.delete_namespaced_job("work", "default", propagation_policy="Background")
        assert core.list_namespaced_pod("default").items == []
        with pytest.raises(kubernetes.client.ApiException, match="404"):
            batch.read_namespaced_job("work", "default")
    assert (status.failed, status.succeeded) == (2, 1)
    assert sorted(map(str.strip, logs)) == LOGS


def test_the_dynamic_client_discovers_jobs(server, tmp_path):
    with kubernetes.config.new_client_from_config(str(server.kubeconfig)) as client:
        dynamic = kubernetes.dynamic.DynamicClient(client, cache_file=str(tmp_path / "cache"))
        jobs = dynamic.resources.get(api_version="batch/v1", kind="Job")
        jobs.server_side_apply(job(), namespace="default", field_manager="test")
        assert [each.metadata.name for each in jobs.get().items] == ["work"]


async def test_kubernetes_asyncio():
    async with FakeCluster() as cluster, serve(cluster) as server:
        cluster.script(*FAILS_TWICE)
        with server.as_default():
            client = await kubernetes_asyncio.config.new_client_from_config()
        async with client:
            batch = kubernetes_asyncio.client.BatchV1Api(client)
            core = kubernetes_asyncio.client.CoreV1Api(client)
            await batch.create_namespaced_job("default", job())
            async with kubernetes_asyncio.watch.Watch() as watch:
                async for event in watch.stream(batch.list_namespaced_job, "default"):
                    if (status := event["object"].status).completion_time:
                        break
            pods = (await core.list_namespaced_pod("default")).items
            logs = [await core.read_namespaced_pod_log(p.metadata.name, "default") for p in pods]
            await batch.delete_namespaced_job("work", "default", propagation_policy="Background")
            assert (await core.list_namespaced_pod("default")).items == []
    assert (status.failed, status.succeeded) == (2, 1)
    assert sorted(map(str.strip, logs)) == LOGS


def test_kr8s(cluster, reach):
    cluster.script(*FAILS_TWICE)
    with reach(cluster):
        api = kr8s.api(kubeconfig=os.environ["KUBECONFIG"])
        work = kr8s.objects.Job(job(), api=api)
        work.create()
        work.wait("condition=Complete", timeout=20)
        logs = [
            line for pod in api.get("pods", label_selector="job-name=work") for line in pod.logs()
        ]
        work.delete(propagation_policy="Background")
        assert not work.exists()
        assert list(api.get("pods")) == []
    assert (work.status.failed, work.status.succeeded) == (2, 1)
    assert sorted(logs) == LOGS


def test_kr8s_does_not_reuse_its_client_of_another_cluster(cluster, server):
    with server.as_default():
        first = kr8s.api()
        with serve(cluster) as other, other.as_default():
            assert kr8s.api().auth.server == other.url
        assert kr8s.api() is first


async def test_kr8s_asyncio(reach):
    async with FakeCluster() as cluster:
        cluster.script(*FAILS_TWICE)
        with reach(cluster):
            api = await kr8s.asyncio.api(kubeconfig=os.environ["KUBECONFIG"])
            work = await kr8s.asyncio.objects.Job(job(), api=api)
            await work.create()
            await work.wait("condition=Complete", timeout=20)
            logs = [line async for pod in api.get("pods") async for line in pod.logs(follow=True)]
            await work.delete(propagation_policy="Background")
            assert not await work.exists()
    assert (work.status.failed, work.status.succeeded) == (2, 1)
    assert sorted(logs) == LOGS


def test_lightkube(cluster, reach):
    cluster.script(*FAILS_TWICE)
    with reach(cluster):
        client = lightkube.Client(lightkube.KubeConfig.from_file(os.environ["KUBECONFIG"]))
        client.apply(Job.from_dict(job()), field_manager="test")
        status = client.wait(Job, "work", for_conditions=["Complete"], namespace="default").status
        logs = [line for pod in client.list(Pod) for line in client.log(pod.metadata.name)]
        client.delete(Job, "work", cascade=CascadeType.BACKGROUND)
        assert list(client.list(Pod)) == []
        with pytest.raises(lightkube.ApiError, match='"work" not found'):
            client.get(Job, "work")
        client.close()
    assert (status.failed, status.succeeded) == (2, 1)
    assert sorted(map(str.strip, logs)) == LOGS


async def test_lightkube_asyncio(reach):
    async with FakeCluster() as cluster:
        cluster.script(*FAILS_TWICE)
        with reach(cluster):
            client = lightkube.AsyncClient(lightkube.KubeConfig.from_file(os.environ["KUBECONFIG"]))
            await client.create(Job.from_dict(job()))
            async with asyncio.timeout(20):
                work = await client.wait(
                    Job, "work", for_conditions=["Complete"], namespace="default"
                )
            pods = [pod.metadata.name async for pod in client.list(Pod)]
            logs = [line for pod in pods async for line in client.log(pod, follow=True)]
            await client.delete(Job, "work", cascade=CascadeType.BACKGROUND)
            assert [pod async for pod in client.list(Pod)] == []
            await client.close()
    assert (work.status.failed, work.status.succeeded) == (2, 1)
    assert sorted(map(str.strip, logs)) == LOGS


OPERATOR = """
import kopf

@kopf.on.field("batch", "v1", "jobs", field="status.succeeded", new=1)
def note(patch, **_):
    patch.metadata.labels["seen"] = "yes"

@kopf.on.delete("batch", "v1", "jobs")
def leave(**_):
    pass
"""


def test_kopf(cluster, server, http, tmp_path):
    cluster.script(*FAILS_TWICE)
    (tmp_path / "operator_under_test.py").write_text(OPERATOR)
    command = [sys.executable, "-m", "kopf", "run", "-A", "--standalone", "operator_under_test.py"]
    with server.as_default(), subprocess.Popen(command, cwd=tmp_path) as operator:
        try:
            http.post(JOBS, json=job())
            eventually(lambda: "seen" in cluster.job("work")["metadata"]["labels"])
            assert cluster.job("work")["metadata"]["finalizers"]
            http.delete(f"{JOBS}/work", params={"propagationPolicy": "Background"})
            eventually(lambda: http.get(f"{JOBS}/work").status_code == 404)
        finally:
            operator.kill()
