"""What only a real API server can tell: apply, and a restore of etcd from a snapshot."""

import asyncio
import os
import secrets
import shutil
import subprocess

import pytest

from jobcore import JOBS, NAMESPACES, ApiError, Controller
from jobcore.runtime import Informer
from jobcore_k8s import KubernetesBackend
from tests.runtime.support import MAPS
from tests.support.deployment import eventually, job, result, status_when
from tests.support.kubelet import Run, ScriptedKubelet

pytestmark = pytest.mark.cluster


async def test_apply_and_replace(k8s_backend):
    namespace = f"test-{secrets.token_hex(4)}"
    await k8s_backend.create(NAMESPACES, None, {"metadata": {"name": namespace}})

    async def apply(manager, force=False, **data):
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "m"}, "data": data}
        return await k8s_backend.apply(
            MAPS, namespace, "m", body, field_manager=manager, force=force
        )

    await apply("a & b", one="1", two="1")
    assert (await apply("a & b", one="2"))["data"] == {"one": "2"}
    with pytest.raises(ApiError, match='conflict with "a & b"'):
        await apply("other", one="3")
    stored = await apply("other", force=True, one="3")
    replaced = await k8s_backend.replace(MAPS, namespace, "m", stored | {"data": {"new": "1"}})
    assert (stored["data"], replaced["data"]) == ({"one": "3"}, {"new": "1"})
    with pytest.raises(ApiError, match="has been modified"):
        await k8s_backend.replace(MAPS, namespace, "m", stored)


def etcdctl(plane, *words):
    address = f"--endpoints=http://127.0.0.1:{plane._etcd_port}"
    subprocess.run([plane.bin / "etcdctl", address, *words], check=True, capture_output=True)


def restore(plane, snapshot):
    """As Kubernetes' manual says: stop the API server, restore etcd, and start both."""
    flags = plane.processes["etcd"].args[1:]
    plane.stop("kube-apiserver")
    plane.stop("etcd")
    shutil.rmtree(plane.folder / "etcd")
    etcdctl(plane, "snapshot", "restore", snapshot, f"--data-dir={plane.folder / 'etcd'}")
    plane._spawn("etcd", *flags)
    plane.start_apiserver()


@pytest.mark.skipif("SLOW_TESTS" not in os.environ, reason="slow: `make test-operator` runs it")
async def test_an_informer_and_the_controller_follow_a_restore(start_control_plane, tmp_path):
    plane = start_control_plane()

    async def put(name, value):
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}
        body["data"] = {"value": value}
        maps.observe(await backend.apply(MAPS, "default", name, body, field_manager="test"))

    async def until_cached(**expected):
        async def matches():
            return {m["metadata"]["name"]: m["data"]["value"] for m in maps.values()} == expected

        await eventually(matches)

    async with (
        KubernetesBackend.connect(plane.kubeconfig) as backend,
        Informer(backend, MAPS, namespaces=["default"]) as maps,
        Controller(backend),
    ):
        await put("changed", "old")
        await put("deleted", "old")
        await backend.create(JOBS, "default", job("spans", completions=3))
        await status_when(backend, "default", "spans", lambda status: status.get("active"))
        etcdctl(plane, "snapshot", "save", tmp_path / "snapshot")

        async with ScriptedKubelet(backend, "default", lambda pod: Run()):
            assert await result(backend, "default", "spans") == ("Complete", 3, 0)
        await backend.delete(MAPS, "default", "deleted")
        for number in range(300):
            await put("changed", f"future {number}")
        await put("created", "future")
        await until_cached(changed="future 299", created="future")

        await asyncio.to_thread(restore, plane, tmp_path / "snapshot")
        await until_cached(changed="old", deleted="old")
        await put("changed", "new")
        await until_cached(changed="new", deleted="old")
        await backend.create(JOBS, "default", job("after"))
        async with ScriptedKubelet(backend, "default", lambda pod: Run()):
            assert await result(backend, "default", "spans") == ("Complete", 3, 0)
            assert await result(backend, "default", "after") == ("Complete", 1, 0)
