"""Controllers as a user would write them, right and wrong."""

import asyncio
from itertools import count

from jobcore import JOBS, PODS, ReleasePod, Resource, how_job_ended, sync_job
from jobcore.runtime import Reconciler

NOON = "2026-01-01T12:00:00Z"
BUILDS = Resource("example.com", "v1", "builds", "Build")
POD = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "busybox"}]}
_numbers = count()


def chatty(state):
    print("syncing")
    return sync_job(state)


def idle(state):
    return ()


def never_releases(state):
    return [action for action in sync_job(state) if not isinstance(action, ReleasePod)]


def raises(state):
    return 1 / 0


def exits(state):
    raise SystemExit(0)


def returns_nothing(state):
    sync_job(state)


async def one_at_a_time(job, client):
    pods = client.owned(PODS).values()
    done = sum(pod["status"]["phase"] == "Succeeded" for pod in pods)
    if done == job["spec"]["completions"]:
        await complete(client, done)
    elif done == len(pods):
        await add_pod(job, client, done)


async def plain(job, client, index_of=lambda number: number):
    """Right for a Job whose pods all succeed. It retries at once, and for ever."""
    spec, phases = job["spec"], [pod["status"]["phase"] for pod in client.owned(PODS).values()]
    done, failed = phases.count("Succeeded"), phases.count("Failed")
    if how_job_ended(job):
        return
    if done >= spec["completions"]:
        await complete(client, done, failed=failed)
    for number in range(len(phases), failed + min(done + spec["parallelism"], spec["completions"])):
        index = index_of(number) if spec["completionMode"] == "Indexed" else None
        await add_pod(job, client, number, index)


async def claims_success(job, client):
    await complete(client, job["spec"]["completions"])


async def has_a_typo(job, client):
    return job["sepc"]


async def runs_away(job, client):
    await add_pod(job, client, next(_numbers))


async def add_pod(job, client, number, index=None):
    metadata = {"name": f"{job['metadata']['name']}-{number}"}
    if index is not None:
        metadata["annotations"] = {"batch.kubernetes.io/job-completion-index": str(index)}
    await client.create(PODS, {"metadata": metadata, "spec": job["spec"]["template"]["spec"]})


async def complete(client, succeeded, **status):
    conditions = [{"type": each, "status": "True"} for each in ("SuccessCriteriaMet", "Complete")]
    await client.set_status(
        succeeded=succeeded, startTime=NOON, completionTime=NOON, conditions=conditions, **status
    )


async def mark(job, client):
    await asyncio.sleep(0.01)  # Real time, as a call to another service would take.
    if how_job_ended(job):
        await client.patch(JOBS, job, {"metadata": {"labels": {"seen": "yes"}}})


async def build(obj, client):
    if not client.owned(JOBS):
        job = {"metadata": {"name": obj["metadata"]["name"]}, "spec": {"template": {"spec": POD}}}
        await client.create(JOBS, job)


marker = Reconciler(JOBS, mark, name="marker")
builder = Reconciler(BUILDS, build, owns=[JOBS])
