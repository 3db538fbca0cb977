"""How a wait ends."""

import asyncio

import pytest

from jobcore import BATCH_JOB, ApiError, Controller, JobKind, TransportError
from jobcore.model.resources import EVENTS, JOBS
from jobcore.waiting import wait_for_job
from jobcore_fake import FOREVER, ImageError, OutOfMemory, Run
from tests.waiting.support import (
    PIPELINE,
    PIPELINES,
    FrozenPodWatch,
    Outage,
    Wrapped,
    batch_job,
    job,
    pipeline,
    start_waiting,
    wait,
)

BACKGROUND = {"propagationPolicy": "Background"}


@pytest.fixture
def cluster(jobcore_cluster):
    return jobcore_cluster


def exits(result):
    return [[run.exit_code for run in pod.runs] for pod in result.pods]


async def test_every_attempt_is_reported(cluster):
    cluster.script(7, OutOfMemory(), 0)
    await cluster.submit(job())
    result = await wait(cluster)
    assert (result.outcome, result.job.succeeded, result.job.failed) == ("Complete", 1, 2)
    assert exits(result) == [[7], [137], [0]]
    assert result.pods[1].runs[0].reason == "OOMKilled"


@pytest.mark.jobcore(controller=False)
async def test_no_task_or_timer_is_left(cluster, tmp_path):
    await cluster.submit(job())
    before = asyncio.all_tasks()
    await wait(cluster, logs=tmp_path, timeout=10)
    assert asyncio.all_tasks() == before
    assert cluster.clock.idle


async def test_a_job_that_has_already_failed(cluster):
    cluster.script(3, index=1)
    await cluster.run(job(completionMode="Indexed", completions=3, backoffLimitPerIndex=0))
    result = await wait(cluster, timeout=0)
    assert (result.outcome, result.job.reason) == ("Failed", "FailedIndexes")
    assert [pod.index for pod in result.pods] == [0, 1, 2]
    assert exits(result) == [[0], [3], [0]]


@pytest.mark.parametrize(("code", "outcome"), [(0, "Complete"), (1, "Failed")])
async def test_a_ttl_of_zero_does_not_hide_the_result(cluster, code, outcome):
    cluster.script(code)
    await cluster.submit(job(backoffLimit=0, ttlSecondsAfterFinished=0))
    result = await wait(cluster)
    assert (result.outcome, exits(result)) == (outcome, [[code]])
    assert cluster.api.peek(JOBS, "default", "work") is None


@pytest.mark.parametrize(
    ("code", "keep_events", "outcome"),
    [(0, True, "Complete"), (1, True, "Failed"), (0, False, "Deleted")],
)
async def test_events_tell_of_a_job_that_ended_and_went_during_an_outage(
    cluster, code, keep_events, outcome
):
    cluster.script(Run(code, 30))
    await cluster.submit(job(backoffLimit=0, ttlSecondsAfterFinished=0))
    waiting = start_waiting(backend := Outage(cluster.backend))
    await cluster.advance(10)
    backend.down = True
    await cluster.advance(60)
    cluster.api.compact()
    if not keep_events:
        cluster.api.delete_collection(EVENTS, "default")
    backend.down = False
    assert (await cluster.run_until(waiting)).outcome == outcome


@pytest.mark.parametrize("unseen", [False, True])
async def test_a_job_recreated_under_its_name_is_another_job(cluster, unseen):
    cluster.script(Run(duration=100))
    first = await cluster.submit(job())
    waiting = start_waiting(backend := Outage(cluster.backend))
    await cluster.advance(10)
    backend.down = unseen
    await cluster.backend.delete(JOBS, "default", "work", BACKGROUND)
    await cluster.run(job())
    cluster.api.compact()
    backend.down = False
    result = await cluster.run_until(waiting)
    assert (result.outcome, result.job.uid) == ("Deleted", first["metadata"]["uid"])
    assert len(result.pods) == 1


