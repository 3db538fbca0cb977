"""When a reconciler is called, and what happens when it fails."""

import asyncio
import math
import traceback
from datetime import timedelta
from itertools import pairwise

import pytest

from jobcore import (
    EVENTS,
    JOBS,
    NAMESPACES,
    PODS,
    ApiError,
    BackendWrapper,
    Resource,
    TransportError,
)
from jobcore.runtime import (
    Finalizer,
    Manager,
    NeverRests,
    Owned,
    Reconciler,
    Watched,
    generation_changed,
    ignore_status,
)
from jobcore_fake import VirtualClock
from jobcore_fake.faults import Chaos
from tests.runtime.support import MAPS, WIDGETS, names, widget
from tests.support.tap import Tap, failing


class Calls(list):
    """A reconcile function that notes each call's object and time."""

    def __init__(self, then=None):
        self.then, self.times = then, []

    async def __call__(self, obj, client):
        self.append(obj["metadata"]["name"])
        self.times.append(client.clock.monotonic())
        return await self.then(obj, client) if self.then else None


def running(backend, function, **options):
    return Manager(backend, Reconciler(WIDGETS, function, **options))


async def keep_a_map(obj, client):
    if not client.owned(MAPS):
        await client.create(MAPS, {"metadata": {"name": obj["metadata"]["name"]}})


async def test_a_child_that_is_deleted_is_made_again_and_goes_with_its_owner(cluster):
    async with running(cluster.backend, keep_a_map, owns=[MAPS]):
        widget(cluster.api)
        await cluster.run_until_idle()
        first = cluster.api.get(MAPS, "default", "w")
        await cluster.delete(first)
        assert cluster.api.get(MAPS, "default", "w")["metadata"]["uid"] != first["metadata"]["uid"]
        cluster.api.delete(WIDGETS, "default", "w", {"propagationPolicy": "Foreground"})
        await cluster.run_until_idle()
    assert names(cluster.api, MAPS) == names(cluster.api, WIDGETS) == []


async def test_a_predicate_on_a_child_hides_its_changes(cluster):
    calls, owns = Calls(keep_a_map), [Owned(MAPS, when=lambda old, new: new is None)]
    async with running(cluster.backend, calls, owns=owns):
        widget(cluster.api)
        await cluster.run_until_idle()
        await cluster.patch(cluster.api.get(MAPS, "default", "w"), {"data": {"a": "b"}})
        assert calls == ["w"]
        await cluster.delete(cluster.api.get(MAPS, "default", "w"))
    assert calls == ["w", "w"]


@pytest.mark.parametrize(
    "watched",
    [
        Watched(MAPS, lambda config: config["data"].get("for", "nobody")),
        Watched(MAPS, lambda config: [("default", config["data"].get("for", "nobody"))]),
        Watched(MAPS, named_by=lambda obj: [obj["spec"]["config"]]),
    ],
)
async def test_a_watched_object_wakes_only_those_that_it_concerns(cluster, watched):
    widget(cluster.api, "a", config="one")
    widget(cluster.api, "b", config="two")
    async with running(cluster.backend, calls := Calls(), watches=[watched]):
        await cluster.run_until_idle()
        cluster.api.create(MAPS, "default", {"metadata": {"name": "two"}, "data": {"for": "b"}})
        await cluster.run_until_idle()
    assert calls == ["a", "b", "b"]


@pytest.mark.parametrize(("when", "runs"), [(ignore_status, 3), (generation_changed, 2)])
async def test_a_predicate_keeps_its_own_status_from_waking_it(cluster, when, runs):
    async def count(obj, client):
        await client.set_status(runs=obj.get("status", {}).get("runs", 0) + 1)

    async with running(cluster.backend, count, when=when):
        obj = widget(cluster.api)
        await cluster.run_until_idle()
        await cluster.patch(obj, {"metadata": {"labels": {"a": "b"}}})
        await cluster.patch(obj, {"spec": {"size": 2}})
    assert cluster.api.get(WIDGETS, "default", "w")["status"] == {"runs": runs}


@pytest.mark.parametrize("delay", [30, timedelta(seconds=30)])
async def test_it_comes_back_when_its_latest_run_asked(cluster, delay):
    async def again(obj, client):
        return delay

    async with running(cluster.backend, calls := Calls(again)):
        widget(cluster.api)
        await cluster.advance(40)
        widget(cluster.api, size=2)
        await cluster.advance(40)
    assert calls.times == [0, 30, 40, 70]


async def test_an_event_does_not_reset_the_backoff(cluster):
    async def fail(obj, client):
        raise LookupError("not yet")

    async with running(cluster.backend, calls := Calls(fail), expected_errors=(LookupError,)):
        widget(cluster.api)
        await cluster.advance(100)
        calls.clear()
        widget(cluster.api, size=2)
        await cluster.advance(60)
    assert calls == ["w"]
    (event,) = cluster.api.objects(EVENTS)
    assert (event["reason"], event["message"]) == ("ReconcileFailed", "LookupError: not yet")


