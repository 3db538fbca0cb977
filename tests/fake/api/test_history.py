"""Watches, lists of the past, and subscriptions."""

import asyncio

import pytest

from jobcore import JOBS, NAMESPACES, PODS, ApiError
from jobcore_fake.api import ApiServer
from tests.fake.api.objects import job, pod


async def drained(watch):
    watch.close()
    return [f"{change} {obj['metadata']['name']}" async for change, obj in watch]


async def test_a_watch_with_no_version_starts_with_what_exists(api):
    api.create(PODS, "default", pod("b"))
    api.create(PODS, "kube-system", pod("elsewhere"))
    api.create(PODS, "default", pod("a"))
    watch = api.watch(PODS, "default")
    api.create(PODS, "kube-system", pod("later"))
    api.create(PODS, "default", pod("c"))
    assert await drained(watch) == ["ADDED a", "ADDED b", "ADDED c"]


async def test_history_is_bounded(clock):
    api = ApiServer(clock, history=2)
    first, second, *_ = (
        api.create(PODS, "default", pod(name))["metadata"]["resourceVersion"] for name in "abcd"
    )
    assert await drained(api.watch(PODS, resource_version=second)) == ["ADDED c", "ADDED d"]
    assert await drained(api.watch(JOBS, resource_version=first)) == []
    with pytest.raises(ApiError, match="too old") as caught:
        await drained(api.watch(PODS, resource_version=first))
    assert (caught.value.code, caught.value.reason) == (410, "Expired")


def test_a_list_can_show_any_version_in_the_history(api):
    states = {}
    for write in (
        lambda: api.create(PODS, "default", pod("a")),
        lambda: api.create(PODS, "default", pod("b")),
        lambda: api.patch(PODS, "default", "a", {"metadata": {"labels": {"x": "1"}}}),
        lambda: api.delete(PODS, "default", "a"),
        lambda: api.create(PODS, "default", pod("a")),
    ):
        write()
        states[str(api.resource_version)] = api.list(PODS)
    assert {version: api.list(PODS, resource_version=version) for version in states} == states
    with pytest.raises(ApiError, match="Too large resource version"):
        api.list(PODS, resource_version=str(api.resource_version + 1))


def test_a_page_token_can_be_used_again_until_it_expires(api):
    for name in "abc":
        api.create(PODS, "default", pod(name))
    first = api.list(PODS, limit=1)["metadata"]
    api.delete(PODS, "default", "b")
    pages = [api.list(PODS, continue_token=first["continue"]) for _ in range(2)]
    assert first["remainingItemCount"] == len(pages[0]["items"]) == 2
    assert pages[0] == pages[1]
    api.compact()
    with pytest.raises(ApiError) as caught:
        api.list(PODS, continue_token=first["continue"])
    assert caught.value.code == 410


async def test_a_quiet_watch_gets_bookmarks_and_ends_without_keeping_the_clock_busy(api, clock):
    async def read(watch):
        return [(clock.monotonic(), *event) async for event in watch]

    plain = asyncio.create_task(read(api.watch(PODS, timeout=90, bookmarks=False)))
    marked = asyncio.create_task(read(api.watch(PODS, timeout=90)))
    version = api.create(JOBS, "default", job())["metadata"]["resourceVersion"]
    assert clock.idle
    await clock.advance(90)
    bookmark = {"kind": "Pod", "apiVersion": "v1", "metadata": {"resourceVersion": version}}
    assert marked.result() == [(60, "BOOKMARK", bookmark), (90, "BOOKMARK", bookmark)]
    assert plain.result() == []
    assert clock.next_timer(background=True) is None


def test_subscribers_see_nested_writes_in_one_order(api):
    seen = []
    api.subscribe(JOBS, lambda *_: api.create(PODS, "default", pod()))
    stop = api.subscribe(
        None, lambda change, of, old, new: seen.append((change, of, bool(old), bool(new)))
    )
    api.create(JOBS, "default", job())
    api.delete(PODS, "default", "a")
    stop()
    api.create(NAMESPACES, None, {"metadata": {"name": "unseen"}})
    assert seen == [
        ("ADDED", JOBS, False, True),
        ("ADDED", PODS, False, True),
        ("MODIFIED", PODS, True, True),
        ("DELETED", PODS, True, False),
    ]
