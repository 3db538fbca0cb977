import pytest

from jobcore_fake import FOREVER, Evicted, ImageError, Run, StuckError, Unschedulable
from tests.fake.node.specs import indexed, job, pod_spec

NO_PODS = {
    "apiVersion": "v1",
    "kind": "ResourceQuota",
    "metadata": {"name": "none"},
    "spec": {"hard": {"pods": "0"}},
}
IGNORE = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}


@pytest.mark.parametrize(
    ("step", "spec", "why"),
    [
        (0, {"suspend": True}, "it is suspended"),
        (0, {"parallelism": 0}, "its parallelism is 0"),
        (0, {"managedBy": "example.com/other"}, "its managedBy is example.com/other"),
        (0, {"template": pod_spec(schedulerName="mine")}, "waits for the scheduler mine"),
        (Run(duration=FOREVER), {}, r"pod job-\w+ keeps running \(container main\)"),
        (lambda c: c.sleep(FOREVER), {}, "keeps running"),
        (ImageError(), {}, r'ImagePullBackOff: Pod job-.*Back-off pulling image "app:1"'),
        (Unschedulable("no GPU"), {"parallelism": 5}, r"Unschedulable: .*4 other pods.*no GPU"),
    ],
)
async def test_a_wait_that_cannot_end_says_why(cluster, step, spec, why):
    cluster.script(step)
    with pytest.raises(StuckError, match=f"Job default/job never finishes: .*{why}"):
        await cluster.run(job(**spec))
    assert cluster.clock.monotonic() == 0


@pytest.mark.jobcore(patience=30)
@pytest.mark.parametrize(
    ("step", "spec", "why"),
    [
        (1, {"backoffLimit": 10**9}, "backoffLimit is 1000000000"),
        (1, {"backoffLimit": 99, "template": pod_spec(restartPolicy="OnFailure")}, "is 99"),
        (Evicted(), {"podFailurePolicy": IGNORE}, "Ignore rule"),
    ],
)
async def test_endless_retries_are_cut_off(cluster, step, spec, why):
    cluster.script(step)
    with pytest.raises(StuckError, match=f"{why}.*gave up after 31 retries.*\n.*patience=30"):
        await cluster.run(job(**spec))


@pytest.mark.jobcore(patience=30)
async def test_a_quota_that_never_frees(cluster):
    await cluster.submit(NO_PODS)
    with pytest.raises(StuckError, match=r"exceeded quota: none.*30 minutes of refused pods"):
        await cluster.run(job())
    with pytest.raises(StuckError, match=r"not become idle.*\n.*exceeded quota"):
        await cluster.run_until_idle()


@pytest.mark.jobcore(patience=30)
async def test_a_refused_job_is_left_to_meet_its_deadline(cluster):
    await cluster.submit(NO_PODS)
    assert (await cluster.run(job(activeDeadlineSeconds=7200))).reason == "DeadlineExceeded"


@pytest.mark.jobcore(patience=2)
@pytest.mark.parametrize("manifest", [job(completions=100), indexed(20, backoffLimitPerIndex=2)])
async def test_long_and_wide_jobs_are_not_mistaken_for_endless(cluster, manifest):
    cluster.script(1, where=lambda container: container.index is not None)
    assert (await cluster.run(manifest)).outcome


@pytest.mark.jobcore(controller=False)
async def test_no_controller(cluster):
    with pytest.raises(StuckError, match="controller=False"):
        await cluster.run(job())


async def test_a_job_that_is_deleted_during_the_wait(cluster):
    cluster.script(Run(duration=60))
    await cluster.delete(submitted := await cluster.submit(job()))
    with pytest.raises(StuckError, match="deleted before it finished"):
        await cluster.run_until_finished(submitted)


async def test_a_condition_that_never_holds(cluster):
    await cluster.submit(job(suspend=True))
    with pytest.raises(StuckError, match=r"nothing is left to happen\n.*suspended"):
        await cluster.run_until(lambda: False)


async def test_a_timeout_is_in_virtual_time(cluster):
    cluster.script(Run(duration=3600))
    await cluster.submit(job())
    with pytest.raises(TimeoutError, match=r"keeps running.*timeout of 1m30s"):
        await cluster.run_until_finished("job", timeout=90)
    assert cluster.clock.monotonic() == 90
    assert (await cluster.run_until_finished("job", timeout=3510)).outcome == "Complete"


@pytest.mark.parametrize(
    ("step", "spec"),
    [
        (1, {"backoffLimit": 10**9}),
        (1, {"backoffLimit": 10**9, "template": pod_spec(restartPolicy="OnFailure")}),
        (Evicted(), {"podFailurePolicy": IGNORE}),
    ],
)
async def test_a_script_that_only_repeats_is_cut_off_early(cluster, step, spec):
    cluster.script(step)
    with pytest.raises(StuckError, match=r"gave up after 5\d retries"):
        await cluster.run(job(**spec))


@pytest.mark.parametrize(
    ("steps", "selectors", "spec", "reason"),
    [
        ([*[1] * 60, 0], {}, {}, "CompletionsReached"),
        ([0], {"attempt": 60}, {}, "CompletionsReached"),
        ([0], {"where": lambda c: c.attempt == 60}, {}, "CompletionsReached"),
        ([lambda c: int(c.attempt < 60)], {}, {}, "CompletionsReached"),
        ([1], {}, {"backoffLimit": 60}, "BackoffLimitExceeded"),
        ([1], {}, {"activeDeadlineSeconds": 36_000}, "DeadlineExceeded"),
    ],
)
async def test_many_retries_that_end_are_waited_for(cluster, steps, selectors, spec, reason):
    cluster.script(1)
    cluster.script(*steps, **selectors)
    assert (await cluster.run(job(**{"backoffLimit": 10**9, **spec}))).reason == reason


async def test_the_retries_of_another_job_do_not_end_a_wait_early(cluster):
    cluster.script(Run(duration=36_000))
    cluster.script(1, job="endless")
    await cluster.submit(job(backoffLimit=10**9) | {"metadata": {"name": "endless"}})
    assert (await cluster.run(job())).outcome == "Complete"
