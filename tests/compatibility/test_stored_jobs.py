"""Jobs that earlier releases left half-finished go on whole. See capture_jobs.py for each."""

import json
from contextlib import aclosing
from pathlib import Path

import pytest

from jobcore import BATCH_JOB, JOB, PODS, Controller
from jobcore_fake import FOREVER, FakeCluster, Run
from tests.simulation.objects import avoided_nodes
from tests.support.kubelet import LenientKubelet

STORED = {
    release: json.loads(Path(__file__).with_name(f"jobs_of_{release}.json").read_text())
    for release in ("691bfec", "dfb3753")
}
INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count"


@pytest.fixture(params=STORED)
def release(request):
    return request.param


def restore(api, resource, obj):
    """Store an object whole, with its UID and status, as a restored backup would."""
    spec = obj["spec"] | ({"manualSelector": True} if "selector" in obj["spec"] else {})
    api.create(
        resource, "default", obj | {"metadata": {"name": obj["metadata"]["name"]}, "spec": spec}
    )
    api.overwrite(resource, obj)


async def go_on(release, story, exit_code, edit=None):
    """The finished Job, the pods that remain, and each new pod with the seconds until it came."""
    stored = STORED[release][story]
    kind = BATCH_JOB if stored["job"]["kind"] == "BatchJob" else JOB
    created = []
    # Another seed than the capture's, so that no UID comes twice.
    async with FakeCluster(seed=1, start=stored["now"], controller=False, kubelet=False) as cluster:
        api = cluster.api
        restore(api, kind.resource, stored["job"])
        for pod in stored["pods"]:
            restore(api, PODS, pod)
        if edit:
            api.patch(kind.resource, "default", "old", {"spec": edit})

        def note_new_pod(_, __, old, new):
            if old is None:
                created.append((cluster.clock.monotonic(), new))

        api.subscribe(PODS, note_new_pod)
        async with Controller(cluster.backend, kind=kind):
            await cluster.clock.settle()  # The controller finds the pods as they were stored.
            async with aclosing(LenientKubelet(api)) as kubelet:
                kubelet.script(Run(exit_code, duration=0))
                kubelet.script(Run(duration=FOREVER), where=is_stopped)
                await cluster.advance(120)
        pods = api.objects(PODS)
        assert not any(pod["metadata"].get("finalizers") for pod in pods)
        return cluster.job("old"), pods, created


def is_stopped(container):
    return "activeDeadlineSeconds" in container.pod["spec"]


def memory_limit(pod):
    return pod["spec"]["containers"][0]["resources"]["limits"]["memory"]


def ordinal(pod):
    return int(pod["metadata"]["annotations"]["jobcore.dev/ordinal"])


def counts(job):
    return job.outcome, job["status"].get("succeeded", 0), job["status"].get("failed", 0)


@pytest.mark.parametrize("story", ["plain", "batch_job"])
async def test_a_job_serves_the_rest_of_its_delay_and_completes(release, story):
    job, _, created = await go_on(release, story, exit_code=0)
    assert counts(job) == ("Complete", 3, 2)
    assert [second for second, _ in created] == [19, 19]
    # Three ordinals are used up, whether or not their pods were kept.
    assert [ordinal(pod) for _, pod in created] == [3, 4]


@pytest.mark.parametrize("story", ["plain", "batch_job"])
async def test_earlier_failures_count_towards_the_limit_and_the_delay(release, story):
    job, _, created = await go_on(release, story, exit_code=1)
    assert (*counts(job), job.reason) == ("Failed", 1, 4, "BackoffLimitExceeded")
    assert [second for second, _ in created] == [19, 19 + 40]


async def test_an_index_keeps_its_failures_and_its_delay(release):
    job, _, created = await go_on(release, "per_index", exit_code=0)
    assert counts(job) == ("Complete", 3, 2)
    ((second, pod),) = created
    assert (second, pod["metadata"]["annotations"][INDEX_FAILURES]) == (15, "2")


async def test_an_index_has_only_the_attempts_that_were_left(release):
    job, _, created = await go_on(release, "per_index", exit_code=1)
    assert (*counts(job), job["status"]["failedIndexes"]) == ("Failed", 1, 6, "1,2")
    assert sorted(pod["metadata"]["name"][:5] for _, pod in created) == ["old-1", "old-2", "old-2"]


async def test_uncounted_pods_are_counted_once(release):
    job, _, created = await go_on(release, "uncounted", exit_code=0)
    assert (*counts(job), len(created)) == ("Complete", 3, 1, 2)


async def test_a_stopped_pod_is_counted_and_kept(release):
    job, pods, created = await go_on(release, "stopped", exit_code=0)
    assert (*counts(job), job.reason) == ("Failed", 0, 2, "BackoffLimitExceeded")
    assert (len(pods), created) == (2, [])


async def test_a_dismissed_pod_is_not_counted(release):
    job, pods, created = await go_on(release, "dismissed", exit_code=0)
    assert (*counts(job), len(created)) == ("Complete", 2, 0, 1)
    assert [pod["status"]["phase"] for pod in pods] == ["Succeeded"] * 2


async def test_a_job_keeps_the_memory_that_it_had_grown_to():
    job, _, created = await go_on("dfb3753", "memory", exit_code=0)
    assert counts(job) == ("Complete", 1, 2)
    assert [memory_limit(pod) for _, pod in created] == ["400Mi"]


async def test_each_index_keeps_the_memory_that_it_had_grown_to():
    job, _, created = await go_on("dfb3753", "index_memory", exit_code=0)
    assert counts(job) == ("Complete", 3, 6)
    limits = {pod["metadata"]["name"][:5]: memory_limit(pod) for _, pod in created}
    assert limits == {"old-0": "400Mi", "old-1": "200Mi", "old-2": "100Mi"}


async def test_only_the_failures_that_were_left_are_ignored():
    job, _, created = await go_on("dfb3753", "ignored", exit_code=1)
    assert (*counts(job), job.reason) == ("Failed", 0, 1, "BackoffLimitExceeded")
    assert [ordinal(pod) for _, pod in created] == [2, 3]


async def test_failed_nodes_are_still_avoided():
    job, _, created = await go_on("dfb3753", "failed_nodes", exit_code=0)
    assert counts(job) == ("Complete", 1, 2)
    assert [avoided_nodes(pod) for _, pod in created] == [{"fake-node", "fake-node-2"}]


async def test_an_index_that_was_scaled_away_comes_back_with_all_its_retries():
    regrown = {"completions": 2, "parallelism": 2}
    job, _, created = await go_on("dfb3753", "written_off", exit_code=1, edit=regrown)
    assert (*counts(job), job["status"]["failedIndexes"]) == ("Failed", 0, 5, "0,1")
    assert sorted(pod["metadata"]["name"][:5] for _, pod in created) == ["old-0", "old-1", "old-1"]


async def test_pods_below_the_floor_count_once_and_no_name_below_it_is_used_again():
    job, _, created = await go_on("dfb3753", "floor", exit_code=0)
    assert counts(job) == ("Complete", 5, 2)
    assert sorted(ordinal(pod) for _, pod in created) == [5, 6]
