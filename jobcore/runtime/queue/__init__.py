"""client-go's workqueue: the keys that wait for a worker, and the delays before their retries."""

from jobcore.runtime.queue.rate_limiters import ExponentialBackoff, MaxOf, RateLimiter, TokenBucket
from jobcore.runtime.queue.work_queue import QueueMetrics, QueueShutDown, WorkQueue, log_retry

__all__ = [
    "ExponentialBackoff",
    "MaxOf",
    "QueueMetrics",
    "QueueShutDown",
    "RateLimiter",
    "TokenBucket",
    "WorkQueue",
    "log_retry",
]
