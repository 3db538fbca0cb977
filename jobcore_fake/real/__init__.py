"""The fake's fixture and scripted node, on a real etcd and kube-apiserver on loopback."""

from jobcore_fake.real.cluster import RealCluster, SyncRealCluster
from jobcore_fake.real.control_plane import ControlPlane
from jobcore_fake.real.errors import MissingBinaries, NeedsFake

__all__ = ["ControlPlane", "MissingBinaries", "NeedsFake", "RealCluster", "SyncRealCluster"]
