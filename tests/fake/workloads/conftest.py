import pytest


@pytest.fixture
def cluster(jobcore_cluster):
    return jobcore_cluster
