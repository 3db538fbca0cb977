"""Bugs reported against the built-in controller, by their number in kubernetes/kubernetes."""

import asyncio

import pytest

from jobcore import JOBS, NAMESPACES, PODS, ApiError, Controller
from jobcore_fake import FOREVER, FakeCluster, ImageError, Run, Unschedulable
from jobcore_fake.api import QUOTAS
from tests.support.jobs import conditions, manifest, remove, report
from tests.support.tap import Tap, failing

TIMEOUT = ApiError(504, "Timeout", "the request timed out")
WAITING = "jobcore.dev/Waiting"
SETUP = {"name": "setup", "image": "busybox"}


def held(cluster):
    return [pod for pod in cluster.pods() if pod["metadata"].get("finalizers")]


async def test_62382_unrelated_pod_events_leave_the_delays_alone(cluster, tap, births):
    cluster.script(Run(1, duration=1))
    async with Controller(tap):
        await cluster.submit(manifest(backoffLimit=3))
        for second in range(100):
            await cluster.patch(cluster.pods()[0], {"metadata": {"labels": {"n": str(second)}}})
            await cluster.advance(1)
    assert births == [0, 11, 32, 73]
    assert conditions(cluster.job("job"))["Failed"] == "BackoffLimitExceeded"


async def test_59918_a_success_shows_at_once_during_a_backoff(cluster, tap):
    cluster.script(Run(1, duration=1), Run(0, duration=3), Run(duration=FOREVER))
    async with Controller(tap):
        await cluster.submit(manifest(completions=2, parallelism=2))
        await cluster.advance(3)
        assert cluster.job("job")["status"]["succeeded"] == 1


@pytest.mark.parametrize("container", ["main", "setup"])
async def test_54870_restarts_count_against_the_limit(cluster, tap, births, container):
    cluster.script(1, container=container)
    pod = {"restartPolicy": "OnFailure", "initContainers": [SETUP]}
    async with Controller(tap):
        job = await cluster.run(manifest(backoffLimit=3, pod=pod))
    assert (job.reason, job["status"]["failed"], len(births)) == ("BackoffLimitExceeded", 1, 1)
    assert f"container {container} of pod job-" in job.message


async def test_27997_timeouts_create_no_further_pod(cluster, tap, births):
    cluster.script(ImageError())
    tap.after = failing("create", PODS, TIMEOUT)
    async with Controller(tap):
        tap.hold_watch(PODS)
        tap.before = failing("list", PODS, TIMEOUT)
        await cluster.submit(manifest(completions=9, parallelism=2))
        await cluster.advance(3600)
        tap.before = None
        await cluster.advance(3600)
    assert len(births) == 2


async def test_105200_a_lagging_pod_watch_counts_no_pod_twice(cluster, tap):
    cluster.script(Run(duration=1), Run(duration=FOREVER))
    tap.before = lambda verb, resource, _: verb == "patch" and tap.hold_watch(PODS)
    async with Controller(tap):
        await cluster.submit(manifest(completions=3))
        for second in range(5):
            await cluster.advance(1)
            await cluster.patch("job", {"metadata": {"labels": {"n": str(second)}}})
        tap.resume_watch(PODS)
        await cluster.advance(1)
    assert cluster.job("job")["status"]["succeeded"] == 1


async def test_130103_a_lagging_job_watch_runs_nothing_twice(cluster, tap, births):
    async with Controller(tap):
        await cluster.submit(manifest())
        tap.hold_watch(JOBS)
        tap.after = failing("update_status", JOBS, TIMEOUT)
        await cluster.advance(60)
    assert (cluster.job("job").outcome, len(births)) == ("Complete", 1)


async def test_91235_pods_that_are_collected_at_once_still_count(cluster, tap, births):
    def collect(_, __, old, new):
        if new and new["status"]["phase"] == "Succeeded":
            remove(cluster.api, new)

    cluster.api.subscribe(PODS, collect)
    async with Controller(tap):
        job = await cluster.run(manifest(completions=20, parallelism=3))
    assert (job["status"]["succeeded"], len(births), cluster.pods()) == (20, 20, [])


