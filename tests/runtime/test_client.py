"""What a reconciler reads and writes, and that it reads its own writes."""

import asyncio

import pytest

from jobcore import SECRETS, ApiError
from jobcore.runtime import (
    Manager,
    Reconciler,
    find_condition,
    owned_by,
)
from jobcore.runtime.objects import conditions_with
from jobcore_fake import FakeCluster
from jobcore_fake.faults import Chaos, Faults
from tests.runtime.support import MAPS, WIDGETS, RequiredVerbsOnly, install_widgets, names, widget
from tests.support.tap import Tap, failing


def running(backend, function, **options):
    return Manager(backend, Reconciler(WIDGETS, function, **({"owns": [MAPS]} | options)))


async def run_once(cluster, function, backend=None, **options):
    """Runs the function on one Widget, and returns its result."""
    results = []

    async def once(obj, client):
        if not results:
            results.append(None)
            results[0] = await function(obj, client)

    widget(cluster.api)
    async with running(backend or cluster.backend, once, **options):
        await cluster.run_until_idle()
    return results[0]


async def keep_three(obj, client):
    for _ in range(3 - len(client.owned(MAPS))):
        await client.create(MAPS, {"metadata": {"generateName": "part-"}})


async def keep_three_for_ever(backend):
    async with running(backend, keep_three):
        await asyncio.Future()


async def test_a_child_is_not_made_again_while_the_watch_lags(cluster):
    tap = Tap(cluster.api)
    tap.hold_watch(MAPS)
    async with running(tap, keep_three):
        for size in range(5):
            widget(cluster.api, size=size)
            await cluster.advance(1)
    assert len(tap.times("create", MAPS)) == len(names(cluster.api, MAPS)) == 3


@pytest.mark.parametrize("skip", [0, 2])
@pytest.mark.parametrize("crash", [False, True])
@pytest.mark.parametrize("fault", ["late_write", "lost_reply", "crash_after", "slow_write"])
async def test_a_create_with_no_answer_makes_no_extra_child(cluster, fault, crash, skip):
    widget(cluster.api)
    async with Chaos(cluster) as chaos:
        chaos.once(fault, "create", MAPS, skip=skip, seconds=30)
        process = chaos.start(keep_three_for_ever)
        await cluster.advance(0)
        if crash:
            process.crash()
        await cluster.run_until_idle()
    assert fault in [each.fault for each in chaos.injected]
    assert len(names(cluster.api, MAPS)) == 3


@pytest.mark.parametrize("seed", range(8))
async def test_two_rivals_under_every_fault_make_no_extra_child(cluster, seed):
    widget(cluster.api, "a")
    widget(cluster.api, "b")
    async with Chaos(cluster, Faults.everything(0.08), seed=seed) as chaos:
        chaos.start(keep_three_for_ever)
        chaos.start(keep_three_for_ever)
        await cluster.advance(600)
        chaos.calm()
        await cluster.run_until_idle()
    assert len(names(cluster.api, MAPS)) == 6


async def test_a_late_create_is_repeated_under_its_own_name_though_an_earlier_is_free(cluster):
    async def replace_the_first(obj, client):
        children = client.owned(MAPS).values()
        if old := [child for child in children if child["data"]["size"] != obj["spec"]["size"]]:
            try:
                await client.create(MAPS, {"metadata": {"generateName": "x-"}, "data": obj["spec"]})
            finally:
                await client.delete(MAPS, old[0])
        elif not children:
            await client.create(MAPS, {"metadata": {"generateName": "x-"}, "data": obj["spec"]})

    async def main(backend):
        async with running(backend, replace_the_first):
            await asyncio.Future()

    created = []
    cluster.api.subscribe(MAPS, lambda kind, *_: created.append(kind == "ADDED"))
    widget(cluster.api, size="1")
    async with Chaos(cluster) as chaos:
        chaos.once("late_write", "create", MAPS, skip=1, seconds=30)
        chaos.start(main)
        await cluster.advance(1)
        widget(cluster.api, size="2")
        await cluster.run_until_idle()
    assert sum(created) == 2


async def test_a_deleted_child_is_gone_from_the_cache_at_once(cluster):
    tap = Tap(cluster.api)
    tap.hold_watch(MAPS)

    async def create_and_delete(obj, client):
        child = await client.create(MAPS, {"metadata": {"name": "m"}})
        before = list(client.owned(MAPS))
        await client.delete(MAPS, child)
        await client.delete(MAPS, child)
        return before, client.get(MAPS, "m")

    assert await run_once(cluster, create_and_delete, tap) == (["m"], None)


async def test_one_reader_cannot_change_an_object_for_another(cluster):
    async def scribble(obj, client):
        obj["spec"]["scribbled"] = True
        client.get(WIDGETS, "w")["spec"]["scribbled"] = True
        await client.set_status(seen=True)
        return client.list(WIDGETS)[0]["spec"]

    assert await run_once(cluster, scribble) == {}


