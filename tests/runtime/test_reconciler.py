"""When a reconciler is called, and what happens when it fails."""

import asyncio
import traceback
from datetime import timedelta

import pytest

from jobcore import EVENTS, JOBS, NAMESPACES, ApiError, Resource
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
        Watched(MAPS, lambda config: config["data"]["for"]),
        Watched(MAPS, lambda config: [("default", config["data"]["for"])]),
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
    assert (event["reason"], event["message"]) == ("ReconcileFailed", "not yet")


async def test_objects_that_always_raise_or_hang_delay_no_other(cluster):
    async def by_name(obj, client):
        if obj["metadata"]["name"].startswith("bad"):
            raise LookupError
        if obj["metadata"]["name"] == "hangs":
            await asyncio.Future()

    calls = Calls(by_name)
    async with running(cluster.backend, calls, workers=1, expected_errors=(LookupError,)):
        for name in ("hangs", "bad-1", "bad-2"):
            widget(cluster.api, name)
        await cluster.advance(10)
        widget(cluster.api, "good")
        await cluster.advance(0)
    assert (calls[-1], calls.times[-1]) == ("good", 10)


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


async def test_outside_a_test_a_loop_that_never_rests_is_slowed(cluster, caplog):
    class Production:
        def __getattr__(self, name):
            if name == "report_bug":
                raise AttributeError(name)
            return getattr(cluster.backend, name)

    async with running(Production(), calls := Calls(counts_for_ever)):
        widget(cluster.api)
        await cluster.advance(10)
    assert len(calls) == 510
    assert "keeps waking itself" in caplog.text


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
        (lambda: Reconciler(WIDGETS, Calls(), owns=MAPS), "owns takes a list"),
        (lambda: Reconciler(WIDGETS, Calls(), when=True), "when must be a function"),
        (lambda: Reconciler(WIDGETS, Calls(), finalizer="a.io/b"), "takes Finalizer"),
        (lambda: Reconciler(WIDGETS, Calls(), expected_errors=[KeyError]), "takes a tuple"),
        (lambda: Watched(MAPS), "either keys= or named_by="),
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