async def test_objects_that_always_raise_or_hang_delay_no_other(cluster):
    async def by_name(obj, client):
        if obj["metadata"]["name"].startswith("bad"):
            raise LookupError
        if obj["metadata"]["name"] == "hangs":
            await asyncio.Future()

    calls = Calls(by_name)
    async with running(cluster.backend, calls, workers=2, expected_errors=(LookupError,)):
        for name in ("hangs", "bad-1", "bad-2"):
            widget(cluster.api, name)
        await cluster.advance(10)
        widget(cluster.api, "good")
        await cluster.advance(0)
    assert (calls[-1], calls.times[-1]) == ("good", 10)


def sleeps(seconds):
    return Calls(lambda obj, client: client.clock.sleep(seconds))


async def test_no_more_calls_run_at_once_than_there_are_workers(cluster):
    for name in "abcde":
        widget(cluster.api, name)
    async with running(cluster.backend, calls := sleeps(300), workers=2):
        await cluster.run_until_idle()
    assert calls.times == [0, 0, 300, 300, 600]


async def test_a_call_that_takes_too_long_is_cancelled_reported_and_retried(cluster):
    first, calls = widget(cluster.api, "a"), sleeps(300)
    widget(cluster.api, "b")
    options = {"workers": 1, "timeout": 60, "expected_errors": (TimeoutError,)}
    async with running(cluster.backend, calls, **options):
        await cluster.advance(130)
    assert (calls, calls.times) == (["a", "b", "a"], [0, 60, 120])
    (event,) = cluster.events(first)
    assert event["message"].startswith("TimeoutError: ")
    assert "was cancelled after 60 s" in event["message"]


@pytest.mark.parametrize("timeout", [None, math.inf])
async def test_skipped_time_cancels_no_call_unless_a_timeout_is_given(cluster, timeout):
    widget(cluster.api)
    async with running(cluster.backend, calls := sleeps(7200), timeout=timeout):
        await cluster.run_until_idle()
    assert calls == ["w"]


async def test_the_default_timeout_runs_in_real_time(cluster, monkeypatch):
    monkeypatch.setattr("jobcore.runtime.reconciler.runner.DEFAULT_TIMEOUT", 0)
    widget(cluster.api)
    with pytest.raises(TimeoutError, match="cancelled after 0 s"):
        async with running(cluster.backend, sleeps(1)):
            await cluster.run_until_idle()


async def test_an_expected_error_hides_no_bug_in_its_group(cluster):
    async def fail(obj, client):
        raise ExceptionGroup("both", [ValueError("expected"), KeyError("bug")])

    widget(cluster.api)
    with pytest.raises(ExceptionGroup, match="both"):
        async with running(cluster.backend, fail, expected_errors=(ValueError,)):
            await cluster.advance(1)


async def test_an_invalid_write_fails_a_test_of_a_few_minutes(cluster):
    widget(cluster.api)
    with pytest.raises(ApiError, match="Not a name"):
        async with running(cluster.backend, is_always_refused):
            await cluster.advance(120)


@pytest.mark.parametrize("awaits_first", [0, 3])
async def test_calls_that_block_the_loop_leave_it_turns_in_between(cluster, awaits_first):
    turns, blocked_in = [0], []

    async def count_turns():
        while len(blocked_in) < 40:
            turns[0] += 1
            await asyncio.sleep(0)

    async def block(obj, client):
        for _ in range(awaits_first):
            await asyncio.sleep(0)
        blocked_in.append(turns[0])

    # Its time passes only inside `block`, as real time does inside time.sleep(0.2).
    clock = VirtualClock()
    clock.monotonic = lambda: 0.2 * len(blocked_in)

    for number in range(40):
        widget(cluster.api, f"w{number}")
    counting = asyncio.create_task(count_turns())
    async with running(BackendWrapper(cluster.backend, clock=clock), block):
        await counting
    assert min(later - earlier for earlier, later in pairwise(blocked_in)) >= 20


@pytest.mark.parametrize(
    ("error", "says"),
    [
        (ApiError(500, "InternalError", "failed calling webhook"), "ApiError: failed calling"),
        (ApiError(429, "TooManyRequests", "slow down"), "ApiError: slow down"),
        (TransportError("no answer"), "TransportError: no answer"),
    ],
)
async def test_a_failure_that_lasts_becomes_an_event_and_then_fails_the_test(cluster, error, says):
    tap, obj = Tap(cluster.api), widget(cluster.api)
    tap.before = failing("create", MAPS, error)
    async with running(tap, keep_a_map, owns=[MAPS]):
        await cluster.advance(20)
        assert cluster.events() == []
        await cluster.advance(100)
        assert [each["message"][: len(says)] for each in cluster.events(obj)] == [says]
        with pytest.raises(type(error), match=str(error)):
            await cluster.run_until_idle()


