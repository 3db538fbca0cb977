"""Rollouts on the fake's own nodes and clock, which the recorded stories leave out."""

import asyncio
from unittest.mock import Mock

import orjson
import pytest

from jobcore.runtime import find_condition
from jobcore_fake import FakeCluster, Rejected, Unready
from jobcore_fake.api.kinds.workloads import DEPLOYMENTS, REPLICA_SETS
from jobcore_fake.system.workloads import replica_sets
from tests.fake.workloads.manifests import new_image, quota, rolling, template, workload

KINDS = ("Deployment", "StatefulSet", "DaemonSet")
ONE_AT_A_TIME = {"strategy": rolling(maxSurge=1, maxUnavailable=0)}


def of_size(kind, size, **spec):
    """A DaemonSet has as many pods as the cluster has nodes."""
    return workload(kind, **spec | ({} if kind == "DaemonSet" else {"replicas": size}))


def images(cluster):
    return sorted(pod["spec"]["containers"][0]["image"] for pod in cluster.pods())


def condition(cluster, type):
    return find_condition(cluster.api.get(DEPLOYMENTS, "default", "web"), type)


async def test_a_controller_starts_with_the_first_object_of_its_kind():
    def running():
        names = [task.get_name().partition("controller of ")[2] for task in asyncio.all_tasks()]
        return sorted(filter(None, names))

    async with FakeCluster(controller=False) as cluster:
        assert running() == []
        await cluster.submit(workload("Deployment"))
        assert running() == ["deployments.apps", "replicasets.apps"]
        assert images(cluster) == ["web:1"]
    assert running() == []


async def test_a_bug_in_a_controller_fails_the_test(cluster, monkeypatch):
    monkeypatch.setattr(replica_sets, "pod_from", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        await cluster.submit(workload("ReplicaSet"))
    monkeypatch.undo()


@pytest.mark.jobcore(nodes=3)
@pytest.mark.parametrize("kind", KINDS)
async def test_each_pod_stays_ready_for_min_ready_seconds_before_the_next_goes(cluster, kind):
    created = await cluster.submit(of_size(kind, 3, minReadySeconds=10))
    await cluster.run_until_idle()
    began = cluster.clock.monotonic()
    await cluster.patch(created, {"spec": new_image("web:2")})
    await cluster.run_until_idle()
    assert (images(cluster), cluster.clock.monotonic() - began) == (["web:2"] * 3, 30)
    await cluster.delete(created)
    assert cluster.pods() == []


async def test_a_rollout_that_never_becomes_ready_times_out_and_can_be_undone(cluster):
    cluster.script(Unready(), image="web:2")
    created = await cluster.submit(workload("Deployment", replicas=4))
    await cluster.patch(created, {"spec": new_image("web:2")})
    await cluster.advance(600)
    assert condition(cluster, "Progressing")["reason"] == "ReplicaSetUpdated"
    await cluster.run_until_idle()
    assert condition(cluster, "Progressing")["reason"] == "ProgressDeadlineExceeded"
    assert images(cluster) == ["web:1"] * 3 + ["web:2"] * 2
    await cluster.patch(created, {"spec": new_image("web:1")})
    assert condition(cluster, "Progressing")["reason"] == "NewReplicaSetAvailable"
    assert images(cluster) == ["web:1"] * 4


async def test_a_pause_stops_the_progress_deadline(cluster):
    cluster.script(Unready(), workload="web")
    created = await cluster.submit(workload("Deployment"))
    await cluster.patch(created, {"spec": {"paused": True}})
    await cluster.advance(1000)
    await cluster.patch(created, {"spec": {"paused": False}})
    await cluster.run_until(lambda: condition(cluster, "Progressing")["status"] == "False")
    assert cluster.clock.monotonic() == 1601


@pytest.mark.parametrize("kind", KINDS)
async def test_a_refused_pod_lets_the_cluster_rest_and_comes_once_the_cause_is_gone(cluster, kind):
    await cluster.submit(workload(kind, template=template(serviceAccountName="robot")))
    await cluster.run_until_idle()
    (refusal,) = [event for event in cluster.events() if event["type"] == "Warning"][-1:]
    assert (refusal["reason"], cluster.pods()) == ("FailedCreate", [])
    assert 'serviceaccount "robot" not found' in refusal["message"]
    await cluster.submit(
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "robot"}}
    )
    assert images(cluster) == ["web:1"]


