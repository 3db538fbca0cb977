"""What Kubernetes' controllers have yet to do, as far as their objects show it.

The fake knows its timers. A real controller's are hidden, and without this a test could not tell
a cluster that is idle, or stuck, from a Job that sits out a retry delay.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC
from typing import NamedTuple
from zoneinfo import ZoneInfo

from jobcore import CRON_JOBS, EVENTS, JOBS, NAMESPACES, PODS, Json, Resource
from jobcore.model.keys import BUILTIN_MANAGER
from jobcore.model.wire import parse_time
from jobcore.runtime import find_condition
from jobcore_fake.api.disruption import is_healthy
from jobcore_fake.api.kinds.workloads.schedules import parse_schedule
from jobcore_fake.jobs import JobKinds
from jobcore_fake.node.container import owner_of
from jobcore_fake.remote import Mirror
from jobcore_fake.remote.local_copy import version_of

_REMOVED_BY_CONTROLLERS = {"foregroundDeletion", "orphan", "batch.kubernetes.io/job-tracking"}
_ROLLING_OUT = {
    "NewReplicaSetCreated",
    "FoundNewReplicaSet",
    "ReplicaSetUpdated",
    "DeploymentResumed",
}


class Pending(NamedTuple):
    """`seconds` is the least time until it happens. `is_prompt` if the fake would take none."""

    what: str
    seconds: float = 0
    is_prompt: bool = False


class Outlook:
    def __init__(self, api: Mirror, kinds: JobKinds, *, runs_jobs: bool) -> None:
        self._api, self._kinds, self._runs_jobs = api, kinds, runs_jobs
        self._deleted: set[str] = set()
        self._refused_at: dict[str, int] = {}
        self._latest_version = 0
        self.changed_at = api.clock.monotonic()
        api.subscribe(None, self._on_write)

    def pending(self, *, schedules: bool) -> Iterator[Pending]:
        pods = defaultdict(list)
        for pod in self._api.objects(PODS):
            if pod["status"].get("phase") not in ("Succeeded", "Failed"):
                pods[(owner_of(pod) or {}).get("uid")].append(pod)
        for resource in [*self._api.followed.values()]:
            for obj in self._api.objects(resource) if resource != EVENTS else ():
                if self._awaits_removal(resource, obj):
                    yield Pending(f"the removal of {_name(obj)}")
                elif resource == JOBS:
                    yield from self._of_job(obj, pods[obj["metadata"]["uid"]])
                elif resource.group == "apps":
                    yield from self._of_workload(obj)
                elif schedules and resource == CRON_JOBS and not obj["spec"].get("suspend"):
                    yield from self._of_cron_job(obj)

    def _on_write(self, _: str, resource: Resource, old: Json | None, new: Json | None) -> None:
        if resource != EVENTS:
            self.changed_at = self._api.clock.monotonic()
            self._latest_version = max(self._latest_version, version_of(new or old or {}))
            if old and new is None:
                self._deleted.add(old["metadata"]["uid"])
                # A deletion comes with no version of its own, and may have freed a quota.
                self._refused_at = dict.fromkeys(self._refused_at, 0)
            elif new and old is None and resource == PODS:
                owner = (owner_of(new) or {}).get("uid", "")
                if self._refused_at.get(owner, 0) < version_of(new):
                    self._refused_at.pop(owner, None)
        elif new and new.get("reason") == "FailedCreate":
            self._refused_at[new["involvedObject"].get("uid")] = version_of(new)

    def _awaits_removal(self, resource: Resource, obj: Json) -> bool:
        meta = obj["metadata"]
        if "deletionTimestamp" in meta:
            held = _REMOVED_BY_CONTROLLERS.intersection(meta.get("finalizers", ()))
            return bool(held) or resource == NAMESPACES
        owners = {owner["uid"] for owner in meta.get("ownerReferences", ())}
        return bool(owners) and owners <= self._deleted

    def _of_job(self, job: Json, unfinished: list[Json]) -> Iterator[Pending]:
        spec, status, now = job["spec"], job["status"], self._api.clock.now()
        if end := self._kinds.final_condition(job):
            if (ttl := spec.get("ttlSecondsAfterFinished")) is not None:
                left = parse_time(end["lastTransitionTime"]) + ttl - now
                yield Pending(f"the end of the TTL of {_name(job)}", left)
            return
        if not self._runs_jobs or spec.get("managedBy", BUILTIN_MANAGER) != BUILTIN_MANAGER:
            return
        active = [pod for pod in unfinished if "deletionTimestamp" not in pod["metadata"]]
        terminating = len(unfinished) - len(active)
        is_behind = status.get("terminating", terminating) != terminating
        counts = status.get("active", 0), status.get("ready", 0)
        if not status:
            yield Pending(f"the start of {_name(job)}", is_prompt=True)
        elif is_behind or counts != (len(active), sum(map(is_healthy, active))):
            yield Pending(f"a new status for {_name(job)}")
        if spec["suspend"]:
            return
        if "activeDeadlineSeconds" in spec and "startTime" in status:
            left = parse_time(status["startTime"]) + spec["activeDeadlineSeconds"] - now
            if left > 0 or not unfinished:
                yield Pending(f"the deadline of {_name(job)}", left)
        holding = unfinished if spec.get("podReplacementPolicy") == "Failed" else active
        has_room = len(holding) < _wanted_pods(job) or not (unfinished or spec["parallelism"] == 0)
        if has_room and not self._is_refused(job):
            yield Pending(f"the next pod, or the end, of {_name(job)}")

    def _of_workload(self, obj: Json) -> Iterator[Pending]:
        if "status" not in obj:  # A ControllerRevision has none.
            return
        spec, status = obj["spec"], obj["status"]
        if status.get("observedGeneration", 0) < obj["metadata"].get("generation", 0):
            yield Pending(f"the rollout of {_name(obj)}", is_prompt=True)
        ready = status.get("readyReplicas") or status.get("numberReady", 0)
        if ready > (status.get("availableReplicas") or status.get("numberAvailable", 0)):
            yield Pending(f"the end of minReadySeconds in {_name(obj)}")
        wanted = spec.get("replicas", status.get("desiredNumberScheduled", 0))
        is_short = status.get("replicas", status.get("currentNumberScheduled", 0)) < wanted
        if is_short and obj["metadata"]["uid"] in self._refused_at and not self._is_refused(obj):
            yield Pending(f"the next pod of {_name(obj)}")
        progress = find_condition(obj, "Progressing") or {}
        if progress.get("reason") in _ROLLING_OUT and "progressDeadlineSeconds" in spec:
            due = parse_time(progress["lastUpdateTime"]) + spec["progressDeadlineSeconds"]
            yield Pending(f"the progress deadline of {_name(obj)}", due - self._api.clock.now())

    def _of_cron_job(self, cron_job: Json) -> Iterator[Pending]:
        spec, created = cron_job["spec"], cron_job["metadata"]["creationTimestamp"]
        zone = ZoneInfo(spec["timeZone"]) if "timeZone" in spec else UTC
        last_run = parse_time(cron_job["status"].get("lastScheduleTime") or created)
        if (due := parse_schedule(spec["schedule"], zone)(last_run)) < math.inf:
            yield Pending(f"the next run of {_name(cron_job)}", due - self._api.clock.now())

    def _is_refused(self, owner: Json) -> bool:
        """Whether its last pod was refused after every other write, as the next would be."""
        return self._refused_at.get(owner["metadata"]["uid"], 0) > self._latest_version


def _wanted_pods(job: Json) -> int:
    spec, status = job["spec"], job["status"]
    verdicts = {each["type"] for each in status.get("conditions", ()) if each["status"] == "True"}
    if verdicts & {"FailureTarget", "SuccessCriteriaMet"}:
        return 0
    if "completions" not in spec:
        return 0 if status.get("succeeded") else int(spec["parallelism"])
    return int(min(spec["parallelism"], spec["completions"] - status.get("succeeded", 0)))


def _name(obj: Json) -> str:
    return f"{obj['kind']} {obj['metadata']['name']}"
