"""The fake's controllers do what kube-controller-manager did. To ask again: make record-workloads

The real controllers race with their own caches, so a recording can have a stale condition or an
extra generation. Record again before believing one such line.
"""

import asyncio
import os
from pathlib import Path

import pytest

from jobcore.model.wire import format_time, parse_time
from jobcore_fake import FakeCluster
from tests.fake.workloads.player import Player
from tests.fake.workloads.stories import STORIES

CONTROLLERS = (
    *("cronjob", "daemonset", "deployment", "replicaset", "statefulset"),
    *("garbagecollector", "job", "pvc-protection", "resourcequota"),
)


def recording(story):
    return Path(__file__).with_name("answers") / f"{story.__name__}.txt"


@pytest.mark.parametrize("story", STORIES, ids=lambda story: story.__name__)
async def test_the_same_statuses_children_and_events(story):
    began, *theirs = recording(story).read_text().splitlines()
    async with FakeCluster(start=parse_time(began), kubelet=False) as cluster:

        async def settle(look):
            await cluster.advance(2)
            return await look()

        assert await Player(cluster.backend, "a-story", settle).play(story) == theirs


async def record(backend, story):
    async def settle(look):
        looks = [await look()]
        while len(looks) < 3 or not looks[-1] == looks[-2] == looks[-3]:
            await asyncio.sleep(0.7)
            looks.append(await look())
        return looks[-1]

    began = format_time(backend.clock.now())
    lines = await Player(backend, f"story-{os.urandom(3).hex()}", settle).play(story)
    recording(story).write_text("\n".join([began, *lines, ""]))


@pytest.mark.cluster
@pytest.mark.skipif(not os.environ.get("JOBCORE_RECORD"), reason="make record-workloads runs it")
async def test_record_the_real_controllers(start_control_plane):
    from jobcore_k8s import KubernetesBackend

    plane = start_control_plane()
    plane.start_controller_manager(*CONTROLLERS, flags=["--kube-api-qps=200"])
    async with KubernetesBackend.connect(plane.kubeconfig) as backend:
        await asyncio.sleep(10)  # The garbage collector and quotas first discover every resource.
        await asyncio.gather(*(record(backend, story) for story in STORIES))
    assert all(recording(story).read_text().count("Event ") for story in STORIES)
