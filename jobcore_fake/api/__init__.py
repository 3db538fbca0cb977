"""A Kubernetes API server in memory: everything below HTTP."""

from jobcore_fake.api.logs import LogOptions, LogSource
from jobcore_fake.api.served import CONFIG_MAPS, CRDS, QUOTAS, SECRETS, Served
from jobcore_fake.api.server import ApiServer
from jobcore_fake.api.watch import Watch

__all__ = [
    "CONFIG_MAPS",
    "CRDS",
    "QUOTAS",
    "SECRETS",
    "ApiServer",
    "LogOptions",
    "LogSource",
    "Served",
    "Watch",
]
