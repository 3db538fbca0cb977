"""One Job's trouble, or the server's, stays where it is."""

import gc
from itertools import pairwise

import pytest

from jobcore import JOBS, PODS, ApiError, Controller, Job, Pod, TransportError
from jobcore_fake import FOREVER, Run
from tests.support.jobs import conditions, manifest
from tests.support.tap import failing

WAITING = "jobcore.dev/Waiting"


async def test_a_job_whose_writes_are_always_refused_holds_up_no_other(cluster, tap):
    def refuse(verb, resource, body):
        if verb in ("create", "update_status") and body["metadata"]["name"].startswith("bad"):
            raise ApiError(500, "InternalError", "the webhook is down")

    tap.before = refuse
    async with Controller(tap, workers=1):
        await cluster.submit(manifest("bad", completions=1000, parallelism=1000))
        assert (await cluster.run(manifest("good"))).outcome == "Complete"
        assert cluster.clock.monotonic() == 1
        await cluster.advance(600)
    assert len(tap.times("create", PODS)) < 20


async def test_a_malformed_job_holds_up_no_other(cluster, tap):
    bad = await cluster.submit(manifest("bad"))
    cluster.api.overwrite(JOBS, bad | {"status": {"completedIndexes": "x"}})
    async with Controller(tap):
        assert (await cluster.run(manifest("good"))).outcome == "Complete"
    assert len(cluster.pods()) == 1
    assert [event["reason"] for event in cluster.events("bad")] == ["InvalidStatus"]
    assert cluster.job("bad")["status"] == {"completedIndexes": "x"}


async def test_a_huge_job_takes_turns_with_a_small_one(cluster, tap):
    cluster.script(Run(duration=FOREVER))
    for job in (manifest("huge", completions=1200, parallelism=1200), manifest("small")):
        await cluster.submit(job)
    async with Controller(tap, workers=1):
        await cluster.advance(5)
    owners = [pod["metadata"]["labels"]["job-name"] for pod in cluster.pods()]
    assert (owners.index("small"), len(owners)) == (500, 1201)


async def test_an_outage_is_met_with_bounded_and_jittered_retries(cluster, tap):
    def down(*_):
        raise TransportError("connection refused")

    async with Controller(tap):
        await cluster.submit(manifest(completions=2))
        tap.before = down
        await cluster.advance(1)
        cluster.api.close_watches()
        await cluster.advance(900)
        tap.before = None
        job = await cluster.run_until_finished("job")
    assert job["status"]["succeeded"] == 2
    retries = [at for at in tap.times("update_status", JOBS) if 200 < at < 900]
    gaps = [later - earlier for earlier, later in pairwise(retries)]
    assert len(set(gaps)) > 5
    assert max(gaps) <= 60
    assert len(tap.requests) < 300


async def test_nothing_is_kept_of_jobs_that_are_gone(cluster, tap):
    def kept():
        gc.collect()
        return sum(isinstance(each, Job | Pod) for each in gc.get_objects())

    cluster.script(1, 0)
    before = kept()
    async with Controller(tap) as controller:
        for number in range(20):
            await cluster.submit(manifest(f"job-{number}", activeDeadlineSeconds=10**6))
        await cluster.advance(5)
        assert kept() > before
        for number in range(20):
            await cluster.delete(f"job-{number}")
        assert (kept(), controller._syncer.memory, cluster.clock.idle) == (before, {}, True)


async def test_entering_raises_when_the_server_refuses_to_list(tap):
    tap.before = failing("list", PODS, ApiError(403, "Forbidden", "pods is forbidden"))
    with pytest.raises(ApiError, match="pods is forbidden"):
        await Controller(tap).__aenter__()


async def test_a_webhook_that_strips_the_labels_starts_no_flood(cluster, tap, births):
    def strip(verb, resource, body):
        if (verb, resource) == ("create", PODS):
            body["metadata"]["labels"].clear()

    tap.before = strip
    async with Controller(tap):
        await cluster.submit(manifest())
        await cluster.advance(60)
    assert len(births) <= 6
    assert conditions(cluster.job("job")) == {WAITING: "FailedCreate"}


async def test_a_newer_ledger_is_reported_and_left_untouched(cluster, tap):
    job = await cluster.submit(manifest())
    ledger = {"jobcore.dev/ledger": f'{{"v": 2, "uid": "{job["metadata"]["uid"]}", "new": []}}'}
    await cluster.patch("job", {"metadata": {"annotations": ledger}})
    async with Controller(tap):
        await cluster.advance(60)
    job = cluster.job("job")
    assert (job["metadata"]["annotations"], cluster.pods()) == (ledger, [])
    assert conditions(job) == {WAITING: "UnsupportedLedger"}
    assert [(e["reason"], e["count"]) for e in cluster.events()] == [("UnsupportedLedger", 1)]


async def test_a_refused_stop_is_reported_and_retried(cluster, tap):
    cluster.script(Run(duration=FOREVER))
    tap.before = failing("patch", PODS, ApiError(403, "Forbidden", "exceeded quota"), times=3)
    async with Controller(tap):
        job = await cluster.run(
            manifest(activeDeadlineSeconds=5, annotations={"on-failure": "Stop"})
        )
    (event,) = [event for event in cluster.events() if event["reason"] == "FailedStop"]
    assert (job.outcome, len(cluster.pods()), event["count"]) == ("Failed", 1, 3)


async def test_a_backlog_delays_the_count_of_live_pods_by_a_second_at_most(cluster, tap):
    def active():
        return sum(job["status"].get("active", 0) for job in cluster.api.objects(JOBS))

    cluster.script(Run(duration=FOREVER))
    for number in range(20):
        await cluster.submit(manifest(f"job-{number}"))
    async with Controller(tap, workers=1):
        await cluster.advance(0)
        assert len(cluster.pods()) == 20 > active()
        await cluster.advance(1)
        assert active() == 20
