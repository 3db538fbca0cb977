"""Runs Jobs halfway, and prints what is stored at that moment.

To capture a release's Jobs, run this file on a checkout of that release:

    PYTHONPATH=CHECKOUT python capture_jobs.py > jobs_of_COMMIT.json

691bfec has only the first six stories, since the rest need settings that came after it.
"""

import asyncio
import json
from unittest.mock import patch

from jobcore import BATCH_JOBS, JOBS, PODS
from jobcore_fake import FOREVER, FakeCluster, OutOfMemory, Rejected, Run

SLOW = Run(duration=FOREVER, shutdown=20)


def manifest(resource=JOBS, annotations=None, **spec):
    container = {"name": "main", "image": "busybox", "resources": {"limits": {"memory": "100Mi"}}}
    pod = {"restartPolicy": "Never", "containers": [container]}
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


def settings(**values):
    """No failed pod is kept, which leaves the ledger as the only record."""
    values = {"keep_failed_pods": "0", **values}
    return {f"jobcore.dev/{name.replace('_', '-')}": value for name, value in values.items()}


GROWTH = settings(oom_memory_factor="2", oom_memory_max="1Gi")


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


async def memory(cluster):
    """Pods of 100Mi and 200Mi ran out of memory. The next size is in `notes`."""
    cluster.script(OutOfMemory(1))
    await cluster.submit(manifest(annotations=GROWTH))
    await cluster.advance(14)


async def index_memory(cluster):
    """Index 0 ran out of memory twice, 1 once, and 2 never. Their sizes are in `indexNotes`."""
    cluster.script(OutOfMemory(1), index=0)
    cluster.script(OutOfMemory(1), 1, index=1)
    cluster.script(1, index=2)
    await cluster.submit(indexed(3, backoffLimitPerIndex=2, annotations=GROWTH))
    await cluster.advance(14)


async def ignored(cluster):
    """Two of the three failures that may be ignored have been. That count is in `notes`."""
    cluster.script(1)
    annotations = settings(failure_rules="Error=Ignore", max_ignored_failures="3")
    await cluster.submit(manifest(backoffLimit=0, annotations=annotations))
    await cluster.advance(14)


async def failed_nodes(cluster):
    """Two nodes each refused a pod. Their names are in `notes`."""
    cluster.script(Rejected("OutOfcpu"))
    await cluster.submit(manifest(annotations=settings(avoid_failed_nodes="true")))
    await cluster.advance(14)


async def written_off(cluster):
    """Index 1 failed once, and was scaled away. `notes` has that failure, and its pod remains."""
    cluster.script(SLOW, index=0)
    cluster.script(1, index=1)
    await cluster.submit(indexed(2, backoffLimitPerIndex=1))
    await cluster.advance(3)
    await cluster.patch("old", {"spec": {"completions": 1, "parallelism": 1}})


async def floor(cluster):
    """Ordinals 1 and 3 failed, and 0, 2 and 4 run. `floor` is 3, so two running pods are below."""
    cluster.script(SLOW, 1, SLOW, 1, SLOW)
    with patch("jobcore.model.ledger.MAX_RANGES", 1):  # The real cap takes 5,000 pods to reach.
        await cluster.submit(manifest(completions=5, parallelism=5, annotations=settings()))
        await cluster.advance(3)


async def capture(story):
    async with FakeCluster(nodes=3) as cluster:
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
    stories = (
        *(plain, per_index, uncounted, stopped, dismissed, batch_job),
        *(memory, index_memory, ignored, failed_nodes, written_off, floor),
    )
    lines = (f'"{each.__name__}": {json.dumps(asyncio.run(capture(each)))}' for each in stories)
    print("{\n" + ",\n".join(lines) + "\n}")
