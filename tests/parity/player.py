"""Plays a scenario, and notes what a user would see.

A scenario has a Job (`spec`, `pod`, `annotations`), a pod `quota`, the parts that its `pods` play
in turn (or per index, in `indexes`), and timed `steps`. It runs until the Job ends, or for
`watch_for` seconds. `also` names further things to note. A container that has no part
succeeds at once, or after `others_run_for` seconds.
"""

import json
from collections import Counter
from contextlib import suppress

from attrs import define

from jobcore import EVENTS, JOBS, PODS, ApiError
from jobcore_fake import FOREVER, Evicted, ImageError, Run
from jobcore_fake.api import QUOTAS
from tests.support.jobs import conditions, manifest

WAITING = "jobcore.dev/Waiting"
CRASH_AFTER = 4


@define
class Actor:
    """One pod, and the part that its main container plays, or with `init` its init container."""

    pod: dict
    born: float
    ended: float | None = None
    exit: int = 0
    after: float | None = 2
    pending: bool | str = False
    restarts: int = 0
    init: bool = False
    disrupted: bool = False
    stop_after: float = 1
    stop_exit: int = 143

    def steps(self):
        if self.pending:
            return [ImageError("ContainerCreating" if self.pending is True else self.pending)]
        if self.disrupted:
            return [Evicted(self.after, by="kubelet")]
        stop = {"on_sigterm": self.stop_exit, "shutdown": self.stop_after}
        last = Run(self.exit, FOREVER if self.after is None else self.after, **stop)
        return [*[Run(1, CRASH_AFTER, **stop)] * self.restarts, last]

    def is_in(self, container):
        return container.pod["metadata"]["uid"] == self.pod["metadata"]["uid"]


class Player:
    """`script` is that of the node that runs the pods."""

    def __init__(self, api, script, scenario):
        self.api, self.clock, self.scenario = api, api.clock, scenario
        self.actors, self._script = {}, script
        self.manifest = manifest(pod=scenario.get("pod"), **scenario.get("spec", {}))
        self.manifest["metadata"]["annotations"] = scenario.get("annotations", {})
        self.api.subscribe(PODS, self._on_pod)
        script(Run(duration=scenario.get("others_run_for", 0)))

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
        pod, now = new or old, self.clock.monotonic()
        uid = pod["metadata"]["uid"]
        if kind == "ADDED":
            index = _index(pod)
            parts = self.scenario.get("indexes", {}).get(index) or self.scenario.get("pods", [{}])
            turn = sum(_index(actor.pod) == index for actor in self.actors.values())
            actor = self.actors[uid] = Actor(pod, now, **parts[min(turn, len(parts) - 1)])
            container = "setup" if actor.init else "main"
            self._script(*actor.steps(), container=container, where=actor.is_in)
        if pod["status"]["phase"] in ("Succeeded", "Failed") and self.actors[uid].ended is None:
            self.actors[uid].ended = now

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
        events = (it for it in self.api.objects(EVENTS) if it["involvedObject"]["kind"] != "Pod")
        return sorted({f"{event['type']} {event['reason']}" for event in events})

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
