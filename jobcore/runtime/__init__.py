"""Parts for any Kubernetes controller, each usable alone. None of them knows about Jobs."""

from jobcore.runtime.client import CacheReader, Client
from jobcore.runtime.events import EventRecorder
from jobcore.runtime.informer import Informer
from jobcore.runtime.leader import LeaderElector, LeadershipLost
from jobcore.runtime.manager import Manager
from jobcore.runtime.objects import find_condition, owned_by
from jobcore.runtime.queue import (
    ExponentialBackoff,
    MaxOf,
    QueueMetrics,
    QueueShutDown,
    RateLimiter,
    TokenBucket,
    WorkQueue,
)
from jobcore.runtime.reconciler import (
    Finalizer,
    NeverRests,
    Owned,
    Reconciler,
    Watched,
    generation_changed,
    ignore_status,
)
from jobcore.runtime.rights import Right

__all__ = [
    "CacheReader",
    "Client",
    "EventRecorder",
    "ExponentialBackoff",
    "Finalizer",
    "Informer",
    "LeaderElector",
    "LeadershipLost",
    "Manager",
    "MaxOf",
    "NeverRests",
    "Owned",
    "QueueMetrics",
    "QueueShutDown",
    "RateLimiter",
    "Reconciler",
    "Right",
    "TokenBucket",
    "Watched",
    "WorkQueue",
    "find_condition",
    "generation_changed",
    "ignore_status",
    "owned_by",
]
