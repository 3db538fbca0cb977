"""Several nodes, and what can go wrong with one."""

import pytest

from jobcore import NODES, PODS, ApiError
from jobcore_fake import FOREVER, FakeCluster, NodeDies, Rejected, Run, SyncFakeCluster
from tests.fake.node.digests import digest
from tests.fake.node.specs import container, indexed, job, pod, state, status

THREE = ["fake-node", "fake-node-2", "fake-node-3"]
RUNNING = "Running +Initialized +Sandbox +Ready [main#0 running started ready]"


@pytest.fixture
async def three():
    async with FakeCluster(nodes=3) as cluster:
        yield cluster


def places(cluster):
    return [each["spec"]["nodeName"] for each in cluster.pods()]


def term(operator, *names, by="matchFields"):
    key = "metadata.name" if by == "matchFields" else "kubernetes.io/hostname"
    return {by: [{"key": key, "operator": operator, "values": [name]} for name in names]}


def preferring(*weighted):
    terms = [{"weight": weight, "preference": each} for weight, each in weighted]
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": terms}}


async def test_pods_go_to_the_least_busy_node(three):
    await three.run(indexed(5))
    await three.run(job("later"))
    assert places(three) == [*THREE, *THREE[:2], "fake-node"]


@pytest.mark.parametrize(
    ("spec", "chosen"),
    [
        ({"affinity": preferring((100, term("NotIn", "fake-node")))}, 1),
        ({"affinity": preferring((100, term("NotIn", *THREE[:2])))}, 2),
        ({"affinity": preferring((1, term("NotIn", *THREE[:2], by="matchExpressions")))}, 2),
        ({"affinity": preferring((100, term("NotIn", *THREE)))}, 0),
        ({"affinity": preferring((1, term("In", THREE[1])), (2, term("In", THREE[2])))}, 2),
        ({"nodeSelector": {"kubernetes.io/hostname": "fake-node-2"}}, 1),
        ({"nodeName": "fake-node-3"}, 2),
    ],
)
async def test_placement_heeds_what_a_pod_says_of_node_names(three, spec, chosen):
    await three.submit(pod(**spec))
    assert places(three) == [THREE[chosen]]


async def test_a_script_can_be_for_one_node(three):
    three.script(Rejected(), node="fake-node-2")
    await three.run(indexed(3, backoffLimitPerIndex=0))
    ends = [(each["status"]["phase"], each["status"].get("reason")) for each in three.pods()]
    assert ends == [("Succeeded", None), ("Failed", "OutOfcpu"), ("Failed", "OutOfcpu")]
    assert places(three) == [*THREE[:2], THREE[1]]  # A node that rejects pods looks idle.


async def test_a_dead_node_leaves_its_pod_to_be_evicted_and_terminate_for_ever(node):
    node.script(Run(duration=20))
    await node.submit(pod())
    await node.kill_node("fake-node")
    seen = []
    for seconds in (49, 1, 299, 1, 86400):
        await node.advance(seconds)
        seen.append(digest(node.pods()[0]))
    unready = RUNNING.replace("+Ready", "-Ready")
    evicted = unready.replace(
        "Running", "Running grace=30 +DisruptionTarget/DeletionByTaintManager"
    )
    assert seen == [RUNNING, unready, unready, evicted, evicted]
    with pytest.raises(ApiError, match="no route to host"):
        node.logs("pod")


@pytest.mark.parametrize(("limit", "evicted_at"), [({"tolerationSeconds": 10}, [60]), ({}, [])])
async def test_a_toleration_decides_when_a_dead_nodes_pod_is_evicted(node, limit, evicted_at):
    toleration = {"key": "node.kubernetes.io/unreachable", "operator": "Exists", **limit}
    await node.submit(pod(tolerations=[toleration | {"effect": "NoExecute"}]))
    await node.kill_node("fake-node")
    await node.run_until_idle()
    assert [entry.time for entry in node.timeline if entry.kind == "pod-deleted"] == evicted_at


async def test_a_forced_delete_is_the_end_of_a_dead_nodes_pod(node):
    node.script(NodeDies())
    created = await node.submit(pod())
    await node.advance(1)
    await node.delete(created)
    await node.advance(40)
    assert status(node)["phase"] == "Running"
    node.api.delete(PODS, "default", "pod", {"gracePeriodSeconds": 0})
    await node.run_until_idle()
    assert (node.pods(), node.clock.monotonic()) == ([], 51)  # No eviction is awaited.


