"""Runs Jobs halfway, and prints what is stored at that moment.

To capture a release's Jobs, run this file with the Python of a checkout of that release:

    cd RELEASE && .venv/bin/python HERE/capture_jobs.py > HERE/released_jobs.json
"""

import asyncio
import json

from jobcore import BATCH_JOBS, JOBS, PODS
from jobcore_fake import FOREVER, FakeCluster, Run

SLOW = Run(duration=FOREVER, shutdown=20)


def manifest(resource=JOBS, annotations=None, **spec):
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "busybox"}]}
    manager = {"managedBy": "jobcore.dev/controller"} if resource == JOBS else {}
    return {
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "metadata": {"name": "old", "annotations": annotations or {}},
        "spec": {"template": {"spec": pod}, **manager, **spec},
    }


def indexed(count, **spec):
    return manifest(completionMode="Indexed", completions=count, parallelism=count, **spec)


def marked(pods, key):
    return any(f"jobcore.dev/{key}" in pod["metadata"].get("annotations", {}) for pod in pods)


async def plain(cluster):
    """One success, then two failures whose pods were not kept. The 20 s delay has just begun."""
    cluster.script(0, 1)
    annotations = {"jobcore.dev/keep-failed-pods": "0"}
    await cluster.submit(manifest(completions=3, backoffLimit=3, annotations=annotations))
    await cluster.advance(14)


async def per_index(cluster):
    """Index 0 succeeded, 2 is running, and 1 failed twice and is 5 s into its 20 s delay."""
    cluster.script(1, index=1)
    cluster.script(SLOW, index=2)
    annotations = {"jobcore.dev/keep-failed-pods": "0"}
    await cluster.submit(indexed(3, backoffLimitPerIndex=2, annotations=annotations))
    await cluster.advance(17)


async def uncounted(cluster):
    """A success and a failure are in uncountedTerminatedPods, and still have their finalizers."""
    cluster.script(0, 1)
    await cluster.submit(manifest(completions=3, parallelism=2, backoffLimit=2))
    return lambda job, _: len(job["status"].get("uncountedTerminatedPods", ())) == 2


async def stopped(cluster):
    """Index 0 failed the Job. Index 1 was told to stop, and has yet to."""
    cluster.script(Run(1, duration=5), index=0)
    cluster.script(SLOW, index=1)
    annotations = {"jobcore.dev/on-failure": "Stop"}
    await cluster.submit(indexed(2, backoffLimit=0, annotations=annotations))
    return lambda _, pods: marked(pods, "stop-reason")


async def dismissed(cluster):
    """Parallelism fell from 2 to 1. One pod was dismissed, and has yet to be deleted."""
    cluster.script(SLOW)
    await cluster.submit(manifest(completions=2, parallelism=2, backoffLimit=0))
    await cluster.advance(5)
    cluster.api.patch(JOBS, "default", "old", {"spec": {"parallelism": 1}})
    return lambda _, pods: marked(pods, "dismissed")


async def batch_job(cluster):
    """A BatchJob with one success and two failures. The 20 s delay has just begun."""
    cluster.script(0, 1)
    await cluster.submit(manifest(BATCH_JOBS, completions=3, backoffLimit=3))
    await cluster.advance(14)


async def capture(story):
    async with FakeCluster() as cluster:
        moments = []

        def look(*_):
            (job,) = cluster.api.objects(JOBS) + cluster.api.objects(BATCH_JOBS)
            pods = cluster.api.objects(PODS)
            if has_come is None or has_come(job, pods):
                moments.append({"now": cluster.clock.now(), "job": job, "pods": pods})

        has_come = await story(cluster)
        look()
        cluster.api.subscribe(None, look)
        await cluster.advance(10)
        return {"story": story.__doc__, **moments[0]}


if __name__ == "__main__":
    stories = plain, per_index, uncounted, stopped, dismissed, batch_job
    lines = (f'"{each.__name__}": {json.dumps(asyncio.run(capture(each)))}' for each in stories)
    print("{\n" + ",\n".join(lines) + "\n}")