async def test_an_error_in_a_task_group_is_judged_as_itself(cluster):
    async def in_a_group(obj, client):
        async with asyncio.TaskGroup() as group:
            group.create_task(keep_a_map(obj, client))

    tap, obj = Tap(cluster.api), widget(cluster.api)
    tap.before = failing("create", MAPS, ApiError(403, "Forbidden", "exceeded quota"), times=1)
    async with running(tap, in_a_group, owns=[MAPS]):
        await cluster.run_until_idle()
    assert [each["message"] for each in cluster.events(obj)] == ["ApiError: exceeded quota"]


async def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(cluster):
    tap = Tap(cluster.api)
    busy = ApiError(429, "TooManyRequests", "", {"retryAfterSeconds": 7})
    tap.before = failing("create", MAPS, busy, times=1)
    async with running(tap, keep_a_map, owns=[MAPS]):
        widget(cluster.api)
        await cluster.run_until_idle()
    assert tap.times("create", MAPS) == [0, 7]


# On the fake, a bug fails the test.


async def has_a_typo(obj, client):
    return obj["sepc"]


async def counts_for_ever(obj, client):
    await client.set_status(runs=obj.get("status", {}).get("runs", 0) + 1)


async def creates_for_ever(obj, client):
    await client.create(MAPS, {"metadata": {"generateName": "more-"}})


async def returns_zero(obj, client):
    return 0


async def returns_a_status(obj, client):
    return {"phase": "Done"}


def is_not_async(obj, client):
    pass


async def reads_what_is_not_cached(obj, client):
    client.get(JOBS, "any")


async def reads_an_unknown_index(obj, client):
    client.by_index(MAPS, "colour", "red")


async def times_out_by_itself(obj, client):
    async with client.clock.timeout(1):
        await asyncio.Future()


async def is_always_refused(obj, client):
    await client.create(MAPS, {"metadata": {"name": "Not a name"}})


@pytest.mark.parametrize(
    ("function", "error", "says"),
    [
        (has_a_typo, KeyError, "sepc"),
        (counts_for_ever, NeverRests, "when=ignore_status"),
        (creates_for_ever, NeverRests, "never rests"),
        (returns_zero, NeverRests, "keeps returning 0"),
        (returns_a_status, TypeError, "use client.set_status"),
        (is_not_async, TypeError, "must be an async function"),
        (reads_what_is_not_cached, LookupError, "owns, watches or reads"),
        (reads_an_unknown_index, LookupError, "no index 'colour': declare it"),
        (times_out_by_itself, TimeoutError, "^\nRaised while"),
        (is_always_refused, ApiError, "Not a name"),
    ],
)
async def test_a_bug_fails_the_test_and_shows_where(cluster, function, error, says):
    widget(cluster.api)
    with pytest.raises(error, match=says) as caught:
        async with running(cluster.backend, function, owns=[MAPS]):
            await cluster.run_until_idle()
    assert function.__name__ in "".join(traceback.format_exception(caught.value))


async def test_a_bug_in_a_predicate_fails_the_test(cluster):
    widget(cluster.api)
    with pytest.raises(TypeError, match="NoneType"):
        async with running(cluster.backend, Calls(), when=lambda old, new: old["spec"]):
            await cluster.run_until_idle()


async def test_a_bug_fails_a_test_with_faults_too(cluster):
    widget(cluster.api)
    async with Chaos(cluster) as chaos:
        chaos.start(lambda backend: hold(running(backend, has_a_typo)))
        with pytest.raises(KeyError, match="sepc"):
            await cluster.run_until_idle()


async def test_a_crash_inside_gather_is_no_bug(cluster):
    async def create_all(obj, client):
        missing = [name for name in "abc" if name not in client.owned(MAPS)]
        await asyncio.gather(*(client.create(MAPS, {"metadata": {"name": n}}) for n in missing))

    widget(cluster.api)
    async with Chaos(cluster) as chaos:
        chaos.once("crash_before", "create", MAPS)
        process = chaos.start(lambda backend: hold(running(backend, create_all, owns=[MAPS])))
        await cluster.run_until_idle()
    assert (process.starts, names(cluster.api, MAPS)) == (2, ["a", "b", "c"])


