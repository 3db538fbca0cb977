import pytest

from jobcore_fake.api import ApiServer
from jobcore_fake.system import start_system
from jobcore_fake.time.clock import VirtualClock


@pytest.fixture
def clock():
    return VirtualClock()


@pytest.fixture
def api(clock):
    api = ApiServer(clock)
    start_system(api)
    return api
