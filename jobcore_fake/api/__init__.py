"""A Kubernetes API server in memory: everything below HTTP."""

from jobcore_fake.api.logs import LogOptions, LogSource
from jobcore_fake.api.served import (
    CLAIMS,
    CONFIG_MAPS,
    CRDS,
    CRON_JOBS,
    NODES,
    QUOTAS,
    SECRETS,
    SERVICES,
    Served,
)
from jobcore_fake.api.server import ApiServer
from jobcore_fake.api.watch import Watch

__all__ = [
    "CLAIMS",
    "CONFIG_MAPS",
    "CRDS",
    "CRON_JOBS",
    "NODES",
    "QUOTAS",
    "SECRETS",
    "SERVICES",
    "ApiServer",
    "LogOptions",
    "LogSource",
    "Served",
    "Watch",
]
