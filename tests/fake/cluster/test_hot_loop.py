"""Code that never rests ends a wait. CPU time is simulated, at a millisecond for each turn."""

import asyncio
from contextlib import nullcontext
from itertools import count
from types import SimpleNamespace

import pytest

from jobcore import JOBS, PODS, Resource
from jobcore.runtime import owned_by
from jobcore_fake import Run, SpinError
from jobcore_fake.time import hot_loop
from tests.fake.node.specs import job

MAPS = Resource("", "v1", "configmaps", "ConfigMap")


@pytest.fixture
def cpu(monkeypatch):
    cpu = SimpleNamespace(used=0.0, per_turn=0.001)

    def thread_time():
        cpu.used += cpu.per_turn
        return cpu.used

    monkeypatch.setattr(hot_loop, "time", SimpleNamespace(thread_time=thread_time))
    return cpu


async def rewrite(backend, n):
    await backend.patch(MAPS, "default", "a", {"data": {"visits": str(n)}})


async def create_more(backend, n):
    await backend.create(MAPS, "default", {"metadata": {"generateName": "more-"}})


async def recreate(backend, n):
    await backend.delete(MAPS, "default", "a")
    await backend.create(MAPS, "default", {"metadata": {"name": "a"}})


async def only_read(backend, n):
    await backend.list(MAPS)


async def annotate_pod(backend, n):
    (pod,) = (await backend.list(PODS))["items"]
    patch = {"metadata": {"annotations": {"visits": str(n)}}}
    await backend.patch(PODS, "default", pod["metadata"]["name"], patch)


async def remake_job(backend, n):
    await backend.create(JOBS, "default", job())
    for _ in range(10):  # Time for its pod to be created.
        await asyncio.sleep(0)
    await backend.delete(JOBS, "default", "job", {"propagationPolicy": "Background"})


@pytest.mark.parametrize(
    ("visit", "why"),
    [
        (rewrite, r"(?s)ConfigMap default/a was written [\d,]+ times.*in rewrite"),
        (recreate, r"(?s)ConfigMap default/a was written.*in recreate"),
        (create_more, r"(?s)objects of kind ConfigMap were written.*in create_more"),
        (only_read, "operator keeps running"),
        (annotate_pod, r"(?s)Pod default/first-\w+ was written.*in annotate_pod"),
        (remake_job, r"(?s)Job default/job was written"),
    ],
)
async def test_a_hot_loop_is_named(cluster, cpu, visit, why):
    async def operator():
        for n in count():
            await visit(cluster.backend, n)

    cpu.per_turn = 0.01
    await cluster.submit(job("first"))
    await cluster.backend.create(MAPS, "default", {"metadata": {"name": "a"}})
    task = asyncio.create_task(operator())
    with pytest.raises(SpinError, match=why):
        await cluster.run_until(lambda: False, timeout=5)
    task.cancel()
    await asyncio.wait([task])
    assert (await cluster.run(job("next"))).outcome == "Complete"


@pytest.mark.jobcore(patience=1, controller=False)
async def test_a_loop_that_creates_jobs(cluster):
    async def create_jobs():
        for n in count():
            await cluster.backend.create(JOBS, "default", job(f"job-{n}"))

    with pytest.raises(SpinError, match=r"(?s)written 1,001 Jobs.*in create_jobs"):
        await cluster.run_until(create_jobs())


async def test_a_large_job_is_no_hot_loop(cluster, cpu):
    cpu.per_turn = 0.1
    cluster.script(Run(duration=0))
    assert (await cluster.run(job(completions=150))).outcome == "Complete"
    assert (cluster.clock.monotonic(), cpu.used > 10) == (0, True)


async def test_working_through_many_objects_is_no_hot_loop(cluster, cpu):
    async def visit_each():
        for name in names:
            await cluster.backend.patch(MAPS, "default", name, {"data": {"seen": "yes"}})

    cpu.per_turn, names = 0.2, [f"map-{n}" for n in range(200)]
    for name in names:
        await cluster.backend.create(MAPS, "default", {"metadata": {"name": name}})
    await cluster.run_until(visit_each())
    assert cpu.used > 10


@pytest.mark.parametrize(
    "writes", [1000, pytest.param(3000, marks=pytest.mark.jobcore(patience=2000))]
)
async def test_many_writes_that_end_are_waited_for(cluster, cpu, writes):
    async def write():
        for n in range(writes):
            await rewrite(cluster.backend, n)
        return "done"

    await cluster.backend.create(MAPS, "default", {"metadata": {"name": "a"}})
    assert await cluster.run_until(write()) == "done"


async def test_one_slow_call_is_no_hot_loop(cluster, cpu):
    async def work():
        for turn in range(300):
            cpu.used += 3600 * (turn == 200)
            await asyncio.sleep(0)
        return "done"

    assert await cluster.run_until(work()) == "done"


@pytest.mark.parametrize("owners_are_new", [False, True])
async def test_a_child_for_each_object_is_no_hot_loop_unless_the_owners_keep_coming(
    cluster, cpu, owners_are_new
):
    async def create(owner=None):
        body = {"metadata": {"generateName": "map-"}}
        return await cluster.backend.create(
            MAPS, "default", owned_by(body, owner) if owner else body
        )

    async def give_each_a_child():
        for owner in owners:
            await create(await create() if owners_are_new else owner)

    cpu.per_turn, owners = 0.2, [await create() for _ in range(200)]
    with pytest.raises(SpinError) if owners_are_new else nullcontext():
        await cluster.run_until(give_each_a_child())
    assert cpu.used > 10
