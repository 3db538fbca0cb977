"""The real backend's traps that take a real server to show."""

from contextlib import aclosing

import pytest
from kubernetes_asyncio.client import AppsV1Api
from kubernetes_asyncio.config import new_client_from_config

from jobcore import PODS, ApiError, Resource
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


@pytest.mark.parametrize("group", ["nowhere.example.com", "batch"])
async def test_a_resource_that_is_not_served_is_a_404(k8s_backend, namespace, group):
    with pytest.raises(ApiError) as caught:
        await k8s_backend.get(Resource(group, "v1", "things", "Thing"), namespace, "one")
    assert caught.value.code == 404


async def test_the_servers_warning_is_logged_once(k8s_backend, namespace, caplog):
    for name in ("one", "two"):
        await k8s_backend.create(PODS, namespace, pod(name, imagee="typo"))
    assert caplog.messages == ['The cluster warns: unknown field "spec.containers[0].imagee"']


async def test_a_watch_of_several_requests_has_each_event_once(k8s_backend, namespace, monkeypatch):
    monkeypatch.setattr("jobcore_k8s.http.watch._REQUEST_SECONDS", 2)
    version = (await k8s_backend.list(PODS, namespace))["metadata"]["resourceVersion"]
    seen = []
    await k8s_backend.create(PODS, namespace, pod("p0"))
    async for kind, obj in k8s_backend.watch(PODS, namespace, resource_version=version, timeout=4):
        if kind == "ADDED":
            seen.append(obj["metadata"]["name"])
    assert seen == ["p0"]


async def test_the_handed_out_client_scales_a_deployment(k8s_backend, namespace):
    labels = {"app": "web"}
    template = pod("web") | {"metadata": {"labels": labels}}
    spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}
    async with k8s_backend.api_client() as api:
        apps = AppsV1Api(api)
        await apps.create_namespaced_deployment(
            namespace, {"metadata": {"name": "web"}, "spec": spec}
        )
        await apps.patch_namespaced_deployment_scale("web", namespace, {"spec": {"replicas": 2}})
        assert (await apps.read_namespaced_deployment("web", namespace)).spec.replicas == 2
