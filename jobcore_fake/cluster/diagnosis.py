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
from jobcore_fake.api import ClusterApi
from jobcore_fake.api.admission import PodAdmission
from jobcore_fake.node import Kubelet
from jobcore_fake.node.container import owner_of
from jobcore_fake.node.node import SCHEDULER
from jobcore_fake.node.obstacles import Obstacle
from jobcore_fake.time.limits import GiveUpReason

_NAMED_JOBS = 5
_NAMED_PODS = 3
_ASSUME_HINT = "assume_exists=True takes whatever a pod refers to as existing"


@frozen
class Diagnosis:
    """`managers` is None when the cluster runs no controller of its own."""

    api: ClusterApi
    managers: Collection[str | None] | None
    default_policy: Policy
    admission: PodAdmission
    kubelet: Kubelet | None
    assumes: bool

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
        others = list(self._outside_jobs({job["metadata"]["uid"] for job in jobs}))
        lines += others[:_NAMED_PODS]
        if len(others) > _NAMED_PODS:
            lines.append(f"{len(others) - _NAMED_PODS} more pods are held up")
        return "\n  ".join(map(printable, lines))

    def _outside_jobs(self, job_uids: Collection[str]) -> Iterator[str]:
        """A line for each other pod that is refused, cannot start, or is not ready."""
        for served in self.api.served():
            if served.resource.group != "apps" or served.resource.kind == "Deployment":
                continue  # A Deployment's ReplicaSet speaks for it.
            for owner in self.api.objects(served.resource):
                if owner.get("spec", {}).get("replicas") != 0 and (
                    cures := self._of_refusals(owner)
                ):
                    subject = f"{owner['kind']} {_name(owner)}"
                    yield f"{subject}: its pods are refused; {self._advice(cures)}"
        for pod in self.api.objects(PODS):
            if (owner_of(pod) or {}).get("uid") in job_uids:
                continue
            if obstacle := self._obstacle_of(pod):
                yield f"pod {_name(pod)}: {obstacle.cause}; {self._advice([obstacle.cure])}"
            elif why := _why_not_ready(pod):
                yield f"pod {_name(pod)} is not ready: {why}"

    def _obstacle_of(self, pod: Json) -> Obstacle | None:
        return self.kubelet.obstacle_of(pod) if self.kubelet else None

    def _of_refusals(self, owner: Json) -> list[str]:
        spec = owner.get("spec", {}).get("template", {}).get("spec", {})
        missing = self.admission.missing_for(spec, owner["metadata"]["namespace"])
        return [f"create {each}" for each in missing]

    def _advice(self, cures: Sequence[str]) -> str:
        advice = f"to fix it, {' and '.join(list(dict.fromkeys(cures))[:_NAMED_PODS])}"
        return advice if self.assumes else f"{advice} ({_ASSUME_HINT})"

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
        obstacles = [self._obstacle_of(pod) for pod in pods]
        unexplained = [
            (pod["metadata"]["name"], why)
            for pod, obstacle in zip(pods, obstacles, strict=True)
            if (why := _of_pod(pod, obstacle))
        ]
        yield from (f"pod {name} {why}" for name, why in unexplained[:_NAMED_PODS])
        if len(unexplained) > _NAMED_PODS:
            yield f"{len(unexplained) - _NAMED_PODS} more pods have not finished"
        if cures := [*self._of_refusals(job), *(each.cure for each in obstacles if each)]:
            yield self._advice(cures)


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
    pod = spec.get("template", {}).get("spec", {})
    if pod.get("restartPolicy") == "Never":
        for each in pod.get("containers", ()):
            if each.get("restartPolicyRules") or each.get("restartPolicy", "Never") != "Never":
                return f"container {each['name']} restarts in place, which no backoffLimit counts"
    limit = "backoffLimitPerIndex" if "backoffLimitPerIndex" in spec else "backoffLimit"
    return f"its {limit} is {spec.get(limit, 6)}"


def _why_not_ready(pod: Json) -> str | None:
    if pod["status"].get("phase") in ("Succeeded", "Failed"):
        return None
    if obstacle := Pod.from_json(pod).obstacle:
        return obstacle.message
    for each in pod["status"].get("conditions") or ():
        if (each.get("type"), each.get("status")) == ("Ready", "False"):
            return str(each.get("message") or "its node no longer reports")
    return None


def _is_lost(status: Json) -> bool:
    """A kubelet that marks a pod not Ready marks its containers too. The control plane does not."""
    held = {c.get("type"): c.get("status") for c in status.get("conditions") or ()}
    return (held.get("Ready"), held.get("ContainersReady")) == ("False", "True")


def _of_pod(pod: Json, obstacle: Obstacle | None) -> str | None:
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
    if obstacle:
        return f"cannot start: {obstacle.cause}"
    containers = [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]
    if not (running := [c.get("name") for c in containers if "running" in c.get("state", {})]):
        return "has not started"
    if _is_lost(status):
        return f"is on node {spec.get('nodeName')}, which no longer reports"
    return f"keeps running (container {running[-1]})"
