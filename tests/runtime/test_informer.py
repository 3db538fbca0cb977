import asyncio

import pytest

from jobcore import CONFIG_MAPS as MAPS
from jobcore import ApiError, TransportError
from jobcore.runtime import Informer
from jobcore.runtime.listing import list_pages
from jobcore_fake import FakeBackend
from jobcore_fake.api import ApiServer
from tests.support.tap import failing


def put(api, name, value, namespace="default", **metadata):
    body = {"metadata": {"name": name, **metadata}, "data": {"value": value}}
    if api.peek(MAPS, namespace, name):
        return api.patch(MAPS, namespace, name, body)
    return api.create(MAPS, namespace, body)


@pytest.fixture
def changes():
    return []


@pytest.fixture
def informer(tap, changes):
    return Informer(
        tap,
        MAPS,
        parse=lambda obj: obj["data"]["value"] or None,
        indexes={"initial": lambda value: value[0]},
        on_change=lambda *change: changes.append(change),
    )


async def test_it_lists_in_pages_and_then_follows(api, tap, clock, informer):
    for number in range(1001):
        put(api, f"m{number}", "a")
    async with informer:
        assert (len(informer.values()), len(tap.times("list", MAPS))) == (1001, 3)
        put(api, "m0", "b")
        api.delete(MAPS, "default", "m1")
        await clock.settle()
    assert (informer.get("default", "m0"), informer.get("default", "m1")) == ("b", None)
    assert len(informer.by_index("initial", "a")) == 999
    assert informer.by_index("initial", "b") == ["b"]


async def test_a_value_that_parse_drops_or_chokes_on_is_absent(api, clock, informer, changes):
    async with informer:
        api.create(MAPS, "default", {"metadata": {"name": "no-data"}})
        for value in ("a", "", "b"):
            put(api, "m", value)
        await clock.settle()
    assert changes == [(None, "a"), ("a", None), (None, "b")]


async def test_a_quiet_watch_is_renewed_without_listing(tap, clock, informer):
    async with informer:
        await clock.advance(3600)
        assert clock.idle
    assert len(tap.times("list", MAPS)) == 1
    assert len(tap.times("watch", MAPS)) >= 20


async def test_a_watch_straight_on_the_fake_sets_no_timer_and_is_reopened_if_it_ends(api, clock):
    async with Informer(FakeBackend(api), MAPS, parse=lambda obj: obj["data"]["value"]) as informer:
        await clock.advance(5)
        assert clock.next_timer(background=True) is None
        api.close_watches()
        put(api, "m", "a")
        api.compact()
        await clock.advance(5)
        assert (informer.values(), clock.next_timer(background=True)) == (["a"], None)


async def test_410_relists_and_reports_only_what_changed(api, tap, clock, informer, changes):
    for name in "abc":
        put(api, name, name)
    async with informer:
        await clock.advance(5)
        changes.clear()
        api.close_watches()
        api.delete(MAPS, "default", "a")
        put(api, "b", "B")
        api.compact()
        await clock.advance(5)
    assert (changes, len(tap.times("list", MAPS))) == ([("a", None), ("b", "B")], 2)


async def test_a_silent_connection_is_replaced(api, tap, clock, informer):
    async with informer:
        tap.hold_watch(MAPS)
        put(api, "m", "a")
        await clock.advance(196)
        assert len(tap.times("watch", MAPS)) == 2
        tap.resume_watch(MAPS)
        await clock.settle()
        assert informer.values() == ["a"]


@pytest.mark.parametrize("error", [TransportError("reset"), ApiError(429, "TooManyRequests", "")])
async def test_a_watch_that_fails_at_once_backs_off(tap, clock, informer, error):
    tap.before = failing("watch", MAPS, error)
    async with informer:
        await clock.advance(60)
    assert 5 < len(tap.times("watch", MAPS)) < 12
    assert len(tap.times("list", MAPS)) == 1


async def test_a_lagging_watch_never_undoes_a_reply(api, tap, clock, informer, changes):
    async with informer:
        tap.hold_watch(MAPS)
        put(api, "m", "a")
        informer.observe(put(api, "m", "b"))
        put(api, "m", "c")
        tap.resume_watch(MAPS)
        await clock.settle()
    assert changes == [(None, "b"), ("b", "c")]


async def test_a_late_reply_revives_nothing(api, clock, informer):
    async with informer:
        reply = put(api, "m", "a")
        api.delete(MAPS, "default", "m")
        await clock.settle()
        informer.observe(reply)
    assert informer.values() == []


async def test_the_write_that_frees_an_object_removes_it(api, tap, clock, informer, changes):
    put(api, "m", "a", finalizers=["example.com/keep"])
    async with informer:
        tap.hold_watch(MAPS)
        api.delete(MAPS, "default", "m")
        informer.observe(put(api, "m", "a", finalizers=None))
        assert informer.values() == []
        tap.resume_watch(MAPS)
        put(api, "m", "b")
        await clock.settle()
    assert changes == [(None, "a"), ("a", None), (None, "b")]


async def test_a_relist_keeps_a_reply_that_is_newer(api, tap, clock, informer, changes):
    put(api, "m", "a")
    async with informer:
        await clock.settle()
        tap.after = lambda *_: informer.observe(put(api, "m", "b"))
        tap.before = failing("watch", MAPS, ApiError(410, "Expired", "too old"), times=1)
        api.close_watches()
        await clock.advance(10)
    assert changes == [(None, "a"), ("a", "b")]


