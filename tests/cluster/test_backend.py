"""The real backend's traps that take a real server to show."""

from contextlib import aclosing

import pytest
from kubernetes_asyncio.config import new_client_from_config

from jobcore import PODS, ApiError
from jobcore_k8s import KubernetesBackend

pytestmark = pytest.mark.cluster


def pod(name, **container):
    containers = [{"name": "main", "image": "busybox", **container}]
    return {"metadata": {"name": name}, "spec": {"containers": containers}}


async def test_a_pod_that_grows_sixfold_in_json_comes_through_a_watch(k8s_backend, namespace):
    version = (await k8s_backend.list(PODS, namespace))["metadata"]["resourceVersion"]
    await k8s_backend.create(PODS, namespace, pod("huge", args=["<" * 900_000]))
    async with aclosing(k8s_backend.watch(PODS, namespace, resource_version=version)) as events:
        event = await anext(events)
    await k8s_backend.delete(PODS, namespace, "huge")
    assert event.object["spec"]["containers"][0]["args"] == ["<" * 900_000]


async def test_it_works_on_the_callers_client_and_leaves_it_open(control_plane, namespace):
    async with await new_client_from_config(str(control_plane.kubeconfig)) as client:
        backend = KubernetesBackend(client)
        version = (await backend.list(PODS, namespace))["metadata"]["resourceVersion"]
        await backend.create(PODS, namespace, pod("one"))
        async with aclosing(backend.watch(PODS, namespace, resource_version=version)) as events:
            assert (await anext(events)).type == "ADDED"
        assert not client.rest_client.pool_manager.closed


async def test_impersonation_takes_effect(control_plane):
    kubeconfig = control_plane.write_kubeconfig(
        "as-ann", {"token": control_plane.token, "as": "ann"}
    )
    async with KubernetesBackend.connect(kubeconfig) as backend:
        with pytest.raises(ApiError, match='User "ann" cannot list'):
            await backend.list(PODS)
