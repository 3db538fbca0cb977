import asyncio
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobcore.runtime import ExponentialBackoff, MaxOf, QueueShutDown, TokenBucket, WorkQueue
from jobcore_fake import VirtualClock
from tests.support.properties import examples


@pytest.fixture
def queue(clock):
    return WorkQueue(ExponentialBackoff(1, 60), clock=clock)


async def test_a_key_added_twice_comes_out_once_and_keeps_its_place(queue):
    for key in "aba":
        queue.add(key)
    assert ([await queue.get(), await queue.get()], len(queue)) == (["a", "b"], 0)


async def test_a_key_goes_to_one_worker_at_a_time(queue):
    queue.add("a")
    await queue.get()
    queue.add("a")
    assert len(queue) == 0
    queue.done("a")
    assert await queue.get() == "a"


async def test_the_earlier_of_two_timers_wins(queue, clock):
    for delay in (9, 2, 5):
        queue.add_after("a", delay)
    await clock.step()
    assert (clock.monotonic(), len(queue), clock.idle) == (2, 1, True)


async def test_an_immediate_add_never_resets_the_failure_count(queue, clock):
    for delay in (1, 2, 4):
        queue.add_with_backoff("a")
        assert clock.next_timer() == delay
        await clock.step()
        queue.add("a")
        queue.done(await queue.get())
    assert queue.failures("a") == 3
    queue.forget("a")
    queue.add_with_backoff("a")
    assert (queue.failures("a"), clock.next_timer()) == (1, 1)


@pytest.mark.parametrize("woken_first", [False, True])
async def test_a_cancelled_get_loses_neither_key_nor_wake_up(queue, clock, woken_first):
    first, second = asyncio.create_task(queue.get()), asyncio.create_task(queue.get())
    await clock.settle()
    steps = [first.cancel, lambda: queue.add("a")]
    for step in reversed(steps) if woken_first else steps:
        step()
    await clock.settle()
    assert second.result() == "a"


async def test_shutting_down_hands_out_what_was_added_and_drops_the_timers(queue, clock):
    queue.add("a")
    queue.add_after("b", 1)
    draining = asyncio.create_task(queue.drain())
    await clock.settle()
    queue.add("c")
    assert (await queue.get(), clock.idle) == ("a", True)
    with pytest.raises(QueueShutDown):
        await queue.get()
    assert not draining.done()
    queue.done("a")
    await clock.settle()
    assert draining.done()


async def test_a_stray_done_is_an_error(queue):
    with pytest.raises(ValueError, match="not being processed"):
        queue.done("a")


async def test_process_retries_a_key_until_its_handler_returns(queue, clock):
    calls = []

    async def handle(key):
        calls.append(clock.monotonic())
        if len(calls) < 4:
            raise RuntimeError("not yet")

    queue.add("a")
    working = asyncio.create_task(queue.process(handle, workers=2))
    await clock.advance(100)
    await queue.drain()
    await working
    assert (calls, queue.failures("a")) == ([0, 1, 3, 7], 0)


class Model:
    """The queue's rules, as plainly as they can be put."""

    def __init__(self):
        self.line, self.held, self.again, self.due, self.failures = [], [], set(), {}, {}
        self.now = 0

    def add(self, key):
        if key in self.held:
            self.again.add(key)
        elif key not in self.line:
            self.line.append(key)

    def add_after(self, key, delay):
        if self.now + delay < self.due.get(key, float("inf")):
            self.due.pop(key, None)
            self.due[key] = self.now + delay

    def add_with_backoff(self, key):
        self.add_after(key, min(60, 2 ** self.failures.get(key, 0)))
        self.failures[key] = self.failures.get(key, 0) + 1

    def cancel_timer(self, key):
        self.due.pop(key, None)

    def forget(self, key):
        self.failures.pop(key, None)

    def done(self, key):
        self.held.remove(key)
        if key in self.again:
            self.again.remove(key)
            self.line.append(key)

    def advance(self, seconds):
        self.now += seconds
        for key in sorted(self.due, key=self.due.get):
            if self.due[key] <= self.now:
                del self.due[key]
                self.add(key)


CALLS = ["add", "add_after", "add_with_backoff", "cancel_timer", "forget", "get", "done", "advance"]


@examples(200)
@given(
    st.lists(
        st.tuples(st.sampled_from(CALLS), st.sampled_from("abc"), st.integers(1, 5)), min_size=20
    )
)
async def test_it_agrees_with_a_simple_model(calls):
    clock, model = VirtualClock(), Model()
    queue = WorkQueue(ExponentialBackoff(1, 60), clock=clock)
    for call, key, seconds in calls:
        if call == "advance":
            model.advance(seconds)
            await clock.advance(seconds)
        elif call == "get":
            if model.line:
                model.held.append(model.line.pop(0))
                assert await queue.get() == model.held[-1]
        elif call != "done" or key in model.held:
            for subject in (queue, model):
                getattr(subject, call)(*((key, seconds) if call == "add_after" else (key,)))
        assert (len(queue), queue.failures(key)) == (len(model.line), model.failures.get(key, 0))


def test_the_exponential_delay_is_capped_and_never_overflows():
    limiter = ExponentialBackoff(1, 60)
    delays = [limiter.delay("a") for _ in range(2000)]
    assert (delays[:8], delays[-1], limiter.delay("b")) == ([1, 2, 4, 8, 16, 32, 60, 60], 60, 1)


def test_jitter_only_shortens_a_delay():
    limiter = ExponentialBackoff(8, 8, Random(1))
    delays = {limiter.delay("a") for _ in range(50)}
    assert (len(delays), min(delays) >= 6, max(delays) <= 8) == (50, True, True)


async def test_the_bucket_reserves_turns_for_all_keys_together(clock):
    bucket = TokenBucket(2, 2, clock)
    assert [bucket.delay(key) for key in "abcd"] == [0, 0, 0.5, 1]
    await clock.advance(100)
    assert [bucket.delay(key) for key in "abc"] == [0, 0, 0.5]


def test_max_of_takes_the_longest_and_forgets_in_all():
    limiter = MaxOf(ExponentialBackoff(1, 60), ExponentialBackoff(3, 3))
    assert [limiter.delay("a") for _ in range(4)] == [3, 3, 4, 8]
    limiter.forget("a")
    assert limiter.delay("a") == 3
