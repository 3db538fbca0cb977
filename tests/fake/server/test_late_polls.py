"""However late its polls come, a client sees each lasting state and can act on it."""

from types import SimpleNamespace

import httpx
import pytest

from jobcore_fake import FakeCluster, Run
from jobcore_fake.time import clients
from tests.fake.server.harness import JOBS, PODS, connect, job


@pytest.fixture
async def cluster():
    async with FakeCluster(start=0) as cluster:
        yield cluster


@pytest.fixture
def sleep(cluster, monkeypatch):
    """Lets real seconds pass, as far as the server can tell."""
    wall = SimpleNamespace(seconds=0, monotonic=lambda: wall.seconds)
    monkeypatch.setattr(clients, "time", wall)
    monkeypatch.setattr(clients, "_RECHECK", 0)
    monkeypatch.setattr(clients, "_LONGEST_HOLD_UP", 30)

    async def sleep(seconds):
        for _ in range(seconds):
            wall.seconds += 1
            for _ in range(6):
                await cluster.clock.settle()

    return sleep


@pytest.fixture
async def http(cluster, sleep):
    with cluster.mount_respx() as mount:
        async with connect(mount.kubeconfig, httpx.AsyncClient) as http:
            yield http


async def like_luigi(http, sleep, between_rounds, within_a_round, max_retrials=1):
    """Luigi's requests. Once a pod has failed, each poll of the Job is followed by one of pods."""
    await http.post(JOBS, json=job())
    for path in (JOBS, PODS, PODS):
        await http.get(path)
    for _ in range(30):
        failed = (await http.get(JOBS)).json()["items"][0]["status"].get("failed", 0)
        if failed:
            await sleep(within_a_round)
            await http.get(PODS)
        if failed > max_retrials:
            merge = {"Content-Type": "application/merge-patch+json"}
            await http.patch(f"{JOBS}/work", json={"spec": {"parallelism": 0}}, headers=merge)
            return failed
        await sleep(between_rounds)
    raise AssertionError("the Job does not get on")


@pytest.mark.parametrize("duration", [1, 4, 120])
@pytest.mark.parametrize(("between", "within"), [(5, 0), (5, 2), (12, 0), (45, 0), (5, 25)])
async def test_luigi_stops_a_job_before_its_third_pod(
    cluster, http, sleep, duration, between, within
):
    cluster.script(Run(1, duration=duration))
    assert await like_luigi(http, sleep, between, within) == 2
    assert len(cluster.pods()) == 2


async def test_time_goes_on_once_a_poller_has_left(cluster, http, sleep):
    cluster.script(Run(duration=10))
    await http.post(JOBS, json=job())
    for _ in range(2):
        await http.get(JOBS)
    await sleep(50)
    assert cluster.job("work").outcome is None
    await sleep(25)
    assert cluster.job("work").outcome == "Complete"
