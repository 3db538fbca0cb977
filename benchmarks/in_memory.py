"""What a user's test pays for the fake, with its node and timeline, and the work queue's speed."""

import asyncio
import time
from statistics import median

from jobcore import JOBS
from jobcore.runtime import WorkQueue
from jobcore_bench import Workload
from jobcore_fake import FakeCluster, Run


async def pods_a_second(workload: Workload) -> float:
    async with FakeCluster() as cluster:
        cluster.script(Run(duration=0))
        start = time.perf_counter()
        await asyncio.gather(*(cluster.backend.create(JOBS, "default", j) for j in workload.jobs))
        await cluster.run_until_idle()
        seconds = time.perf_counter() - start
        jobs = (await cluster.backend.list(JOBS))["items"]
        assert sum(j["status"]["succeeded"] for j in jobs) == len(cluster.pods()) == workload.pods
    return workload.pods / seconds


async def ms_to_start() -> float:
    start = time.perf_counter()
    async with FakeCluster():
        return 1000 * (time.perf_counter() - start)


async def ms_for_six_retries() -> float:
    [job] = Workload.parse("1x1x1").jobs
    async with FakeCluster() as cluster:
        cluster.script(1)
        start = time.perf_counter()
        failed = await cluster.run(job | {"spec": job["spec"] | {"backoffLimit": 6}})
        assert failed["status"]["failed"] == 7
        return 1000 * (time.perf_counter() - start)


async def queue_cycles_a_second(keys: int = 1000, rounds: int = 300) -> float:
    queue, start = WorkQueue(), time.perf_counter()
    for _ in range(rounds):
        for key in range(keys):
            queue.add(key)
        for _ in range(keys):
            queue.done(await queue.get())
    return keys * rounds / (time.perf_counter() - start)


def show(title: str, runs: int, measure, *arguments: object) -> None:
    print(f"{title}: {median(asyncio.run(measure(*arguments)) for _ in range(runs)):,.1f}")


if __name__ == "__main__":
    show("Starting a FakeCluster, ms", 90, ms_to_start)
    show("A Job that exhausts six retries, ms", 90, ms_for_six_retries)
    for name in ("serial", "wide", "many", "burst"):
        show(f"{name}, pods a second", 3, pods_a_second, Workload.parse(name))
    show("The work queue's add, get and done, cycles a second", 3, queue_cycles_a_second)
