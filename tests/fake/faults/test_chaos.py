"""Chance, replay and bad arguments."""

import pytest

from jobcore import JOBS, Controller
from jobcore_fake import FakeCluster, SyncFakeCluster
from jobcore_fake.faults import Chaos, Faults
from tests.support.jobs import manifest


async def controller(backend):
    async with Controller(backend) as running:
        await running.run_forever()


async def storm(faults, seed, seconds=120):
    async with FakeCluster(controller=False) as cluster, Chaos(cluster, faults, seed=seed) as chaos:
        chaos.start(controller)
        await cluster.submit(manifest(completions=20, parallelism=4, backoffLimit=100))
        await cluster.advance(seconds)
        chaos.calm()
        count = len(chaos.injected)
        await cluster.run_until_finished("job")
        assert len(chaos.injected) == count
        return list(chaos.injected), str(cluster.timeline)


async def test_a_seed_replays_and_another_differs():
    first, again, other = [await storm(Faults.everything(0.02), seed) for seed in (1, 1, 2)]
    assert first == again
    assert first[0] != other[0]
    assert all(f"fault {each}" in first[1] for each in first[0])


async def test_only_the_chosen_faults_strike_and_none_lasts_too_long():
    injected, _ = await storm(Faults(lost_reply=0.2, watch_lag=0.2, longest=3), seed=0)
    assert {each.fault for each in injected} == {"lost_reply", "watch_lag"}
    assert 0 < max(each.seconds for each in injected) <= 3


async def test_disturbances_do_not_breed_without_limit():
    injected, _ = await storm(Faults(relabel_pod=1), seed=0, seconds=60)
    assert 3 < len(injected) < 200


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: Faults(conflict=10), "conflict must be a chance from 0 to 1, not 10"),
        (lambda _: Faults(pause=float("nan")), "pause must be a chance"),
        (lambda _: Faults(longest=0), "longest must be a number of seconds above 0"),
        (lambda chaos: chaos.once("lost-reply"), "fault must be one of conflict, .*lost_reply"),
        (lambda chaos: chaos.once("evict_pod"), "fault must be one of"),
        (lambda chaos: chaos.once("conflict", "put"), "verb must be one of create"),
        (lambda chaos: chaos.once("conflict", "create"), "conflict cannot strike a create"),
        (lambda chaos: chaos.once("watch_lag", "patch"), "watch_lag cannot strike a patch"),
        (lambda chaos: chaos.once("conflict", resource="pods"), "such as jobcore.PODS"),
        (lambda chaos: chaos.once("quota", resource=JOBS), "quota cannot strike jobs.batch"),
        (lambda chaos: chaos.once("conflict", skip=-1), "skip must be"),
        (lambda chaos: chaos.once("pause", seconds=-1), "seconds must be"),
        (lambda chaos: chaos.disturb("pause"), "fault must be one of evict_pod"),
        (lambda chaos: setattr(chaos, "faults", {"pause": 1}), "as Faults"),
        (lambda _: Chaos(SyncFakeCluster()), "needs an async FakeCluster"),
    ],
)
async def test_a_bad_argument_names_what_is_allowed(chaos, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(chaos)


async def test_a_disturbance_of_jobs_is_refused_if_no_owner_is_a_job(cluster):
    with pytest.raises(ValueError, match="cannot inject edit_spec, recreate_job: `owners`"):
        Chaos(cluster, Faults(edit_spec=0.1, evict_pod=0.1, recreate_job=0.1), owners=[])


@pytest.mark.parametrize("calmed", [False, True])
async def test_request_faults_that_no_process_could_meet_fail_the_block(cluster, calmed):
    async def bypass_the_faults():
        async with Chaos(cluster, Faults(throttled=1, evict_pod=1)) as chaos:
            chaos.once("lost_reply")
            await cluster.backend.create(JOBS, "default", manifest())
            if calmed:
                chaos.calm()

    with pytest.raises(RuntimeError, match=r"inject throttled, lost_reply: .*server\.chaos"):
        await bypass_the_faults()


async def test_it_must_be_entered(cluster):
    with pytest.raises(RuntimeError, match="async with"):
        Chaos(cluster).start(controller)
