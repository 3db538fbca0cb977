"""Plays a story on any cluster that has no kubelet, and notes what each step changes."""

import json
import re
from collections import Counter

from jobcore import CRON_JOBS, EVENTS, JOBS, NAMESPACES, NODES, PODS
from jobcore.model.wire import format_time
from jobcore_fake.api import CLAIMS, QUOTAS
from jobcore_fake.api.kinds.workloads import DAEMON_SETS, DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS
from jobcore_fake.system.workloads.revisions import REVISIONS

WORKLOADS = (CRON_JOBS, DAEMON_SETS, DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS)
_SHOWN = (*WORKLOADS, REVISIONS, JOBS, CLAIMS, PODS)
_BY_KIND = {resource.kind: resource for resource in (*_SHOWN, QUOTAS)}
_VARYING = ("uid", "resourceVersion", "lastSuccessfulTime")
_EVENT = "Event {involvedObject[kind]} {source[component]} {type} {reason}: {message}"


class Player:
    """`settle(look)` returns what `await look()` gives once the cluster is at rest."""

    def __init__(self, backend, namespace, settle):
        self.backend, self.namespace, self._settle = backend, namespace, settle
        self.lines = []
        self._seen = set()
        self._hashes = {}

    async def play(self, story):
        await self.backend.create(NAMESPACES, None, {"metadata": {"name": self.namespace}})
        await story(self)
        return self.lines

    async def create(self, manifest):
        resource = _BY_KIND[manifest["kind"]]
        await self.backend.create(resource, self.namespace, manifest)
        self.resource = resource if resource in WORKLOADS else getattr(self, "resource", None)
        await self._note(f"create a {resource.kind}")

    async def change(self, **spec):
        await self.patch(self.resource, "web", {"spec": spec})

    async def patch(self, resource, name, body, **options):
        await self.backend.patch(resource, self.namespace, name, body, **options)
        await self._note(f"patch a {resource.kind}: {json.dumps(body)}")

    async def delete(self, resource, name, policy="Background"):
        await self.backend.delete(resource, self.namespace, name, {"propagationPolicy": policy})
        await self._note(f"delete a {resource.kind} ({policy})")

    async def node(self, name, *taints, labelled=True):
        """Add or change a node that only this story's `nodeSelector` matches."""
        name = f"{self.namespace}-{name}"
        if name not in [each["metadata"]["name"] for each in await self._list(NODES)]:
            await self.backend.create(NODES, None, {"metadata": {"name": name}})
        labels = {"story": self.namespace if labelled else None}
        spec = {"taints": [{"key": "busy", "effect": effect} for effect in taints]}
        await self.backend.patch(NODES, None, name, {"metadata": {"labels": labels}, "spec": spec})
        self.lines.append(self._plain(f"node {name}: {taints} {labelled=}"))

    async def wait(self):
        await self._note("wait")

    async def pods(self):
        return sorted(await self._list(PODS), key=lambda pod: self._plain(_describe(pod)))

    async def run(self, steps=99):
        """Act as a kubelet, on one pod at a time: remove a terminating pod, or ready a new one."""
        for _ in range(steps):
            pods = await self.pods()
            if going := [pod for pod in pods if "deletionTimestamp" in pod["metadata"]]:
                name = going[0]["metadata"]["name"]
                await self.backend.delete(PODS, self.namespace, name, {"gracePeriodSeconds": 0})
                await self._note("a pod has stopped")
            elif coming := [pod for pod in pods if pod["status"]["phase"] == "Pending"]:
                await self.report(coming[0], "Running")
            else:
                return

    async def report(self, pod, phase):
        since = format_time(self.backend.clock.now())
        ready = {"type": "Ready", "status": str(phase == "Running"), "lastTransitionTime": since}
        body = {"status": {"phase": phase, "conditions": [ready]}}
        name = pod["metadata"]["name"]
        await self.backend.patch(PODS, self.namespace, name, body, subresource="status")
        await self._note(f"a pod is {phase}")

    async def _list(self, resource):
        namespace = self.namespace if resource.namespaced else None
        items = (await self.backend.list(resource, namespace))["items"]
        return [{"kind": resource.kind} | item for item in items]

    async def _look(self):
        objects = [obj for resource in _SHOWN for obj in await self._list(resource)]
        for obj in objects:
            hash = obj["metadata"]["name"].partition("-")[2]
            if hash and obj["kind"] in ("ReplicaSet", "ControllerRevision"):
                self._hashes.setdefault(hash, f"HASH{len(self._hashes) + 1}")
        shown = Counter(self._plain(_describe(obj)) for obj in objects if _owner(obj) != "Job")
        events = [
            _EVENT.format(**event)
            for event in await self._list(EVENTS)
            if _BY_KIND.get(event["involvedObject"]["kind"]) in WORKLOADS
            and "combined from similar" not in event["message"]
        ]
        lines = (f"{line} x{count}".removesuffix(" x1") for line, count in shown.items())
        return {*lines, *map(self._plain, events)}

    async def _note(self, step):
        now = await self._settle(self._look)
        before, after = (
            {" ".join(line.split()[:2]) for line in each} for each in (self._seen, now)
        )
        changes = [*sorted(now - self._seen), *sorted(f"No {each}" for each in before - after)]
        self.lines += [self._plain(step), *(f"    {line}" for line in changes)]
        self._seen = now

    def _plain(self, text):
        for hash, alias in self._hashes.items():
            text = text.replace(hash, alias)
        text = re.sub(r"(web(-HASH\d)?)-[b-z2-9]{5}\b", r"\1-*", text)
        return text.replace(self.namespace, "NS")


def _owner(obj):
    return ",".join(each["kind"] for each in obj["metadata"].get("ownerReferences", ()))


def _describe(obj):
    kind, meta, spec = obj["kind"], obj["metadata"], obj.get("spec", {})
    facts = {key: meta.get(key) for key in ("labels", "annotations", "generation")}
    facts |= {"owner": _owner(obj), "revision": obj.get("revision")}
    if kind == "Pod":
        facts |= {key: spec.get(key) for key in ("hostname", "subdomain", "affinity")}
        facts["claims"] = [v for v in spec.get("volumes", ()) if "persistentVolumeClaim" in v]
        if _owner(obj) == "DaemonSet":
            facts["tolerates"] = [each["key"].partition("/")[2] for each in spec["tolerations"]]
        facts |= {"phase": obj["status"]["phase"], "generation": None}
        facts["terminating"] = "deletionTimestamp" in meta
    elif kind == "PersistentVolumeClaim":
        facts["annotations"] = None
        facts["terminating"] = "deletionTimestamp" in meta
    elif kind == "ControllerRevision":
        facts["generation"] = None
    elif kind == "Job":
        facts["labels"] = None
    else:
        facts |= {"replicas": spec.get("replicas"), "status": obj.get("status")}
    return f"{kind} {meta['name']} {_brief({key: value for key, value in facts.items() if value})}"


def _brief(value):
    if isinstance(value, list):
        return f"[{', '.join(sorted(map(_brief, value)))}]"  # A race orders the conditions.
    if not isinstance(value, dict):
        return str(value)
    if "reason" in value:
        return "{type}={status} {reason}: {message}".format(**value)
    fields = (
        key if key in _VARYING else f"{key.rpartition('/')[2]}={_brief(value[key])}"
        for key in sorted(value)
    )
    return f"{{{' '.join(fields)}}}"
