"""Leaving a Controller's block releases the pods that no next controller may come for."""

import pytest

from jobcore import JOBS, PODS, ApiError, Controller, release_all_pods
from jobcore.runtime import Manager, Reconciler
from jobcore_fake import FOREVER, Run
from tests.support.jobs import manifest
from tests.support.tap import failing


def held(cluster):
    return sum(bool(pod["metadata"].get("finalizers")) for pod in cluster.api.objects(PODS))


@pytest.mark.parametrize("propagation", ["Background", "Foreground", "Orphan"])
@pytest.mark.parametrize("pods", [3, 700])
async def test_a_job_deleted_just_before_leaving_keeps_no_finalizer(
    cluster, tap, propagation, pods
):
    cluster.script(Run(duration=FOREVER))
    async with Controller(tap):
        await cluster.submit(manifest(completions=pods, parallelism=pods))
        await cluster.advance(5)
        assert held(cluster) == pods
        tap.hold_watch(JOBS)
        cluster.api.delete(JOBS, "default", "job", {"propagationPolicy": propagation})
    assert held(cluster) == 0


async def test_a_finished_job_whose_releases_were_put_off_keeps_no_finalizer(cluster, tap):
    tap.before = failing("patch", PODS, ApiError(503, "ServiceUnavailable", "later"))
    async with Controller(tap):
        await cluster.run(manifest(completions=40, parallelism=40))
        assert held(cluster) == 40
        tap.before = None
    assert held(cluster) == 0


async def test_a_running_job_keeps_its_finalizers_and_gets_no_write(cluster, tap):
    cluster.script(Run(duration=FOREVER))
    async with Controller(tap):
        await cluster.submit(manifest(completions=3, parallelism=3))
        await cluster.advance(5)
        before = cluster.job("job"), cluster.pods()
    assert (held(cluster), (cluster.job("job"), cluster.pods())) == (3, before)


async def test_a_refused_release_is_logged_and_does_not_hold_up_the_stop(cluster, tap, caplog):
    cluster.script(Run(duration=FOREVER))
    async with Controller(tap):
        await cluster.submit(manifest())
        await cluster.advance(5)
        tap.before = failing("patch", PODS, ApiError(403, "Forbidden", "pods are frozen"))
        cluster.api.delete(JOBS, "default", "job", {"propagationPolicy": "Background"})
    assert "Pods of default/job may keep their finalizer: " in caplog.text


async def test_a_pod_released_by_cleanup_is_counted_by_the_next_controller(cluster, tap, births):
    cluster.script(Run(duration=60))
    async with Controller(tap):
        await cluster.submit(manifest())
        await cluster.advance(5)
    assert await release_all_pods(tap) == 1
    await cluster.advance(120)
    async with Controller(tap):
        job = await cluster.run_until_finished("job")
    assert (job["status"]["succeeded"], len(births)) == (1, 1)


async def delete_and_leave(cluster, tap, last_words=None):
    async with Controller(tap):
        await cluster.clock.sleep(5)
        tap.hold_watch(JOBS)
        cluster.api.delete(JOBS, "default", "job", {"propagationPolicy": "Background"})
        if last_words:
            last_words()


@pytest.mark.parametrize("code", [429, 503])
async def test_a_release_that_meets_a_busy_server_is_sent_again(cluster, tap, code):
    cluster.script(Run(duration=FOREVER))
    await cluster.submit(manifest())
    tap.before = failing("patch", PODS, ApiError(code, "Busy", "later"), times=3)
    await cluster.run_until(delete_and_leave(cluster, tap))
    assert (held(cluster), len(tap.times("patch", PODS))) == (0, 4)


async def test_a_block_that_raises_keeps_no_finalizer(cluster, tap):
    cluster.script(Run(duration=FOREVER))
    await cluster.submit(manifest())
    with pytest.raises(ZeroDivisionError):
        await cluster.run_until(delete_and_leave(cluster, tap, lambda: 1 / 0))
    assert held(cluster) == 0


async def test_a_job_that_a_reconcilers_last_call_deletes_keeps_no_finalizer(cluster, tap):
    async def delete_late(job, client):
        await client.clock.sleep(8)
        await client.delete(JOBS, job)

    async def main():
        async with Manager(tap, Reconciler(JOBS, delete_late), Controller(tap)):
            await cluster.clock.sleep(1)

    cluster.script(Run(duration=FOREVER))
    await cluster.submit(manifest())
    await cluster.run_until(main())
    assert (cluster.api.count(JOBS), held(cluster)) == (0, 0)


async def test_the_jobs_of_another_controller_cost_the_stop_no_request(cluster, tap):
    cluster.script(Run(duration=FOREVER))
    async with Controller(cluster.backend), Controller(tap, managed_by="example.com/other"):
        await cluster.submit(manifest())
        await cluster.advance(5)
        before = len(tap.requests)
    assert tap.requests[before:] == []
