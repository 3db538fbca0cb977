"""A Kubernetes API server in memory: everything below HTTP."""

from jobcore_fake.api.logs import LogOptions, LogSource
from jobcore_fake.api.protocols import ClusterApi, NodeApi, Objects
from jobcore_fake.api.served import (
    CLAIMS,
    CRDS,
    DISRUPTION_BUDGETS,
    LIMIT_RANGES,
    PRIORITY_CLASSES,
    QUOTAS,
    STORAGE_CLASSES,
    VOLUMES,
    Served,
)
from jobcore_fake.api.server import ApiServer
from jobcore_fake.api.watch import Watch

__all__ = [
    "CLAIMS",
    "CRDS",
    "DISRUPTION_BUDGETS",
    "LIMIT_RANGES",
    "PRIORITY_CLASSES",
    "QUOTAS",
    "STORAGE_CLASSES",
    "VOLUMES",
    "ApiServer",
    "ClusterApi",
    "LogOptions",
    "LogSource",
    "NodeApi",
    "Objects",
    "Served",
    "Watch",
]
