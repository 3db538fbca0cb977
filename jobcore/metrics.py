"""Prometheus metrics, under the names that client-go and the built-in controller use.

This module needs prometheus-client, which the k8s extra installs.
"""

import time
from collections.abc import Hashable, Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from jobcore.job import Job
from jobcore.runtime.queue import QueueMetrics
from jobcore.sync.actions import Action, CreatePod, DeletePod, DismissPod, StopPod

__all__ = ["PrometheusMetrics"]

_QUEUE_BUCKETS = [10.0**power for power in range(-8, 2)]
_SYNC_BUCKETS = [0.004 * 2**power for power in range(15)]


class PrometheusMetrics:
    """Pass it to any number of controllers as `metrics`, or `queue(name)` to a WorkQueue."""

    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(name, text, labels, registry=registry)

        def gauge(name: str, text: str) -> Gauge:
            return Gauge(f"workqueue_{name}", text, ["name"], registry=registry)

        def histogram(name: str, text: str, buckets: list[float], *labels: str) -> Histogram:
            return Histogram(name, text, labels, registry=registry, buckets=buckets)

        self._depth = gauge("depth", "Keys waiting for a worker")
        self._unfinished = gauge("unfinished_work_seconds", "Time spent so far on keys in hand")
        self._longest = gauge("longest_running_processor_seconds", "Age of the oldest key in hand")
        self._adds = counter("workqueue_adds_total", "Keys added, less duplicates", "name")
        self._retries = counter("workqueue_retries_total", "Keys added with backoff", "name")
        self._wait = histogram(
            "workqueue_queue_duration_seconds", "Wait for a worker", _QUEUE_BUCKETS, "name"
        )
        self._work = histogram(
            "workqueue_work_duration_seconds", "Time spent on a key", _QUEUE_BUCKETS, "name"
        )
        job, mode = "job_controller_", "completion_mode"
        self._syncs = counter(f"{job}job_syncs_total", "Syncs", mode, "result", "action")
        self._sync_time = histogram(
            f"{job}job_sync_duration_seconds",
            "Time for a sync and its writes",
            _SYNC_BUCKETS,
            *(mode, "result", "action"),
        )
        self._jobs = counter(f"{job}jobs_finished_total", "Jobs ended", mode, "result", "reason")
        self._pods = counter(f"{job}job_pods_finished_total", "Pods counted", mode, "result")
        self._creates = counter(f"{job}job_pods_creation_total", "Pod creates", "reason", "status")
        self._indexes = counter(
            f"{job}job_finished_indexes_total", "Indexes ended", "status", "backoffLimit"
        )

    def queue(self, name: str) -> QueueMetrics:
        return _QueueMetrics(self, name)

    def synced(self, job: Job, actions: Sequence[Action], seconds: float, ok: bool) -> None:
        kinds = set(map(type, actions))
        if kinds & {DeletePod, DismissPod, StopPod}:
            action = "pods_deleted"
        else:
            action = "pods_created" if CreatePod in kinds else "tracking"
        labels = _mode(job), "success" if ok else "error", action
        self._syncs.labels(*labels).inc()
        self._sync_time.labels(*labels).observe(seconds)

    def job_changed(self, old: Job, new: Job) -> None:
        before, after, mode = old.status, new.status, _mode(new)
        _raise(self._pods, after.succeeded - before.succeeded, mode, "succeeded")
        _raise(self._pods, after.failed - before.failed, mode, "failed")
        limit = "global" if new.spec.backoff_limit_per_index is None else "perIndex"
        completed = len(after.completed_indexes) - len(before.completed_indexes)
        failed = len(after.failed_indexes or ()) - len(before.failed_indexes or ())
        _raise(self._indexes, completed, "succeeded", limit)
        _raise(self._indexes, failed, "failed", limit)
        if not before.outcome and (ending := after.condition(after.outcome or "")):
            result = "succeeded" if after.outcome == "Complete" else "failed"
            self._jobs.labels(mode, result, ending.reason).inc()

    def pod_created(self, job: Job, ok: bool) -> None:
        reason = "new"
        if job.status.failed or job.status.uncounted_failed:
            terminating = "terminating_or_" if job.spec.replaces_terminating else ""
            reason = f"recreate_{terminating}failed"
        self._creates.labels(reason, "succeeded" if ok else "failed").inc()


def _mode(job: Job) -> str:
    return "Indexed" if job.spec.indexed else "NonIndexed"


def _raise(counter: Counter, amount: int, *labels: str) -> None:
    if amount > 0:
        counter.labels(*labels).inc(amount)


class _QueueMetrics:
    def __init__(self, families: PrometheusMetrics, name: str) -> None:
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
