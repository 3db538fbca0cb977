"""PodDisruptionBudgets, and the evictions that they refuse."""

import pytest

from jobcore import ApiError
from jobcore_fake import FOREVER, Evicted, Run
from jobcore_fake.api import DISRUPTION_BUDGETS
from tests.fake.server.harness import job
from tests.fake.workloads.manifests import workload


@pytest.fixture
def cluster(jobcore_cluster):
    return jobcore_cluster


def budget(**spec):
    head = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "keep"}}
    return head | {"spec": {"selector": {}} | spec}


def status(cluster):
    return cluster.api.get(DISRUPTION_BUDGETS, "default", "keep")["status"]


async def refusal_to_evict(cluster, pod):
    with pytest.raises(ApiError, match="would violate the pod's disruption budget") as refusal:
        await cluster.evict(pod)
    assert refusal.value.code == 429
    return refusal.value


@pytest.mark.parametrize("spec", [{"minAvailable": 1}, {"maxUnavailable": "50%"}])
async def test_a_second_eviction_waits_for_the_first_pods_replacement(cluster, spec):
    await cluster.submit(budget(**spec))
    await cluster.submit(workload("Deployment", replicas=2))
    first, second = cluster.pods()
    await cluster.set_node("fake-node", taints=["full:NoSchedule"])
    await cluster.evict(first)
    [cause] = (await refusal_to_evict(cluster, second)).details["causes"]
    assert cause["message"].endswith("keep needs 1 healthy pods and has 1 currently")
    await cluster.set_node("fake-node", taints=[])
    await cluster.evict(second)


async def test_a_budget_with_no_number_allows_no_eviction(cluster):
    await cluster.submit(workload("Deployment", replicas=2))
    await cluster.submit(budget())
    await refusal_to_evict(cluster, cluster.pods()[0])


async def test_max_unavailable_cannot_be_worked_out_for_a_job(cluster):
    cluster.script(Run(duration=FOREVER))
    await cluster.submit(job())
    await cluster.submit(budget(maxUnavailable=1))
    [condition] = status(cluster)["conditions"]
    assert condition["message"] == "jobs.batch does not implement the scale subresource"
    assert (await refusal_to_evict(cluster, cluster.pods()[0])).retry_after == 10


async def test_a_status_that_a_client_writes_is_corrected(cluster):
    await cluster.submit(budget(minAvailable=1))
    change = {"status": {"disruptionsAllowed": 5}}
    cluster.api.patch(DISRUPTION_BUDGETS, "default", "keep", change, subresource="status")
    assert status(cluster)["disruptionsAllowed"] == 0


async def test_a_scripted_eviction_waits_for_the_budget(cluster):
    cluster.script(Evicted(), 0)
    keep = await cluster.submit(budget(minAvailable=1))
    await cluster.submit(job())
    await cluster.advance(30)
    assert [pod["status"]["phase"] for pod in cluster.pods()] == ["Running"]
    [caveat] = cluster.timeline.caveats
    assert "disruption budget" in caveat
    await cluster.delete(keep)
    ended = await cluster.run_until_finished("work")
    assert (ended.outcome, ended["status"]["failed"]) == ("Complete", 1)
