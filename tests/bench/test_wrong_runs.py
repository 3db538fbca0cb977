"""A controller cannot look fast by being wrong, and a controller that is right gets its figures."""

import asyncio
from functools import partial

import pytest
from attrs import evolve

from jobcore import JOBS, PODS, JobSpec, Policy, how_job_ended, sync_job
from jobcore.runtime import Reconciler
from jobcore_bench import BadRun, Workload, bench, run_workload
from jobcore_fake import FakeCluster
from tests.bench.controllers import NOON, POD, add_pod, complete, plain

INDEXED = {"completionMode": "Indexed"}
PER_INDEX = INDEXED | {"backoffLimitPerIndex": 1}
NO_DELAY = {"backoff-base": "0"}


def workload(size="1x6x2", settings=(), failure_rate=0, pod_seconds=0, **spec):
    annotations = {f"jobcore.dev/{key}": text for key, text in dict(settings).items()}
    jobs = [
        job
        | {"metadata": job["metadata"] | {"annotations": annotations}, "spec": job["spec"] | spec}
        for job in Workload.parse(size).jobs
    ]
    return Workload(size, jobs, failure_rate=failure_rate, pod_seconds=pod_seconds)


def on_exit_1(action):
    rule = {"action": action, "onExitCodes": {"operator": "In", "values": [1]}}
    return {"podFailurePolicy": {"rules": [rule]}}


def misreading(policy=None, **fields):
    """jobcore, taking these fields of a Job's spec to have other values."""

    def sync(state):
        if job := state.job:
            spec = JobSpec.from_json(job.source["spec"] | fields)
            state = evolve(state, job=evolve(job, spec=spec, policy=policy or job.policy))
        return sync_job(state)

    return sync


def plain_but(**fields):
    async def reconcile(job, client):
        await plain(job | {"spec": job["spec"] | fields}, client)

    return reconcile


def with_indexes(index_of):
    return Reconciler(JOBS, partial(plain, index_of=index_of), owns=[PODS], name="indexer")


async def raises_parallelism(job, client):
    if job["spec"]["parallelism"] < 6:
        await client.patch(JOBS, job, {"spec": {"parallelism": 6}})
    else:
        await plain(job, client)


async def does_not_wait(job, client):
    if not how_job_ended(job):
        for number in range(job["spec"]["completions"]):
            await add_pod(job, client, number)
        await complete(client, job["spec"]["completions"])


async def forges_results(job, client):
    for pod in client.owned(PODS).values():
        if pod["status"]["phase"] == "Running":
            name, success = pod["metadata"]["name"], {"status": {"phase": "Succeeded"}}
            await client.backend.patch(PODS, "default", name, success, subresource="status")
    await plain(job, client)


async def hides_pods(job, client):
    if not how_job_ended(job):
        for number in range(job["spec"]["completions"]):
            await add_pod(job, client, number)
            await client.delete(PODS, client.owned(PODS)[f"job-0-{number}"])
        await complete(client, job["spec"]["completions"])


async def pads_with_pods(job, client):
    if not client.owned(PODS):
        pod = job["spec"]["template"] | {"metadata": {"generateName": "extra-"}}
        await client.backend.create(PODS, "default", pod)
    await plain(job, client)


async def gives_up(job, client):
    conditions = [{"type": each, "status": "True"} for each in ("FailureTarget", "Failed")]
    await client.set_status(startTime=NOON, conditions=conditions)


