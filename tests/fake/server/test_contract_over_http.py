"""The real adapter keeps the Backend contract when its server is the fake."""

import time

import pytest

from jobcore_fake import FakeCluster
from jobcore_fake.contract import BackendContract
from jobcore_k8s import KubernetesBackend


class TestKubernetesBackendOnTheFake(BackendContract):
    @pytest.fixture
    async def backend(self):
        async with (
            FakeCluster(start=time.time()) as cluster,
            KubernetesBackend.connect(cluster.kubeconfig) as backend,
        ):
            yield backend