async def test_replica_failure_clears_with_the_quota(cluster):
    limit = await cluster.submit(quota(1))
    await cluster.submit(workload("Deployment", replicas=2))
    assert "exceeded quota" in condition(cluster, "ReplicaFailure")["message"]
    await cluster.delete(limit)
    assert (condition(cluster, "ReplicaFailure"), len(cluster.pods())) == (None, 2)


async def test_a_refused_replica_set_shows_in_the_progress_condition(cluster):
    limit = await cluster.submit(quota(1) | {"spec": {"hard": {"count/replicasets.apps": "0"}}})
    await cluster.submit(workload("Deployment"))
    await cluster.run_until_idle()
    assert condition(cluster, "Progressing")["reason"] == "ReplicaSetCreateError"
    await cluster.delete(limit)
    assert condition(cluster, "Progressing")["reason"] == "NewReplicaSetAvailable"


async def test_a_replacement_pod_has_a_new_name(cluster):
    await cluster.submit(workload("Deployment"))
    (first,) = cluster.pods()
    await cluster.evict(first)
    (second,) = cluster.pods()
    assert second["metadata"]["name"] != first["metadata"]["name"]


async def test_scaling_down_takes_the_cheapest_pod(cluster):
    created = await cluster.submit(workload("ReplicaSet", replicas=3))
    first, cheap, last = cluster.pods()
    cost = {"controller.kubernetes.io/pod-deletion-cost": "-1"}
    await cluster.patch(cheap, {"metadata": {"annotations": cost}})
    await cluster.patch(created, {"spec": {"replicas": 2}})
    assert cluster.pods() == [first, last]


async def test_a_replica_set_whose_name_is_taken_gets_another_hash(cluster):
    created = await cluster.submit(workload("Deployment"))
    (name,) = [each["metadata"]["name"] for each in cluster.api.objects(REPLICA_SETS)]
    await cluster.delete(created)
    await cluster.submit(workload("ReplicaSet", name, replicas=0))
    await cluster.submit(workload("Deployment"))
    status = cluster.api.get(DEPLOYMENTS, "default", "web")["status"]
    assert (status["collisionCount"], status["availableReplicas"]) == (1, 1)


async def test_a_daemon_set_follows_the_nodes(cluster):
    await cluster.submit(workload("DaemonSet", template=template(nodeSelector={"pool": "gpu"})))
    assert cluster.pods() == []
    await cluster.set_node("gpu-1", labels={"pool": "gpu"})
    assert [pod["spec"]["nodeName"] for pod in cluster.pods()] == ["gpu-1"]
    await cluster.set_node("gpu-1", labels={"pool": "cpu"})
    assert cluster.pods() == []


async def test_a_daemon_that_its_node_rejects_is_retried_with_backoff(cluster):
    cluster.script(Rejected(), workload="web")
    await cluster.submit(workload("DaemonSet"))
    await cluster.advance(10)
    created = [entry.time for entry in cluster.timeline if entry.kind == "pod-created"]
    assert created == [0, 0, 1, 3, 7]


@pytest.mark.parametrize("kind", KINDS)
async def test_a_step_of_a_rollout_reads_no_more_objects_in_a_larger_set(kind, monkeypatch):
    async def reads_per_pod(size):
        async with FakeCluster(nodes=size) as cluster:
            spec = ONE_AT_A_TIME if kind == "Deployment" else {}
            created = await cluster.submit(of_size(kind, size, **spec))
            with monkeypatch.context() as patch:
                patch.setattr(orjson, "loads", loads := Mock(wraps=orjson.loads))
                await cluster.patch(created, {"spec": new_image("web:2")})
            assert images(cluster) == ["web:2"] * size
        return loads.call_count / size

    assert await reads_per_pod(12) < 1.1 * await reads_per_pod(4)
