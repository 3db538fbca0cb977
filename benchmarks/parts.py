"""sync_job and the work queue, each by itself."""

import asyncio
import time
import timeit
from collections.abc import Iterator

from jobcore import IndexSet, Job, JobState, JobStatus, Json, Pod, sync_job
from jobcore.model.ledger import Ledger
from jobcore.model.names import Slot
from jobcore.runtime import WorkQueue
from jobcore.sync.template import create_pod

from .workloads import check, manifest

RUNNING = {
    "phase": "Running",
    "conditions": [{"type": "Ready", "status": "True"}],
    "containerStatuses": [{"name": "main", "restartCount": 0, "state": {"running": {}}}],
}


def pod_manifests(job: Job, numbers: range) -> Iterator[Json]:
    for number in numbers:
        slot = Slot(number, 0) if job.spec.indexed else Slot(None, number)
        yield create_pod(job, slot, Ledger()).manifest


def settled_state(live: int, finished: int, mode: str) -> JobState:
    """A Job with nothing to do. Its finished pods are left out, as the controller leaves them."""
    obj = manifest("job", completions=live + finished, parallelism=live, completionMode=mode)
    obj["metadata"]["uid"] = "uid"
    done, indexed = IndexSet.of(range(finished)), mode == "Indexed"
    obj["status"] = JobStatus(
        start_time=1,
        active=live,
        ready=live,
        succeeded=finished,
        completed_indexes=done if indexed else IndexSet(),
    ).to_json()
    ledger = Ledger(used=IndexSet() if indexed else done)
    obj["metadata"]["annotations"] = {"jobcore.dev/ledger": ledger.dump("uid")}
    job, pods = Job.from_json(obj), []
    for pod in pod_manifests(job, range(finished, finished + live)):
        pod["metadata"]["uid"] = pod["metadata"]["name"]
        pods.append(Pod.from_json(pod | {"status": RUNNING}))
    return JobState(job, pods, now=2)


def sync():
    for live, finished in ((10, 0), (10, 100_000), (1000, 0), (100_000, 0)):
        for mode in ("NonIndexed", "Indexed"):
            state = settled_state(live, finished, mode)
            check("the actions of a settled Job", sync_job(state), ())
            calls, seconds = timeit.Timer(lambda state=state: sync_job(state)).autorange()
            case = f"{live:,} live, {finished:,} finished, {mode}"
            yield case, {"ms per call": 1000 * seconds / calls, "calls/s": calls / seconds}


def queue():
    async def cycles(keys: int, rounds: int) -> float:
        queue, taken, start = WorkQueue(), 0, time.perf_counter()
        for _ in range(rounds):
            for key in range(keys):
                queue.add(key)
            while queue:
                queue.done(await queue.get())
                taken += 1
        check("keys taken", taken, keys * rounds)
        return taken / (time.perf_counter() - start)

    yield "add, get and done, on 1,000 keys", {"cycles/s": asyncio.run(cycles(1000, 300))}
