"""One suite for both backends."""

import pytest

from jobcore_fake.api import ApiServer
from jobcore_fake.backend import FakeBackend
from jobcore_fake.contract import BackendContract
from jobcore_fake.system import start_system
from jobcore_fake.time.clock import VirtualClock


class TestFakeBackend(BackendContract):
    @pytest.fixture
    def backend(self):
        api = ApiServer(VirtualClock())
        start_system(api)
        return FakeBackend(api)


@pytest.mark.cluster
class TestKubernetesBackend(BackendContract):
    @pytest.fixture
    def backend(self, k8s_backend):
        return k8s_backend
