import pytest

from jobcore_fake import FakeCluster, VirtualClock
from jobcore_fake.api import ApiServer
from tests.runtime.support import install_widgets
from tests.support.tap import Tap


@pytest.fixture
def clock():
    return VirtualClock()


@pytest.fixture
def api(clock):
    return ApiServer(clock)


@pytest.fixture
def tap(api):
    return Tap(api)


@pytest.fixture
async def cluster():
    """A cluster that serves Widgets, and has no Job controller of its own."""
    async with FakeCluster(controller=False) as cluster:
        install_widgets(cluster.api)
        yield cluster
