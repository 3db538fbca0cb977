import pytest

from jobcore_fake import FakeCluster


@pytest.fixture
async def node():
    """A cluster with no Job controller, for bare pods."""
    async with FakeCluster(controller=False) as cluster:
        yield cluster
