"""sync_job and the work queue, each by itself."""

import asyncio
import time
import timeit
from functools import cache

from jobcore import Job, JobState, Pod, sync_job
from jobcore.runtime import WorkQueue
from jobcore_fake import FOREVER, FakeCluster, Run

from .cases import job
from .checks import check


@cache
def settled_state(live: int, finished: int, mode: str) -> JobState:
    """A Job with nothing to do. Its finished pods are left out, as the controller leaves them."""

    async def settle() -> JobState:
        async with FakeCluster() as cluster:
            cluster.script(*[Run(duration=0)] * finished, Run(duration=FOREVER))
            await cluster.submit(
                job(completions=live + finished, parallelism=live, completionMode=mode)
            )
            await cluster.advance(60)
            pods = [pod for pod in cluster.pods() if pod["status"]["phase"] == "Running"]
            check("live pods", len(pods), live)
            stored = Job.from_json(cluster.job("job"))
            return JobState(stored, [*map(Pod.from_json, pods)], cluster.clock.now())

    return asyncio.run(settle())


def sync():
    for live, finished in ((10, 0), (10, 10_000), (1000, 0), (10_000, 0)):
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
