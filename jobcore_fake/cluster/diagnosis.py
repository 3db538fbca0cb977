"""Why a Job or a pod has not finished, in words that say what to change."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from attrs import frozen

from jobcore.cli import printable
from jobcore.job import Job
from jobcore.model.keys import WAITING
from jobcore.model.policy import Policy
from jobcore.model.resources import EVENTS, PODS
from jobcore.model.wire import Json
from jobcore_fake.api import ApiServer
from jobcore_fake.jobs import conditions_of
from jobcore_fake.node.container import owner_of
from jobcore_fake.node.node import SCHEDULER
from jobcore_fake.time.limits import Impasse

_NAMED_JOBS = 5
_NAMED_PODS = 3
_COMPLAINTS = ("FailedCreate", "InvalidAnnotation", "InvalidSpec")


@frozen
class Diagnosis:
    """`managers` is None when the cluster runs no controller of its own."""

    api: ApiServer
    managers: Collection[str | None] | None
    default_policy: Policy

    def policy_of(self, job: Json) -> Policy:
        return Job.from_json(job, policy=self.default_policy).policy

    def of_one_job(self, job: Json, impasse: Impasse) -> str:
        """Why a wait for this Job has ended without it."""
        verb = "has not finished" if impasse.timed_out else "never finishes"
        heading = f"Job {_name(job)} {verb}: {self._of_job(job, impasse)}"
        return printable("; ".join(filter(None, (heading, impasse.limit))))

    def of_cluster(self, failure: str, jobs: Sequence[Json], impasse: Impasse) -> str:
        """Why any other wait has ended, with a line for each unfinished Job."""
        lines = [f"{failure}: {impasse.limit or 'nothing is left to happen'}"]
        lines += (f"Job {_name(job)}: {self._of_job(job, impasse)}" for job in jobs[:_NAMED_JOBS])
        if len(jobs) > _NAMED_JOBS:
            lines.append(f"{len(jobs) - _NAMED_JOBS} more Jobs are unfinished")
        return "\n  ".join(map(printable, lines))

    def _of_job(self, job: Json, impasse: Impasse) -> str:
        if impasse.retrying:
            return _why_retries_go_on(job, self.policy_of(job))
        return "; ".join(dict.fromkeys(self._causes(job))) or "no controller acts on it"

    def _causes(self, job: Json) -> Iterator[str]:
        spec, metadata = job["spec"], job["metadata"]
        manager = spec.get("managedBy")
        if not job.get("status"):
            if self.managers is None:
                yield "no controller has acted on it (the cluster has controller=False)"
            elif job["kind"] == "Job" and manager not in self.managers:
                yield f"its managedBy is {manager or 'unset'}, and no such controller is running"
        if "deletionTimestamp" in metadata:
            yield f"it is being deleted, and waits for {', '.join(metadata.get('finalizers', ()))}"
        if spec.get("suspend"):
            yield "it is suspended"
            return
        if spec.get("parallelism") == 0:
            yield "its parallelism is 0"
        pods = [
            pod
            for pod in self.api.objects(PODS, metadata.get("namespace"))
            if (owner_of(pod) or {}).get("uid") == metadata["uid"]
        ]
        live = [pod for pod in pods if pod["status"].get("phase") not in ("Succeeded", "Failed")]
        yield from (f"pod {pod['metadata']['name']} {_of_pod(pod)}" for pod in live[:_NAMED_PODS])
        if len(live) > _NAMED_PODS:
            yield f"{len(live) - _NAMED_PODS} more pods have not finished"
        if not live or len(live) != spec.get("parallelism", 1):
            yield from self._complaints(job)

    def _complaints(self, job: Json) -> Iterator[str]:
        for condition in conditions_of(job):
            if condition.get("type") == WAITING and condition.get("reason") in _COMPLAINTS:
                yield f"{condition['reason']}: {condition.get('message')}"
                return
        warnings = [
            event
            for event in self.api.objects(EVENTS, job["metadata"].get("namespace"))
            if event.get("involvedObject", {}).get("uid") == job["metadata"]["uid"]
            and event.get("reason") in _COMPLAINTS
        ]
        if warnings:
            latest = max(warnings, key=lambda event: event.get("lastTimestamp") or "")
            yield f"{latest['reason']}: {latest.get('message')}"


def _name(job: Json) -> str:
    return f"{job['metadata'].get('namespace')}/{job['metadata']['name']}"


def _why_retries_go_on(job: Json, policy: Policy) -> str:
    spec = job["spec"]
    rules = (spec.get("podFailurePolicy") or {}).get("rules") or ()
    actions = [rule.get("action") for rule in rules]
    if "Ignore" in (*actions, *(action for _, action in policy.failure_rules or ())):
        if policy.max_ignored_failures is not None:
            return f"its Ignore rule excuses up to {policy.max_ignored_failures} failures"
        return "failures that match its Ignore rule are never counted"
    limit = "backoffLimitPerIndex" if "backoffLimitPerIndex" in spec else "backoffLimit"
    return f"its {limit} is {spec.get(limit, 6)}"


def _is_lost(status: Json) -> bool:
    """A kubelet that marks a pod not Ready marks its containers too. The control plane does not."""
    held = {c.get("type"): c.get("status") for c in status.get("conditions") or ()}
    return (held.get("Ready"), held.get("ContainersReady")) == ("False", "True")


def _of_pod(pod: Json) -> str:
    status = pod["status"]
    if gates := pod["spec"].get("schedulingGates"):
        return f"is held by the scheduling gate {gates[0].get('name')}"
    scheduler = pod["spec"].get("schedulerName", SCHEDULER)
    if scheduler != SCHEDULER and "nodeName" not in pod["spec"]:
        return f"waits for the scheduler {scheduler}, which is not running"
    for condition in status.get("conditions") or ():
        if (condition.get("type"), condition.get("status")) == ("PodScheduled", "False"):
            return f"is unschedulable ({condition.get('message')})"
    if "deletionTimestamp" in pod["metadata"]:
        return f"is still Terminating on node {pod['spec'].get('nodeName')}"
    containers = [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]
    for container in containers:
        waiting = container.get("state", {}).get("waiting")
        if waiting and waiting.get("message"):
            return f"waits in {waiting.get('reason')} ({waiting['message']})"
    if running := [c.get("name") for c in containers if "running" in c.get("state", {})]:
        if _is_lost(status):
            return f"is on node {pod['spec'].get('nodeName')}, which no longer reports"
        return f"keeps running (container {running[-1]})"
    return "has not started"
