"""The benchmark's use of the scripted node: it chooses each pod's Run, and keeps the history."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import lru_cache
from random import Random
from typing import Any, NoReturn

from jobcore import PODS, Backend, BackendWrapper, Json, Resource, WatchEvent
from jobcore.model.keys import COMPLETION_INDEX
from jobcore.model.wire import parse_time
from jobcore_bench.history import JobHistory, PodRun
from jobcore_bench.meters import CpuMeter, MeteredClock
from jobcore_bench.workloads import Workload
from jobcore_fake.node import Kubelet, Run
from jobcore_fake.node.container import owner_of
from jobcore_fake.node.node import FIRST_NODE
from jobcore_fake.node.notes import Notes
from jobcore_fake.remote import Mirror, NodeLink, Tasks


class RecordedNode:
    """Give it each event about a pod, while `run` runs. `histories` is by the UID of the Job.

    The server hears only of pods' statuses. `meter` counts the CPU time of the node's own tasks
    and timers.
    """

    def __init__(self, backend: Backend, workload: Workload, meter: CpuMeter | None = None) -> None:
        self.histories: dict[str, JobHistory] = {}
        self.held: set[str] = set()  # The UIDs of the pods that still have a finalizer.
        self._workload, self._clock = workload, backend.clock
        self._draws: dict[str, Random] = {}
        self._live: dict[str, tuple[JobHistory, PodRun, Run]] = {}
        self._errors: asyncio.Queue[Exception] = asyncio.Queue()
        self._tasks = _MeteredTasks(self._errors.put_nowait, meter)
        if meter:
            backend = BackendWrapper(backend, clock=MeteredClock(backend.clock, meter))
        self._mirror = Mirror(backend, self._tasks)
        link = _TappedLink(self._mirror, backend, self._tasks)
        link.on_exit = self._note_exit
        self._kubelet = Kubelet(link, 1, Notes(_ignore, _ignore, _ignore), lambda *_: {})
        self._kubelet.script(lambda container: self._live[container.pod["metadata"]["uid"]][2])

    async def run(self) -> NoReturn:
        """Raises the error of a status write that the server refuses. Cancel it to stop."""
        try:
            raise await self._errors.get()
        finally:
            await self._kubelet.aclose()
            await self._tasks.aclose()

    def history_of(self, job_uid: str) -> JobHistory:
        # Each Job has its own draws, so its luck does not depend on which Job is served first.
        if job_uid not in self.histories:
            self.histories[job_uid] = JobHistory()
            self._draws[job_uid] = Random(len(self._draws))
        return self.histories[job_uid]

    def observe(self, event: WatchEvent) -> None:
        pod, metadata = event.object, event.object["metadata"]
        uid, is_gone = metadata["uid"], event.type == "DELETED"
        if metadata.get("finalizers") and not is_gone:
            self.held.add(uid)
        else:
            self.held.discard(uid)
        if event.type == "ADDED":
            self._start(pod)
        elif uid not in self._live:
            return
        history, run, _ = self._live[uid]
        has_exited = run.exit_code is not None and has_ended(pod)
        if has_exited and not run.was_deleted:
            history.changes.append(("ended", run))
        elif is_gone or "deletionTimestamp" in metadata:
            run.was_deleted = True
        if has_exited or is_gone:  # The kubelet forgets the pod, which saves memory and time.
            self._mirror.on_change(PODS, pod, None)
            del self._live[uid]
        else:
            self._mirror.on_change(PODS, None, _simplified(pod))

    def _start(self, pod: Json) -> None:
        metadata, job = pod["metadata"], job_uid_of(pod)
        history, draws = self.history_of(job), self._draws[job]
        # The later of the two clocks, since a controller may time its retries by either.
        now = max(self._clock.now(), parse_time(metadata["creationTimestamp"]))
        run = PodRun(metadata["name"], metadata.get("annotations", {}).get(COMPLETION_INDEX), now)
        history.pods.append(run)
        history.changes.append(("started", run))
        seconds = draws.uniform(*self._workload.pod_seconds)
        fails = draws.random() < self._workload.failure_rate
        history.failures += fails
        self._live[metadata["uid"]] = history, run, Run(int(fails), seconds)

    def _note_exit(self, pod: Json) -> None:
        _, run, _ = self._live[pod["metadata"]["uid"]]
        run.exit_code = pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"]
        run.ended_at = self._clock.now()


class _TappedLink(NodeLink):
    """Tells of the exits that the kubelet reports. The watch also shows those that are forged."""

    on_exit: Callable[[Json], None]

    def overwrite(self, resource: Resource, obj: Json) -> Json:
        if resource == PODS and has_ended(obj):
            self.on_exit(obj)
        return super().overwrite(resource, obj)


class _MeteredTasks(Tasks):
    def __init__(self, on_error: Callable[[Exception], object], meter: CpuMeter | None) -> None:
        super().__init__(on_error)
        self._meter = meter

    def start(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[Any]:
        task = super().start(self._meter.timed(work) if self._meter else work)
        task.add_done_callback(lambda _: work.close())  # It may be cancelled before it starts.
        return task


def _simplified(pod: Json) -> Json:
    """The pod as the kubelet is shown it, with nothing but its Run to decide how it ends.

    The judge knows of no restart, init container, missing Secret or script in an annotation.
    """
    containers = tuple((each["name"], each["image"]) for each in pod["spec"]["containers"])
    return pod | {"metadata": pod["metadata"] | {"annotations": {}}, "spec": _spec_of(containers)}


@lru_cache(maxsize=256)  # The kubelet examines a spec only once if pods share its parts.
def _spec_of(containers: tuple[tuple[str, str], ...]) -> Json:
    listed = [{"name": name, "image": image, "resources": {}} for name, image in containers]
    return {"nodeName": FIRST_NODE, "restartPolicy": "Never", "containers": listed}


def _ignore(_: str) -> None: ...


def has_ended(pod: Json) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def job_uid_of(pod: Json) -> str:
    return str((owner_of(pod) or {}).get("uid", ""))
