"""Narrowed caches, live reads, and the ways to wake a reconciler."""

import asyncio
import logging

import pytest

from jobcore import CONFIG_MAPS, NODES, PODS, SECRETS, SERVICES
from jobcore.runtime import Finalizer, Manager, Reconciler, Right, Watched
from jobcore.typed import Misfit
from jobcore_k8s import KubernetesBackend

TRIGGERS = CONFIG_MAPS.narrowed(fields="metadata.name=trigger")
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def obj(kind, name, **metadata):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, **metadata}}


def secret(name, **metadata):
    return obj("Secret", name, **metadata) | {"data": {"key": "eA=="}}


async def once(cluster, function, backend=None, **declared):
    """Call `function(client)` in a reconcile, and return or raise what it does."""
    outcome = asyncio.Future()

    async def reconcile(_, client):
        try:
            outcome.set_result(await function(client))
        except Exception as error:
            outcome.set_exception(error)
        await asyncio.Future()

    await cluster.submit(obj("ConfigMap", "trigger"))
    manager = Manager(backend or cluster.backend, Reconciler(TRIGGERS, reconcile, **declared))
    working = asyncio.create_task(manager.run())
    await asyncio.wait([outcome, working], return_when=asyncio.FIRST_COMPLETED)
    working.cancel()
    await asyncio.wait([working])
    return outcome.result()


async def test_a_selector_never_makes_an_object_look_absent(jobcore_cluster):
    ours = SECRETS.narrowed(labels="app=ours", namespaces=["default"])
    await jobcore_cluster.submit(secret("ours", labels={"app": "ours"}))
    await jobcore_cluster.submit(secret("theirs"))

    async def check(client):
        for read, words in [
            (lambda: client.get(ours, "theirs"), "may exist outside"),
            (lambda: client.get(ours, "ours", "other"), "other is not cached"),
            (lambda: client.list(SECRETS), "narrowed in another way"),
            (lambda: client.owned(SECRETS), "narrowed in another way"),
        ]:
            with pytest.raises(LookupError, match=words):
                read()
        assert (await client.fetch(ours, "theirs"))["data"] == {"key": "eA=="}
        assert await client.fetch(SECRETS, "nobodys") is None
        await client.create(ours, secret("new", labels={"app": "ours"}))
        await client.apply(ours, secret("outside"))
        await client.apply(ours, secret("outside"))
        await client.patch(ours, client.get(ours, "ours"), {"metadata": {"labels": None}})
        return [each["metadata"]["name"] for each in client.list(ours)]

    assert await once(jobcore_cluster, check, owns=[ours]) == ["new"]


@pytest.mark.parametrize("over_http", [False, True])
async def test_a_cache_of_metadata_holds_no_data_and_cannot_lose_any(jobcore_cluster, over_http):
    names = SECRETS.narrowed(metadata_only=True)
    await jobcore_cluster.submit(secret("a", annotations={LAST_APPLIED: "eA==", "own": "kept"}))

    async def check(client):
        cached = client.get(names, "a")
        assert (cached["kind"], cached["metadata"]["annotations"]) == ("Secret", {"own": "kept"})
        assert client.get(names, "b") is None
        with pytest.raises(LookupError, match="only the metadata"):
            cached.get("data", {})
        with pytest.raises(ValueError, match="the rest would be lost"):
            await client.replace(names, cached)
        with pytest.raises(ValueError, match="the rest would be lost"):
            await client.apply(names, cached)
        with pytest.raises(LookupError, match="only the metadata"):
            assert "data" in cached
        live = await client.fetch(names, "a")
        live["data"]["more"] = "eQ=="
        await client.replace(names, live)
        return client.get(names, "a"), await client.patch(names, cached, {"data": {"key": None}})

    async with KubernetesBackend.connect(jobcore_cluster.kubeconfig) as http:
        cached, patched = await once(jobcore_cluster, check, over_http and http, reads=[names])
    assert ([*cached], patched["data"]) == (["apiVersion", "kind", "metadata"], {"more": "eQ=="})


