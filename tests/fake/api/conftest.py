import pytest

from jobcore_fake.api import ApiServer
from jobcore_fake.clock import VirtualClock
from jobcore_fake.system import start_system


@pytest.fixture
def clock():
    return VirtualClock()


@pytest.fixture
def api(clock):
    api = ApiServer(clock)
    start_system(api)
    return api
