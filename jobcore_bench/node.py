"""A stand-in for the nodes, on any Backend: it runs nothing, and only writes pods' statuses."""

import asyncio
from collections.abc import Callable, Coroutine
from random import Random

from jobcore import PODS, ApiError, Backend, Json, WatchEvent
from jobcore.model.keys import COMPLETION_INDEX
from jobcore.model.wire import format_time, parse_time
from jobcore_bench.history import JobHistory, PodRun
from jobcore_bench.workloads import Workload

_WRITES_AT_ONCE = 32


class ScriptedNode:
    """Give it each event about a pod. `histories` is by the UID of the pod's Job."""

    def __init__(
        self,
        backend: Backend,
        workload: Workload,
        spawn: Callable[[Coroutine[None, None, None]], object],
    ) -> None:
        self.histories: dict[str, JobHistory] = {}
        self.held: set[str] = set()  # The UIDs of the pods that still have a finalizer.
        self._backend, self._workload, self._spawn = backend, workload, spawn
        self._draws: dict[str, Random] = {}
        self._live: dict[str, tuple[JobHistory, PodRun, asyncio.Event]] = {}
        self._turns = asyncio.Semaphore(_WRITES_AT_ONCE)

    def history_of(self, job_uid: str) -> JobHistory:
        # Each Job has its own draws, so its luck does not depend on which Job is served first.
        if job_uid not in self.histories:
            self.histories[job_uid] = JobHistory()
            self._draws[job_uid] = Random(len(self._draws))
        return self.histories[job_uid]

    def observe(self, event: WatchEvent) -> None:
        metadata = event.object["metadata"]
        uid = metadata["uid"]
        if metadata.get("finalizers") and event.type != "DELETED":
            self.held.add(uid)
        else:
            self.held.discard(uid)
        if event.type == "ADDED":
            self._start(event.object)
        elif uid in self._live:
            history, run, stop = self._live[uid]
            phase = event.object["status"].get("phase")
            if run.exit_code is not None and phase in ("Succeeded", "Failed"):
                history.changes.append(("ended", run))
                del self._live[uid]
            elif event.type == "DELETED" or "deletionTimestamp" in metadata:
                run.was_deleted = True
                stop.set()
                del self._live[uid]

    def _start(self, pod: Json) -> None:
        metadata, owner, stop = pod["metadata"], owner_of(pod), asyncio.Event()
        history, draws = self.history_of(owner), self._draws[owner]
        # The later of the two clocks, since a controller may time its retries by either.
        now = max(self._backend.clock.now(), parse_time(metadata["creationTimestamp"]))
        run = PodRun(metadata["name"], metadata.get("annotations", {}).get(COMPLETION_INDEX), now)
        history.pods.append(run)
        history.changes.append(("started", run))
        self._live[metadata["uid"]] = history, run, stop
        seconds = draws.uniform(*self._workload.pod_seconds)
        fails = draws.random() < self._workload.failure_rate
        history.failures += fails
        self._spawn(self._run(pod, run, stop, seconds, int(fails)))

    async def _run(
        self, pod: Json, run: PodRun, stop: asyncio.Event, seconds: float, exit_code: int
    ) -> None:
        clock = self._backend.clock
        started = format_time(clock.now())
        if seconds:
            await self._report(pod, "Running", {"running": {"startedAt": started}})
            try:
                async with clock.timeout(seconds):
                    await stop.wait()
                exit_code = 143
            except TimeoutError:
                pass
        run.exit_code, run.ended_at = exit_code, clock.now()
        ended = {
            "exitCode": exit_code,
            "reason": "Error" if exit_code else "Completed",
            "startedAt": started,
            "finishedAt": format_time(run.ended_at),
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