async def test_refresh_applies_the_selector(api, tap):
    put(api, "m", "a", labels={"app": "x"})
    async with Informer(tap, MAPS, namespaces=["default"], label_selector="app=x") as informer:
        tap.hold_watch(MAPS)
        put(api, "m", "a", labels={"app": "y"})
        assert await informer.refresh("default", "m") is None
        assert informer.values() == []


async def test_a_listed_object_has_its_kind_as_a_watched_one_does(api, tap):
    put(api, "m", "a")
    tap.after = lambda _, __, page: [item.pop("kind", None) for item in page["items"]]
    async with Informer(tap, MAPS) as informer:
        assert informer.get("default", "m")["kind"] == "ConfigMap"


async def test_an_object_that_leaves_the_selector_and_returns_in_a_gap_is_kept(api, tap, clock):
    put(api, "m", "a", labels={"app": "x"})
    async with Informer(tap, MAPS, label_selector="app=x") as informer:
        await clock.settle()
        api.close_watches()
        put(api, "m", "a", labels={"app": "y"})
        await informer.refresh("default", "m")
        put(api, "m", "a", labels={"app": "x"})
        api.compact()
        await clock.advance(10)
        assert len(informer.values()) == 1


async def test_refresh_takes_in_an_object_that_parse_declined_before(api, tap):
    wanted = []
    put(api, "m", "a")
    async with Informer(tap, MAPS, parse=lambda obj: obj if wanted else None) as informer:
        wanted.append(True)
        await informer.refresh("default", "m")
        assert len(informer.values()) == 1


async def test_each_handler_and_each_read_gets_its_own_copy(api, tap, clock):
    seen = []

    def scribble(old, new):
        new["data"]["value"] = "scribbled"
        raise RuntimeError

    put(api, "early", "a")
    async with Informer(tap, MAPS, on_change=scribble) as informer:
        informer.add_handler(lambda old, new: seen.append(new["data"]["value"]))
        put(api, "late", "b")
        await clock.settle()
        informer.get("default", "late")["data"].clear()
        informer.values()[1]["data"].clear()
        assert (seen, informer.get("default", "late")["data"]) == (["a", "b"], {"value": "b"})


async def test_named_indexes_file_a_value_under_many_keys(api, tap, clock):
    put(api, "m", "ab")
    put(api, "n", "bc")
    options = {"parse": lambda obj: obj["data"]["value"], "indexes": {"letter": list}}
    async with Informer(tap, MAPS, **options) as informer:
        informer.add_index("whole", lambda value: value)
        informer.add_index("chokes", lambda value: [value[2]])
        assert (informer.by_index("letter", "b"), informer.by_index("whole", "ab")) == (
            ["ab", "bc"],
            ["ab"],
        )
        put(api, "m", "ccd")
        api.delete(MAPS, "default", "n")
        await clock.settle()
        assert [informer.by_index("letter", key) for key in "abcd"] == [[], [], ["ccd"], ["ccd"]]
        assert informer.by_index("chokes", "d") == ["ccd"]
        with pytest.raises(LookupError, match=r"no index 'size' \(it has 'letter', .*add_index"):
            informer.by_index("size", 1)


def expire_every_token(verb, resource, options):
    if verb == "list" and options["continue_token"]:
        raise ApiError(410, "Expired", "the continue token is too old")


async def test_a_list_whose_tokens_expire_is_read_unpaged(api, tap, informer):
    for number in range(501):
        put(api, f"m{number}", "a")
    tap.before = expire_every_token
    async with informer:
        assert (len(informer.values()), tap.times("list", MAPS)) == (501, [0, 0, 0])
    assert [len(page["items"]) async for page in list_pages(tap, MAPS, None)] == [500, 1]


@pytest.mark.parametrize(("verb", "code"), [("list", 429), ("watch", 429), ("watch", 503)])
async def test_retry_after_is_heeded(api, tap, clock, informer, verb, code):
    tap.before = failing(verb, MAPS, ApiError(code, "", "", {"retryAfterSeconds": 40}), times=1)

    async def run():
        async with informer:
            await clock.sleep(50)

    running = asyncio.create_task(run())
    await clock.advance(100)
    await running
    assert {at for at, *_ in tap.requests} == {0, 40}


class Refused(TransportError):
    may_have_applied = False


@pytest.mark.parametrize(
    ("writes_since", "outage"),
    [(0, None), (0, "silent"), (9, Refused("")), (9, TransportError(""))],
)
async def test_a_restore_is_noticed_and_undoes_the_future(
    api, tap, clock, informer, writes_since, outage
):
    def down(*_):
        raise outage

    backup = ApiServer(clock)
    for server in (api, backup):
        put(server, "changed", "old")
        put(server, "deleted", "kept")
    async with informer:
        put(api, "changed", "future")
        await clock.advance(5)
        tap.hold_watch(MAPS)
        informer.discard(
            "default", "deleted", api.get(MAPS, "default", "deleted")["metadata"]["uid"]
        )
        for number in range(20):
            informer.observe(put(api, "created", f"future {number}"))
        tap.inner.api = backup
        if outage != "silent":
            tap.before = outage and down
            api.close_watches()
            tap.resume_watch(MAPS)
            await clock.advance(0)
        # The server's versions pass the watch's again, and one is used for other contents.
        for number in range(writes_since):
            put(backup, "other" if number else "changed", "new" * (number + 1))
        tap.before = None
        await clock.advance(200)
        tap.resume_watch(MAPS)
        put(backup, "created", "again")
        await clock.settle()
        assert sorted(informer.values()) == sorted(m["data"]["value"] for m in backup.objects(MAPS))
