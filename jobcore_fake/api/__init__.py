"""A Kubernetes API server in memory: everything below HTTP."""

from jobcore_fake.api.logs import LogOptions, LogSource
from jobcore_fake.api.protocols import ClusterApi, NodeApi, Objects
from jobcore_fake.api.served import (
    CLAIMS,
    CONFIG_MAPS,
    CRDS,
    CRON_JOBS,
    DISRUPTION_BUDGETS,
    LIMIT_RANGES,
    NODES,
    PRIORITY_CLASSES,
    QUOTAS,
    SECRETS,
    SERVICE_ACCOUNTS,
    SERVICES,
    STORAGE_CLASSES,
    VOLUMES,
    Served,
)
from jobcore_fake.api.server import ApiServer
from jobcore_fake.api.watch import Watch

__all__ = [
    "CLAIMS",
    "CONFIG_MAPS",
    "CRDS",
    "CRON_JOBS",
    "DISRUPTION_BUDGETS",
    "LIMIT_RANGES",
    "NODES",
    "PRIORITY_CLASSES",
    "QUOTAS",
    "SECRETS",
    "SERVICES",
    "SERVICE_ACCOUNTS",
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
