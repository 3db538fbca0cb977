"""What only a real API server can tell: apply, refusals, and a restore of etcd from a snapshot."""

import asyncio
import json
import os
import re
import secrets
import shutil
import subprocess

import pytest

from jobcore import JOBS, NAMESPACES, PODS, SECRETS, ApiError, Controller, Resource
from jobcore.runtime import Informer, Manager, Reconciler, find_condition
from jobcore.runtime.api_errors import is_malformed, may_be_custom
from jobcore_fake.api import QUOTAS
from jobcore_fake.real.control_plane import ETCD_SOCKET
from jobcore_k8s import KubernetesBackend
from tests.runtime.support import MAPS
from tests.support.deployment import eventually, job, result, status_when
from tests.support.kubelet import running_kubelet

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


async def new_namespace(backend):
    """It holds one Job, named owner."""
    namespace = f"test-{secrets.token_hex(4)}"
    await backend.create(NAMESPACES, None, {"metadata": {"name": namespace}})
    await backend.create(JOBS, namespace, job("owner"))
    return namespace


async def reconcile_once(backend, namespace, function):
    """Calls the function on the namespace's Job, and returns or raises what it does."""
    outcome = asyncio.get_running_loop().create_future()

    async def once(obj, client):
        if not outcome.done():
            try:
                outcome.set_result(await function(obj, client))
            except Exception as error:
                outcome.set_exception(error)

    async with Manager(backend, Reconciler(JOBS, once, owns=[MAPS]), namespaces=[namespace]):
        return await outcome


async def refusal(write):
    with pytest.raises(ApiError) as caught:
        await write
    return caught.value


def named(name, **content):
    return {"metadata": {"name": name}, **content}


async def test_apply_neither_seizes_nor_revives(oldest_or_latest_control_plane):
    async def apply(obj, client):
        await backend.create(MAPS, namespace, named("theirs"))
        await client.apply(MAPS, named("ours", data={"a": "1"}))
        assert (await client.apply(MAPS, named("ours", data={"b": "1"})))["data"] == {"b": "1"}
        assert "does not own it" in str(await refusal(client.apply(MAPS, named("theirs"))))
        assert "ownerReferences" not in (await backend.get(MAPS, namespace, "theirs"))["metadata"]
        await client.apply(MAPS, named("theirs"), adopt=True)
        assert sorted(client.owned(MAPS)) == ["ours", "theirs"]
        await backend.delete(JOBS, namespace, "owner", {"propagationPolicy": "Background"})
        return await refusal(client.apply(JOBS, named("owner", spec=obj["spec"])))

    async def silent_watch(*arguments, **options):
        yield await asyncio.Future()

    async with KubernetesBackend.connect(oldest_or_latest_control_plane.kubeconfig) as backend:
        backend.watch, namespace = silent_watch, await new_namespace(backend)
        assert (await reconcile_once(backend, namespace, apply)).code == 409
        assert (await backend.list(JOBS, namespace))["items"] == []


async def test_every_malformed_write_is_recognised(k8s_backend):
    async def write(obj, client):
        child = await client.create(MAPS, named("m", data={"key": "private"}))
        limits = {"name": "main", "resources": {"limits": {"cpu": "lots"}}}
        writes = {
            'unknown field "dat"': client.create(MAPS, named("a", dat={})),
            "cannot unmarshal number": client.create(MAPS, named("a", data={"a": 1})),
            'unknown field "datta"': client.patch(MAPS, child, {"datta": {}}),
            "cannot unmarshal bool": client.patch(MAPS, child, {"data": {"a": True}}),
            'unknown field "date"': client.replace(MAPS, child | {"date": {}}),
            'unknown field "status.done"': client.set_status(done=True),
            ".dat: field not declared": client.apply(MAPS, named("a", dat={})),
            ".data.a: expected string": client.apply(MAPS, named("a", data={"a": 1})),
            "quantities must match": client.apply(PODS, named("a", spec={"containers": [limits]})),
        }
        return {says: await refusal(each) for says, each in writes.items()}

    refusals = await reconcile_once(k8s_backend, await new_namespace(k8s_backend), write)
    for says, error in refusals.items():
        assert is_malformed(error), error
        assert says in str(error)
        assert "private" not in str(error)


