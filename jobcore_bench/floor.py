"""The floor: no controller and no Job, only the three writes that every pod needs."""

import asyncio
import time

from jobcore import PODS, WatchEvent
from jobcore_bench.node import RecordedNode, has_ended
from jobcore_bench.plane import NAMESPACE, connect, new_plane
from jobcore_bench.report import Figures
from jobcore_bench.workload_run import prepared, watch_from_now
from jobcore_bench.workloads import Workload, pods_of

_PODS_AT_ONCE = 32


async def measure_floor(workload: Workload) -> Figures:
    """Each pod is created with a finalizer, ended by the node, and released."""
    specs = [prepared(job, None)["spec"] for job in workload.jobs]
    templates = enumerate(spec["template"] for spec in specs for _ in range(pods_of(spec)))
    lanes = min(_PODS_AT_ONCE, sum(spec.get("parallelism", 1) for spec in specs))
    running: dict[str, asyncio.Event] = {}

    def observe(event: WatchEvent) -> None:
        node.observe(event)
        if has_ended(event.object) and (end := running.pop(event.object["metadata"]["name"], None)):
            end.set()

    async def run_pods() -> None:
        for number, template in templates:
            name = f"pod-{number}"
            end = running[name] = asyncio.Event()
            own = {"name": name, "finalizers": ["jobcore.dev/benchmark"]}
            metadata = (template.get("metadata") or {}) | own
            await backend.create(PODS, NAMESPACE, template | {"metadata": metadata})
            await end.wait()
            await backend.patch(PODS, NAMESPACE, name, {"metadata": {"finalizers": None}})

    with new_plane() as plane:
        try:
            async with connect(plane) as backend, asyncio.TaskGroup() as tasks:
                node = RecordedNode(backend, workload)
                watch = await watch_from_now(backend, PODS, NAMESPACE, observe)
                services = tasks.create_task(node.run()), tasks.create_task(watch)
                start = time.perf_counter()
                await asyncio.wait([tasks.create_task(run_pods()) for _ in range(lanes)])
                seconds = time.perf_counter() - start
                for service in services:
                    service.cancel()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
    return {"seconds": seconds, "pods_per_second": workload.pods / seconds, "writes_per_pod": 2}
