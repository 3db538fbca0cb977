import pytest

from jobcore_fake import VirtualClock
from jobcore_fake.api import ApiServer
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