@pytest.mark.parametrize(("first", "then", "outcome"), [(0, 1, "Complete"), (1, 0, "Failed")])
@pytest.mark.parametrize("mode", ["NonIndexed", "Indexed"])
async def test_125410_the_first_result_of_a_pod_stands(first, then, outcome, mode):
    async with FakeCluster(controller=False, kubelet=False) as cluster:
        tap = Tap(cluster.api)
        async with Controller(tap):
            await cluster.submit(manifest(backoffLimit=0, completions=1, completionMode=mode))
            tap.before = failing("patch", PODS, TIMEOUT)
            for code in (first, then):
                report(cluster.api, cluster.pods()[0], code)
                await cluster.advance(5)
            tap.before = None
            job = await cluster.run_until_finished("job")
    assert job.outcome == outcome
    assert job["status"].get("succeeded", 0) + job["status"].get("failed", 0) == 1


async def test_123775_failed_waits_for_the_last_pod_to_stop(cluster, tap):
    cluster.script(Run(1, duration=1), Run(duration=FOREVER, shutdown=25))
    async with Controller(tap):
        await cluster.submit(manifest(completions=2, parallelism=2, backoffLimit=0))
        await cluster.advance(1)
        assert conditions(cluster.job("job")).keys() == {"FailureTarget"}
        await cluster.run_until_finished("job")
    assert cluster.clock.monotonic() == 26


async def test_109485_a_pod_that_lands_after_the_failure_is_removed(cluster, tap, births):
    late = []

    def delay_the_second(verb, resource, body):
        if (verb, resource) == ("create", PODS) and births:
            late.append(body)
            raise TIMEOUT

    cluster.script(Run(1, duration=1), Run(duration=FOREVER))
    tap.before = delay_the_second
    async with Controller(tap):
        await cluster.run(manifest(completions=2, parallelism=2, backoffLimit=0))
        cluster.api.create(PODS, "default", late[0])
        await cluster.run_until_idle()
    assert (len(births), len(cluster.pods()), held(cluster)) == (2, 1, [])
    assert cluster.job("job")["status"]["failed"] == 1


async def test_108297_a_deleted_namespace_goes_away(cluster, tap):
    cluster.script(Run(duration=FOREVER))
    async with Controller(tap):
        await cluster.submit(manifest(completions=3, parallelism=3), "doomed")
        cluster.api.delete(NAMESPACES, None, "doomed")
        await cluster.run_until_idle()
    assert cluster.api.peek(NAMESPACES, None, "doomed") is None


async def test_108297_a_create_in_a_deleted_namespace_is_not_retried(cluster, tap):
    details = {"causes": [{"reason": "NamespaceTerminating"}]}
    tap.before = failing("create", PODS, ApiError(403, "Forbidden", "terminating", details))
    async with Controller(tap):
        await cluster.submit(manifest())
        await cluster.advance(3600)
    assert len(tap.times("create", PODS)) == 1


async def test_141346_the_release_of_an_orphan_is_retried(cluster, tap):
    cluster.script(Run(duration=FOREVER))
    async with Controller(tap):
        await cluster.submit(manifest())
        tap.before = failing("patch", PODS, TIMEOUT, times=9)
        await cluster.delete("job")
        await cluster.advance(5)
        assert held(cluster)
        await cluster.run_until_idle()
    assert cluster.pods() == []


async def test_119378_ignored_failures_lengthen_the_delay(cluster, tap, births):
    cluster.script(Run(7, duration=1))
    rule = {"action": "Ignore", "onExitCodes": {"operator": "In", "values": [7]}}
    async with Controller(tap):
        await cluster.submit(manifest(backoffLimit=0, podFailurePolicy={"rules": [rule]}))
        await cluster.advance(100)
    assert births == [0, 11, 32, 73]
    assert "failed" not in cluster.job("job")["status"]


@pytest.mark.parametrize("server_is_old", [False, True])
async def test_134521_a_resume_is_accepted_and_restarts_the_deadline(cluster, tap, server_is_old):
    def keep_start_time(verb, resource, body):
        if verb == "update_status" and server_is_old and not body["spec"]["suspend"]:
            stored = cluster.job("job")["status"].get("startTime")
            if stored not in (None, body["status"]["startTime"]):
                raise ApiError(422, "Invalid", "status.startTime: Required value")

    cluster.script(Run(duration=FOREVER))
    tap.before = keep_start_time
    async with Controller(tap):
        await cluster.submit(manifest(activeDeadlineSeconds=30))
        for suspend, seconds in ((True, 10), (False, 90)):
            await cluster.advance(seconds)
            await cluster.patch("job", {"spec": {"suspend": suspend}})
        assert conditions(cluster.job("job")) == {}
        job = await cluster.run_until_finished("job")
    assert (job.reason, cluster.clock.monotonic()) == ("DeadlineExceeded", 130)