async def test_reads_by_label_and_by_index(cluster):
    for name, colour in ("a", "red"), ("b", "blue"):
        body = {"metadata": {"name": name, "labels": {"colour": colour}}, "data": {colour: ""}}
        cluster.api.create(MAPS, "default", body)

    async def read(obj, client):
        found = client.list(MAPS, labels={"colour": "red"}) + client.by_index(MAPS, "keys", "blue")
        return [each["metadata"]["name"] for each in found], client.list(MAPS, "elsewhere")

    indexes = {MAPS: {"keys": lambda config: config["data"]}}
    assert await run_once(cluster, read, indexes=indexes) == (["a", "b"], [])


async def test_apply_and_replace(cluster):
    async def write(obj, client):
        await client.apply(MAPS, {"metadata": {"name": "m"}, "data": {"a": "1", "b": "1"}})
        await client.apply(MAPS, {"metadata": {"name": "m"}, "data": {"a": "2"}})
        child = client.owned(MAPS)["m"]
        child["data"]["c"] = "3"
        await client.replace(MAPS, child)
        with pytest.raises(ApiError) as stale:
            await client.replace(MAPS, child)
        return client.get(MAPS, "m")["data"], stale.value.code

    assert await run_once(cluster, write) == ({"a": "2", "c": "3"}, 409)


@pytest.mark.parametrize("adopt", [False, True])
async def test_apply_takes_no_child_from_another_owner(cluster, adopt):
    rival = widget(cluster.api, "z")
    cluster.api.create(MAPS, "default", owned_by({"metadata": {"name": "m"}}, rival))

    async def take(obj, client):
        with pytest.raises(ApiError, match="another Widget, z, controls it") as refused:
            await client.apply(MAPS, {"metadata": {"name": "m"}}, adopt=adopt)
        return refused.value.code

    assert await run_once(cluster, take) == 409


def apply_m(client, **options):
    return client.apply(MAPS, {"metadata": {"name": "m"}, "data": {"ours": "1"}}, **options)


def create_m(api):
    return api.create(MAPS, "default", {"metadata": {"name": "m"}, "data": {"theirs": "1"}})


@pytest.mark.parametrize("cached", [True, False])
async def test_apply_leaves_alone_an_object_that_nobody_owns(cluster, cached):
    tap, obj = Tap(cluster.api), widget(cluster.api)
    theirs = create_m(cluster.api) if cached else None
    tap.hold_watch(MAPS)

    async def apply_later(obj, client):
        await client.clock.sleep(1)
        await apply_m(client)

    async with running(tap, apply_later):
        theirs = theirs or create_m(cluster.api)
        await cluster.advance(10)
        assert "pass adopt=True" in cluster.events(obj)[0]["message"]
        await cluster.delete(obj)
    assert (names(cluster.api, MAPS), cluster.api.get(MAPS, "default", "m")) == (["m"], theirs)


async def test_apply_with_an_owner_given_by_hand_seizes_nothing(cluster):
    cluster.api.create(SECRETS, "default", {"metadata": {"name": "theirs"}})

    async def apply(obj, client):
        theirs, mine = (owned_by({"metadata": {"name": name}}, obj) for name in ("theirs", "mine"))
        with pytest.raises(ApiError, match="does not own it"):
            await client.apply(SECRETS, theirs)
        await client.apply(SECRETS, mine)
        await client.apply(SECRETS, mine)
        return await client.apply(SECRETS, theirs, adopt=True)

    assert (await run_once(cluster, apply))["metadata"]["ownerReferences"][0]["name"] == "w"


async def test_apply_adopts_when_asked(cluster):
    create_m(cluster.api)

    async def adopt(obj, client):
        await apply_m(client, adopt=True)
        with pytest.raises(ValueError, match="to the Reconciler's owns"):
            await client.apply(WIDGETS, {"metadata": {"name": "other"}}, adopt=True)
        return client.owned(MAPS)["m"]["data"]

    assert await run_once(cluster, adopt) == {"theirs": "1", "ours": "1"}


async def test_apply_does_not_take_back_a_child_that_was_released_unseen(cluster):
    tap = Tap(cluster.api)
    tap.hold_watch(MAPS)

    async def apply_twice(obj, client):
        await apply_m(client)
        cluster.api.patch(MAPS, "default", "m", {"metadata": {"ownerReferences": None}})
        with pytest.raises(ApiError, match="does not own it"):
            await apply_m(client)

    await run_once(cluster, apply_twice, tap)
    assert "ownerReferences" not in cluster.api.get(MAPS, "default", "m")["metadata"]


async def test_apply_succeeds_on_a_child_that_changed_or_went_unseen(cluster):
    tap = Tap(cluster.api)
    tap.hold_watch(MAPS)

    async def apply_thrice(obj, client):
        await apply_m(client)
        cluster.api.patch(MAPS, "default", "m", {"data": {"theirs": "1"}})
        changed = await apply_m(client)
        cluster.api.delete(MAPS, "default", "m")
        return changed["data"], (await apply_m(client))["data"]

    assert await run_once(cluster, apply_thrice, tap) == (
        {"ours": "1", "theirs": "1"},
        {"ours": "1"},
    )


