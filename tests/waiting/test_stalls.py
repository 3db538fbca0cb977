"""A wait says why a Job is not moving, even where no controller has said so."""

import pytest

from jobcore import EVENTS, ApiError, Controller, JobKind
from jobcore_fake import FOREVER, ImageError, Run, Unschedulable
from tests.waiting.support import (
    PIPELINE,
    PIPELINES,
    Wrapped,
    batch_job,
    job,
    pipeline,
    quota,
    start_waiting,
    wait,
)


@pytest.fixture
def cluster(jobcore_cluster):
    return jobcore_cluster


@pytest.mark.parametrize("timeout", [0, 60])
@pytest.mark.parametrize("room", [0, 2])
async def test_refused_pods_are_found_in_the_events(cluster, room, timeout):
    cluster.script(Run(duration=FOREVER))
    await cluster.submit(quota(room))
    stored = await cluster.submit(job(parallelism=3))
    await cluster.advance(30)
    assert "conditions" not in cluster.job(stored)["status"]
    waiting = (await wait(cluster, timeout=timeout)).job.waiting
    assert waiting.startswith("FailedCreate: ")
    assert "exceeded quota" in waiting


async def test_a_refusal_that_is_over_is_withdrawn(cluster):
    cluster.script(Run(1, duration=100), Run(duration=FOREVER))
    limit = await cluster.submit(quota(0))
    await cluster.submit(job(annotations={"jobcore.dev/backoff-base": "10m"}))
    steps = []
    waiting = start_waiting(cluster.backend, timeout=300, on_progress=steps.append)
    await cluster.advance(20)
    assert steps[-1].job.waiting.startswith("FailedCreate")
    await cluster.delete(limit)
    # The Job lacks a pod again, but because one has failed.
    result = await cluster.run_until(waiting)
    assert (result.job.failed, result.job.active, result.job.waiting_reason) == (1, 0, "Backoff")


@pytest.mark.parametrize("step", [ImageError(), Unschedulable()])
async def test_a_pod_that_cannot_start(cluster, step):
    cluster.script(step)
    await cluster.submit(job())
    result = await wait(cluster, timeout=30)
    assert result.job.waiting.startswith(f"{result.pods[0].reason}: Pod {result.pods[0].name}")


@pytest.mark.jobcore(controller=False)
@pytest.mark.parametrize(
    ("manifest", "advice"),
    [
        (job(managedBy="jobcore.dev/controler"), "spec.managedBy jobcore.dev/controler"),
        (job(suspend=True), "kube-controller-manager"),
        (batch_job(), "batchjobs.jobcore.dev"),
    ],
)
async def test_a_job_that_no_controller_has_started(cluster, manifest, advice):
    await cluster.submit(manifest)
    assert (await wait(cluster, timeout=5)).job.waiting == ""
    waiting = (await wait(cluster, timeout=10)).job.waiting
    assert waiting.startswith("NoController: ")
    assert advice in waiting


@pytest.mark.jobcore(controller=False)
async def test_a_controller_that_has_stopped(cluster):
    cluster.script(Run(duration=30))
    async with Controller(cluster.backend):
        await cluster.submit(job(managedBy="jobcore.dev/controller"))
        await cluster.advance(5)
    assert (await wait(cluster, timeout=60)).job.waiting == ""
    assert (await wait(cluster, timeout=60)).job.waiting.startswith("NoController: Pods have ended")


@pytest.mark.jobcore(kind=PIPELINE)
async def test_a_status_field_that_was_not_given(cluster):
    await cluster.submit(PIPELINES)
    await cluster.run(pipeline())
    result = await wait(cluster, kind=JobKind(PIPELINE.resource), timeout=1)
    assert result.job.waiting == "StatusNotFound: Its pods say that its status field is job"


@pytest.mark.jobcore(controller=False)
async def test_ages_go_by_the_servers_clock(cluster):
    class ServerAhead(Wrapped):
        async def server_time(self):
            return self.clock.now() + 600

    await cluster.submit(job())
    result = await wait(cluster, ServerAhead(cluster.backend), timeout=1)
    assert result.job.waiting_reason == "NoController"


class CountedEvents(Wrapped):
    lists, refusal = 0, None

    async def list(self, resource, *arguments, **options):
        self.lists += resource == EVENTS
        if resource == EVENTS and self.refusal:
            raise self.refusal
        return await self.inner.list(resource, *arguments, **options)


async def test_events_are_not_read_while_the_job_has_its_pods(cluster):
    cluster.script(Run(duration=100))
    await cluster.submit(job())
    result = await wait(cluster, backend := CountedEvents(cluster.backend))
    assert (result.outcome, backend.lists) == ("Complete", 0)


async def test_forbidden_events_are_asked_for_once(cluster):
    await cluster.submit(quota(0))
    await cluster.submit(job())
    backend = CountedEvents(cluster.backend)
    backend.refusal = ApiError(403, "Forbidden", "events is forbidden")
    assert ((await wait(cluster, backend, timeout=60)).outcome, backend.lists) == ("Timeout", 1)


async def test_a_delay_that_jobcore_has_ended_is_not_reported_again(cluster):
    cluster.script(1, Run(duration=20))
    await cluster.submit(job(managedBy="jobcore.dev/controller"))
    steps = []
    await wait(cluster, on_progress=steps.append)
    (reason,) = {step.job.waiting for step in steps if step.job.waiting}
    assert reason.startswith("Backoff: Backing off after 1 pod failure")
