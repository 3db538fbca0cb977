"""Crashes, pauses and restarts."""

import asyncio
import socket

import pytest

from jobcore import JOBS, PODS, Controller
from jobcore.runtime import LeaderElector
from jobcore_fake import FakeCluster
from jobcore_fake.faults import Chaos
from tests.support.jobs import manifest


def job_names(cluster):
    return [job["metadata"]["name"] for job in cluster.api.objects(JOBS)]


@pytest.mark.parametrize(("fault", "stored"), [("crash_before", []), ("crash_after", ["first"])])
async def test_a_crashed_process_makes_no_further_request(cluster, chaos, fault, stored):
    starts = []

    async def main(backend):
        starts.append(backend.clock.monotonic())
        if len(starts) == 1:
            try:
                await backend.create(JOBS, "default", manifest("first"))
            finally:
                await backend.create(JOBS, "default", manifest("cleanup"))

    chaos.once(fault, seconds=5)
    process = chaos.start(main)
    await cluster.run_until_idle()
    assert (job_names(cluster), starts, process.starts) == (stored, [0, 5], 2)


async def test_a_crash_cuts_off_a_task_that_nobody_cancels(cluster, chaos):
    strays = []

    async def write_later(backend):
        await backend.clock.sleep(10)
        await backend.create(JOBS, "default", manifest())

    async def main(backend):
        strays.append(asyncio.create_task(write_later(backend)))
        await asyncio.Event().wait()

    process = chaos.start(main)
    await cluster.advance(1)
    process.crash(100)
    await cluster.advance(50)
    assert (job_names(cluster), strays[0].cancelled()) == ([], True)


async def test_a_pause_holds_timers_and_a_write_that_is_on_its_way(cluster, chaos):
    times = {}

    async def main(backend):
        clock = backend.clock
        clock.call_later(1, lambda: times.setdefault("timer", clock.monotonic()))
        await backend.create(JOBS, "default", manifest())
        times["write"] = clock.monotonic()

    chaos.once("pause", seconds=30)
    chaos.start(main)
    await cluster.advance(29)
    assert (times, job_names(cluster)) == ({}, [])
    await cluster.advance(1)
    assert times == {"timer": 30, "write": 30}


async def test_only_a_restart_meets_an_old_snapshot(cluster, chaos):
    counts = []

    async def main(backend):
        for _ in range(2):
            counts.append(len((await backend.list(JOBS))["items"]))
        await asyncio.Event().wait()

    for number in range(70):
        cluster.api.create(JOBS, "default", manifest(f"job-{number}"))
    chaos.once("old_snapshot")
    process = chaos.start(main)
    await cluster.advance(1)
    process.crash()
    await cluster.advance(2)
    assert [count == 70 for count in counts] == [True, True, False, True]


async def test_a_process_that_a_fault_brings_down_is_restarted(cluster, chaos):
    chaos.once("server_error")
    process = chaos.start(lambda backend: backend.create(JOBS, "default", manifest()))
    await cluster.run_until_idle()
    assert (process.starts, job_names(cluster)) == (2, ["job"])


async def test_a_process_that_has_ended_cannot_be_crashed_or_paused(cluster, chaos):
    process = chaos.start(lambda backend: backend.list(JOBS))
    await cluster.run_until_idle()
    with pytest.raises(RuntimeError, match="cannot inject a crash: process-1 has ended"):
        process.crash()
    with pytest.raises(RuntimeError, match="cannot inject pause: process-1 is not running"):
        process.pause(1)
    assert chaos.injected == []


async def test_a_bug_in_a_process_is_raised(cluster):
    async def main(backend):
        raise KeyError("oops")

    async def run():
        async with Chaos(cluster) as chaos:
            chaos.start(main)
            await cluster.run(manifest())

    with pytest.raises(KeyError, match="oops"):
        await run()


async def test_a_standby_takes_over_from_a_paused_leader(cluster, chaos):
    leaders = []

    def replica(name):
        async def main(backend):
            async with (
                LeaderElector(backend, "default", "lease", identity=name) as leader,
                Controller(leader.backend) as controller,
            ):
                leaders.append(name)
                await controller.run_forever()

        return chaos.start(main, name)

    first, _ = replica("first"), replica("second")
    await cluster.advance(1)
    first.pause(100)
    assert (await cluster.run(manifest())).outcome == "Complete"
    await cluster.advance(200)
    assert (leaders, first.starts, len(cluster.pods())) == (["first", "second"], 2, 1)


async def elections(seed):
    """Who is elected and when, among two replicas whose first leader crashes and comes back."""
    elected = []

    async def replica(backend):
        async with LeaderElector(backend, "default", "lease") as leader:
            elected.append((leader.identity.rpartition("_")[2], backend.clock.monotonic()))
            await asyncio.Event().wait()

    async with FakeCluster() as cluster, Chaos(cluster, seed=seed) as chaos:
        first, _ = chaos.start(replica), chaos.start(replica)
        await cluster.advance(30)
        first.crash()
        await cluster.advance(60)
    return elected


async def test_a_seed_replays_an_election_on_any_host(monkeypatch):
    (first, _), (second, handed_over_at) = elected = await elections(seed=1)
    assert first != second
    assert (await elections(seed=2))[1][1] != handed_over_at
    monkeypatch.setattr(socket, "gethostname", lambda: "another-host")
    assert await elections(seed=1) == elected


async def test_nothing_outlives_the_block(cluster):
    async def main(backend):
        async with Controller(backend) as controller:
            await controller.run_forever()

    before = asyncio.all_tasks()
    async with Chaos(cluster) as chaos:
        chaos.once("late_write", "create", PODS, seconds=50)
        process = chaos.start(main)
        await cluster.submit(manifest())
        process.pause(50)
    assert asyncio.all_tasks() == before
    assert cluster.clock.idle
