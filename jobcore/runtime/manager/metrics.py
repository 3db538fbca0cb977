"""The Prometheus metrics that any controller has, under client-go's names.

This module needs prometheus-client, which the metrics extra installs.
"""

import time
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from jobcore.runtime.queue import QueueMetrics

T = TypeVar("T")

_QUEUE_BUCKETS = [10.0**power for power in range(-8, 2)]


class RuntimeMetrics:
    """A registry refuses a metric's name a second time, so a Manager's runnables share this."""

    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, text: str) -> Counter:
            return Counter(f"workqueue_{name}", text, ["name"], registry=registry)

        def gauge(name: str, text: str) -> Gauge:
            return Gauge(f"workqueue_{name}", text, ["name"], registry=registry)

        def histogram(name: str, text: str) -> Histogram:
            return Histogram(
                f"workqueue_{name}", text, ["name"], registry=registry, buckets=_QUEUE_BUCKETS
            )

        self.registry = registry
        self._depth = gauge("depth", "Keys waiting for a worker")
        self._unfinished = gauge("unfinished_work_seconds", "Time spent so far on keys in hand")
        self._longest = gauge("longest_running_processor_seconds", "Age of the oldest key in hand")
        self._adds = counter("adds_total", "Keys added, less duplicates")
        self._retries = counter("retries_total", "Keys added with backoff")
        self._wait = histogram("queue_duration_seconds", "Wait for a worker")
        self._work = histogram("work_duration_seconds", "Time spent on a key")
        self._made: dict[object, Any] = {}

    def queue(self, name: str) -> QueueMetrics:
        return _NamedQueueMetrics(self, name)

    def once(self, make: Callable[["RuntimeMetrics"], T]) -> T:
        """A runnable's own metrics. Later runnables, and later terms as leader, get the same."""
        if make not in self._made:
            self._made[make] = make(self)
        made: T = self._made[make]
        return made

    def show_leadership(self, lease_name: str, is_leading: Callable[[], bool]) -> None:
        text = "1 on the replica that holds the lease, 0 on a standby."
        gauge = Gauge("leader_election_master_status", text, ["name"], registry=self.registry)
        gauge.labels(lease_name).set_function(is_leading)


class _NamedQueueMetrics:
    def __init__(self, families: RuntimeMetrics, name: str) -> None:
        self._added_at: dict[Hashable, float] = {}
        self._started_at: dict[Hashable, float] = {}
        self._adds, self._retries = families._adds.labels(name), families._retries.labels(name)
        self._wait, self._work = families._wait.labels(name), families._work.labels(name)
        families._depth.labels(name).set_function(lambda: len(self._added_at))
        families._unfinished.labels(name).set_function(lambda: sum(self._ages()))
        families._longest.labels(name).set_function(lambda: max(self._ages(), default=0))

    def added(self, key: Hashable) -> None:
        self._adds.inc()
        self._added_at[key] = time.monotonic()

    def started(self, key: Hashable) -> None:
        self._started_at[key] = now = time.monotonic()
        self._wait.observe(now - self._added_at.pop(key))

    def finished(self, key: Hashable) -> None:
        self._work.observe(time.monotonic() - self._started_at.pop(key))

    def retried(self, key: Hashable) -> None:
        self._retries.inc()

    def _ages(self) -> list[float]:
        # A scrape may come from another thread, so work on a copy.
        return [time.monotonic() - start for start in list(self._started_at.values())]
