"""Prometheus metrics, under the names that client-go and the built-in controller use.

This module needs prometheus-client, which the metrics and k8s extras install.
"""

from collections.abc import Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from jobcore.job import Job
from jobcore.runtime.manager.metrics import RuntimeMetrics
from jobcore.runtime.queue import QueueMetrics
from jobcore.sync.actions import Action, CreatePod, DeletePod, DismissPod, StopPod

__all__ = ["PrometheusMetrics"]

_SYNC_BUCKETS = [0.004 * 2**power for power in range(15)]


class JobMetrics:
    """The Job controller's metrics, in the registry that already has the work queues' metrics."""

    def __init__(self, runtime: RuntimeMetrics) -> None:
        self._runtime, registry = runtime, runtime.registry

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(name, text, labels, registry=registry)

        def histogram(name: str, text: str, buckets: list[float], *labels: str) -> Histogram:
            return Histogram(name, text, labels, registry=registry, buckets=buckets)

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
        self._waiting = Gauge(
            "jobcore_waiting_jobs", "Jobs that cannot go on", ["reason"], registry=registry
        )

    def queue(self, name: str) -> QueueMetrics:
        """The workqueue_* metrics of one queue."""
        return self._runtime.queue(name)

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
        _increase(self._pods, after.succeeded - before.succeeded, mode, "succeeded")
        _increase(self._pods, after.failed - before.failed, mode, "failed")
        limit = "global" if new.spec.backoff_limit_per_index is None else "perIndex"
        completed = len(after.completed_indexes) - len(before.completed_indexes)
        failed = len(after.failed_indexes or ()) - len(before.failed_indexes or ())
        _increase(self._indexes, completed, "succeeded", limit)
        _increase(self._indexes, failed, "failed", limit)
        if not before.outcome and (ending := after.condition(after.outcome or "")):
            result = "succeeded" if after.outcome == "Complete" else "failed"
            self._jobs.labels(mode, result, ending.reason).inc()

    def pod_created(self, job: Job, ok: bool) -> None:
        reason = "new"
        if job.status.failed or job.status.uncounted_failed:
            terminating = "terminating_or_" if job.spec.replaces_terminating else ""
            reason = f"recreate_{terminating}failed"
        self._creates.labels(reason, "succeeded" if ok else "failed").inc()

    def waiting_changed(self, reason: str, change: int) -> None:
        """The number of Jobs whose jobcore.dev/Waiting condition has this reason has changed."""
        self._waiting.labels(reason).inc(change)


class PrometheusMetrics(JobMetrics):
    """Pass it to any number of controllers as `metrics`, or `queue(name)` to a WorkQueue."""

    def __init__(self, registry: CollectorRegistry) -> None:
        super().__init__(RuntimeMetrics(registry))


def _mode(job: Job) -> str:
    return "Indexed" if job.spec.indexed else "NonIndexed"


def _increase(counter: Counter, amount: int, *labels: str) -> None:
    if amount > 0:
        counter.labels(*labels).inc(amount)
