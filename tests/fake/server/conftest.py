import pytest

from jobcore_fake import SyncFakeCluster
from jobcore_fake.server import serve
from tests.fake.server.harness import connect


@pytest.fixture
def cluster():
    with SyncFakeCluster() as cluster:
        yield cluster


@pytest.fixture
def server(cluster):
    with serve(cluster) as server:
        yield server


@pytest.fixture
def http(server):
    with connect(server.kubeconfig) as client:
        yield client
