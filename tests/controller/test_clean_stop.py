"""Leaving a Controller's block releases the pods that no next controller may come for."""

import pytest

from jobcore import JOBS, PODS, ApiError, Controller, release_all_pods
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
