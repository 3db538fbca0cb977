"""Which Jobs and pods a controller touches, and which it leaves alone."""

import pytest

from jobcore import JOBS, PODS, ApiError, Controller, release_all_pods
from jobcore.model.names import pod_name
from jobcore_fake import FOREVER, Run
from tests.support.jobs import indexed, manifest
from tests.support.tap import Tap, failing

FINALIZER = "jobcore.dev/tracking"
UNAVAILABLE = ApiError(503, "ServiceUnavailable", "try later")


def bare_pod(name, **metadata):
    spec = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "busybox"}]}
    return {"metadata": {"name": name, **metadata}, "spec": spec}


def manual(**spec):
    job = manifest(manualSelector=True, selector={"matchLabels": {"app": "x"}}, **spec)
    job["spec"]["template"]["metadata"] = {"labels": {"app": "x"}}
    return job


def finalizers(cluster):
    return [pod["metadata"].get("finalizers") for pod in cluster.pods()]


@pytest.mark.parametrize("manager", [None, "kubernetes.io/job-controller", "example.com/other"])
async def test_the_job_of_another_manager_is_never_touched(cluster, tap, manager):
    async with Controller(tap):
        await cluster.submit(manifest(managedBy=manager))
        await cluster.advance(600)
    assert {verb for _, verb, _ in tap.requests} == {"list", "watch"}


async def test_namespaces_and_a_selector_narrow_the_jobs(cluster, tap):
    async with Controller(tap, namespaces=["a", "b"], selector="shard=1"):
        for namespace, shard in ("a1", "b1", "c1", "a2"):
            job = manifest(f"{namespace}{shard}")
            job["metadata"]["labels"] = {"shard": shard}
            await cluster.submit(job, namespace)
    assert [pod["metadata"]["labels"]["job-name"] for pod in cluster.pods()] == ["a1", "b1"]


async def test_the_pods_of_another_instance_are_released_only_once_their_job_is_gone(cluster, tap):
    cluster.script(Run(duration=FOREVER))
    async with Controller(Tap(cluster.api), managed_by="example.com/other"):
        await cluster.submit(manifest(managedBy="example.com/other"))
    async with Controller(tap):
        await cluster.advance(300)
        assert finalizers(cluster) == [[FINALIZER]]
        await cluster.delete("job")
        await cluster.advance(60)
    assert cluster.pods() == []


async def test_a_job_that_the_watch_has_not_shown_yet_keeps_its_pods(cluster, tap):
    cluster.script(Run(duration=FOREVER))
    async with Controller(tap), Controller(Tap(cluster.api)):
        tap.hold_watch(JOBS)
        await cluster.submit(manifest())
        await cluster.advance(60)
    assert finalizers(cluster) == [[FINALIZER]]


@pytest.mark.parametrize("propagation", ["Background", "Foreground", "Orphan"])
async def test_pods_orphaned_while_the_controller_was_down_are_released(cluster, tap, propagation):
    cluster.script(Run(duration=FOREVER))
    async with Controller(tap):
        await cluster.submit(manifest())
    cluster.api.delete(JOBS, "default", "job", {"propagationPolicy": propagation})
    await cluster.advance(60)
    assert finalizers(cluster) == [[FINALIZER]]
    async with Controller(tap):
        await cluster.advance(1)
    assert finalizers(cluster) == ([None] if propagation == "Orphan" else [])


async def test_a_pod_that_a_replica_set_adopted_is_released(cluster, tap):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1"}
    pod = bare_pod("p", finalizers=[FINALIZER], ownerReferences=[owner | {"controller": True}])
    async with Controller(tap):
        cluster.api.create(PODS, "default", pod)
        await cluster.advance(0)
    assert finalizers(cluster) == [None]


async def test_a_pod_that_is_older_than_its_job_is_adopted_and_counted(cluster, tap, births):
    cluster.script(Run(duration=10))
    async with Controller(tap):
        cluster.api.create(PODS, "default", bare_pod("old", labels={"app": "x"}))
        await cluster.advance(1)
        job = await cluster.run(manual(completions=2, parallelism=2))
    assert (job["status"]["succeeded"], len(births), finalizers(cluster)) == (2, 2, [None, None])


async def test_a_job_that_is_being_orphaned_does_not_take_its_pods_back(cluster, tap):
    cluster.script(Run(duration=FOREVER))
    async with Controller(tap):
        await cluster.submit(manifest())
        tap.hold_watch(JOBS)
        cluster.api.delete(JOBS, "default", "job", {"propagationPolicy": "Orphan"})
        await cluster.advance(10)
    (pod,) = cluster.pods()
    assert not {"ownerReferences", "deletionTimestamp", "finalizers"} & pod["metadata"].keys()


