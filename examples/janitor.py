"""A controller that has nothing to do with Jobs: it deletes ConfigMaps that have had their time.

python examples/janitor.py &
kubectl label configmap scratch example.com/keep-seconds=3600
"""

import asyncio
from datetime import datetime

from jobcore import Backend, Json, Resource
from jobcore.runtime import EventRecorder, Informer, LeaderElector, WorkQueue
from jobcore_k8s import KubernetesBackend

CONFIG_MAPS = Resource("", "v1", "configmaps", "ConfigMap")
KEEP = "example.com/keep-seconds"


async def sweep(backend: Backend) -> None:
    queue: WorkQueue[tuple[str, str]] = WorkQueue(clock=backend.clock)
    events = EventRecorder(backend, "janitor")

    def enqueue(old: Json | None, new: Json | None) -> None:
        if new:
            queue.add((new["metadata"]["namespace"], new["metadata"]["name"]))

    config_maps: Informer[Json] = Informer(
        backend, CONFIG_MAPS, label_selector=KEEP, on_change=enqueue
    )

    async def reconcile(key: tuple[str, str]) -> None:
        """If this raises, the queue calls it again after a growing delay."""
        if not (found := config_maps.get(*key)):
            return
        meta = found["metadata"]
        if not meta["labels"][KEEP].isdigit():
            events.record(found, "Warning", "BadLabel", f"{KEEP} must be a whole number")
            return
        age = backend.clock.now() - datetime.fromisoformat(meta["creationTimestamp"]).timestamp()
        if (left := int(meta["labels"][KEEP]) - age) > 0:
            queue.add_after(key, left)
            return
        # The cache may be behind, so delete only the version that was judged.
        as_seen = {"uid": meta["uid"], "resourceVersion": meta["resourceVersion"]}
        await backend.delete(CONFIG_MAPS, *key, {"preconditions": as_seen})

    async with events, config_maps:
        await queue.process(reconcile, workers=4)


async def lead(backend: Backend, namespace: str) -> None:
    """Of any number of replicas, one sweeps."""
    async with LeaderElector(backend, namespace, "janitor") as leader:
        await sweep(leader.backend)


async def main() -> None:
    async with KubernetesBackend.connect() as backend:
        await lead(backend, backend.default_namespace)


if __name__ == "__main__":
    asyncio.run(main())
