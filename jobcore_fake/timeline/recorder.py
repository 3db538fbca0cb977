"""Turns the API server's writes into timeline entries, whoever made them."""

from __future__ import annotations

from collections.abc import Sequence

from jobcore.model.keys import DISMISSED
from jobcore.model.resources import PODS, Resource
from jobcore.model.wire import Json
from jobcore_fake.api import Objects
from jobcore_fake.jobs import OUTCOMES, JobKinds, conditions_of
from jobcore_fake.node.container import index_of, owner_of
from jobcore_fake.timeline.timeline import Kind, Timeline

_STARTING = ("ContainerCreating", "PodInitializing")
_SAID_BY_OTHER_ENTRIES = (*_STARTING, "CrashLoopBackOff", "RunContainerError")
_INTERIM = ("FailureTarget", "SuccessCriteriaMet")
_WARNINGS = ("FailedCreate", "PendingTimeout", "InvalidAnnotation", "InvalidSpec")
_NOTABLE: dict[str, tuple[str, Kind]] = {
    "PodScheduled": ("False", "pod-unschedulable"),
    "DisruptionTarget": ("True", "pod-disrupted"),
}
_NOTHING: Json = {}


class TimelineRecorder:
    """It also keeps the `RunningTotals` by which a wait tells progress from endless retries."""

    def __init__(self, api: Objects, timeline: Timeline, kinds: JobKinds) -> None:
        self._clock, self._add = api.clock, timeline._add
        self._api, self._kinds = api, kinds
        self.progress = self.retries = self.jobs_created = 0
        self.refused: dict[str, float] = {}  # By Job UID, since when its pods are refused.
        self._jobs: dict[str, _JobNotes] = {}
        self._exits: dict[str, dict[str, float]] = {}  # By pod UID, then by container.
        api.subscribe(None, self._on_write)

    def retries_of(self, job: Json) -> int:
        notes = self._jobs.get(job["metadata"]["uid"])
        return notes.retries if notes else 0

    def _on_write(self, _: str, resource: Resource, old: Json | None, new: Json | None) -> None:
        if resource.plural == "pods" and not resource.group:
            self._on_pod(old, new)
        elif resource.plural == "events" and not resource.group:
            if old is None and new:
                self._on_event(new)
        elif resource in self._kinds.by_resource:
            self._on_job(old and self._kinds.as_job(old), new and self._kinds.as_job(new))

    def _on_job(self, old: Json | None, new: Json | None) -> None:
        metadata = (new or old or _NOTHING)["metadata"]
        about = metadata.get("namespace"), metadata["name"], None
        if new is None:
            self._jobs.pop(metadata["uid"], None)
            self.refused.pop(metadata["uid"], None)
            self._add("job-deleted", *about, _NOTHING)
            return
        notes = self._jobs.get(metadata["uid"])
        if old is None or notes is None:
            self._jobs[metadata["uid"]] = _JobNotes(new)
            self.jobs_created += 1
            self._add("job-created", *about, _NOTHING)
            return
        if metadata.get("generation") != old["metadata"].get("generation"):
            self._jobs[metadata["uid"]] = _JobNotes(new)
            self.refused.pop(metadata["uid"], None)
        status = new["status"]
        if status.get("failedIndexes") != old["status"].get("failedIndexes"):
            self.progress += 1
        if status.get("conditions") == old["status"].get("conditions"):
            return
        before = [(c.get("type"), c.get("status"), c.get("reason")) for c in conditions_of(old)]
        for condition in conditions_of(new):
            kind, holds, reason = (condition.get(key) for key in ("type", "status", "reason"))
            if (kind, holds, reason) in before:
                continue
            cause = {"reason": reason or "", "message": condition.get("message", "")}
            if kind in OUTCOMES and holds == "True":
                self.progress += 1
                self.refused.pop(metadata["uid"], None)
                counts = {key: status.get(key, 0) for key in ("succeeded", "failed")}
                self._add("job-finished", *about, {"outcome": kind, **counts, **cause})
            elif kind == "Suspended" or (kind in _INTERIM and _has_pods_left(status)):
                self._add("job-condition", *about, {"type": kind, "status": holds, **cause})

    def _on_event(self, event: Json) -> None:
        involved = event.get("involvedObject") or _NOTHING
        notes = self._jobs.get(involved.get("uid", ""))
        reason = event.get("reason")
        if reason == "FailedMount":  # The pod's status says only ContainerCreating.
            if pod := self._api.peek(PODS, involved.get("namespace"), involved.get("name", "")):
                self._say("warning", pod, _cause(event))
        elif notes and event.get("type") == "Warning" and reason in _WARNINGS:
            if notes.last_warning != reason:
                details = {"reason": reason, "message": event.get("message", "")}
                self._add("warning", involved.get("namespace"), involved.get("name"), None, details)
            notes.last_warning = reason
            if reason == "FailedCreate":
                self.refused.setdefault(involved["uid"], self._clock.monotonic())

    def _on_pod(self, old: Json | None, new: Json | None) -> None:
        if old is None:
            if new:
                self._on_new_pod(new)
            return
        deleted_before = "deletionTimestamp" in old["metadata"]
        if not deleted_before and (new is None or "deletionTimestamp" in new["metadata"]):
            self._say("pod-deleted", old, _NOTHING)
            if old["status"].get("phase") not in ("Succeeded", "Failed"):
                self._note_failure(old)
        if new is None:
            self._exits.pop(old["metadata"]["uid"], None)
        elif new["status"] is not old["status"]:
            self._on_pod_status(new, old["status"], new["status"])

    def _on_new_pod(self, pod: Json) -> None:
        owner, index = owner_of(pod), index_of(pod)
        if owner and (notes := self._jobs.get(owner["uid"])):
            notes.last_warning = None
            self.refused.pop(owner["uid"], None)
            if notes.unreplaced:
                notes.unreplaced -= 1
                notes.retries += 1
                self.retries += 1
            key = index if notes.per_index else None
            failed_at = notes.failed_at.pop(key, None)
            if failed_at is not None and (delay := round(self._clock.monotonic() - failed_at, 6)):
                details = {"seconds": delay} if key is None else {"seconds": delay, "index": key}
                self._add("retry-delay", pod["metadata"]["namespace"], owner["name"], None, details)
        self._say("pod-created", pod, _NOTHING if index is None else {"index": index})

    def _on_pod_status(self, pod: Json, old: Json, new: Json) -> None:
        for condition in new.get("conditions") or ():
            if condition.get("type") in _NOTABLE:
                status, kind = _NOTABLE[condition["type"]]
                if condition.get("status") == status and condition not in _conditions(old):
                    self._say(kind, pod, _cause(condition))
        for key in ("initContainerStatuses", "containerStatuses"):
            before = None
            for container in new.get(key) or ():
                if _is_on_first_run(container):
                    continue
                before = before or {each.get("name"): each for each in old.get(key) or ()}
                self._on_container(pod, key, before.get(container.get("name"), _NOTHING), container)
        phase = new.get("phase")
        if phase != old.get("phase") and phase in ("Succeeded", "Failed"):
            self._exits.pop(pod["metadata"]["uid"], None)
            self._say("pod-finished", pod, {"phase": phase, **_cause(new)})
            if phase == "Succeeded":
                self.progress += 1
            elif "deletionTimestamp" not in pod["metadata"]:
                self._note_failure(pod)

    def _on_container(self, pod: Json, key: str, old: Json, new: Json) -> None:
        name, now, uid = new.get("name", ""), self._clock.monotonic(), pod["metadata"]["uid"]
        restarted = new.get("restartCount", 0) > old.get("restartCount", 0)
        if restarted:
            container, owner = _container(pod, key, name), owner_of(pod)
            if container["role"] != "sidecar" and owner and (notes := self._jobs.get(owner["uid"])):
                notes.retries += 1
            self.retries += 1
            delay = round(now - self._exits.get(uid, _NOTHING).get(name, now), 6)
            details = {"restartCount": new["restartCount"], "seconds": delay}
            self._say("container-restarted", pod, container | details)
        waiting = _state(new, "waiting")
        if (end := _end_of(new)) and (restarted or not old or not _end_of(old)):
            self._exits.setdefault(uid, {})[name] = now
            details = {"exitCode": end.get("exitCode", 0), "reason": "", **_cause(end)}
            self._say("container-exited", pod, _container(pod, key, name) | details)
        if (
            waiting
            and waiting.get("reason") not in _SAID_BY_OTHER_ENTRIES
            and waiting != _state(old, "waiting")
        ):
            self._say("container-waiting", pod, _container(pod, key, name) | _cause(waiting))

    def _note_failure(self, pod: Json) -> None:
        owner = owner_of(pod)
        if DISMISSED in (pod["metadata"].get("annotations") or ()):
            return
        if owner and (notes := self._jobs.get(owner["uid"])) and not notes.suspended:
            notes.unreplaced += 1
            notes.failed_at[index_of(pod) if notes.per_index else None] = self._clock.monotonic()

    def _say(self, kind: Kind, pod: Json, details: Json) -> None:
        metadata, owner = pod["metadata"], owner_of(pod)
        job = owner["name"] if owner else None
        self._add(kind, metadata["namespace"], job, metadata["name"], details)


