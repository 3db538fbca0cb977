"""What is done to pods and Jobs behind their controller's back."""

import pytest

from jobcore import BATCH_JOBS, JOBS, JobKind, Resource
from jobcore_fake import FakeCluster, Run
from jobcore_fake.faults import Chaos
from tests.support.jobs import conditions, manifest

LEDGER = "jobcore.dev/ledger"


@pytest.fixture
async def cluster():
    async with FakeCluster() as cluster:
        yield cluster


@pytest.fixture
async def pods(cluster):
    """The names of a Job's succeeded pod, and of its running one."""
    cluster.script(0, Run(duration=100, shutdown=10))
    await cluster.submit(manifest(completions=2))
    await cluster.advance(5)
    return [pod["metadata"]["name"] for pod in cluster.pods()]


async def test_an_eviction_is_graceful_and_marks_the_pod(cluster, chaos, pods):
    assert chaos.disturb("evict_pod").name == pods[1]
    pod = cluster.pods()[1]
    assert pod["metadata"]["deletionGracePeriodSeconds"] == 30
    assert "DisruptionTarget" in [each["type"] for each in pod["status"]["conditions"]]


@pytest.mark.parametrize(("fault", "left"), [("force_delete_pod", 0), ("collect_pod", 1)])
async def test_a_pod_goes_at_once(cluster, chaos, pods, fault, left):
    chaos.disturb(fault)
    await cluster.advance(0)
    assert [pod["metadata"]["name"] for pod in cluster.pods()] == [pods[left]]


async def test_relabelling_and_flipping(cluster, chaos, pods):
    chaos.disturb("relabel_pod", pods[1])
    assert str(chaos.disturb("flip_phase")) == f"flip_phase: Pod {pods[0]} to Failed"
    done, running = cluster.pods()
    assert (done["status"]["phase"], "labels" in running["metadata"]) == ("Failed", False)


async def test_dropping_the_ledger_of_either_kind(cluster, chaos):
    await cluster.run(manifest("job"))
    await cluster.run(manifest("custom") | {"apiVersion": "jobcore.dev/v1", "kind": "BatchJob"})
    dropped = {chaos.disturb("drop_ledger", name).resource for name in ("job", "custom")}
    assert dropped == {JOBS, BATCH_JOBS}
    assert LEDGER not in cluster.job("job")["metadata"].get("annotations", {})
    assert "ledger" not in cluster.job("custom")["status"]


async def test_a_recreated_job_starts_afresh_with_the_old_ledger(cluster, chaos):
    old = await cluster.run(manifest())
    chaos.disturb("recreate_job")
    new = cluster.api.get(JOBS, "default", "job")
    assert new["metadata"]["uid"] != old["metadata"]["uid"]
    assert new["metadata"]["annotations"][LEDGER] == old["metadata"]["annotations"][LEDGER]
    assert (await cluster.run_until_finished(new))["status"]["succeeded"] == 1


async def test_calm_resumes_what_an_edit_suspended(cluster):
    async with Chaos(cluster) as chaos:
        await cluster.submit(manifest())
        while chaos.disturb("edit_spec").detail != "suspend=True":
            pass
        await cluster.advance(0)
        assert "Suspended" in conditions(cluster.job("job"))
        chaos.calm()
        await cluster.advance(0)
        assert "Suspended" not in conditions(cluster.job("job"))


async def test_a_disturbance_with_no_target_says_so(chaos, pods):
    with pytest.raises(LookupError, match=f"no object named '{pods[0]}' suits evict_pod"):
        chaos.disturb("evict_pod", pods[0])


async def test_a_kind_is_disturbed_where_it_keeps_its_spec_and_status():
    pipelines = Resource("example.com", "v1", "pipelines", "Pipeline")
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "pipelines.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"plural": "pipelines", "kind": "Pipeline"},
            "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
        },
    }
    kind = JobKind(pipelines, spec=lambda obj: obj["spec"]["work"], status_field="job")
    pipeline = manifest() | {"apiVersion": "example.com/v1", "kind": "Pipeline"}
    async with FakeCluster(kind=kind) as cluster, Chaos(cluster, owners=[pipelines]) as chaos:
        await cluster.submit(definition)
        done = await cluster.run(pipeline | {"spec": {"work": pipeline["spec"]}})
        assert done["status"]["job"].pop("ledger")
        chaos.disturb("drop_ledger")
        assert cluster.job("job")["status"] == done["status"]
        with pytest.raises(LookupError):
            chaos.disturb("edit_spec")