async def test_strictness_refuses_no_condition_and_no_review(k8s_backend):
    reviews = Resource(
        "authorization.k8s.io", "v1", "subjectaccessreviews", "SubjectAccessReview", False
    )

    async def write(obj, client):
        await client.set_condition("Seen", True, "Yes")  # A Job's has no observedGeneration.
        question = {"user": "ann", "resourceAttributes": {"verb": "get", "resource": "pods"}}
        review = await client.create(reviews, {"spec": question})
        return find_condition(client.get(JOBS, "owner"), "Seen")["reason"], review["status"]

    namespace = await new_namespace(k8s_backend)
    assert await reconcile_once(k8s_backend, namespace, write) == ("Yes", {"allowed": False})


async def test_each_cure_cures(empty_control_plane):
    plane, granted = empty_control_plane, []

    def grant(verbs, resource):
        name = f"role-{len(granted)}"
        granted.append(f"{verbs} on {resource}")
        plane.kubectl("create", "clusterrole", name, f"--verb={verbs}", f"--resource={resource}")
        account = f"--serviceaccount={namespace}:operator"
        plane.kubectl("create", "clusterrolebinding", name, f"--clusterrole={name}", account)

    async def write(obj, client):
        await client.apply(MAPS, named("ours"))
        await client.apply(MAPS, named("theirs"), adopt=True)
        await client.set_status(active=0)

    async def works():
        try:
            await reconcile_once(operator, namespace, write)
        except ApiError as error:
            verbs, resource = re.search(r": grant (.+) on (\S+)", str(error)).groups()
            verbs = verbs.replace(" and ", ",")
            if f"{verbs} on {resource}" not in granted:  # A grant takes a moment.
                grant(verbs, resource)
            return False
        return True

    async with KubernetesBackend.connect(plane.kubeconfig) as admin:
        namespace = await new_namespace(admin)
        await admin.create(MAPS, namespace, named("theirs"))
    plane.kubectl("create", "serviceaccount", "operator", f"--namespace={namespace}")
    token = plane.kubectl("create", "token", "operator", f"--namespace={namespace}").strip()
    grant("list,watch", "jobs.batch")
    kubeconfig = plane.write_kubeconfig("operator", {"token": token})
    async with KubernetesBackend.connect(kubeconfig) as operator:
        await eventually(works)
    assert granted[1:] == [
        "list,watch on configmaps",
        "patch on configmaps",
        "create on configmaps",
        "update on jobs.batch/finalizers",
        "delete on configmaps",
        "update on jobs.batch/status",
    ]


async def test_rbac_is_not_blamed_for_a_quota_or_a_terminating_namespace(k8s_backend):
    namespace, none = await new_namespace(k8s_backend), {"secrets": "0"}
    await k8s_backend.create(QUOTAS, namespace, named("q", spec={"hard": none}))
    counted = {"status": {"hard": none, "used": none}}
    await k8s_backend.patch(QUOTAS, namespace, "q", counted, subresource="status")

    async def write(obj, client):
        async def refused(resource):
            try:
                await client.create(resource, {"metadata": {"name": secrets.token_hex(4)}})
            except ApiError as error:
                return str(error)

        over_quota = await eventually(lambda: refused(SECRETS))
        await k8s_backend.delete(NAMESPACES, None, namespace)
        return over_quota, await eventually(lambda: refused(MAPS))

    over_quota, terminating = await reconcile_once(k8s_backend, namespace, write)
    assert over_quota.endswith("limited: secrets=0")
    assert terminating.endswith("because it is being terminated")


def test_no_built_in_group_is_taken_for_a_crds(control_plane):
    services = json.loads(control_plane.kubectl("get", "apiservices", "--output=json"))["items"]
    label = "kube-aggregator.kubernetes.io/automanaged"
    built_in = [each["spec"] for each in services if each["metadata"]["labels"][label] == "onstart"]
    assert len(built_in) > 15
    assert [s for s in built_in if may_be_custom(Resource(s.get("group", ""), "", "", ""))] == []


def etcdctl(plane, *words):
    command = [plane.bin / "etcdctl", f"--endpoints=unix://{ETCD_SOCKET}", *words]
    subprocess.run(command, cwd=plane.folder, check=True, capture_output=True)


def restore(plane, snapshot):
    """As Kubernetes' manual says: stop the API server, restore etcd, and start both."""
    plane.stop("kube-apiserver")
    plane.stop("etcd")
    shutil.rmtree(plane.folder / "etcd")
    etcdctl(plane, "snapshot", "restore", snapshot, f"--data-dir={plane.folder / 'etcd'}")
    plane.start_etcd()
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

        async with running_kubelet(backend, "default"):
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
        async with running_kubelet(backend, "default"):
            assert await result(backend, "default", "spans") == ("Complete", 3, 0)
            assert await result(backend, "default", "after") == ("Complete", 1, 0)
