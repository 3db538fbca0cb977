import asyncio

import pytest

from jobcore.model.wire import format_time
from jobcore_fake import SpinError, VirtualClock


def test_it_starts_on_a_whole_second(clock):
    assert (format_time(clock.now()), clock.now() % 1) == ("2026-01-01T00:00:00Z", 0)
    assert VirtualClock(start=60.9).now() == 60


async def test_timers_fire_at_their_time_in_the_order_they_were_set(clock):
    fired = []
    for name, delay, background in (
        ("c", 2, False),
        ("a", 1, True),
        ("b", 1, False),
        ("z", 4, False),
    ):
        clock.call_later(
            delay, lambda n=name: fired.append((n, clock.monotonic())), background=background
        )
    await clock.advance(3)
    assert fired == [("a", 1), ("b", 1), ("c", 2)]
    assert (clock.monotonic(), clock.next_timer()) == (3, 1)


async def test_small_delays_add_up_exactly(clock):
    async def tick():
        for _ in range(100):
            await clock.sleep(0.1)

    task = asyncio.create_task(tick())
    await clock.advance(10)
    assert task.done()


async def test_a_delay_below_the_resolution_still_moves_time(clock):
    clock.call_later(1e-12, lambda: None)
    await clock.step()
    assert clock.monotonic() > 0


async def test_no_delay_needs_no_advance(clock):
    await asyncio.wait_for(clock.sleep(0), 30)
    assert clock.monotonic() == 0


async def test_only_foreground_timers_keep_it_busy(clock):
    fired = []
    clock.call_later(1, lambda: fired.append("housekeeping"), background=True)
    clock.call_later(2, lambda: fired.append("cancelled")).cancel()
    assert clock.idle
    assert not await clock.step()
    assert (clock.next_timer(), clock.next_timer(background=True)) == (None, 1)
    clock.call_later(5, lambda: fired.append("work"))
    assert await clock.step()
    assert (fired, clock.monotonic()) == (["housekeeping", "work"], 5)


async def test_step_stops_at_work_that_a_background_timer_makes(clock):
    clock.call_later(100, lambda: None)
    clock.call_later(1, lambda: clock.call_later(1, lambda: None), background=True)
    await clock.step()
    assert clock.monotonic() == 2


async def test_many_cancellations_lose_no_timer(clock):
    fired = []
    timers = [clock.call_later(500 - n, lambda n=n: fired.append(n)) for n in range(500)]
    for timer in timers[3:]:
        timer.cancel()
    await clock.advance(500)
    assert fired == [2, 1, 0]


async def test_timeout_follows_virtual_time(clock):
    async def wait():
        async with clock.timeout(5):
            await asyncio.Event().wait()

    task = asyncio.create_task(wait())
    await clock.advance(4.9)
    assert not task.done()
    await clock.advance(0.1)
    assert isinstance(task.exception(), TimeoutError)


@pytest.fixture(params=["asyncio", "uvloop"])
def run(request):
    return pytest.importorskip(request.param).run


def test_settle_waits_for_a_long_chain_of_tasks(run, clock):
    async def relay(left):
        return await asyncio.create_task(relay(left - 1)) if left else await asyncio.sleep(0)

    async def main():
        task = asyncio.create_task(relay(200))
        await clock.settle()
        assert task.done()

    run(main())


def test_concurrent_callers_each_stop_at_their_own_time(run, clock):
    async def advance(seconds):
        await clock.advance(seconds)
        return clock.monotonic()

    async def main():
        return await asyncio.gather(advance(10), advance(3), VirtualClock().settle(), advance(7))

    assert run(main()) == [10, 3, None, 7]


def test_a_spinning_task_is_named(run):
    async def busy_poll():
        while True:
            await asyncio.sleep(0)

    async def main():
        clock, task = VirtualClock(max_turns=100), asyncio.create_task(busy_poll())
        with pytest.raises(SpinError, match="busy_poll keeps running"):
            await clock.settle()
        task.cancel()
        await clock.settle()

    run(main())


async def test_a_cancelled_caller_does_not_hold_up_the_next(clock):
    waiting = asyncio.create_task(clock.advance(5))
    await asyncio.sleep(0)
    waiting.cancel()
    await clock.settle()
    assert (clock.monotonic(), clock.next_timer(background=True)) == (0, None)


@pytest.mark.parametrize("seconds", [-1, float("nan"), float("inf")])
async def test_advance_refuses_what_is_no_span_of_time(clock, seconds):
    with pytest.raises(ValueError, match="cannot advance"):
        await clock.advance(seconds)