async def test_a_foreign_pod_under_a_derived_name_is_left_alone(cluster, tap):
    job = await cluster.submit(manifest())
    name = pod_name("job", job["metadata"]["uid"], None, 0)
    cluster.script(1, where=lambda container: container.pod["metadata"]["name"] == name)
    cluster.api.create(PODS, "default", bare_pod(name))
    async with Controller(tap):
        job = await cluster.run_until_finished("job")
    assert (job.outcome, job["status"].get("failed"), len(cluster.pods())) == ("Complete", None, 2)


async def test_a_dropped_ledger_is_rebuilt_from_the_pods(cluster, tap, births):
    async with Controller(tap):
        await cluster.submit(manifest(completions=60))
        await cluster.advance(50.5)
    await cluster.patch("job", {"metadata": {"annotations": None}})
    async with Controller(tap):
        job = await cluster.run_until_finished("job")
    assert (job["status"]["succeeded"], len(births)) == (60, 60)
    assert len(tap.times("create", PODS)) == 61


async def test_a_dropped_ledger_keeps_the_counts_of_an_index_whose_pods_remain(cluster, tap):
    cluster.script(1)
    async with Controller(tap):
        await cluster.submit(indexed(1, backoffLimitPerIndex=2))
        await cluster.advance(15)
        await cluster.delete(cluster.pods()[0])
        await cluster.patch("job", {"metadata": {"annotations": None}})
        job = await cluster.run_until_finished("job")
    assert (job.reason, job["status"]["failed"]) == ("FailedIndexes", 3)


async def test_cleanup_releases_every_pod_and_keeps_other_finalizers(cluster, tap):
    for name, extra in (("a", []), ("b", ["example.com/keep"])):
        cluster.api.create(PODS, "default", bare_pod(name, finalizers=[FINALIZER, *extra]))
    cluster.api.create(PODS, "default", bare_pod("c"))
    tap.before = failing("patch", PODS, UNAVAILABLE, times=3)
    assert await cluster.run_until(release_all_pods(tap)) == 2
    assert finalizers(cluster) == [None, ["example.com/keep"], None]


async def test_a_job_takes_over_the_pods_of_an_orphaned_one(cluster, tap, births):
    cluster.script(Run(duration=60))
    async with Controller(tap):
        old = await cluster.submit(manifest("old", completions=3, parallelism=3))
        cluster.api.delete(JOBS, "default", "old", {"propagationPolicy": "Orphan"})
        await cluster.advance(1)
        spec = {key: old["spec"][key] for key in ("selector", "template", "completions")}
        job = await cluster.run(manifest("new", manualSelector=True, parallelism=3, **spec))
    assert (job["status"]["succeeded"], len(births)) == (3, 3)


async def test_a_job_that_joins_the_shard_finds_its_released_pod(cluster, tap):
    cluster.script(Run(duration=FOREVER))
    async with Controller(Tap(cluster.api)):
        await cluster.submit(manifest())
    await release_all_pods(tap)
    async with Controller(tap, selector="shard=1"):
        await cluster.patch("job", {"metadata": {"labels": {"shard": "1"}}})
        await cluster.advance(60)
    assert (len(tap.times("create", PODS)), cluster.job("job")["status"]["active"]) == (0, 1)


def strip_finalizers(cluster):
    for pod in cluster.pods():
        name = pod["metadata"]["name"]
        cluster.api.patch(PODS, "default", name, {"metadata": {"finalizers": None}})


@pytest.mark.parametrize("mode", ["NonIndexed", "Indexed"])
@pytest.mark.parametrize("away", [0, 600])
@pytest.mark.parametrize(("code", "result"), [(0, "succeeded"), (1, "failed")])
async def test_a_pod_that_loses_its_finalizer_counts(cluster, births, mode, away, code, result):
    cluster.script(Run(code, duration=60))
    async with Controller(cluster.backend):
        await cluster.submit(manifest(completionMode=mode, completions=1, backoffLimit=0))
    strip_finalizers(cluster)
    await cluster.advance(away)
    async with Controller(cluster.backend):
        job = await cluster.run_until_finished("job")
    assert (job["status"][result], len(births)) == (1, 1)
    assert "jobcore.dev/tracked" not in cluster.pods()[0]["metadata"]["annotations"]


async def test_a_released_pod_is_not_counted_again_when_the_ledger_is_lost(cluster, births):
    cluster.script(0, Run(duration=60))
    async with Controller(cluster.backend):
        await cluster.submit(manifest(completions=3))
        await cluster.advance(10)
    strip_finalizers(cluster)
    await cluster.patch("job", {"metadata": {"annotations": None}})
    async with Controller(cluster.backend):
        job = await cluster.run_until_finished("job")
    assert (job["status"]["succeeded"], len(births)) == (3, 3)