async def test_a_timeout_says_what_the_job_waits_for(cluster):
    cluster.script(ImageError())
    await cluster.submit(job(managedBy="jobcore.dev/controller"))
    started, steps = cluster.clock.now(), []
    result = await wait(cluster, timeout=90, on_progress=steps.append)
    assert (result.outcome, cluster.clock.now() - started) == ("Timeout", 90)
    assert result.job.waiting.startswith("ImagePullBackOff: ")
    assert result.pods[0].reason == "ImagePullBackOff"
    assert result.job in [step.job for step in steps]


async def test_the_result_does_not_depend_on_a_lagging_watch_of_pods(cluster):
    cluster.script(1, 0)
    await cluster.submit(job())
    assert exits(await wait(cluster, FrozenPodWatch(cluster.backend))) == [[1], [0]]


async def test_pods_that_only_share_the_selector_are_left_out(cluster):
    manifest = job(manualSelector=True, selector={"matchLabels": {"app": "x"}})
    manifest["spec"]["template"]["metadata"] = {"labels": {"app": "x"}}
    await cluster.run(manifest | {"metadata": {"name": "other"}})
    await cluster.submit(manifest)
    assert [pod.name[:5] for pod in (await wait(cluster)).pods] == ["work-"]


async def test_a_bare_name_is_a_batch_job_only_if_there_is_no_such_job(cluster):
    await cluster.submit(batch_job())
    result = await wait(cluster)
    assert (result.job.kind, result.outcome, exits(result)) == ("BatchJob", "Complete", [[0]])
    await cluster.submit(job())
    assert (await wait(cluster)).job.kind == "Job"
    assert (await wait(cluster, kind=BATCH_JOB)).job.kind == "BatchJob"


async def test_a_batch_job_with_a_selector_of_its_own(cluster):
    manifest = batch_job(manualSelector=True, selector={"matchLabels": {"app": "x"}})
    manifest["spec"]["template"]["metadata"] = {"labels": {"app": "x"}}
    await cluster.submit(manifest)
    assert exits(await wait(cluster)) == [[0]]


async def test_no_such_job(cluster):
    with pytest.raises(ApiError, match=r'jobs\.batch "work" not found'):
        await wait(cluster)


@pytest.mark.parametrize("name", ["", "a/b", "a,b=c", "Work", "x" * 254])
async def test_an_impossible_name(cluster, name):
    with pytest.raises(ValueError, match="is no Job name"):
        await wait_for_job(cluster.backend, name)


async def test_a_server_that_never_answers(cluster):
    class Silent(Wrapped):
        async def get(self, *_):
            await asyncio.Event().wait()

    with pytest.raises(TransportError, match="did not answer in 1m"):
        await wait(cluster, Silent(cluster.backend), timeout=60)


async def test_an_error_in_the_callback_ends_the_wait(cluster):
    def on_progress(progress):
        if progress.pod and progress.pod.phase == "Running":
            raise BrokenPipeError

    cluster.script(Run(duration=FOREVER))
    await cluster.submit(job())
    with pytest.raises(BrokenPipeError):
        await wait(cluster, on_progress=on_progress)


@pytest.mark.jobcore(kind=PIPELINE)
async def test_a_kind_that_keeps_its_spec_and_status_elsewhere(cluster):
    cluster.script(1, 0)
    await cluster.submit(PIPELINES)
    await cluster.submit(pipeline(completions=2))
    result = await wait(cluster, kind=PIPELINE)
    assert (result.outcome, result.job.kind, result.job.completions) == ("Complete", "Pipeline", 2)
    assert exits(result) == [[1], [0], [0]]


@pytest.mark.jobcore(kind=PIPELINE)
async def test_kinds_that_share_an_object_are_followed_apart(cluster):
    second = JobKind(PIPELINE.resource, spec=lambda _: job(completions=2)["spec"], status_field="b")
    await cluster.submit(PIPELINES)
    async with Controller(cluster.backend, kind=second):
        await cluster.submit(pipeline())
        results = [await wait(cluster, kind=kind) for kind in (second, PIPELINE)]
    assert [(each.outcome, len(each.pods)) for each in results] == [
        ("Complete", 2),
        ("Complete", 1),
    ]
