"""cancel_job never says that a Job was cancelled unless it was."""

import pytest

from jobcore import JOBS, ApiError
from jobcore.operations import JobEnded, OperationRefused, cancel_job
from jobcore_fake import FOREVER, Run
from tests.operations.support import KINDS, annotations, as_left_by_another_controller, ours
from tests.waiting.support import PIPELINE, PIPELINES, Wrapped, job

CANCEL = "jobcore.dev/cancel"


async def cancel(cluster, backend=None, **options):
    return await cluster.run_until(cancel_job(backend or cluster.backend, "work", **options))


@pytest.mark.jobcore(kind=PIPELINE)
@pytest.mark.parametrize(("make", "kind"), KINDS)
async def test_the_job_fails_and_its_logs_are_kept(cluster, make, kind):
    cluster.script(Run(duration=FOREVER, logs="so far\n", shutdown=10))
    await cluster.submit(PIPELINES)
    await cluster.submit(make())
    await cluster.advance(5)
    ended = await cancel(cluster, kind=kind, reason="wrong input", wait=True)
    assert (ended.state, ended.reason) == ("Failed", "Cancelled")
    assert "wrong input" in ended.message
    assert [cluster.logs(pod) for pod in cluster.pods()] == ["so far\n"]


async def test_asking_again_changes_nothing(cluster):
    cluster.script(Run(duration=FOREVER, shutdown=10))
    await cluster.submit(ours())
    await cluster.advance(5)
    assert (await cancel(cluster, reason="first")).state == "Running"
    assert (await cancel(cluster, reason="second")).state == "FailureTarget"
    await cluster.run_until_finished("work")
    assert (await cancel(cluster, reason="third")).state == "Failed"
    assert annotations(cluster.job("work"))[CANCEL] == "first"


async def test_a_suspended_job(cluster):
    await cluster.submit(ours(suspend=True))
    assert (await cancel(cluster, wait=True)).reason == "Cancelled"


async def test_a_ttl_of_zero_does_not_hide_the_end(cluster):
    cluster.script(Run(duration=FOREVER))
    await cluster.submit(ours(ttlSecondsAfterFinished=0))
    ended = await cancel(cluster, wait=True)
    assert (ended.state, ended.reason) == ("Failed", "Cancelled")


async def test_it_ends_the_wait_of_a_job_that_lets_its_pods_finish(cluster):
    cluster.script(1, Run(duration=FOREVER))
    finish = {"jobcore.dev/on-failure": "Finish"}
    await cluster.submit(ours(parallelism=2, backoffLimit=0, annotations=finish))
    await cluster.advance(60)
    ended = await cancel(cluster, wait=True)
    assert (ended.state, ended.reason) == ("Failed", "BackoffLimitExceeded")


@pytest.mark.parametrize(("code", "why"), [(0, "succeeded"), (1, "BackoffLimitExceeded")])
async def test_a_finished_job_is_left_alone(cluster, code, why):
    cluster.script(code)
    await cluster.run(ours(backoffLimit=0))
    with pytest.raises(JobEnded, match=why):
        await cancel(cluster)
    assert CANCEL not in annotations(cluster.job("work"))


async def test_a_job_that_succeeds_just_before_the_request(cluster):
    class Slow(Wrapped):
        async def patch(self, *arguments):
            await self.clock.sleep(10)
            return await self.inner.patch(*arguments)

    await cluster.submit(ours())
    with pytest.raises(JobEnded, match="succeeded"):
        await cancel(cluster, Slow(cluster.backend))


async def test_a_new_job_of_the_same_name_is_spared(cluster):
    class Replaced(Wrapped):
        async def patch(self, *arguments):
            cluster.api.delete(JOBS, "default", "work")
            cluster.api.create(JOBS, "default", ours(suspend=True))
            return await self.inner.patch(*arguments)

    await cluster.submit(ours(suspend=True))
    with pytest.raises(ApiError):
        await cancel(cluster, Replaced(cluster.backend))
    assert CANCEL not in annotations(cluster.job("work"))


@pytest.mark.jobcore(controller=False, kubelet=False)
@pytest.mark.parametrize(
    ("spec", "manager"), [({}, "the built-in controller"), ({"managedBy": "a.io/b"}, "a.io/b")]
)
async def test_another_controllers_job_is_refused(cluster, spec, manager):
    running = ({}, {"phase": "Running"})
    as_left_by_another_controller(cluster.api, job(**spec), {"active": 1}, [running])
    with pytest.raises(OperationRefused, match=f"run by {manager}"):
        await cancel(cluster)
    assert CANCEL not in annotations(cluster.job("work"))
    with pytest.raises(TimeoutError, match="no controller has acted on the request"):
        await cancel(cluster, force=True, wait=True, timeout=30)
    assert CANCEL in annotations(cluster.job("work"))


@pytest.mark.jobcore(managed_by="acme.example/jobs")
async def test_jobcore_is_known_by_its_pods_under_any_name(cluster):
    cluster.script(Run(duration=FOREVER))
    await cluster.submit(job(managedBy="acme.example/jobs"))
    assert (await cancel(cluster, wait=True)).reason == "Cancelled"


async def test_a_reason_that_is_too_long(cluster):
    with pytest.raises(ValueError, match="has 501 characters, and may have 500"):
        await cancel(cluster, reason="x" * 501)
