"""What a user's test pays for the fake, with its node and timeline, and the work queue's speed.

With `--against DIR`, it compares pods a second with those of the checkout in DIR. This file is then
run on that checkout's code, so it uses only what every release has.
"""

import argparse
import asyncio
import gc
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from attrs import evolve

from jobcore import JOBS
from jobcore.runtime import WorkQueue
from jobcore_bench import Workload
from jobcore_fake import FakeCluster, Run

HERE = Path(__file__).resolve().parents[1]
LARGE_POD = {
    "restartPolicy": "Never",
    "containers": [
        {
            "name": "main",
            "image": "busybox",
            "args": [f"--option-{n}=value" for n in range(10)],
            "env": [{"name": f"VARIABLE_{n}", "value": "x" * 30} for n in range(60)],
            "resources": {"requests": {"cpu": "100m", "memory": "64Mi"}},
            "volumeMounts": [{"name": f"v{n}", "mountPath": f"/v{n}"} for n in range(8)],
        }
    ],
    "volumes": [{"name": f"v{n}", "emptyDir": {}} for n in range(8)],
}


def with_large_template(workload: Workload) -> Workload:
    template = {"template": {"spec": LARGE_POD}}
    jobs = [job | {"spec": job["spec"] | template} for job in workload.jobs]
    return evolve(workload, name=f"{workload.name}, large template", objects=jobs)


def with_both_templates(names: list[str]) -> list[Workload]:
    workloads = [Workload.parse(name) for name in names]
    return [each for small in workloads for each in (small, with_large_template(small))]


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


def warm_rates(names: list[str]) -> dict[str, float]:
    """Pods a second, by workload: the better of two runs, since the first fills the caches."""
    rates: dict[str, float] = {}
    for workload in with_both_templates(names) * 2:
        gc.collect()
        rate = asyncio.run(pods_a_second(workload))
        rates[workload.name] = max(rate, rates.get(workload.name, 0))
    return rates


def rates_of(checkout: Path, names: list[str]) -> dict[str, float]:
    command = [sys.executable, "-P", __file__, "--json", *names]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return json.loads(subprocess.check_output(command, env=environment))


def compare(other: Path, names: list[str], rounds: int) -> None:
    """The checkouts take turns, so that a change in the machine's load falls on both."""
    results = [(rates_of(HERE, names), rates_of(other, names)) for _ in range(rounds)]
    for name in results[0][0]:
        here, there = (median(each[side][name] for each in results) for side in (0, 1))
        ratios = sorted(ours[name] / theirs[name] for ours, theirs in results)
        print(
            f"{name}, pods a second: {here:,.0f} against {there:,.0f}, "
            f"{median(ratios):.2f}x ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        )


def show_all(names: list[str]) -> None:
    show("Starting a FakeCluster, ms", 90, ms_to_start)
    show("A Job that exhausts six retries, ms", 90, ms_for_six_retries)
    for workload in with_both_templates(names):
        show(f"{workload.name}, pods a second", 3, pods_a_second, workload)
    show("The work queue's add, get and done, cycles a second", 3, queue_cycles_a_second)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="as `jobcore bench` names them")
    parser.add_argument("--against", type=Path, metavar="DIR", help="another release's checkout")
    parser.add_argument("--rounds", type=int, default=3, help="turns of each checkout")
    parser.add_argument("--json", action="store_true", help="print only pods a second, as JSON")
    options = parser.parse_args(arguments)
    names = options.workloads or ["wide", "many"]
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.json:
        print(json.dumps(warm_rates(names)))
    elif not options.against:
        show_all(options.workloads or ["serial", *names, "burst"])
    elif (options.against / "jobcore_fake").is_dir():
        compare(options.against.resolve(), names, options.rounds)
    else:  # Python would fall back on the installed jobcore, and every ratio would be 1.
        parser.error(f"{options.against} is not a checkout of jobcore")


if __name__ == "__main__":
    main()
