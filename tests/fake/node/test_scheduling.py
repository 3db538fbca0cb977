"""Which pods get a node, and how a test labels, sizes and taints the nodes."""

import json
import re

import pytest

from jobcore import NAMESPACES, NODES, PODS
from jobcore_fake import FOREVER, FakeCluster, Run, StuckError
from jobcore_fake.api import CLAIMS
from tests.fake.node import placements
from tests.fake.node.digests import digest
from tests.fake.node.specs import container, exits, job, pod, pod_spec, status

RECORDED = json.loads(placements.RECORDING.read_text())
GPU = container(resources={"limits": {"nvidia.com/gpu": 1}})


def needing(cpu):
    return container(resources={"requests": {"cpu": cpu}})


@pytest.mark.parametrize("name", placements.CASES)
async def test_a_pod_fares_as_it_did_with_a_real_server_and_scheduler(node, name):
    def leave_unbound(change, _, __, claim):  # The recording had no volume controller.
        if claim and claim["status"].get("phase") == "Bound":
            node.api.overwrite(CLAIMS, claim | {"status": {"phase": "Pending"}})

    node.api.subscribe(CLAIMS, leave_unbound)
    node.api.delete(NODES, None, "fake-node")
    node.api.create(NAMESPACES, None, {"metadata": {"name": "cases"}})
    found = await placements.answer(node.backend, placements.CASES[name], node.clock.settle)
    assert found == RECORDED[name]


@pytest.mark.parametrize(
    ("spec", "cause", "cure"),
    [
        (pod_spec(nodeSelector={"disk": "ssd"}), "didn't match", {"labels": {"disk": "ssd"}}),
        (pod_spec(GPU), "Insufficient nvidia.com/gpu", {"allocatable": {"nvidia.com/gpu": "1"}}),
        (pod_spec(needing(500)), "Insufficient cpu", {"allocatable": {"cpu": "500"}}),
    ],
)
async def test_stuck_error_names_the_call_that_lets_the_job_run(jobcore_cluster, spec, cause, cure):
    ((keyword, value),) = cure.items()
    call = re.escape(f'set_node("fake-node", {keyword}={json.dumps(value)})')
    with pytest.raises(StuckError, match=f"Unschedulable: .*{cause}.*{call}.*assume_exists"):
        await jobcore_cluster.run(job(template=spec))
    assert [e["reason"] for e in jobcore_cluster.events(*jobcore_cluster.pods())] == [
        "FailedScheduling"
    ]
    await jobcore_cluster.set_node("fake-node", **cure)
    assert (await jobcore_cluster.run_until_finished("job")).outcome == "Complete"


async def test_pods_take_turns_on_a_small_node(jobcore_cluster):
    await jobcore_cluster.set_node("fake-node", allocatable={"cpu": 2})
    await jobcore_cluster.run(job(template=pod_spec(needing(1)), completions=5, parallelism=5))
    assert [time for time, _, _ in exits(jobcore_cluster)] == [1, 1, 2, 2, 3]


async def test_a_wide_job_with_ordinary_requests_runs_all_at_once(jobcore_cluster):
    main = container(resources={"requests": {"cpu": "1", "memory": "4Gi"}})
    await jobcore_cluster.run(job(template=pod_spec(main), completions=200, parallelism=200))
    assert jobcore_cluster.clock.monotonic() == 1


async def test_a_higher_priority_goes_first_and_preemption_is_a_caveat(node):
    await node.set_node("fake-node", allocatable={"pods": 1})
    await node.submit(pod(container("running"), name="a"))
    await node.submit(pod(container("low"), name="b"))
    assert node.timeline.caveats == []
    await node.submit(pod(container("high"), name="c", priorityClassName="system-node-critical"))
    await node.run_until_idle()
    assert [name for _, name, _ in exits(node)] == ["running", "high", "low"]
    assert "no pod is preempted" in node.timeline.caveats[0]


async def test_a_deleted_pod_does_not_hold_up_those_behind_it(node):
    await node.set_node("fake-node", allocatable={"pods": 1})
    _, second, _ = [await node.submit(pod(name=name)) for name in "abc"]
    await node.delete(second)
    await node.run_until_idle()
    assert [each["status"]["phase"] for each in node.pods()] == ["Succeeded"] * 2


async def test_a_node_that_a_client_creates_gets_a_kubelet(node):
    await node.submit(pod(GPU, nodeSelector={"kubernetes.io/hostname": "big"}))
    await node.submit({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "big"}})
    assert "Insufficient nvidia.com/gpu" in status(node)["conditions"][0]["message"]
    advertised = {"status": {"capacity": {"nvidia.com/gpu": "1"}}}
    await node.backend.patch(NODES, None, "big", advertised, subresource="status")
    await node.run_until_idle()
    assert (status(node)["phase"], node.pods()[0]["spec"]["nodeName"]) == ("Succeeded", "big")


