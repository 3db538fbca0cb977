"""The cluster's one node: its scheduler, its kubelet, and what its containers do."""

from jobcore_fake.node.container import Container
from jobcore_fake.node.kubelet import Kubelet
from jobcore_fake.node.steps import (
    FOREVER,
    Evicted,
    Exec,
    ImageError,
    OutOfMemory,
    Run,
    StartError,
    Step,
    Unschedulable,
)

__all__ = [
    "FOREVER",
    "Container",
    "Evicted",
    "Exec",
    "ImageError",
    "Kubelet",
    "OutOfMemory",
    "Run",
    "StartError",
    "Step",
    "Unschedulable",
]
