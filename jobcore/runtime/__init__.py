"""Parts for any Kubernetes controller, each usable alone. None of them knows about Jobs."""

from jobcore.runtime.client import Client
from jobcore.runtime.events import EventRecorder
from jobcore.runtime.history import NeverRests
from jobcore.runtime.informer import Informer
from jobcore.runtime.leader import LeaderElector, LeadershipLost
from jobcore.runtime.limiters import ExponentialBackoff, MaxOf, RateLimiter, TokenBucket
from jobcore.runtime.manager import Manager
from jobcore.runtime.objects import conditions_with, find_condition, owned_by
from jobcore.runtime.queue import QueueMetrics, QueueShutDown, WorkQueue
from jobcore.runtime.reconciler import Reconciler
from jobcore.runtime.runner import Finalizer
from jobcore.runtime.triggers import Owned, Watched, generation_changed, ignore_status

__all__ = [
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
    "TokenBucket",
    "Watched",
    "WorkQueue",
    "conditions_with",
    "find_condition",
    "generation_changed",
    "ignore_status",
    "owned_by",
]