@pytest.mark.parametrize("restart", [False, True])
async def test_110239_the_deadline_needs_no_event(cluster, tap, restart):
    cluster.script(Run(duration=FOREVER))
    if restart:
        async with Controller(tap):
            await cluster.submit(manifest(activeDeadlineSeconds=500))
            await cluster.advance(200)
    async with Controller(tap):
        if not restart:
            await cluster.submit(manifest(activeDeadlineSeconds=500))
        job = await cluster.run_until_finished("job")
    assert (job.reason, cluster.clock.monotonic()) == ("DeadlineExceeded", 500)


async def test_142142_a_recreated_job_does_not_wait_for_the_old_one(cluster, tap):
    async def hang_once(verb, resource, _):
        if (verb, resource) == ("create", PODS):
            tap.before = None
            await asyncio.Event().wait()

    tap.before = hang_once
    async with Controller(tap):
        await cluster.submit(manifest())
        await cluster.delete("job")
        await cluster.submit(manifest())
        assert len(cluster.pods("job")) == 1


async def test_124937_the_delay_runs_from_the_end_of_a_sidecar(cluster, tap, births):
    cluster.script(Run(1, duration=1), container="main")
    cluster.script(Run(duration=FOREVER, shutdown=25), container="setup")
    pod = {"initContainers": [SETUP | {"restartPolicy": "Always"}]}
    async with Controller(tap):
        await cluster.run(manifest(backoffLimit=1, pod=pod))
    assert births == [0, 1 + 25 + 10]


async def test_45213_90124_a_refused_create_is_explained_and_retried(cluster, tap):
    quota = {"metadata": {"name": "quota"}, "spec": {"hard": {"pods": "0"}}}
    cluster.api.create(QUOTAS, "default", quota)
    async with Controller(tap):
        await cluster.submit(manifest(backoffLimit=0))
        for second in range(200):
            (waiting,) = cluster.job("job")["status"]["conditions"]
            assert (waiting["reason"], "exceeded quota" in waiting["message"]) == (
                "FailedCreate",
                True,
            )
            await cluster.patch("job", {"metadata": {"labels": {"n": str(second)}}})
            await cluster.advance(1)
        assert tap.times("create", PODS) == [0, 1, 3, 7, 15, 31, 63, 123, 183]
        cluster.api.delete(QUOTAS, "default", "quota")
        await cluster.advance(60)
    assert conditions(cluster.job("job")).keys() == {"SuccessCriteriaMet", "Complete"}


async def test_114650_a_delay_survives_a_restart_and_the_loss_of_its_pods(cluster, tap, births):
    cluster.script(Run(1, duration=1))
    async with Controller(tap):
        await cluster.submit(manifest())
        await cluster.advance(74 + 5)
    cluster.api.delete_collection(PODS, "default")
    async with Controller(tap):
        await cluster.advance(100)
    assert births == [0, 11, 32, 73, 74 + 80]


@pytest.mark.parametrize(("duration", "outcome"), [(9, "Complete"), (11, "Failed")])
async def test_46497_work_that_ended_in_time_is_complete(cluster, tap, duration, outcome):
    cluster.script(Run(duration=duration))
    async with Controller(tap):
        await cluster.submit(manifest(activeDeadlineSeconds=10))
    await cluster.advance(60)
    async with Controller(tap):
        assert (await cluster.run_until_finished("job")).outcome == outcome


@pytest.mark.parametrize(
    ("step", "reason", "kept"),
    [(ImageError(), "ImagePullBackOff", 1), (Unschedulable(), "Unschedulable", 0)],
)
async def test_101584_a_pod_that_never_starts_is_explained_and_timed_out(
    cluster, tap, step, reason, kept
):
    cluster.script(step)
    job = manifest(backoffLimit=0, annotations={"pending-timeout": "5m"}, pod={"nodeName": None})
    async with Controller(tap):
        await cluster.submit(job)
        await cluster.advance(299)
        assert conditions(cluster.job("job")) == {WAITING: reason}
        job = await cluster.run_until_finished("job")
    assert (job.outcome, WAITING in conditions(job), len(cluster.pods())) == ("Failed", False, kept)
    assert reason in job.message
    assert "PendingTimeout" in [event["reason"] for event in cluster.events()]
