"""How `jobcore cleanup` tells a working controller from a lease that was left behind."""

import asyncio

import pytest

from jobcore import LEASES
from jobcore.runtime import LeaderElector
from jobcore_fake import FakeCluster
from jobcore_k8s.commands.installation import Lease
from jobcore_k8s.commands.leaders import find_leader
from jobcore_k8s.commands.shard import Shard

HELD = {"holderIdentity": "killed", "leaseDurationSeconds": 15}
HANDED_OVER = {"holderIdentity": "", "leaseDurationSeconds": 1}


@pytest.fixture
async def cluster():
    async with FakeCluster(controller=False) as cluster:
        yield cluster


def leave(cluster, record, name="jobcore"):
    cluster.api.create(LEASES, "default", {"metadata": {"name": name}, "spec": record})


async def look(cluster):
    return await cluster.run_until(find_leader(cluster.backend, lambda *_: None))


@pytest.mark.parametrize("name", ["jobcore", Shard(selector="tier=ci").lease_name, "mine"])
async def test_the_leader_of_any_shard_is_found(cluster, name):
    async with LeaderElector(cluster.backend, "default", name, identity="me"):
        assert await look(cluster) == (Lease("default", name), "me")


async def test_the_lease_of_another_program_costs_no_wait(cluster):
    leave(cluster, HELD, "kube-scheduler")
    assert await look(cluster) is None
    assert cluster.clock.monotonic() == 0


@pytest.mark.parametrize("year", [1999, 2999])
async def test_a_killed_holders_lease_is_waited_out_whatever_its_clock_said(cluster, year):
    leave(cluster, HELD | {"renewTime": f"{year}-01-01T00:00:00.000000Z"})
    assert await look(cluster) is None
    assert cluster.clock.monotonic() == 25


@pytest.mark.parametrize("record", [HELD, HANDED_OVER])
async def test_a_standby_that_has_yet_to_take_over_is_found(cluster, record):
    async def stand_by():
        await cluster.clock.sleep(4.4)
        async with LeaderElector(cluster.backend, "default", "jobcore", identity="standby"):
            await asyncio.Future()

    leave(cluster, record)
    standby = asyncio.create_task(stand_by())
    assert await look(cluster) == (Lease("default", "jobcore"), "standby")
    standby.cancel()
    await asyncio.wait([standby])


async def test_a_leader_that_is_handing_over_is_no_obstacle(cluster):
    async def hand_over():
        await cluster.clock.sleep(2)
        await cluster.backend.patch(LEASES, "default", "jobcore", {"spec": HANDED_OVER})

    leave(cluster, HELD)
    stopping = asyncio.create_task(hand_over())
    assert await look(cluster) is None
    assert 2 + 4.4 < cluster.clock.monotonic() < 15
    await stopping
