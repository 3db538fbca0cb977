"""The recovery rules, alone and together, on Jobs and BatchJobs, and across restarts."""

import json

import pytest

from jobcore import BATCH_JOB, JOB, JOBS, PODS, ApiError, Controller, Policy
from jobcore_fake import FOREVER, FakeCluster, NodeDies, OutOfMemory, Rejected, Run, Unschedulable
from tests.support.jobs import conditions, indexed, manifest

WAITING = "jobcore.dev/Waiting"
ANY_NODE = {"nodeName": None}
GROWTH = {"oom-memory-factor": "2", "oom-memory-max": "1Gi"}


def sized(limit="100Mi", request="50Mi"):
    resources = {"limits": {"memory": limit}, "requests": {"memory": request}}
    return {"containers": [{"name": "main", "image": "busybox", "resources": resources}]}


def memory(pod, kind="limits"):
    return pod["spec"]["containers"][0]["resources"][kind]["memory"]


def counts(job):
    return job.outcome, job["status"].get("succeeded", 0), job["status"].get("failed", 0)


def message(job, kind):
    return next(each["message"] for each in job["status"]["conditions"] if each["type"] == kind)


async def annotate(cluster, **annotations):
    keyed = {f"jobcore.dev/{key.replace('_', '-')}": text for key, text in annotations.items()}
    await cluster.patch("job", {"metadata": {"annotations": keyed}})


@pytest.fixture
def created(cluster):
    pods = []
    cluster.api.subscribe(PODS, lambda _, __, old, new: old or pods.append(new))
    return pods


@pytest.fixture(params=[JOB, BATCH_JOB], ids=["Job", "BatchJob"])
def run(request, cluster, tap):
    """Runs a Job to its end under a controller that is replaced after every step."""
    kind = request.param

    async def run(job, **options):
        types = {"apiVersion": kind.resource.api_version, "kind": kind.resource.kind}
        await cluster.submit(job | types)
        for _ in range(100):
            async with Controller(tap, kind=kind, **options):
                await cluster.advance(0)
                if cluster.job("job").outcome:
                    return cluster.job("job")
                await cluster.step()
        raise AssertionError(cluster.timeline)

    return run


@pytest.mark.parametrize(("rules", "failed"), [({}, 1), ({"failure-rules": "Lost=Ignore"}, 0)])
async def test_a_lost_pod_is_replaced(cluster, run, rules, failed):
    cluster.script(NodeDies(), 0)
    annotations = {"terminating-timeout": "1m", **rules}
    job = await run(manifest(pod=ANY_NODE, podReplacementPolicy="Failed", annotations=annotations))
    assert (counts(job), len(cluster.pods())) == (("Complete", 1, failed), 1)


@pytest.mark.parametrize("on_failure", ["Delete", "Stop"])
async def test_a_dead_node_does_not_outlast_the_deadline(cluster, run, on_failure):
    cluster.script(NodeDies())
    annotations = {"terminating-timeout": "1m", "on-failure": on_failure}
    job = await run(manifest(pod=ANY_NODE, activeDeadlineSeconds=100, annotations=annotations))
    assert (counts(job), cluster.pods(), cluster.clock.monotonic()) == (("Failed", 0, 1), [], 190)


async def test_with_no_timeout_the_job_names_the_node(cluster, tap):
    cluster.script(NodeDies())
    async with Controller(tap):
        await cluster.submit(manifest(pod=ANY_NODE, activeDeadlineSeconds=100))
        await cluster.advance(159)
        assert WAITING not in conditions(cluster.job("job"))
        await cluster.advance(1)
    assert conditions(cluster.job("job"))[WAITING] == "PodNotTerminating"
    assert "fake-node" in message(cluster.job("job"), WAITING)


@pytest.mark.parametrize(
    ("rules", "step", "expected"),
    [
        (" OutOf* = Ignore , Error=FailJob", Rejected("OutOfcpu"), ("Complete", 1, 0)),
        ("OOMKilled=Count,*=Ignore", OutOfMemory(), ("Complete", 1, 1)),
        ("OOMKilled=FailJob", OutOfMemory(), ("Failed", 0, 1)),
        ("OOMKilled=FailJob", 137, ("Complete", 1, 1)),
        ("PendingTimeout=Ignore", Unschedulable(), ("Complete", 1, 0)),
    ],
)
async def test_failure_rules(cluster, run, rules, step, expected):
    cluster.script(step, 0)
    annotations = {"failure-rules": rules, "pending-timeout": "1m"}
    assert counts(await run(manifest(pod=ANY_NODE, annotations=annotations))) == expected