class _JobNotes:
    def __init__(self, job: Json) -> None:
        self.per_index = job["spec"].get("backoffLimitPerIndex") is not None
        self.suspended = bool(job["spec"].get("suspend"))
        self.failed_at: dict[int | None, float] = {}
        self.unreplaced = self.retries = 0
        self.last_warning: str | None = None


def _has_pods_left(status: Json) -> bool:
    """Otherwise the outcome follows at once, and says the same."""
    return bool(status.get("active") or status.get("terminating"))


def _conditions(status: Json) -> Sequence[Json]:
    return status.get("conditions") or ()


def _is_on_first_run(container: Json) -> bool:
    state = container.get("state") or _NOTHING
    return not (container.get("restartCount") or "terminated" in state or "waiting" in state)


def _cause(source: Json) -> Json:
    cause = {}
    for key in ("reason", "message"):
        if text := source.get(key):
            cause[key] = text
    return cause


def _state(status: Json, name: str) -> Json | None:
    return (status.get("state") or _NOTHING).get(name)


def _end_of(status: Json) -> Json | None:
    """How the container's latest run ended, if it has."""
    state = status.get("state") or _NOTHING
    if state.get("waiting"):
        state = status.get("lastState") or _NOTHING
    return state.get("terminated")


def _container(pod: Json, key: str, name: str) -> Json:
    role = "container"
    if key == "initContainerStatuses":
        specs = pod["spec"].get("initContainers") or ()
        sidecar = any(s["name"] == name and s.get("restartPolicy") == "Always" for s in specs)
        role = "sidecar" if sidecar else "init container"
    return {"container": name, "role": role}