async def test_events_and_pods_are_found_by_a_custom_owner(cluster):
    async def start(obj, client):
        if not client.owned(PODS):
            spec = {"containers": [{"name": "main", "image": "worker"}], "restartPolicy": "Never"}
            await client.create(PODS, {"metadata": {"name": obj["metadata"]["name"]}, "spec": spec})
            client.event("Normal", "Started", obj["metadata"]["name"])

    stored = widget(cluster.api, "a")
    manifest = widget(cluster.api, "b") | {"metadata": {"name": "b"}}
    async with running(cluster.backend, start, owns=[PODS]):
        await cluster.run_until_idle()
    for owner, name in (stored, "a"), (manifest, "b"):
        assert [each["message"] for each in cluster.events(owner)] == [name]
        assert [each["metadata"]["name"] for each in cluster.pods(owner)] == [name]


# Finalizers


async def hold(manager):
    async with manager:
        await asyncio.Future()


async def test_the_finalizer_comes_before_any_work_and_goes_after_the_clean_up(cluster):
    seen, delays = [], [None, 20]

    async def note(obj, client):
        seen.append(cluster.api.get(WIDGETS, "default", "w")["metadata"]["finalizers"])
        return delays.pop() if "deletionTimestamp" in obj["metadata"] else None

    obj = widget(cluster.api)
    await cluster.patch(obj, {"metadata": {"finalizers": ["example.com/other"]}})
    finalizer = Finalizer("example.com/mine", note)
    async with running(cluster.backend, note, finalizer=finalizer, when=lambda old, _: not old):
        await cluster.run_until_idle()
        await cluster.delete(obj)
        await cluster.run_until_idle()
    assert seen == [["example.com/other", "example.com/mine"]] * 3
    left = cluster.api.get(WIDGETS, "default", "w")["metadata"]["finalizers"]
    assert (left, cluster.clock.monotonic()) == (["example.com/other"], 20)


async def test_the_clean_up_runs_again_after_a_crash(cluster):
    finalizer = Finalizer("example.com/mine", clean_ups := Calls())
    async with Chaos(cluster) as chaos:
        chaos.start(lambda backend: hold(running(backend, Calls(), finalizer=finalizer)))
        obj = widget(cluster.api)
        await cluster.run_until_idle()
        chaos.once("crash_before", "patch")
        await cluster.delete(obj)
        await cluster.run_until_idle()
    assert (clean_ups, names(cluster.api, WIDGETS)) == (["w", "w"], [])


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (lambda: Reconciler("widgets", Calls()), "give a Resource"),
        (lambda: Reconciler(WIDGETS, Calls(), watches=[MAPS]), "takes Watched"),
        (lambda: Reconciler(WIDGETS, Calls(), owns=[NAMESPACES]), "cannot own namespaces"),
        (lambda: Reconciler(WIDGETS, Calls(), workers=0), "at least 1"),
        (lambda: Reconciler(WIDGETS, Calls(), timeout=0), "seconds above 0"),
        (lambda: Reconciler(WIDGETS, Calls(), owns=MAPS), "owns takes a list"),
        (lambda: Reconciler(WIDGETS, Calls(), when=True), "when must be a function"),
        (lambda: Reconciler(WIDGETS, Calls(), finalizer="a.io/b"), "takes Finalizer"),
        (lambda: Reconciler(WIDGETS, Calls(), expected_errors=[KeyError]), "takes a tuple"),
        (lambda: Watched(MAPS), "either keys=, find= or named_by="),
        (lambda: Finalizer("mine", Calls()), "looks like example.com/name"),
    ],
)
def test_a_bad_declaration_is_refused(make, says):
    with pytest.raises((TypeError, ValueError), match=says):
        make()


async def test_a_misspelt_kind_is_named(cluster):
    widget(cluster.api)
    misspelt = Resource("example.com", "v1", "widgets", "Widgit")
    with pytest.raises(ValueError, match="is Widget, not Widgit"):
        async with Manager(cluster.backend, Reconciler(misspelt, Calls())):
            await cluster.run_until_idle()


async def test_awaiting_something_cancelled_fails_the_test(cluster):
    async def careless(obj, client):
        (abandoned := asyncio.Future()).cancel()
        await abandoned

    widget(cluster.api)
    with pytest.raises(RuntimeError, match=r"careless .* awaited something cancelled"):
        async with running(cluster.backend, careless):
            await cluster.run_until_idle(timeout=10)


async def test_a_failure_that_is_no_exception_is_not_lost(cluster):
    async def strict(obj, client):
        pytest.fail("not to be called")

    widget(cluster.api)
    with pytest.raises(BaseExceptionGroup) as raised:
        async with running(cluster.backend, strict):
            await cluster.run_until_idle()
    assert raised.group_contains(pytest.fail.Exception, match="not to be called")


@pytest.mark.parametrize("given", ["a-name", None])
async def test_a_write_needs_the_object_that_was_read(cluster, given):
    widget(cluster.api)
    with pytest.raises(TypeError, match="give the ConfigMap itself"):
        async with running(cluster.backend, lambda _, client: client.delete(MAPS, given)):
            await cluster.run_until_idle()
