"""A Kubernetes cluster in memory.

Names are imported on first use, because pytest loads this package for every test run.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jobcore_fake.backend import FakeBackend
    from jobcore_fake.cluster import FakeCluster, SyncFakeCluster
    from jobcore_fake.jobs import JobObject
    from jobcore_fake.node import (
        FOREVER,
        Container,
        Evicted,
        Exec,
        ImageError,
        NodeDies,
        OutOfMemory,
        Rejected,
        Run,
        StartError,
        Unready,
        Unschedulable,
    )
    from jobcore_fake.time.clock import VirtualClock
    from jobcore_fake.time.errors import SpinError, StuckError
    from jobcore_fake.timeline import Entry, Timeline

__all__ = [
    "FOREVER",
    "Container",
    "Entry",
    "Evicted",
    "Exec",
    "FakeBackend",
    "FakeCluster",
    "ImageError",
    "JobObject",
    "NodeDies",
    "OutOfMemory",
    "Rejected",
    "Run",
    "SpinError",
    "StartError",
    "StuckError",
    "SyncFakeCluster",
    "Timeline",
    "Unready",
    "Unschedulable",
    "VirtualClock",
]

_HOMES = {
    "Entry": "timeline",
    "FakeBackend": "backend",
    "FakeCluster": "cluster",
    "JobObject": "jobs",
    "SpinError": "time.errors",
    "StuckError": "time.errors",
    "SyncFakeCluster": "cluster",
    "Timeline": "timeline",
    "VirtualClock": "time.clock",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'node')}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