async def test_a_pod_starts_once_it_tolerates_the_taint(node):
    await node.set_node("fake-node", taints=["team=ml:NoSchedule"])
    created = await node.submit(pod())
    with pytest.raises(StuckError, match=r"pod default/pod: .*remove the taint team"):
        await node.run_until(lambda: False)
    tolerations = [*created["spec"]["tolerations"], {"key": "team", "operator": "Exists"}]
    await node.patch(created, {"spec": {"tolerations": tolerations}})
    assert status(node)["phase"] == "Running"


async def test_a_no_execute_taint_evicts_pods_as_their_tolerations_run_out(node):
    node.script(Run(duration=FOREVER))
    await node.submit(pod(name="at-once"))
    for seconds in (10, 60):
        toleration = {"key": "k", "effect": "NoExecute", "tolerationSeconds": seconds}
        await node.submit(pod(name=f"after-{seconds}", tolerations=[toleration]))
    await node.set_node("fake-node", taints=["k:NoExecute"])
    await node.advance(30)
    await node.set_node("fake-node", taints=[])
    await node.run_until_idle()
    evictions = [(e.time, e.pod) for e in node.timeline if e.kind == "pod-disrupted"]
    assert evictions == [(0, "at-once"), (10, "after-10")]


async def test_the_pod_of_an_unknown_node_is_collected_unless_the_node_appears(jobcore_cluster):
    cluster = jobcore_cluster
    await cluster.submit(job("never", pod_spec(nodeName="absent"), backoffLimit=0))
    await cluster.submit(job("late", pod_spec(nodeName="late")))
    with pytest.raises(TimeoutError, match=r'no node late.*set_node\("late"\)'):
        await cluster.run_until_finished("late", timeout=30)
    assert [digest(each) for each in cluster.pods()] == ["Pending"] * 2
    await cluster.set_node("late")
    await cluster.run_until_idle()
    assert (cluster.job("never").outcome, cluster.job("late").outcome) == ("Failed", "Complete")
    assert "PodGC: node no longer exists" in str(cluster.timeline)


async def test_deleting_a_dead_node_ends_its_terminating_pods(node):
    node.script(Run(duration=FOREVER))
    await node.submit(pod())
    await node.kill_node("fake-node")
    await node.run_until_idle()
    assert node.api.count(PODS) == 1
    await node.delete(node.api.get(NODES, None, "fake-node"))
    await node.run_until_idle()
    assert node.pods() == []


async def test_the_last_nodes_replacement_has_its_labels_and_size(node):
    await node.set_node("fake-node", labels={"disk": "ssd"}, allocatable={"nvidia.com/gpu": 1})
    await node.kill_node("fake-node")
    await node.submit(pod(GPU, nodeSelector={"disk": "ssd"}))
    assert node.pods()[0]["spec"]["nodeName"] == "fake-node-2"


@pytest.mark.parametrize(
    ("spec", "reason", "words"),
    [
        ({"containers": [needing(3)]}, "OutOfcpu", "cpu, requested: 3000, used: 0, capacity: 2000"),
        ({"nodeSelector": {"disk": "ssd"}}, "NodeAffinity", "affinity/selector"),
        ({}, "TaintToleration", "the pod didn't tolerate"),
    ],
)
async def test_the_kubelet_rejects_a_pod_that_names_a_node_it_does_not_fit(
    node, spec, reason, words
):
    await node.set_node("fake-node", allocatable={"cpu": 2}, taints=["k:NoExecute"])
    await node.submit(pod(nodeName="fake-node", **spec))
    assert (status(node)["phase"], status(node)["reason"]) == ("Failed", reason)
    assert status(node)["message"].endswith(words)


async def test_rules_that_the_scheduler_ignores_are_caveats(jobcore_cluster):
    apart = [{"topologyKey": "kubernetes.io/hostname", "labelSelector": {}}]
    spec = pod_spec(
        container(ports=[{"containerPort": 80, "hostPort": 80}]),
        affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}},
    )
    await jobcore_cluster.run(job(template=spec, completions=2))
    said = [e.message.split(":")[1] for e in jobcore_cluster.timeline if e.kind == "caveat"]
    assert said == [" the scheduler ignores podAntiAffinity", " the scheduler ignores hostPort"]


async def test_assume_exists_still_heeds_what_the_test_says_of_nodes():
    async with FakeCluster(assume_exists=True) as cluster:
        await cluster.set_node("fake-node", allocatable={"cpu": 1})
        spec = pod_spec(needing(1), GPU | {"name": "gpu"}, nodeSelector={"disk": "ssd"})
        await cluster.run(job(template=spec, completions=2, parallelism=2))
        assert cluster.clock.monotonic() == 2


async def test_a_mistaken_taint_is_refused(node):
    with pytest.raises(ValueError, match="a taint is KEY=VALUE:EFFECT"):
        await node.set_node("fake-node", taints=["gpu"])
