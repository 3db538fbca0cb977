"""A Job controller's start beside pods and Jobs that are not its own, until it makes one pod."""

import argparse
import asyncio
import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from statistics import median

import psutil
import uvloop

from benchmarks.__main__ import TUNED
from benchmarks.operators import for_each
from jobcore import JOBS, NAMESPACES, PODS
from jobcore.runtime import owned_by
from jobcore_fake.real import ControlPlane
from jobcore_k8s import KubernetesBackend

CONTAINER = {
    "name": "main",
    "image": "registry.example.com/team/app:1.2.3",
    "env": [{"name": f"SETTING_{number}", "value": "a value"} for number in range(8)],
    "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
}
POD = {"restartPolicy": "Never", "containers": [CONTAINER]}
JOBCORE = f"{sys.executable} -m jobcore run --no-leader-elect --kubeconfig {{kubeconfig}}"


def job(name, managed_by):
    spec = {"template": {"spec": POD}} | ({"managedBy": managed_by} if managed_by else {})
    return {"metadata": {"name": name}, "spec": spec}


async def crowd(backend, pods, jobs):
    """A third controller runs these Jobs, and they have half of the pods."""

    async def add_job(number):
        return await backend.create(JOBS, "others", job(f"job-{number}", "example.com/other"))

    async def add_pod(number):
        pod = {"metadata": {"name": f"pod-{number}", "labels": {"app": "web"}}, "spec": POD}
        if number % 2:
            owner = owners[number // 2 % jobs]
            pod["metadata"]["labels"] = owner["spec"]["template"]["metadata"]["labels"]
            pod = owned_by(pod, owner)
        await backend.create(PODS, "others", pod)

    await backend.create(NAMESPACES, None, {"metadata": {"name": "others"}})
    owners = await for_each(range(jobs), add_job)
    await for_each(range(pods), add_pod)


async def start_up(plane, backend, name, command, managed_by):
    """The CPU seconds and the peak MiB."""
    await backend.create(JOBS, "default", job(name, managed_by))
    program, *words = shlex.split(command.format(kubeconfig=plane.kubeconfig))
    path = os.pathsep.join([os.environ.get("KUBEBUILDER_ASSETS", ""), *os.get_exec_path()])
    process = plane.spawn(name, [shutil.which(program, path=path), *words])
    while not (await backend.list(PODS, "default", label_selector=f"job-name={name}"))["items"]:
        plane.check(name)
        await asyncio.sleep(0.05)
    cpu = sum(psutil.Process(process.pid).cpu_times()[:2])
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    plane.stop(name)
    return cpu, int(peak[1]) / 1024


async def main(plane, pods, jobs, runs):
    contenders = {"builtin": (TUNED, None), "jobcore": (JOBCORE, "jobcore.dev/controller")}
    figures = {name: [] for name in contenders}
    async with KubernetesBackend.connect(plane.kubeconfig) as backend:
        await crowd(backend, pods, jobs)
        for run in range(runs):
            for name, contender in contenders.items():
                figures[name].append(await start_up(plane, backend, f"{name}-{run}", *contender))
    theirs, ours = ([*map(median, zip(*each, strict=True))] for each in figures.values())
    for title, go, own in zip(("CPU, s", "Peak MiB"), theirs, ours, strict=True):
        print(f"{title}: jobcore {own:.2f}, builtin-tuned {go:.2f}, ratio {own / go:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in (("--pods", 8000), ("--jobs", 1000), ("--runs", 3)):
        parser.add_argument(flag, type=int, default=default, help=f"default: {default}")
    arguments = parser.parse_args()
    with ControlPlane(flags=["--disable-admission-plugins=ServiceAccount"]) as plane:
        uvloop.run(main(plane, arguments.pods, arguments.jobs, arguments.runs))
