"""FakeCluster, which puts the other parts together, and its synchronous twin."""

from jobcore_fake.cluster.cluster import FakeCluster
from jobcore_fake.cluster.synchronous import SyncFakeCluster

__all__ = ["FakeCluster", "SyncFakeCluster"]
