"""What describe_job and describe_jobs can tell, of jobcore's Jobs and of others."""

from collections import Counter

import pytest

from jobcore import BATCH_JOBS, EVENTS, PODS, ApiError, Policy
from jobcore.operations import describe_job, describe_jobs
from jobcore_fake import FOREVER, Evicted, ImageError, NodeDies, OutOfMemory, Run, Unschedulable
from tests.operations.support import (
    KINDS,
    as_left_by_another_controller,
    exited,
    named,
    ours,
    shards,
)
from tests.waiting.support import PIPELINE, PIPELINES, Wrapped, batch_job, job, quota


async def describe(cluster, **options):
    return await describe_job(cluster.backend, "work", **options)


async def assert_next_pod_comes_at(cluster, time):
    before = len(cluster.pods())
    await cluster.run_until(lambda: len(cluster.pods()) > before)
    assert cluster.clock.now() == time


@pytest.mark.jobcore(kind=PIPELINE)
@pytest.mark.parametrize(("make", "kind"), KINDS)
async def test_failures_by_reason_and_the_next_retry(cluster, make, kind):
    cluster.script(1, OutOfMemory(), OutOfMemory(), Evicted(by="kubelet"), 0)
    await cluster.submit(PIPELINES)
    await cluster.submit(make())
    await cluster.advance(100)
    report = await describe(cluster, kind=kind)
    assert list(report.failures.items()) == [("OOMKilled", 2), ("Error", 1), ("Evicted", 1)]
    assert (report.manager, report.failures_gone) == ("jobcore", 0)
    assert (report.job.failed, report.job.waiting_reason) == (4, "Backoff")
    assert [report] == await describe_jobs(cluster.backend, kind=kind)
    await assert_next_pod_comes_at(cluster, report.next_retry)
    await cluster.run_until_idle()
    assert (await describe(cluster, kind=kind)).next_retry is None


@pytest.mark.jobcore(policy=Policy(backoff_base=45))
async def test_the_earliest_retry_of_an_index_under_the_controllers_policy(cluster):
    cluster.script(Run(1, duration=9), index=0)
    cluster.script(Run(1, duration=3), index=1)
    await cluster.submit(shards(3, backoffLimitPerIndex=2))
    await cluster.advance(20)
    report = await describe(cluster, policy=Policy(backoff_base=45))
    await assert_next_pod_comes_at(cluster, report.next_retry)


async def test_failures_whose_pods_are_gone_are_not_guessed_at(cluster):
    cluster.script(1)
    await cluster.run(ours(backoffLimit=3, annotations={"jobcore.dev/keep-failed-pods": "1"}))
    await cluster.run_until_idle()
    report = await describe(cluster)
    assert (report.failures, report.failures_gone) == ({"Error": 1}, 3)
    assert "exited with code 1" in report.last_failure


async def test_a_pod_that_was_stopped_has_the_reason_for_that(cluster):
    cluster.script(ImageError())
    await cluster.run(ours(backoffLimit=0, annotations={"jobcore.dev/pending-timeout": "1m"}))
    assert (await describe(cluster)).failures == {"PendingTimeout": 1}


async def test_restarts_in_place(cluster):
    cluster.script(1, 1, 0)
    await cluster.run(ours(pod={"restartPolicy": "OnFailure"}))
    assert (await describe(cluster)).restarts == 2


@pytest.mark.jobcore(controller=False, kubelet=False)
async def test_the_built_in_controllers_delay_follows_from_its_pods(cluster):
    now = cluster.clock.now()
    ends = (
        exited(1, now - 90),
        exited(0, now - 60),
        exited(1, now - 30),
        exited(137, now - 5, "OOMKilled"),
    )
    status, pods = {"failed": 3, "succeeded": 1}, [({}, each) for each in ends]
    as_left_by_another_controller(cluster.api, job(completions=2), status, pods)
    report = await describe(cluster, policy=Policy(backoff_base=1))
    assert (report.manager, report.failures) == ("built-in", {"Error": 2, "OOMKilled": 1})
    assert (report.job.waiting_reason, report.next_retry) == ("Backoff", now - 5 + 20)
    assert "pod-3 exited with code 137" in report.last_failure


