"""A clean stop: no new key, a grace period for running calls, and then each loop's service."""

import asyncio
import os
import signal
from contextlib import asynccontextmanager, nullcontext

import pytest

from jobcore import EVENTS, LEASES, ApiError
from jobcore.runtime import LeadershipLost, Manager, Reconciler, WorkQueue
from jobcore.runtime.manager import ControlLoop, Runnable
from jobcore_fake.faults import Chaos
from tests.runtime.support import MAPS, WIDGETS, widget
from tests.support.tap import Tap, failing

LEASE = "default", "operator"


class Sleeper(dict):
    """Sleeps for a Widget's spec.seconds, and notes how and when each call ended."""

    async def __call__(self, obj, client):
        name = obj["metadata"]["name"]
        self[name] = "started"
        try:
            await client.clock.sleep(obj["spec"]["seconds"])
        except asyncio.CancelledError:
            self[name] = "cancelled", client.clock.monotonic()
            raise
        await client.set_status(done=True)
        self[name] = "finished", client.clock.monotonic()


class Tidy(Runnable):
    """A runnable whose service does `last_work(context)` when it is left normally."""

    def __init__(self, last_work):
        self._last_work = last_work

    def _check_joins(self, backend, others):
        pass

    def _build_loop(self, context):
        @asynccontextmanager
        async def service():
            yield
            await self._last_work(context)

        queue = WorkQueue(clock=context.backend.clock)
        return ControlLoop(
            queue, None, 1, [context.informers.informer_for(MAPS)], service(), grace=1
        )


async def for_one_second(manager, clock):
    async with manager:
        await clock.sleep(1)


async def send(number):
    """Returns once the signal's handler has run."""
    os.kill(os.getpid(), number)
    for _ in range(3):
        await asyncio.sleep(0)


def holder(api):
    return api.get(LEASES, *LEASE)["spec"]["holderIdentity"]


@pytest.mark.parametrize("how", ["the block ends", signal.SIGTERM, signal.SIGINT])
async def test_running_calls_get_ten_seconds_and_no_other_starts(cluster, how):
    for name, seconds in ("a", 8), ("b", 300), ("c", 0):
        widget(cluster.api, name, seconds=seconds)
    calls = Sleeper()
    manager = Manager(cluster.backend, Reconciler(WIDGETS, calls, workers=2), lease=LEASE)
    by_signal = isinstance(how, signal.Signals)
    running = asyncio.create_task(
        manager.run() if by_signal else for_one_second(manager, cluster.clock)
    )
    await cluster.advance(1)
    if by_signal:
        await send(how)
    await cluster.run_until(running)
    assert calls == {"a": ("finished", 8), "b": ("cancelled", 11)}
    assert (cluster.clock.monotonic(), holder(cluster.api)) == (11, "")


@pytest.mark.parametrize("in_a_process", [False, True])
async def test_leaving_takes_no_real_time_when_nobody_moves_the_clock(
    cluster, monkeypatch, in_a_process
):
    monkeypatch.setattr("jobcore.runtime.reconciler.reconciler.GRACE_SECONDS", 1e6)
    monkeypatch.setattr("jobcore.runtime.events.FLUSH_SECONDS", 1e6)
    calls, tap, leave, left = Sleeper(), Tap(cluster.api), asyncio.Event(), asyncio.Event()
    tap.before = failing("create", EVENTS, ApiError(500, "InternalError", "down"))
    widget(cluster.api, seconds=300)

    async def announce_and_sleep(obj, client):
        client.event("Normal", "Started", "its retry sleeps too")
        await calls(obj, client)

    async def main(backend):
        async with Manager(backend, Reconciler(WIDGETS, announce_and_sleep)):
            await leave.wait()
        left.set()

    async with Chaos(cluster, backend=tap) as chaos, asyncio.TaskGroup() as group:
        chaos.start(main) if in_a_process else group.create_task(main(tap))
        await cluster.advance(0)
        leave.set()
        await asyncio.wait_for(left.wait(), 60)
    assert calls == {"w": ("cancelled", 0)}


async def test_services_are_left_side_by_side_with_the_lease_and_the_watches(cluster):
    seen = []

    async def last_work(context):
        await context.backend.clock.sleep(30)  # Longer than a lease lasts unrenewed.
        name = f"m{len(seen)}"
        seen.append(None)
        await context.backend.create(MAPS, "default", {"metadata": {"name": name}})
        await context.backend.clock.sleep(1)
        seen.append(context.informers.informer_for(MAPS).get("default", name)["metadata"]["name"])

    manager = Manager(cluster.backend, Tidy(last_work), Tidy(last_work), lease=LEASE)
    await cluster.run_until(for_one_second(manager, cluster.clock))
    assert (seen[2:], cluster.clock.monotonic(), holder(cluster.api)) == (["m0", "m1"], 32, "")


@pytest.mark.parametrize("by_signal", [False, True])
async def test_an_error_on_the_way_out_is_raised(cluster, by_signal):
    async def last_work(context):
        raise OSError("the disk is full")

    manager = Manager(cluster.backend, Tidy(last_work), lease=LEASE)
    if by_signal:
        manager.add(lambda _: send(signal.SIGTERM))
    running = (
        manager.run() if by_signal else cluster.run_until(for_one_second(manager, cluster.clock))
    )
    with pytest.raises(OSError, match="the disk is full"):
        await running
    assert holder(cluster.api) == ""


@pytest.mark.parametrize("stopping", [False, True])
async def test_a_lost_lease_gives_no_grace(cluster, stopping):
    widget(cluster.api, seconds=300)
    calls = Sleeper()

    async def main():
        async with Manager(cluster.backend, Reconciler(WIDGETS, calls), lease=LEASE):
            rival = {"holderIdentity": "rival", "leaseDurationSeconds": 600}
            cluster.api.patch(LEASES, *LEASE, {"spec": rival})
            await cluster.clock.sleep(1 if stopping else 60)

    with nullcontext() if stopping else pytest.raises(LeadershipLost):
        await cluster.run_until(main())
    # The renewal at 2 s meets a conflict, and the one at 4 s finds the rival.
    assert (calls, holder(cluster.api)) == ({"w": ("cancelled", 4)}, "rival")


async def test_a_block_that_raises_gives_grace_too(cluster):
    widget(cluster.api, seconds=5)
    calls = Sleeper()

    async def main():
        async with Manager(cluster.backend, Reconciler(WIDGETS, calls)):
            await cluster.clock.sleep(1)
            raise LookupError

    with pytest.raises(LookupError):
        await cluster.run_until(main())
    assert calls == {"w": ("finished", 5)}


async def test_a_signal_gives_grace_while_another_part_still_fills_its_cache(cluster):
    widget(cluster.api, seconds=5)
    calls, tap = Sleeper(), Tap(cluster.api)
    tap.before = failing("list", MAPS, ApiError(503, "ServiceUnavailable", "down"))
    running = asyncio.create_task(
        Manager(tap, Reconciler(WIDGETS, calls), Reconciler(MAPS, calls)).run()
    )
    await cluster.advance(1)
    await send(signal.SIGTERM)
    await cluster.run_until(running)
    assert calls == {"w": ("finished", 5)}
