"""CronJobs on virtual time. The cluster's clock starts at midnight on 1 January 2026."""

import pytest

from jobcore import CRON_JOBS, JOBS
from jobcore.model.wire import format_time
from jobcore_fake import Run, StuckError
from tests.fake.workloads.manifests import cron_job

HOUR, DAY = 3600, 86_400


def starts(cluster):
    """The hours at which Jobs were created."""
    return [entry.time / HOUR for entry in cluster.timeline if entry.kind == "job-created"]


async def test_a_month_of_nightly_jobs_leaves_only_the_history(cluster):
    cluster.script(1, where=lambda _: format_time(cluster.clock.now())[8:10] in ("05", "06"))
    await cluster.submit(cron_job())
    await cluster.advance(31 * DAY)
    assert starts(cluster) == [24 * day + 3 for day in range(31)]
    left = [job["metadata"]["creationTimestamp"][:10] for job in cluster.api.objects(JOBS)]
    assert left == ["2026-01-06", "2026-01-29", "2026-01-30", "2026-01-31"]
    assert cluster.api.get(CRON_JOBS, "default", "web")["status"] == {
        "lastScheduleTime": "2026-01-31T03:00:00Z",
        "lastSuccessfulTime": "2026-01-31T03:00:01Z",
    }
    assert not [event for event in cluster.events() if "combined" in event["message"]]


async def test_the_next_run_does_not_keep_the_cluster_from_being_idle(cluster):
    await cluster.submit(cron_job("* * * * *"))
    await cluster.run_until_idle()
    assert (cluster.clock.monotonic(), starts(cluster)) == (0, [])


async def test_a_wait_for_a_condition_goes_on_to_the_next_runs(cluster):
    await cluster.submit(cron_job())
    await cluster.run_until(lambda: len(starts(cluster)) == 2)
    await cluster.run_until_idle()
    assert (starts(cluster), cluster.clock.monotonic()) == ([3, 27], 27 * HOUR + 1)


@pytest.mark.jobcore(patience=5)
async def test_a_wait_gives_up_on_a_condition_that_no_run_meets(cluster):
    await cluster.submit(cron_job())
    with pytest.raises(StuckError, match="5 runs of CronJobs"):
        await cluster.run_until(lambda: False)


@pytest.mark.parametrize(
    ("spec", "hours", "active"),
    [
        ({"concurrencyPolicy": "Allow"}, [1, 2, 3, 4], 2),
        ({"concurrencyPolicy": "Replace"}, [1, 2, 3, 4], 1),
        ({"concurrencyPolicy": "Forbid"}, [1, 2.5, 4], 1),
        ({"concurrencyPolicy": "Forbid", "startingDeadlineSeconds": 600}, [1, 3], 1),
        ({"startingDeadlineSeconds": 0}, [], 0),
    ],
)
async def test_a_job_that_outlasts_the_gap(cluster, spec, hours, active):
    cluster.script(Run(0, 1.5 * HOUR))
    await cluster.submit(cron_job("@hourly", **spec))
    await cluster.advance(4.25 * HOUR)
    assert starts(cluster) == hours
    assert len(cluster.api.get(CRON_JOBS, "default", "web")["status"].get("active", ())) == active


async def test_resuming_makes_up_for_only_the_latest_run(cluster):
    created = await cluster.submit(cron_job("@hourly", suspend=True))
    await cluster.advance(5.5 * HOUR)
    await cluster.patch(created, {"spec": {"suspend": False}})
    await cluster.advance(HOUR)
    assert starts(cluster) == [5.5, 6]


async def test_a_new_schedule_waits_for_its_next_run(cluster):
    created = await cluster.submit(cron_job("@yearly"))
    await cluster.advance(5.5 * HOUR)
    await cluster.patch(created, {"spec": {"schedule": "@hourly"}})
    await cluster.advance(HOUR)
    assert starts(cluster) == [6]


async def test_a_refused_job_is_created_once_the_quota_allows(cluster):
    spec = {"hard": {"count/jobs.batch": "0"}}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": spec}
    await cluster.submit(quota)
    created = await cluster.submit(cron_job())
    await cluster.advance(4 * HOUR)
    assert [event["reason"] for event in cluster.events(created)] == ["FailedCreate"]
    await cluster.delete(quota)
    assert starts(cluster) == [4]


@pytest.mark.jobcore(controller=False)
async def test_it_fires_without_a_job_controller(cluster):
    await cluster.submit(cron_job())
    await cluster.advance(DAY)
    assert (starts(cluster), cluster.pods()) == ([3], [])