@pytest.mark.jobcore(controller=False, kubelet=False)
async def test_the_built_in_controllers_delay_of_an_index(cluster):
    counts = {"job-completion-index": "0", "job-index-failure-count": "2"}
    meta = {"annotations": {f"batch.kubernetes.io/{key}": value for key, value in counts.items()}}
    now, manifest = cluster.clock.now(), shards(1, job, backoffLimitPerIndex=5)
    as_left_by_another_controller(cluster.api, manifest, {"failed": 2}, [(meta, exited(1, now))])
    assert (await describe(cluster)).next_retry == now + 40


class Restricted(Wrapped):
    def __init__(self, backend, *forbidden):
        super().__init__(backend)
        self.forbidden, self.lists = forbidden, Counter()

    async def list(self, resource, *arguments, **options):
        self.lists[resource.plural] += 1
        if resource in self.forbidden:
            raise ApiError(403, "Forbidden", f"{resource} is forbidden")
        return await self.inner.list(resource, *arguments, **options)


async def test_many_jobs_cost_one_list_of_each_resource(cluster):
    cluster.script(Run(duration=FOREVER))
    labelled = named("b", ours())
    labelled["metadata"]["labels"] = {"team": "x"}
    await cluster.submit(labelled)
    await cluster.submit(named("a", batch_job()))
    await cluster.submit(quota(0), "full")
    await cluster.submit(job(), "full")
    await cluster.advance(5)
    reports = await describe_jobs(backend := Restricted(cluster.backend), None)
    found = [(each.job.name, each.job.active, each.job.waiting_reason) for each in reports]
    assert found == [("a", 1, ""), ("b", 1, ""), ("work", 0, "FailedCreate")]
    assert backend.lists == dict.fromkeys(["jobs", "batchjobs", "pods", "events"], 1)
    assert [each.job.name for each in await describe_jobs(backend, selector="team=x")] == ["b"]


async def test_missing_permissions_are_named_and_the_rest_is_shown(cluster):
    cluster.script(1)
    await cluster.submit(job())
    await cluster.advance(5)
    (report,) = await describe_jobs(Restricted(cluster.backend, PODS, EVENTS, BATCH_JOBS))
    assert (report.job.failed, report.failures, report.failures_gone) == (1, {}, 0)
    assert [warning.split()[1] for warning in report.warnings] == ["pods", "events"]


@pytest.mark.parametrize("completions", [{}, {"completions": 2}])
async def test_a_job_that_may_run_no_pod_says_so(cluster, completions):
    cluster.script(Run(duration=FOREVER))
    await cluster.submit(ours(parallelism=0, **completions))
    await cluster.advance(60)
    assert (await describe(cluster)).job.waiting_reason == "ZeroParallelism"
    await cluster.patch("work", {"spec": {"parallelism": 1}})
    assert (await describe(cluster)).job.waiting_reason == ""


@pytest.mark.parametrize("spec", [{}, {"podReplacementPolicy": "Failed"}])
async def test_pods_that_jobcore_gave_up_and_deleted_keep_their_reasons(cluster, spec):
    cluster.script(Unschedulable(), Unschedulable(), NodeDies())
    timeouts = {"jobcore.dev/pending-timeout": "1m", "jobcore.dev/terminating-timeout": "1m"}
    await cluster.run(ours(backoffLimit=2, annotations=timeouts, **spec))
    report = await describe(cluster)
    assert (report.failures, report.failures_gone) == ({"PendingTimeout": 2, "Lost": 1}, 0)
    assert cluster.pods() == []


async def test_a_held_job_is_not_running(cluster):
    await cluster.submit(ours(annotations={"jobcore.dev/on-falure": "Stop"}))
    summary = (await describe(cluster)).job
    assert (summary.state, summary.waiting_reason) == ("Held", "InvalidAnnotation")


@pytest.mark.jobcore(controller=False)
async def test_a_cancel_that_no_controller_has_seen_comes_before_an_old_condition(cluster):
    backoff = {"type": "jobcore.dev/Waiting", "status": "True", "reason": "Backoff"}
    cancelled = ours(annotations={"jobcore.dev/cancel": "enough"})
    as_left_by_another_controller(cluster.api, cancelled, {"conditions": [backoff]})
    assert (await describe(cluster)).job.waiting_reason == "CancelPending"
