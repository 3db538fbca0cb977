"""The Kubernetes Job controller as a library. The names listed here are the public API."""

from jobcore.backend import ApiError, Backend, BackendError, TransportError, WatchEvent
from jobcore.clock import Clock, SystemClock
from jobcore.model.resources import BATCH_JOBS, EVENTS, JOBS, LEASES, NAMESPACES, PODS, Resource
from jobcore.model.wire import Json

__all__ = [
    "BATCH_JOBS",
    "EVENTS",
    "JOBS",
    "LEASES",
    "NAMESPACES",
    "PODS",
    "ApiError",
    "Backend",
    "BackendError",
    "Clock",
    "Json",
    "Resource",
    "SystemClock",
    "TransportError",
    "WatchEvent",
]