async def test_a_transform_decides_what_is_kept_and_its_error_is_no_absence(jobcore_cluster):
    keys = SECRETS.narrowed(transform=lambda each: {"keys": [*each["data"]]})
    await jobcore_cluster.submit(secret("a"))
    await jobcore_cluster.submit(obj("Secret", "empty"))

    async def check(client):
        with pytest.raises(Misfit, match="transform of empty raised KeyError"):
            client.get(keys, "empty")
        with pytest.raises(LookupError, match="may have dropped its labels"):
            client.list(keys, labels={"app": "web"})
        return [(each["metadata"]["name"], each["keys"]) for each in client.list(keys)]

    assert await once(jobcore_cluster, check, reads=[keys]) == [("a", ["key"])]
    with pytest.raises(KeyError):
        await jobcore_cluster.advance(0)


async def test_a_status_written_from_a_reshaped_cache_loses_nothing(jobcore_cluster):
    async def reconcile(service, client):
        await client.set_condition("Seen", True, "Looked", "at it")

    service = obj("Service", "web", labels={"a": "b"}) | {"spec": {"ports": [{"port": 80}]}}
    await jobcore_cluster.submit(service)
    bare = SERVICES.narrowed(transform=lambda each: {})
    async with Manager(jobcore_cluster.backend, Reconciler(bare, reconcile)):
        await jobcore_cluster.run_until_idle()
    stored = jobcore_cluster.get(SERVICES, "web")
    assert (stored["metadata"]["labels"], len(stored["status"]["conditions"])) == ({"a": "b"}, 1)


async def test_the_call_that_adds_a_finalizer_gets_the_transformed_object(jobcore_cluster):
    seen = []

    async def reconcile(each, client):
        seen.append((each["size"], each["metadata"]["finalizers"]))

    stored = await jobcore_cluster.submit(secret("a"))
    sizes = SECRETS.narrowed(transform=lambda each: {"size": len(each["data"])})
    finalizer = Finalizer("example.com/a", reconcile)
    async with Manager(jobcore_cluster.backend, Reconciler(sizes, reconcile, finalizer=finalizer)):
        await jobcore_cluster.run_until_idle()
        await jobcore_cluster.delete(stored)
    assert seen[0] == (1, ["example.com/a"])
    assert jobcore_cluster.get(SECRETS, "a") is None


async def test_waking_from_a_thread_and_by_a_function_that_reads_the_cache(jobcore_cluster, caplog):
    cluster = jobcore_cluster

    async def reconcile(each, client):
        client.log.warning("seen %d", 1)

    def same_team(changed, cache):
        found = cache.list(maps, labels=changed["metadata"]["labels"])
        return [each["metadata"]["name"] for each in found]

    maps = CONFIG_MAPS.narrowed(labels="team")
    reconciler = Reconciler(maps, reconcile, watches=[Watched(SECRETS, find=same_team)])
    reconciler.wake("a", "default")
    for name in "ab":
        await cluster.submit(obj("ConfigMap", name, labels={"team": name}))
    async with Manager(cluster.backend, reconciler):
        await cluster.run_until_idle()
        caplog.clear()
        await asyncio.to_thread(reconciler.wake, "a", "default")
        await cluster.submit(secret("s", labels={"team": "b"}))
    logged = [
        (each.getMessage(), each.object)
        for each in caplog.records
        if each.levelno >= logging.WARNING
    ]
    assert logged == [(f"ConfigMap default/{n}: seen 1", f"ConfigMap default/{n}") for n in "ab"]


def test_a_managers_rights_follow_from_what_it_runs(jobcore_sync_cluster):
    keys = SECRETS.narrowed(namespaces=["vault"])
    reconciler = Reconciler(SERVICES, print, owns=[PODS], reads=[NODES, keys])
    manager = Manager(
        jobcore_sync_cluster.backend,
        reconciler,
        namespaces=["a"],
        lease=("system", "ours"),
        rights=[Right(PODS, "get", "log")],
    )
    assert {
        (each.resource.plural, each.subresource): (" ".join(each.verbs), *each.namespaces)
        for each in manager.rights()
    } == {
        ("services", ""): ("get list watch patch", "a"),
        ("services", "status"): ("update", "a"),
        ("services", "finalizers"): ("update", "a"),
        ("pods", ""): ("get list watch create update patch delete", "a"),
        ("pods", "log"): ("get", "a"),
        ("nodes", ""): ("get list watch",),
        ("secrets", ""): ("get list watch", "vault"),
        ("events", ""): ("create patch", "a"),
        ("leases", ""): ("get create patch", "system"),
    }
