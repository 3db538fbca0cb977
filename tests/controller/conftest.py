import pytest

from jobcore import PODS
from jobcore_fake import FakeCluster
from tests.support.tap import Tap


@pytest.fixture
async def cluster():
    async with FakeCluster(controller=False) as cluster:
        yield cluster


@pytest.fixture
def tap(cluster):
    return Tap(cluster.api)


@pytest.fixture
def births(cluster):
    """The time of each pod's creation."""
    times = []
    cluster.api.subscribe(
        PODS, lambda _, __, old, new: old or times.append(cluster.clock.monotonic())
    )
    return times
