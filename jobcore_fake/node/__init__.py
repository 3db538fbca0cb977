"""The cluster's nodes: the scheduler, the kubelet, and what containers do."""

from jobcore_fake.node.container import Container
from jobcore_fake.node.kubelet import Kubelet
from jobcore_fake.node.steps import (
    FOREVER,
    Evicted,
    Exec,
    ImageError,
    NodeDies,
    OutOfMemory,
    Rejected,
    Run,
    StartError,
    Step,
    Unready,
    Unschedulable,
)

__all__ = [
    "FOREVER",
    "Container",
    "Evicted",
    "Exec",
    "ImageError",
    "Kubelet",
    "NodeDies",
    "OutOfMemory",
    "Rejected",
    "Run",
    "StartError",
    "Step",
    "Unready",
    "Unschedulable",
]