async def test_a_node_takes_only_its_own_pods_with_it(three):
    three.script(Run(duration=10))
    three.script(NodeDies(after=5), index=0, attempt=1)
    await three.submit(indexed(4))
    await three.advance(3600)
    ends = [(p["spec"]["nodeName"], p["status"]["phase"]) for p in three.pods()]
    assert [phase for name, phase in ends if name == "fake-node"] == ["Running"] * 2
    assert [phase for name, phase in ends if name != "fake-node"] == ["Succeeded"] * 4


async def test_a_pod_that_names_a_dead_node_never_starts(node):
    await node.kill_node("fake-node")
    await node.submit(pod(nodeName="fake-node"))
    await node.run_until_idle()
    assert digest(node.pods()[0]) == "Pending grace=30 +DisruptionTarget/DeletionByTaintManager"


def test_the_last_node_is_replaced():
    with SyncFakeCluster() as cluster:
        cluster.kill_node("fake-node")
        assert cluster.run(job()).outcome == "Complete"
        assert places(cluster) == ["fake-node-2"]


@pytest.mark.parametrize(
    ("limits", "end"),
    [
        ({"memory": "199Mi"}, ("OOMKilled", "2026-01-01T00:00:01Z")),
        ({"memory": "200Mi"}, ("Completed", "2026-01-01T00:01:00Z")),
        ({"cpu": "1"}, ("Completed", "2026-01-01T00:01:00Z")),
    ],
)
async def test_a_container_is_killed_below_the_memory_that_it_needs(node, limits, end):
    node.script(Run(duration=60, memory="200Mi"))
    await node.submit(pod(container(resources={"limits": limits})))
    await node.run_until_idle()
    assert (state(node)["terminated"]["reason"], state(node)["terminated"]["finishedAt"]) == end


async def test_a_rejected_pod_fails_on_its_node_with_no_container(jobcore_cluster):
    jobcore_cluster.script(Rejected("OutOfmemory"), 0)
    ended = await jobcore_cluster.run(job())
    rejected = jobcore_cluster.pods()[0]
    assert (ended["status"]["failed"], ended["status"]["succeeded"]) == (1, 1)
    assert (digest(rejected), rejected["spec"]["nodeName"]) == ("Failed OutOfmemory", "fake-node")
    message = "Pod was rejected: Node didn't have enough resource: memory"
    assert rejected["status"]["message"] == message


async def test_a_skewed_clock_shows_in_what_that_node_writes(three):
    three.skew_clock(-3600, "fake-node-2")
    three.script(Run(duration=FOREVER, on_sigterm=None))
    await three.submit(pod(name="a"))
    await three.submit(pod(name="b", activeDeadlineSeconds=10))
    await three.run_until_idle()
    right, skewed = (each["status"] for each in three.pods())
    assert (right["startTime"], skewed["startTime"]) == (
        "2026-01-01T00:00:00Z",
        "2025-12-31T23:00:00Z",
    )
    stamps = {each["type"]: each["lastTransitionTime"] for each in skewed["conditions"]}
    assert stamps["Initialized"] == skewed["startTime"]
    assert stamps["PodScheduled"] == right["startTime"]  # By the API server's clock.
    ended = skewed["containerStatuses"][0]["state"]["terminated"]
    assert (ended["finishedAt"], three.clock.monotonic()) == ("2025-12-31T23:00:40Z", 40)


async def test_mistakes_are_named(node):
    with pytest.raises(LookupError, match="no node is named 'a': there are fake-node"):
        await node.kill_node("a")
    with pytest.raises(ValueError, match="skew must be seconds"):
        node.skew_clock(float("nan"))
    with pytest.raises(ValueError, match="nodes must be a whole number from 1"):
        FakeCluster(nodes=0)
    with pytest.raises(ValueError, match="memory must be a quantity"):
        Run(memory="200 MB")


async def test_nodes_are_objects_that_a_client_can_cordon_and_see_die(three):
    def readiness():
        return [each["status"]["conditions"][-1]["status"] for each in three.api.objects(NODES)]

    await three.patch(three.api.get(NODES, None, "fake-node"), {"spec": {"unschedulable": True}})
    await three.kill_node("fake-node-2")
    await three.run(indexed(2))
    assert (places(three), readiness()) == (["fake-node-3"] * 2, ["True"] * 3)
    await three.advance(49)
    assert readiness() == ["True", "Unknown", "True"]