async def test_applying_to_its_own_object_neither_owns_it_nor_brings_it_back(cluster):
    async def label(obj, client):
        body = {"metadata": {"name": "w", "labels": {"a": "b"}}}
        labelled = await client.apply(WIDGETS, body)
        cluster.api.delete(WIDGETS, "default", "w")
        with pytest.raises(ApiError, match="no existing object was found"):
            await client.apply(WIDGETS, body)
        return labelled["metadata"]

    assert "ownerReferences" not in await run_once(cluster, label, owns=[WIDGETS])
    assert names(cluster.api, WIDGETS) == []


@pytest.mark.parametrize(
    ("refusal", "cure"),
    [
        ('User "u" cannot create resource "configmaps" in API group ""', "create on configmaps"),
        (
            'User "u" cannot update resource "as/status" in API group "b.io"',
            "update on as.b.io/status",
        ),
        ("refers to a resource you can't set finalizers on", f"update on {WIDGETS}/finalizers"),
        ("cannot set an ownerRef on a resource you can't delete", "delete on configmaps"),
        ("unable to create new content in namespace a because it is being terminated", None),
        ("exceeded quota: q, requested: configmaps=1", None),
        ("ValidatingAdmissionPolicy 'v' with binding 'v' denied request: no", None),
    ],
)
async def test_a_forbidden_write_names_a_right_only_if_one_is_missing(cluster, refusal, cure):
    tap = Tap(cluster.api)
    tap.before = failing("create", MAPS, ApiError(403, "Forbidden", refusal))

    async def create(obj, client):
        with pytest.raises(ApiError) as caught:
            await client.create(MAPS, {"metadata": {"name": "m"}})
        return str(caught.value)

    assert await run_once(cluster, create, tap) == (f"{refusal}: grant {cure}" if cure else refusal)


async def test_a_backend_without_apply_runs_reconcilers_and_says_what_it_lacks(cluster):
    async def write(obj, client):
        with pytest.raises(TypeError, match=r"no apply\(\).*create\(\) and patch\(\)"):
            await client.apply(MAPS, {"metadata": {"name": "m"}})
        with pytest.raises(TypeError, match=r"no replace\(\)"):
            await client.replace(WIDGETS, obj)
        await keep_three(obj, client)

    await run_once(cluster, write, RequiredVerbsOnly(cluster.backend))
    assert len(names(cluster.api, MAPS)) == 3


async def test_a_status_from_a_stale_view_is_refused_and_the_view_is_mended(cluster):
    async def copy_size(obj, client):
        await client.set_status(size=obj["spec"]["size"])

    tap, sizes = Tap(cluster.api), []
    widget(cluster.api, size=1)
    tap.hold_watch(WIDGETS)
    tap.before = lambda verb, *_: verb == "update_status" and widget(cluster.api, size=2)
    cluster.api.subscribe(WIDGETS, lambda *change: sizes.append(change[-1].get("status")))
    async with running(tap, copy_size):
        await cluster.advance(1)
    assert sizes == [None, {"size": 2}]


async def test_a_condition_follows_the_generation_and_keeps_its_transition_time(cluster):
    async def judge(obj, client):
        await client.set_condition("Big", obj["spec"]["size"] > 2, "Measured")

    seen, tap = [], Tap(cluster.api)
    async with running(tap, judge):
        for size in (1, 2, 3):
            widget(cluster.api, size=size)
            await cluster.advance(60)
            seen.append(find_condition(cluster.api.get(WIDGETS, "default", "w"), "Big"))
    assert [(c["status"], c["observedGeneration"]) for c in seen] == [
        ("False", 1),
        ("False", 2),
        ("True", 3),
    ]
    first, second, third = (each["lastTransitionTime"] for each in seen)
    assert first == second < third
    assert len(tap.times("update_status", WIDGETS)) == 3


async def test_a_crd_with_no_status_subresource_is_named(caplog):
    async with FakeCluster(controller=False) as cluster:
        install_widgets(cluster.api, status=False)
        await run_once(cluster, lambda obj, client: client.set_status(a=1))
    assert "give the CRD of widgets.example.com `subresources: {status: {}}`" in caplog.text


async def test_a_built_in_kind_with_no_status_is_not_told_to_change_its_crd(cluster, caplog):
    cluster.api.create(MAPS, "default", {"metadata": {"name": "m"}})
    async with Manager(cluster.backend, Reconciler(MAPS, lambda _, client: client.set_status(a=1))):
        await cluster.advance(0)
    assert "a ConfigMap has no status" in caplog.text


def test_helpers_refuse_what_would_go_wrong_in_silence():
    def owner(name):
        meta = {"namespace": "a", "name": name, "uid": name}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": meta}

    child = owned_by({}, owner("one"))
    assert owned_by(child, owner("one")) == child
    with pytest.raises(ValueError, match="what Pod one controls"):
        owned_by(child, owner("two"))
    with pytest.raises(ValueError, match="cannot own an object in b"):
        owned_by({"metadata": {"namespace": "b"}}, owner("one"))
    with pytest.raises(TypeError, match="True, False or None"):
        conditions_with(owner("one"), "Ready", "False", "Because", now=0)
