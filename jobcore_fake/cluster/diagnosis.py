"""Why a Job has not finished: what `jobcore wait` would say, and what only the fake can know."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from attrs import frozen

from jobcore.cli import printable
from jobcore.job import Job
from jobcore.model.pod import Pod
from jobcore.model.policy import Policy
from jobcore.model.resources import EVENTS, PODS
from jobcore.model.wire import Json
from jobcore.waiting.stalls import find_stall
from jobcore_fake.api import ApiServer
from jobcore_fake.node.container import owner_of
from jobcore_fake.node.node import SCHEDULER
from jobcore_fake.time.limits import GiveUpReason

_NAMED_JOBS = 5
_NAMED_PODS = 3


@frozen
class Diagnosis:
    """`managers` is None when the cluster runs no controller of its own."""

    api: ApiServer
    managers: Collection[str | None] | None
    default_policy: Policy

    def policy_of(self, job: Json) -> Policy:
        return Job.from_json(job, policy=self.default_policy).policy

    def of_one_job(self, job: Json, given_up: GiveUpReason) -> str:
        """Why a wait for this Job has ended without it."""
        verb = "has not finished" if given_up.timed_out else "never finishes"
        heading = f"Job {_name(job)} {verb}: {self._of_job(job, given_up)}"
        return printable("; ".join(filter(None, (heading, given_up.limit))))

    def of_cluster(self, failure: str, jobs: Sequence[Json], given_up: GiveUpReason) -> str:
        """Why any other wait has ended, with a line for each unfinished Job."""
        lines = [f"{failure}: {given_up.limit or 'nothing is left to happen'}"]
        lines += (f"Job {_name(job)}: {self._of_job(job, given_up)}" for job in jobs[:_NAMED_JOBS])
        if len(jobs) > _NAMED_JOBS:
            lines.append(f"{len(jobs) - _NAMED_JOBS} more Jobs are unfinished")
        return "\n  ".join(map(printable, lines))

    def _of_job(self, job: Json, given_up: GiveUpReason) -> str:
        if given_up.retrying:
            return _why_retries_go_on(job, self.policy_of(job))
        return "; ".join(dict.fromkeys(self._causes(job))) or "no controller acts on it"

    def _causes(self, job: Json) -> Iterator[str]:
        spec, metadata = job["spec"], job["metadata"]
        manager = spec.get("managedBy")
        if not job.get("status"):
            if self.managers is None:
                yield "no controller has acted on it (the cluster has controller=False)"
                return
            if job["kind"] == "Job" and manager not in self.managers:
                yield f"its managedBy is {manager or 'unset'}, and no such controller is running"
                return
        if "deletionTimestamp" in metadata:
            yield f"it is being deleted, and waits for {', '.join(metadata.get('finalizers', ()))}"
        if spec.get("suspend"):
            yield "it is suspended"
            return
        uid, namespace = metadata["uid"], metadata.get("namespace")
        pods = [
            pod
            for pod in self.api.objects(PODS, namespace)
            if (owner_of(pod) or {}).get("uid") == uid
        ]
        events = [
            event
            for event in self.api.objects(EVENTS, namespace)
            if event.get("involvedObject", {}).get("uid") == uid
        ]
        now = self.api.clock.now()
        if stall := find_stall(Job.from_json(job), [*map(Pod.from_json, pods)], events, now):
            yield f"{stall.reason}: {stall.message}"
        unexplained = [(pod["metadata"]["name"], why) for pod in pods if (why := _of_pod(pod))]
        yield from (f"pod {name} {why}" for name, why in unexplained[:_NAMED_PODS])
        if len(unexplained) > _NAMED_PODS:
            yield f"{len(unexplained) - _NAMED_PODS} more pods have not finished"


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


def _of_pod(pod: Json) -> str | None:
    """What would be no cause for alarm on a cluster, where time has not run out."""
    status, spec = pod["status"], pod["spec"]
    if status.get("phase") in ("Succeeded", "Failed"):
        return None
    if gates := spec.get("schedulingGates"):
        return f"is held by the scheduling gate {gates[0].get('name')}"
    if spec.get("schedulerName", SCHEDULER) != SCHEDULER and "nodeName" not in spec:
        return f"waits for the scheduler {spec['schedulerName']}, which is not running"
    if "deletionTimestamp" in pod["metadata"]:
        return f"is still Terminating on node {spec.get('nodeName')}"
    if Pod.from_json(pod).obstacle:
        return None
    containers = [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]
    if not (running := [c.get("name") for c in containers if "running" in c.get("state", {})]):
        return "has not started"
    if _is_lost(status):
        return f"is on node {spec.get('nodeName')}, which no longer reports"
    return f"keeps running (container {running[-1]})"