async def test_the_specs_rules_come_first_and_both_kinds_share_one_limit(cluster, run):
    cluster.script(75, Rejected("OutOfcpu"), 75)
    policy = {"rules": [{"action": "Ignore", "onExitCodes": {"operator": "In", "values": [75]}}]}
    annotations = {"failure-rules": "Error=FailJob,OutOf*=Ignore", "max-ignored-failures": "2"}
    annotations["keep-failed-pods"] = "0"
    job = await run(manifest(backoffLimit=0, podFailurePolicy=policy, annotations=annotations))
    assert (counts(job), conditions(job)["Failed"]) == (("Failed", 0, 1), "BackoffLimitExceeded")
    assert cluster.clock.monotonic() > 30


async def test_fail_index_as_a_default_only_counts_where_there_are_no_indexes(cluster, run):
    cluster.script(1, 0)
    job = await run(manifest(), policy=Policy(failure_rules="Error=FailIndex"))
    assert counts(job) == ("Complete", 1, 1)


async def test_memory_grows_once_for_pods_that_fail_together(cluster, run, created):
    cluster.script(Run(memory="300Mi"))
    annotations = GROWTH | {"keep-failed-pods": "0"}
    job = await run(manifest(completions=3, parallelism=2, pod=sized(), annotations=annotations))
    assert [memory(pod) for pod in created] == ["100Mi"] * 2 + ["200Mi"] * 2 + ["400Mi"] * 3
    assert (counts(job), memory(created[-1], "requests")) == (("Complete", 3, 4), "200Mi")


async def test_each_index_grows_by_itself_up_to_the_maximum(cluster, run, created):
    cluster.script(Run(memory="10Gi"), index=1)
    cluster.script(1, 0, index=0)
    annotations = {"oom-memory-factor": "1.5", "oom-memory-max": "200Mi"}
    await run(indexed(2, backoffLimitPerIndex=3, pod=sized(), annotations=annotations))
    sizes = [
        [memory(pod) for pod in created if pod["spec"]["hostname"] == f"job-{index}"]
        for index in (0, 1)
    ]
    assert sizes == [["100Mi", "100Mi"], ["100Mi", "150Mi", "200Mi", "200Mi"]]


async def test_a_container_with_no_limit_is_left_alone(cluster, run, created):
    cluster.script(OutOfMemory(), 0)
    await run(manifest(annotations=GROWTH))
    assert not created[1]["spec"]["containers"][0].get("resources")


async def test_other_indexes_go_on_while_a_larger_pod_is_refused(cluster, tap):
    def limit_range(verb, resource, body):
        if (verb, resource) == ("create", PODS) and memory(body) != "100Mi":
            raise ApiError(403, "Forbidden", "maximum memory usage per Container is 100Mi")

    cluster.script(Run(memory="150Mi"), index=0)
    tap.before = limit_range
    async with Controller(tap):
        job = manifest(completionMode="Indexed", completions=4, pod=sized(), annotations=GROWTH)
        await cluster.submit(job)
        await cluster.advance(120)
        job = cluster.job("job")
        assert job["status"]["completedIndexes"] == "1-3"
        assert "index 0: maximum memory" in message(job, WAITING)
        assert len(tap.times("create", PODS)) < 16
        tap.before = None
        assert (await cluster.run_until_finished("job")).outcome == "Complete"


async def test_a_retry_lands_on_another_node_and_keeps_the_templates_affinity():
    term = {"weight": 1, "preference": {"matchExpressions": [{"key": "a", "operator": "Exists"}]}}
    key = "preferredDuringSchedulingIgnoredDuringExecution"
    pod = ANY_NODE | {"affinity": {"nodeAffinity": {key: [term]}}}
    async with FakeCluster(nodes=3) as cluster:
        cluster.script(1, 1, 1, 0)
        await cluster.run(manifest(pod=pod, annotations={"avoid-failed-nodes": "true"}))
        specs = [each["spec"] for each in cluster.pods()]
    assert (len(specs), len({spec["nodeName"] for spec in specs[:3]})) == (4, 3)
    assert specs[-1]["affinity"]["nodeAffinity"][key][0] == term
    assert specs[-1]["affinity"]["nodeAffinity"][key][1]["weight"] <= term["weight"]


