"""Plays a scenario on the fake, and notes what a user would see.

A scenario has a Job (`spec`, `pod`, `annotations`), a pod `quota`, the parts that its `pods` play
in turn (or per index, in `indexes`), and timed `steps`. It runs until the Job ends, or for
`watch_for` seconds. `also` names further things to note.
"""

import json
from collections import Counter
from contextlib import suppress

from attrs import define

from jobcore import EVENTS, JOBS, PODS, ApiError
from jobcore_fake.api import QUOTAS
from tests.support.jobs import conditions, manifest, remove, report

WAITING = "jobcore.dev/Waiting"
RESTART_EVERY = 4


@define
class Actor:
    """One pod, and the part that it plays."""

    api: object
    pod: dict
    exit: int = 0
    after: float | None = 2
    pending: bool | str = False
    restarts: int = 0
    init: bool = False
    disrupted: bool = False
    stop_after: float = 1
    stop_exit: int = 143
    born: float = 0
    ended: float | None = None
    halted: bool = False
    deleted: bool = False
    restarted: int = 0

    def enter(self):
        self.born = self.api.clock.monotonic()
        if self.pending is not True:
            self._unless_halted(0, lambda: self._say(waiting=self.pending or None))
        for turn in range(1, self.restarts + 1):
            self._unless_halted(turn * RESTART_EVERY, self._restart)
        if self.after is not None and not self.pending:
            lifetime = self.restarts * RESTART_EVERY + self.after
            self._unless_halted(lifetime, lambda: self._end(self.exit))

    def halt(self, *, deleted):
        if self.ended is None and not self.halted:
            self.api.clock.call_later(self.stop_after, lambda: self._end(self.stop_exit))
        elif self.ended is not None and deleted and not self.deleted:
            self.api.clock.call_later(0, lambda: remove(self.api, self.pod))
        self.halted, self.deleted = True, deleted

    def _unless_halted(self, delay, act):
        self.api.clock.call_later(delay, lambda: self.halted or act())

    def _restart(self):
        self.restarted += 1
        self._say()

    def _end(self, code):
        self.ended = self.api.clock.monotonic()
        self._say(code=code, disrupted=bool(code and self.disrupted))
        if self.deleted:
            remove(self.api, self.pod)

    def _say(self, **details):
        report(self.api, self.pod, restarts=self.restarted, init=self.init, **details)


class Player:
    def __init__(self, cluster, scenario):
        self.api, self.clock, self.scenario = cluster.api, cluster.clock, scenario
        self.actors = {}
        self.manifest = manifest(pod=scenario.get("pod"), **scenario.get("spec", {}))
        self.manifest["metadata"]["annotations"] = scenario.get("annotations", {})
        self.api.subscribe(PODS, self._on_pod)

    async def play(self):
        if quota := self.scenario.get("quota"):
            body = {"metadata": {"name": "quota"}, "spec": {"hard": {"pods": str(quota)}}}
            self.api.create(QUOTAS, "default", body)
        self.api.create(JOBS, "default", self.manifest)
        notes = {}
        for step in self.scenario.get("steps", []):
            await self.clock.advance(step["at"] - self.clock.monotonic())
            if step.get("look"):
                notes[f"at {step['at']}"] = self._look()
            with suppress(ApiError):  # A step may find its pod gone.
                self._act(step)
        while self.clock.monotonic() < self.scenario.get("watch_for", 48) and not self._is_over():
            await self.clock.advance(1)
        await self.clock.advance(3 if self._is_over() else 0)
        extras = {name: getattr(self, name)() for name in self.scenario.get("also", [])}
        return notes | {"end": self._look()} | extras

    def _on_pod(self, kind, _, old, new):
        pod = new or old
        if kind == "ADDED":
            index = _index(pod)
            parts = self.scenario.get("indexes", {}).get(index) or self.scenario.get("pods", [{}])
            turn = sum(_index(actor.pod) == index for actor in self.actors.values())
            actor = Actor(self.api, pod, **parts[min(turn, len(parts) - 1)])
            self.actors[pod["metadata"]["uid"]] = actor
            actor.enter()
        deleted = new is None or "deletionTimestamp" in pod["metadata"]
        if deleted or "activeDeadlineSeconds" in pod["spec"]:
            self.actors[pod["metadata"]["uid"]].halt(deleted=deleted)

    def _act(self, step):
        names = [actor.pod["metadata"]["name"] for actor in self.actors.values()]
        if "patch" in step:
            self.api.patch(JOBS, "default", "job", {"spec": step["patch"]})
        elif "delete_job" in step:
            self.api.delete(JOBS, "default", "job", {"propagationPolicy": step["delete_job"]})
        elif "create_job" in step:
            self.api.create(JOBS, "default", self.manifest)
        elif "delete_pod" in step:
            self.api.delete(PODS, "default", names[step["delete_pod"]], step.get("options"))
        elif "unlabel_pod" in step:
            patch = {"metadata": {"labels": None}}
            self.api.patch(PODS, "default", names[step["unlabel_pod"]], patch)

    def _job(self):
        return self.api.peek(JOBS, "default", "job") or {"status": {}}

    def _is_over(self):
        return bool({"Complete", "Failed"} & conditions(self._job()).keys())

    def _look(self):
        status, pods = self._job()["status"], self.api.objects(PODS)
        counters = "active ready terminating succeeded failed completedIndexes failedIndexes"
        seen = {key: status.get(key) for key in counters.split()}
        seen["conditions"] = sorted(
            f"{each['type']}={each['status']} {each['reason']}"
            for each in status.get("conditions", [])
            if each["type"] != WAITING or self._is_over()
        )
        seen["has"] = [key for key in ("startTime", "completionTime") if key in status]
        seen["podsCreated"] = len(self.actors)
        seen["podsPresent"] = dict(Counter(pod["status"]["phase"] for pod in pods))
        seen["podsWithFinalizer"] = sum("finalizers" in pod["metadata"] for pod in pods)
        return {key: value for key, value in seen.items() if value}

    def delays(self):
        """For each pod that was created after another had ended, the seconds in between."""
        ends = [actor.ended for actor in self.actors.values() if actor.ended is not None]
        return [
            actor.born - max(earlier)
            for actor in self.actors.values()
            if (earlier := [end for end in ends if end <= actor.born])
        ]

    def shapes(self):
        return sorted((_shape(actor.pod) for actor in self.actors.values()), key=json.dumps)

    def events(self):
        return sorted({f"{event['type']} {event['reason']}" for event in self.api.objects(EVENTS)})

    def waiting(self):
        return [reason for kind, reason in conditions(self._job()).items() if kind == WAITING]

    def survivors(self):
        left = {pod["metadata"]["uid"] for pod in self.api.objects(PODS)}
        return [turn for turn, uid in enumerate(self.actors) if uid in left]


def _index(pod):
    text = pod["metadata"].get("annotations", {}).get("batch.kubernetes.io/job-completion-index")
    return text and int(text)


def _shape(pod):
    meta, spec = pod["metadata"], pod["spec"]
    owner = meta["ownerReferences"][0]
    shape = {
        part: {
            key: "JOB-UID" if value == owner["uid"] else value
            for key, value in sorted(pairs.items())
            if not key.startswith("jobcore.dev/")
        }
        for part, pairs in (
            ("labels", meta["labels"]),
            ("annotations", meta.get("annotations", {})),
            ("owner", owner),
        )
    }
    containers = spec.get("initContainers", []) + spec["containers"]
    return shape | {"hostname": spec.get("hostname"), "env": [c.get("env") for c in containers]}
