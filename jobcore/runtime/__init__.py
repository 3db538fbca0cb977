"""Parts for any Kubernetes controller, each usable alone. None of them knows about Jobs."""

from jobcore.runtime.events import EventRecorder
from jobcore.runtime.informer import Informer
from jobcore.runtime.leader import LeaderElector, LeadershipLost
from jobcore.runtime.limiters import ExponentialBackoff, MaxOf, RateLimiter, TokenBucket
from jobcore.runtime.queue import QueueMetrics, QueueShutDown, WorkQueue

__all__ = [
    "EventRecorder",
    "ExponentialBackoff",
    "Informer",
    "LeaderElector",
    "LeadershipLost",
    "MaxOf",
    "QueueMetrics",
    "QueueShutDown",
    "RateLimiter",
    "TokenBucket",
    "WorkQueue",
]