@pytest.mark.parametrize("others", [{}, {"backoff_base": "soon"}], ids=["alone", "bad annotation"])
async def test_cancel_keeps_the_pods_and_is_final(cluster, tap, others):
    cluster.script(Run(duration=FOREVER))
    async with Controller(tap):
        await cluster.submit(manifest(completions=4, parallelism=2))
        tap.before = lambda verb, *_: cluster.clock.sleep(1) if verb == "patch" else None
        await annotate(cluster, cancel="wrong input", **others)
        await annotate(cluster, cancel=None)
        job = await cluster.run_until_finished("job")
    assert (counts(job), message(job, "Failed")) == (
        ("Failed", 0, 2),
        "Job was cancelled: wrong input",
    )
    assert [pod["status"]["phase"] for pod in cluster.pods()] == ["Failed", "Failed"]


async def test_cancel_of_a_suspended_job_leaves_it_suspended(cluster, tap):
    async with Controller(tap):
        await cluster.submit(manifest(suspend=True))
        await annotate(cluster, cancel="")
    expected = {"Suspended": "JobSuspended", "FailureTarget": "Cancelled", "Failed": "Cancelled"}
    assert conditions(cluster.job("job")) == expected


async def test_cancel_ends_the_wait_of_finish_and_the_first_reason_stands(cluster, tap):
    cluster.script(1, Run(duration=FOREVER))
    async with Controller(tap):
        await cluster.submit(indexed(2, backoffLimit=0, annotations={"on-failure": "Finish"}))
        await cluster.advance(60)
        await annotate(cluster, cancel="enough")
        job = await cluster.run_until_finished("job")
    assert (conditions(job)["Failed"], len(cluster.pods())) == ("BackoffLimitExceeded", 2)


async def test_cancel_does_nothing_to_work_that_is_done(cluster, tap):
    async with Controller(tap):
        await cluster.submit(manifest())
    await cluster.advance(5)
    await annotate(cluster, cancel="too late")
    async with Controller(tap):
        assert (await cluster.run_until_finished("job")).outcome == "Complete"


async def test_completed_indexes_get_no_pod(run, created):
    job = await run(indexed(6, annotations={"completed-indexes": "0-2,4"}))
    assert counts(job) == ("Complete", 6, 0)
    assert [pod["spec"]["hostname"] for pod in created] == ["job-3", "job-5"]


async def test_completed_indexes_is_read_until_the_first_pod(cluster, tap, created):
    async with Controller(tap):
        await cluster.submit(indexed(3, annotations={"completed-index": "0"}))
        await annotate(cluster, completed_index=None, completed_indexes="0")
        await annotate(cluster, completed_indexes="nonsense")
        job = await cluster.run_until_finished("job")
    assert (counts(job), len(created)) == (("Complete", 3, 0), 2)


@pytest.mark.parametrize(("code", "gone_at"), [(0, 61), (1, 301)])
async def test_the_ttl_follows_the_outcome(cluster, tap, code, gone_at):
    cluster.script(code)
    annotations = {"ttl-after-success": "1m", "ttl-after-failure": "1h"}
    async with Controller(tap):
        await cluster.run(
            manifest(backoffLimit=0, ttlSecondsAfterFinished=300, annotations=annotations)
        )
        await cluster.run_until(lambda: not cluster.pods())
    assert (cluster.clock.monotonic(), cluster.api.objects(JOBS)) == (gone_at, [])


async def test_raising_the_ttl_in_time_saves_the_job_from_a_stale_cache(cluster, tap):
    async with Controller(tap):
        await cluster.run(manifest(annotations={"ttl-after-success": "10s"}))
        tap.hold_watch(JOBS)
        await annotate(cluster, ttl_after_success="1h")
        await cluster.advance(60)
    assert (len(tap.times("delete", JOBS)), len(cluster.api.objects(JOBS))) == (1, 1)