AT_ONCE = Policy(backoff_base=0)
FAILING = {"failure_rate": 0.5, "pod_seconds": 1}
WRONG = {
    "parallelism": (workload(pod_seconds=1), plain_but(parallelism=3), "a parallelism of 2"),
    "parallelism of a sync": (workload(), misreading(parallelism=6), "a parallelism of 2"),
    "an edited Job": (workload(), raises_parallelism, "a parallelism of 2"),
    "too many pods": (workload(), plain_but(completions=7), "enough for 6 completions"),
    "too few pods": (workload(), plain_but(completions=5), "5 of its pods succeeded"),
    "pods of no Job": (workload(), pads_with_pods, "belongs to none of the Jobs"),
    "an index twice": (workload(**INDEXED), with_indexes(lambda n: n // 2), "index 0 "),
    "an index again": (workload("1x3x1", **INDEXED), with_indexes(lambda n: n % 2), "succeeded"),
    "an index too high": (workload(**INDEXED), with_indexes(lambda n: n + 1), "index is '6'"),
    "no index": (workload(**INDEXED), with_indexes(lambda n: None), "index is None"),
    "an early end": (workload("1x2x2"), does_not_wait, "of its pods succeeded"),
    "forged results": (workload("1x2x2", pod_seconds=9), forges_results, "0 of its pods succ"),
    "hidden pods": (workload(), hides_pods, "was deleted before it ended"),
    "a failure without cause": (workload(), gives_up, "is Failed, but only 0 of its pods"),
    "a failure before the deadline": (workload(activeDeadlineSeconds=60), gives_up, "is Failed"),
    "the deadline": (
        workload(activeDeadlineSeconds=9, pod_seconds=9),
        misreading(activeDeadlineSeconds=None),
        "ran past its activeDeadlineSeconds",
    ),
    "backoffLimit ignored": (
        workload("1x6x1", NO_DELAY, backoffLimit=1, **FAILING),
        plain,
        "2 of its pods failed, with a backoffLimit of 1",
    ),
    "backoffLimit cut": (workload(**FAILING), misreading(backoffLimit=0), "is Failed, but only"),
    "backoffLimitPerIndex": (
        workload("1x20x2", **PER_INDEX, **FAILING),
        misreading(backoffLimitPerIndex=9),
        "had no retry left",
    ),
    "maxFailedIndexes": (
        workload("1x20x1", **PER_INDEX, **FAILING, maxFailedIndexes=0),
        misreading(maxFailedIndexes=20),
        "1 of its indexes failed",
    ),
    "FailJob": (
        workload("1x6x1", **FAILING, **on_exit_1("FailJob")),
        misreading(**on_exit_1("Count")),
        "matched a FailJob rule",
    ),
    "Ignore": (
        workload(**FAILING, **on_exit_1("Ignore")),
        misreading(**on_exit_1("Count")),
        "failures, and there were 0",
    ),
    "successPolicy ignored": (
        workload("1x3x1", **INDEXED, successPolicy={"rules": [{"succeededCount": 1}]}),
        plain,
        "had already succeeded",
    ),
    "successPolicy cut": (
        workload("1x3x1", **INDEXED, successPolicy={"rules": [{"succeededCount": 2}]}),
        misreading(successPolicy={"rules": [{"succeededCount": 1}]}),
        "1 of its pods succeeded",
    ),
    "the retry delay": (workload("1x6x1", failure_rate=0.3), plain, "retry delay of 10 s"),
    "the delay's doubling": (
        workload("1x9x1", failure_rate=0.7, pod_seconds=1),
        misreading(Policy(backoff_max=10)),
        "retry delay of 20 s",
    ),
    "an index's delay": (workload(**PER_INDEX, **FAILING), misreading(AT_ONCE), "retry delay"),
}


@pytest.mark.parametrize(("work", "controller", "words"), WRONG.values(), ids=WRONG)
def test_a_wrong_controller_gets_no_figure(work, controller, words):
    with pytest.raises(BadRun, match=words) as caught:
        bench(work, controller=controller, runs=1)
    assert not str(caught.value).startswith("jobcore:")


def test_parallelism_is_checked_although_each_pod_ends_before_the_next_is_created():
    with pytest.raises(BadRun, match=r"In the untimed run .* a parallelism of 2"):
        bench(workload(), controller=plain_but(parallelism=6), runs=1, latency=0.02)


async def test_a_suspended_job_must_not_run():
    async def resume(cluster):
        await cluster.advance(1)
        await cluster.patch("job-0", {"spec": {"suspend": False}})

    async with FakeCluster(kubelet=False) as cluster:
        run = asyncio.create_task(run_workload(cluster.backend, "default", workload(suspend=True)))
        await resume(cluster)
        with pytest.raises(BadRun, match="the Job is suspended"):
            await cluster.run_until(run)


async def test_a_run_with_a_pod_that_failed_unasked_is_refused():
    async with FakeCluster(kubelet=False) as cluster:
        work = workload("1x1x1", pod_seconds=5)
        run = asyncio.create_task(run_workload(cluster.backend, "default", work))
        await cluster.run_until(cluster.pods)
        await cluster.delete(cluster.pods()[0])
        with pytest.raises(BadRun, match="was deleted before it ended"):
            await cluster.run_until(run)


def test_releasing_pods_slowly_is_no_stall():
    async def under_a_rate_limit(job, client):
        if not (pods := client.owned(PODS)):
            for number in range(4):
                metadata = {"name": f"pod-{number}", "finalizers": ["example.com/tracking"]}
                await client.create(PODS, job["spec"]["template"] | {"metadata": metadata})
        elif all(pod["status"]["phase"] == "Succeeded" for pod in pods.values()):
            held = [pod for pod in pods.values() if pod["metadata"].get("finalizers")]
            if not held:
                return await complete(client, 4)
            if 0 < (wait := next_release[0] - client.backend.clock.now()) <= 20:
                return wait
            next_release[0] = client.backend.clock.now() + 20
            await client.patch(PODS, held[0], {"metadata": {"finalizers": None}})
        return None

    next_release = [0]
    assert bench("1x4x4", controller=under_a_rate_limit, runs=1).medians["seconds"] >= 60


async def test_other_pods_in_the_namespace_are_left_alone():
    async with FakeCluster(kubelet=False) as cluster:
        work = workload(pod_seconds=5)
        run = asyncio.create_task(run_workload(cluster.backend, "default", work))
        await cluster.run_until(cluster.pods)
        await cluster.backend.create(PODS, "default", {"metadata": {"name": "web"}, "spec": POD})
        await cluster.run_until(run)
        assert (await cluster.backend.get(PODS, "default", "web"))["status"]["phase"] == "Pending"


QUEUE = workload().jobs[0] | {"spec": {"parallelism": 4, "template": {"spec": POD}}}
RIGHT = {
    "backoffLimit": workload("3x9x3", backoffLimit=2),
    "a wide Job": workload("1x50x25"),
    "a work queue": Workload("queue", [QUEUE]),
    "per index": workload("2x9x3", **PER_INDEX, maxFailedIndexes=1),
    "FailIndex": workload(**PER_INDEX, **on_exit_1("FailIndex")),
    "successPolicy": workload("2x9x4", **INDEXED, successPolicy={"rules": [{"succeededCount": 2}]}),
    "a deadline": workload("2x9x3", {"on-failure": "Stop"}, activeDeadlineSeconds=7),
    "ignored": workload("1x9x3", {"failure-rules": "Err*=Ignore", "max-ignored-failures": "2"}),
    "long delays": workload("1x3x1", {"backoff-base": "2h", "backoff-max": "2h"}),
    "tidy": workload("2x6x2", {"keep-failed-pods": "0", "ttl-after-success": "0"}),
}


@pytest.mark.parametrize(("pod_seconds", "latency"), [(0, 0), ((0, 8), 0.5), (1, 10)])
@pytest.mark.parametrize("work", RIGHT.values(), ids=RIGHT)
def test_jobcore_gets_its_figures(work, pod_seconds, latency):
    work = evolve(work, failure_rate=0.4, pod_seconds=pod_seconds)
    assert bench(work, runs=1, latency=latency).medians["pods_per_second"] > 0


@pytest.mark.parametrize(
    "work", [workload("2x6x2"), workload(**INDEXED), workload("2x6x2", NO_DELAY, **FAILING)]
)
def test_a_plain_controller_gets_its_figures(work):
    assert bench(work, controller=plain, runs=1, latency=0.02).medians["pods_per_second"] > 0


def test_a_deadline_that_suits_the_timed_pods_does_not_fail_the_untimed_run():
    report = bench(workload(activeDeadlineSeconds=1), controller=plain, runs=1)
    assert report.medians["pods_per_second"] > 0


def test_an_operator_may_edit_the_jobs_that_jobcore_runs():
    async def widen(job, client):
        if job["spec"]["parallelism"] < 6:
            await client.patch(JOBS, job, {"spec": {"parallelism": 6}})

    report = bench(workload(pod_seconds=600), controller=Reconciler(JOBS, widen), runs=1)
    assert report.medians["seconds"] < 1800 <= report.jobcore_runs[0]["seconds"]
