"""For a custom kind the API server judges the pod, and the Job waits with the server's words."""

import pytest

from jobcore import BATCH_JOB, BATCH_JOBS, NAMESPACES, PODS, Controller
from jobcore_fake import FakeCluster
from jobcore_k8s import KubernetesBackend
from tests.support.deployment import eventually, install, job, status_when

MAIN = {"name": "main", "image": "busybox"}
REFUSED = {
    "no-image": ({"name": "main"}, "spec.containers[0].image: Required value"),
    "no-volume": (
        MAIN | {"volumeMounts": [{"name": "data", "mountPath": "/data"}]},
        'spec.containers[0].volumeMounts[0].name: Not found: "data"',
    ),
    "greedy": (
        MAIN | {"resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "1"}}},
        'spec.containers[0].resources.requests: Invalid value: "2": must be less than or equal to',
    ),
}


def with_container(container):
    return {"spec": {"template": {"spec": {"containers": [container]}}}}


def batch_job(name, container):
    body = job(name, BATCH_JOBS)
    body["spec"]["template"]["spec"]["containers"] = [container]
    return body


def waiting(status):
    held = (each for each in status.get("conditions", ()) if each["status"] == "True")
    return next((each for each in held if each["type"].endswith("Waiting")), None)


@pytest.mark.parametrize(("container", "words"), REFUSED.values(), ids=REFUSED)
async def test_on_the_fake(container, words):
    async with FakeCluster(kind=BATCH_JOB) as cluster:
        await cluster.submit(batch_job("job", container))
        await cluster.advance(600)
        status = cluster.job("job")["status"]
        assert waiting(status)["reason"] == "FailedCreate"
        assert words in waiting(status)["message"]
        assert (cluster.pods(), status.get("failed", 0)) == ([], 0)

        await cluster.patch("job", with_container(MAIN))
        assert (await cluster.run_until_finished("job")).outcome == "Complete"
        assert len(cluster.pods()) == 1


@pytest.mark.cluster
async def test_on_a_real_server(empty_control_plane):
    plane, namespace = empty_control_plane, "refused"
    install(plane, "--crd")
    async with (
        KubernetesBackend.connect(plane.kubeconfig) as backend,
        Controller(backend, kind=BATCH_JOB),
    ):

        async def pods():
            return (await backend.list(PODS, namespace))["items"]

        await backend.create(NAMESPACES, None, {"metadata": {"name": namespace}})
        for name, (container, words) in REFUSED.items():
            await backend.create(BATCH_JOBS, namespace, batch_job(name, container))
            condition = waiting(await status_when(backend, namespace, name, waiting, BATCH_JOBS))
            assert condition["reason"] == "FailedCreate"
            assert words in condition["message"]
        assert await pods() == []

        await backend.patch(BATCH_JOBS, namespace, "greedy", with_container(MAIN))
        (pod,) = await eventually(pods)
        assert pod["metadata"]["ownerReferences"][0]["name"] == "greedy"