@pytest.mark.parametrize(
    ("annotations", "words"),
    [
        ({"terminating-timeout": "0s"}, "longer than 0s"),
        ({"failure-rules": "OOMKilled"}, "REASON=ACTION"),
        ({"failure-rules": "O*M=Ignore"}, "REASON=ACTION"),
        ({"failure-rules": "OOMKilled=Retry"}, "Ignore, Count"),
        ({"failure-rules": "OOMKilled=FailIndex"}, "backoffLimitPerIndex"),
        ({"max-ignored-failures": "-1"}, "whole number"),
        ({"oom-memory-factor": "2"}, "oom-memory-max"),
        ({"oom-memory-factor": "1", "oom-memory-max": "1Gi"}, "above 1"),
        ({"oom-memory-factor": "2", "oom-memory-max": "1GB"}, "quantity"),
        ({"avoid-failed-nodes": "yes"}, "true or false"),
        ({"completed-indexes": "2,1"}, "0-2,4"),
        ({"completed-indexes": "0-2"}, "completions, 2"),
        ({"ttl-after-failure": "1d"}, "duration"),
    ],
)
async def test_a_bad_value_holds_the_job_and_is_named(cluster, tap, annotations, words):
    async with Controller(tap):
        await cluster.submit(indexed(2, annotations=annotations))
    said = message(cluster.job("job"), WAITING)
    assert (cluster.pods(), words in said) == ([], True)
    assert any(key in said for key in annotations)


async def test_with_no_rule_set_the_ledger_has_only_the_keys_of_the_first_release(cluster, tap):
    cluster.script(OutOfMemory(), 0)
    async with Controller(tap):
        job = await cluster.run(manifest(pod=sized()))
    ledger = json.loads(job["metadata"]["annotations"]["jobcore.dev/ledger"])
    assert (ledger["v"], set(ledger)) == (1, {"v", "uid", "used", "lastFailure"})


async def test_a_failure_waits_while_the_rules_that_judge_it_are_misspelt(cluster, tap):
    cluster.script(Run(1, duration=10), 0)
    async with Controller(tap):
        await cluster.submit(manifest(backoffLimit=0))
        await annotate(cluster, failure_rules="Error=ignore")
        await cluster.advance(60)
        await annotate(cluster, failure_rules="Error=Ignore")
        assert counts(await cluster.run_until_finished("job")) == ("Complete", 1, 0)


async def test_a_bad_ttl_on_a_finished_job_is_named(cluster, tap):
    async with Controller(tap):
        await cluster.run(manifest())
        await annotate(cluster, ttl_after_success="7d")
    assert "ttl-after-success is '7d'" in cluster.events("job")[-1]["message"]


async def test_completed_indexes_can_be_corrected_while_the_job_is_held(cluster, tap, created):
    async with Controller(tap):
        await cluster.submit(indexed(5, annotations={"completed-indexes": "0-3", "x": ""}))
        await annotate(cluster, completed_indexes="0,1", x=None)
        await cluster.run_until_finished("job")
    assert len(created) == 3


async def test_memory_stops_growing_at_the_limit_of_the_whole_pod(cluster, run, created):
    cluster.script(Run(memory="1Gi"))
    pod = sized() | {"resources": {"limits": {"memory": "150Mi"}}}
    await run(manifest(backoffLimit=2, pod=pod, annotations=GROWTH))
    assert [memory(pod) for pod in created] == ["100Mi", "150Mi", "150Mi"]


async def test_kept_pods_bound_ignored_failures_with_no_ledger_at_all(cluster, run, created):
    cluster.script(1)
    annotations = {"failure-rules": "Error=Ignore", "max-ignored-failures": "3"}
    job = manifest(backoffLimit=1, annotations=annotations)
    job["metadata"]["annotations"]["pad"] = "x" * 255 * 1024
    assert (counts(await run(job)), len(created)) == (("Failed", 0, 2), 5)


async def test_a_lost_pod_is_replaced_when_the_ledger_has_no_room_for_its_index(cluster, run):
    cluster.script(NodeDies(), 0)
    spec = {"backoffLimitPerIndex": 1, "podReplacementPolicy": "Failed"}
    job = indexed(1, pod=ANY_NODE, annotations={"terminating-timeout": "1m"}, **spec)
    job["metadata"]["annotations"]["pad"] = "x" * 255 * 1024
    assert counts(await run(job)) == ("Complete", 1, 1)
