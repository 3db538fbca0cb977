"""Make recordings.yaml again, by running its Jobs on a real cluster that you name.

    python -m tests.fake.node.record --kubeconfig FILE [--image busybox:1.37] [NAME ...]

The cluster needs the built-in Job controller, and one node that enforces memory limits. The Jobs
run in a new namespace, which is deleted afterwards. All of them take about 15 minutes.

The pods of the `nine` Jobs race for their parts, through a folder in the node's /run. On a busy
node, those that should fail together do not, and fewer pods are left than the replay expects.
"""

import argparse
import asyncio
import json
import math
import time
from contextlib import aclosing, suppress
from pathlib import Path

import yaml
from kubernetes_asyncio.client import CoreV1Api
from kubernetes_asyncio.config import new_client_from_config

from jobcore import JOBS, NAMESPACES, PODS, JobStatus, Resource
from jobcore_k8s import KubernetesBackend
from tests.fake.node.digests import digest

RECORDINGS = Path(__file__).with_name("recordings.yaml")
NODES = Resource("", "v1", "nodes", "Node", namespaced=False)
HEADER = """\
# Jobs recorded on Kubernetes {version} with the built-in controller, by record.py.
# Its input is `spec`, any `action` on the first pod, and `until` for a Job that does not end.
# `states` is what the Job's first pod went through, as digests.py writes it.
# `seconds` is the time of the last event, and `job` is how the Job stood then.
"""
AT_ONCE = 3  # A busy node is slow, and would change what is recorded.
QUIET = 3  # Seconds without an event, after which a finished Job's pods are taken to be done.
LONGEST = 900


class Recorder:
    def __init__(self, client, namespace, name):
        self.client, self.backend = client, KubernetesBackend(client)
        self.namespace, self.name = namespace, name
        self.status = JobStatus.from_json({})
        self.pods, self.states, self.first_pod = {}, [], None
        self.started = self.last_event = time.monotonic()

    async def record(self, spec, action, until):
        job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": self.name}}
        listed = await self.backend.list(PODS, self.namespace, limit=1)
        version = listed["metadata"]["resourceVersion"]
        async with asyncio.TaskGroup() as group:
            watches = [group.create_task(self.follow(each, version)) for each in (JOBS, PODS)]
            await self.backend.create(JOBS, self.namespace, job | {"spec": spec})
            with suppress(TimeoutError):
                async with asyncio.timeout(until or LONGEST):
                    await self.act(action)
                    while not self.status.outcome or time.monotonic() < self.last_event + QUIET:
                        await asyncio.sleep(0.2)
            for watch in watches:
                watch.cancel()
        await self.backend.delete(
            JOBS, self.namespace, self.name, {"propagationPolicy": "Background"}
        )
        counts = {"succeeded": self.status.succeeded, "failed": self.status.failed}
        return {
            "seconds": math.ceil(self.last_event - self.started),
            "job": {"outcome": self.status.outcome, **counts, "podsLeft": len(self.pods)},
            "states": self.states,
        }

    async def act(self, action):
        if not action:
            return
        await asyncio.sleep(action["at"])
        if action["do"] == "delete":
            await self.backend.delete(PODS, self.namespace, self.first_pod)
        else:
            name, pods = self.first_pod, CoreV1Api(self.client)
            eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
            await pods.create_namespaced_pod_eviction(name, self.namespace, eviction)

    async def follow(self, resource, version):
        if resource == PODS:
            selector = {"label_selector": f"job-name={self.name}"}
        else:
            selector = {"field_selector": f"metadata.name={self.name}"}
        while True:
            watch = self.backend.watch(
                resource, self.namespace, resource_version=version, **selector
            )
            async with aclosing(watch) as events:
                async for change, obj in events:
                    version = obj["metadata"]["resourceVersion"]
                    if change == "BOOKMARK":
                        continue
                    self.last_event = time.monotonic()
                    if resource == PODS:
                        self.on_pod(change, obj)
                    else:
                        self.status = JobStatus.from_json(obj["status"])

    def on_pod(self, change, pod):
        name = pod["metadata"]["name"]
        self.first_pod = self.first_pod or name
        self.pods[name] = pod
        if change == "DELETED":
            del self.pods[name]
        if name == self.first_pod and [digest(pod)] != self.states[-1:]:
            self.states.append(digest(pod))


def for_cluster(spec, image, node, run):
    """The spec with the cluster's own busybox image and node, and a folder for this run."""
    text = json.dumps(spec).replace('"busybox:local"', json.dumps(image))
    text = text.replace("/run/this-run", f"/run/{run}")
    return json.loads(text.replace('"the-node"', json.dumps(node)))


def render(recordings, version):
    lines = [HEADER.format(version=version)]
    for name, recording in recordings.items():
        lines.append(f"{name}:\n")
        for key, value in recording.items():
            if key == "states":
                lines += ["  states:\n", *(f"  - {state}\n" for state in value)]
            else:
                flow = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=9999)
                lines.append(f"  {key}: {flow.strip()[1:-1]}\n")
    return "".join(lines)


async def record_all(arguments, recordings):
    async with await new_client_from_config(arguments.kubeconfig, persist_config=False) as client:
        backend = KubernetesBackend(client)
        node = (await backend.list(NODES, None))["items"][0]
        metadata = {"generateName": "jobcore-recordings-"}
        namespace = (await backend.create(NAMESPACES, None, {"metadata": metadata}))["metadata"]
        slots = asyncio.Semaphore(AT_ONCE)

        async def record(name):
            recording = recordings[name]
            run = f"{namespace['name']}-{name}"
            spec = for_cluster(recording["spec"], arguments.image, node["metadata"]["name"], run)
            async with slots:
                recorder = Recorder(client, namespace["name"], name)
                recording |= await recorder.record(spec, *map(recording.get, ("action", "until")))
            print(name, recording["job"], flush=True)

        try:
            await asyncio.sleep(QUIET)  # Pods are refused until the namespace has its account.
            await asyncio.gather(*map(record, arguments.names or recordings))
        finally:
            await backend.delete(NAMESPACES, None, namespace["name"])
    return node["status"]["nodeInfo"]["kubeletVersion"].removeprefix("v")


def main():
    recordings = yaml.safe_load(RECORDINGS.read_text())
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    parser.add_argument("--kubeconfig", required=True, help="its current context is used")
    parser.add_argument("--image", default="busybox:1.37", help="a busybox image")
    parser.add_argument("--output", type=Path, default=RECORDINGS)
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.names) - set(recordings)):
        parser.error(f"no recording is named {', '.join(unknown)}")
    version = asyncio.run(record_all(arguments, recordings))
    arguments.output.write_text(render(recordings, version))


if __name__ == "__main__":
    main()
