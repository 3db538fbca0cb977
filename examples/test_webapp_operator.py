"""The WebApp operator on the fake, or with --jobcore-real on a real control plane.

pytest examples/test_webapp_operator.py
"""

import asyncio
from base64 import b64encode

import pytest
from webapp_operator import Spec, WebApp, operator

from jobcore import DEPLOYMENTS, SERVICES, ApiError
from jobcore.runtime import find_condition
from jobcore.typed import ObjectMeta
from jobcore_fake import Unready
from jobcore_fake.faults import Chaos, Faults

pytestmark = pytest.mark.asyncio

SHOP = WebApp(ObjectMeta(name="shop"), Spec(image="shop:1", replicas=2, secret="database"))


def secret(password):
    data = {"password": b64encode(password.encode()).decode()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "database"}, "data": data}


def reason(cluster):
    return (find_condition(cluster.get(WebApp, "shop"), "Ready") or {}).get("reason")


def pod_names(cluster):
    return {pod["metadata"]["name"] for pod in cluster.pods()}


async def test_it_waits_for_its_secret_and_rolls_when_that_changes(jobcore_cluster):
    cluster = jobcore_cluster
    shop = await cluster.submit(SHOP)
    async with operator(cluster.backend):
        await cluster.run_until(lambda: reason(cluster) == "NoSecret")
        await cluster.submit(secret("old"))
        await cluster.run_until(lambda: reason(cluster) == "RolledOut")
        first_pods = pod_names(cluster)
        assert cluster.get(SERVICES, "shop")

        cluster.script(Unready(lasts=1), workload="shop")
        await cluster.patch(secret("old"), secret("new"))
        await cluster.run_until(lambda: reason(cluster) == "RollingOut")
        await cluster.run_until_idle()
        assert (reason(cluster), cluster.get(WebApp, "shop").status.ready_replicas) == (
            "RolledOut",
            2,
        )
        assert len(pod_names(cluster) - first_pods) == 2

        await cluster.delete(shop)
        await cluster.run_until_idle()
    assert (cluster.get(DEPLOYMENTS, "shop"), cluster.get(SERVICES, "shop")) == (None, None)


async def test_the_server_enforces_the_bounds_of_the_class(jobcore_cluster):
    with pytest.raises(ApiError, match=r"spec\.replicas"):
        await jobcore_cluster.submit(WebApp(ObjectMeta(name="shop"), Spec("shop:1", replicas=-1)))
    with pytest.raises(ApiError, match=r"metadata\.name"):
        await jobcore_cluster.submit(WebApp(ObjectMeta(name="1st"), Spec("shop:1")))


async def test_it_says_when_a_rollout_has_stalled(jobcore_cluster):
    jobcore_cluster.script(Unready(), workload="shop")
    await jobcore_cluster.submit(WebApp(ObjectMeta(name="shop"), Spec("shop:1")))
    async with operator(jobcore_cluster.backend):
        await jobcore_cluster.run_until_idle()
    assert reason(jobcore_cluster) == "ProgressDeadlineExceeded"


@pytest.mark.parametrize("seed", range(3))
async def test_it_rolls_once_through_crashes_and_timeouts(jobcore_cluster, seed):
    async def process(backend):
        async with operator(backend):
            await asyncio.Future()

    cluster = jobcore_cluster
    faults = Faults(crash_after=0.1, late_write=0.1, lost_reply=0.1, watch_lag=0.2)
    async with Chaos(cluster, faults, seed=seed) as chaos:
        await cluster.submit(secret("old"))
        await cluster.submit(SHOP)
        chaos.start(process)
        await cluster.run_until(lambda: reason(cluster) == "RolledOut")
        await cluster.patch(secret("old"), secret("new"))
        await cluster.advance(120)
        chaos.calm()
        await cluster.run_until_idle()

    assert reason(cluster) == "RolledOut"
    assert cluster.get(DEPLOYMENTS, "shop")["metadata"]["annotations"] == {
        "deployment.kubernetes.io/revision": "2"
    }
