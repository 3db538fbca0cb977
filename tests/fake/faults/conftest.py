import pytest

from jobcore_fake import FakeCluster
from jobcore_fake.faults import Chaos


@pytest.fixture
async def cluster():
    async with FakeCluster(controller=False) as cluster:
        yield cluster


@pytest.fixture
async def chaos(cluster):
    async with Chaos(cluster) as chaos:
        yield chaos
