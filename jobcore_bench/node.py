"""A stand-in for the nodes, on any Backend: it runs nothing, and only writes pods' statuses."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine
from random import Random

from jobcore import PODS, ApiError, Backend, Json, WatchEvent
from jobcore.model.wire import format_time
from jobcore_bench.judge import PodCounts
from jobcore_bench.workloads import Workload

_WRITES_AT_ONCE = 32


class ScriptedNode:
    """Give it each event about a pod. `counts` is by the UID of the pod's Job."""

    def __init__(
        self,
        backend: Backend,
        workload: Workload,
        spawn: Callable[[Coroutine[None, None, None]], object],
    ) -> None:
        self.counts: dict[str, PodCounts] = defaultdict(PodCounts)
        self.held: set[str] = set()  # The UIDs of the pods that still have a finalizer.
        self._backend, self._workload, self._spawn = backend, workload, spawn
        self._random = Random(0)
        self._stops: dict[str, asyncio.Event] = {}
        self._turns = asyncio.Semaphore(_WRITES_AT_ONCE)

    def observe(self, event: WatchEvent) -> None:
        metadata = event.object["metadata"]
        uid = metadata["uid"]
        if metadata.get("finalizers") and event.type != "DELETED":
            self.held.add(uid)
        else:
            self.held.discard(uid)
        if event.type == "ADDED":
            counts = self.counts[owner_of(event.object)]
            counts.created += 1
            seconds = self._random.uniform(*self._workload.pod_seconds)
            fails = self._random.random() < self._workload.failure_rate
            self._stops[uid] = asyncio.Event()
            self._spawn(self._run(event.object, counts, seconds, fails))
        elif uid in self._stops and (event.type == "DELETED" or "deletionTimestamp" in metadata):
            self._stops[uid].set()

    async def _run(self, pod: Json, counts: PodCounts, seconds: float, fails: bool) -> None:
        clock, stop = self._backend.clock, self._stops[pod["metadata"]["uid"]]
        started, exit_code = format_time(clock.now()), int(fails)
        if seconds:
            await self._report(pod, "Running", {"running": {"startedAt": started}})
            try:
                async with clock.timeout(seconds):
                    await stop.wait()
                exit_code = 143
            except TimeoutError:
                pass
        del self._stops[pod["metadata"]["uid"]]
        counts.succeeded += exit_code == 0
        counts.failed += exit_code == 1
        ended = {
            "exitCode": exit_code,
            "reason": "Error" if exit_code else "Completed",
            "startedAt": started,
            "finishedAt": format_time(clock.now()),
        }
        await self._report(pod, "Failed" if exit_code else "Succeeded", {"terminated": ended})

    async def _report(self, pod: Json, phase: str, state: Json) -> None:
        metadata, ready = pod["metadata"], phase == "Running"
        status = {
            "phase": phase,
            "conditions": [{"type": "Ready", "status": str(ready)}],
            "containerStatuses": [
                {"name": each["name"], "image": each["image"], "ready": ready, "state": state}
                for each in pod["spec"]["containers"]
            ],
        }
        address = PODS, metadata["namespace"], metadata["name"]
        try:
            async with self._turns:
                await self._backend.patch(*address, {"status": status}, subresource="status")
        except ApiError as error:
            if error.code != 404:
                raise


def owner_of(pod: Json) -> str:
    owners = pod["metadata"].get("ownerReferences", ())
    return next((owner["uid"] for owner in owners if owner.get("controller")), "")
