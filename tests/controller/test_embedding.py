"""Custom resources, hooks, default policies and metrics."""

import asyncio

import pytest
from prometheus_client import CollectorRegistry

from jobcore import BATCH_JOB, BATCH_JOBS, Controller, JobKind, Policy, Resource
from jobcore.metrics import PrometheusMetrics
from jobcore_fake import Run
from jobcore_fake.api import CRDS
from tests.support.jobs import conditions, indexed, manifest

WAITING = "jobcore.dev/Waiting"
SUITES = Resource("example.com", "v1", "suites", "Suite")
ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def define_suites(cluster, status=ANYTHING, **changes):
    schema = {"type": "object", "properties": {"spec": ANYTHING, "status": status}}
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
    spec = {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"plural": "suites", "kind": "Suite"},
        "versions": [version | {"schema": {"openAPIV3Schema": schema}} | changes],
    }
    cluster.api.create(CRDS, None, {"metadata": {"name": "suites.example.com"}, "spec": spec})


async def run_suite(cluster, tap, kind, **spec):
    async with Controller(tap, kind=kind):
        body = {"apiVersion": "example.com/v1", "kind": "Suite", "metadata": {"name": "suite"}}
        cluster.api.create(SUITES, "default", body | {"spec": spec})
        await cluster.advance(600)
    return cluster.api.get(SUITES, "default", "suite")


def to_spec(suite):
    return indexed(suite["spec"]["shards"])["spec"]


def cancelled_future():
    future = asyncio.Future()
    future.cancel()
    return future


def batch_job(**spec):
    return manifest(**spec) | {"apiVersion": "jobcore.dev/v1", "kind": "BatchJob"}


async def test_a_custom_resource_gets_retries_and_a_status_of_its_own(cluster, tap, births):
    define_suites(cluster)
    cluster.script(Run(1, duration=2), 0, index=1)
    kind = JobKind(
        SUITES,
        spec=to_spec,
        policy=lambda suite: Policy(backoff_base=3),
        status=lambda status: {"passed": status.succeeded, "phase": status.outcome or "Running"},
        status_field="job",
    )
    status = (await run_suite(cluster, tap, kind, shards=2))["status"]
    assert (status["passed"], status["phase"], status["job"]["failed"]) == (2, "Complete", 1)
    assert births == [0, 0, 5]
    assert cluster.pods()[0]["metadata"]["ownerReferences"][0]["kind"] == "Suite"


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({}, "KeyError('shards')"),
        ({"shards": -1}, "spec.parallelism"),
        ({"shards": "x"}, "spec."),
    ],
)
async def test_an_invalid_spec_gets_a_condition_and_no_pods(cluster, tap, spec, words):
    define_suites(cluster)
    suite = await run_suite(cluster, tap, JobKind(SUITES, spec=to_spec), **spec)
    assert (conditions(suite), cluster.pods()) == ({WAITING: "InvalidSpec"}, [])
    assert words in suite["status"]["conditions"][0]["message"]


@pytest.mark.parametrize(
    ("crd", "status", "words"),
    [
        ({"status": {"type": "object"}}, None, "the CRD prunes it"),
        ({"subresources": {}}, None, "status subresource"),
        ({}, lambda status: 1 / 0, "division by zero"),
        ({}, lambda status: {"failed": 1}, "jobcore keeps status.failed"),
    ],
)
async def test_a_status_that_cannot_be_stored_is_reported_and_starts_no_flood(
    cluster, tap, births, crd, status, words
):
    define_suites(cluster, **crd)
    await run_suite(cluster, tap, JobKind(SUITES, spec=to_spec, status=status), shards=2)
    (event,) = [event for event in cluster.events() if event["reason"] == "StatusNotStored"]
    assert (words in event["message"], len(births)) == (True, 2)
    assert len(tap.times("update_status", SUITES)) < 30


async def test_a_batch_job_gets_the_defaults_of_a_job_and_its_ttl(cluster, tap):
    cluster.script(1)
    async with Controller(tap, kind=BATCH_JOB):
        job = await cluster.run(batch_job(ttlSecondsAfterFinished=60))
        assert (job.reason, job["status"]["failed"]) == ("BackoffLimitExceeded", 7)
        await cluster.advance(59)
        assert cluster.api.objects(BATCH_JOBS)
        await cluster.advance(1)
    assert (cluster.api.objects(BATCH_JOBS), cluster.pods()) == ([], [])


async def test_a_corrected_spec_runs(cluster, tap):
    async with Controller(tap, kind=BATCH_JOB):
        await cluster.submit(batch_job(pod={"restartPolicy": "Always"}))
        assert conditions(cluster.job("job")) == {WAITING: "InvalidSpec"}
        assert cluster.job("job")["status"]["phase"] == "Waiting"
        await cluster.patch("job", {"spec": {"template": {"spec": {"restartPolicy": "Never"}}}})
        job = await cluster.run_until_finished("job")
    assert conditions(job).keys() == {"SuccessCriteriaMet", "Complete", "Ready"}


async def test_annotations_override_the_default_policy(cluster, tap, births):
    cluster.script(1)
    async with Controller(tap, policy=Policy(backoff_base=100, backoff_max=150)):
        await cluster.run(manifest(backoffLimit=3, annotations={"backoff-base": "50s"}))
    assert births == [0, 51, 152, 303]


async def test_hooks_see_each_pod_and_each_end(cluster, tap):
    ended = []

    async def add_variable(job, pod):
        pod["spec"]["containers"][0].setdefault("env", []).append(
            {"name": "JOB", "value": job.name}
        )

    async with Controller(tap, before_create=add_variable, on_finished=ended.append):
        await cluster.run(manifest(completions=2))
    variables = [pod["spec"]["containers"][0]["env"] for pod in cluster.pods()]
    assert variables == [[{"name": "JOB", "value": "job"}]] * 2
    assert [(job.name, job.status.outcome) for job in ended] == [("job", "Complete")]


@pytest.mark.parametrize(
    ("misdeed", "words"),
    [
        (lambda pod: 1 / 0, "ZeroDivisionError"),
        (lambda pod: pod["metadata"].update(name="mine"), "changed the pod's name"),
        (lambda pod: pod["metadata"].update(labels={}), "selected labels"),
        (lambda pod: asyncio.Event().wait(), "TimeoutError"),
        (lambda pod: cancelled_future(), "CancelledError"),
    ],
)
async def test_a_bad_hook_harms_no_other_job(cluster, tap, misdeed, words):
    def before_create(job, pod):
        return misdeed(pod) if job.name == "bad" else None

    async with Controller(tap, before_create=before_create, on_finished=lambda job: 1 / 0):
        await cluster.submit(manifest("bad"))
        assert (await cluster.run(manifest("good"))).outcome == "Complete"
        await cluster.advance(30)
    (waiting,) = cluster.job("bad")["status"]["conditions"]
    assert (waiting["reason"], len(cluster.pods())) == ("FailedCreate", 1)
    assert words in waiting["message"]


async def test_metrics_have_the_names_of_the_built_in_controller(cluster, tap):
    registry = CollectorRegistry()
    cluster.script(1, 0)
    async with Controller(tap, metrics=PrometheusMetrics(registry)):
        await cluster.run(manifest(completions=2))

    def value(name, /, **labels):
        return registry.get_sample_value(name, labels)

    mode = {"completion_mode": "NonIndexed"}
    assert value("job_controller_job_pods_finished_total", result="succeeded", **mode) == 2
    assert value("job_controller_job_pods_finished_total", result="failed", **mode) == 1
    finished = {"result": "succeeded", "reason": "CompletionsReached", **mode}
    assert value("job_controller_jobs_finished_total", **finished) == 1
    creating = {"result": "success", "action": "pods_created", **mode}
    assert value("job_controller_job_syncs_total", **creating) == 3
    assert value("workqueue_depth", name="job") == 0
    assert value("workqueue_adds_total", name="job") > 3


async def test_hooks_that_hang_use_up_no_workers(cluster, tap):
    def before_create(job, pod):
        return asyncio.Event().wait() if job.name.startswith("bad") else None

    async with Controller(tap, before_create=before_create, workers=2):
        for number in range(2):
            await cluster.submit(manifest(f"bad-{number}"))
        await cluster.run(manifest("good"))
    assert cluster.clock.monotonic() == 6


async def test_on_finished_may_end_its_work_when_the_controller_is_cancelled(cluster, tap):
    may_return, done = asyncio.Event(), []

    async def on_finished(job):
        await may_return.wait()
        done.append(job.name)

    async def serve():
        async with Controller(tap, on_finished=on_finished) as controller:
            await controller.run_forever()

    serving = asyncio.create_task(serve())
    await cluster.run(manifest())
    serving.cancel()
    await cluster.advance(0)
    may_return.set()
    await asyncio.wait([serving])
    assert done == ["job"]


async def test_a_misspelt_field_of_a_batch_job_is_reported(cluster, tap):
    async with Controller(tap, kind=BATCH_JOB):
        cluster.api.create(BATCH_JOBS, "default", batch_job(backofflimit=0))
        await cluster.advance(1)
    waiting = cluster.job("job")["status"]["conditions"][-1]
    assert (waiting["message"].split(";")[0], cluster.pods()) == (
        "spec.backofflimit is unknown",
        [],
    )


@pytest.mark.parametrize("modes", [("Indexed", "NonIndexed"), ("NonIndexed", "Indexed")])
@pytest.mark.parametrize("seconds", [0, 1.5])
async def test_a_change_of_completion_mode_is_held(cluster, tap, births, modes, seconds):
    async with Controller(tap, kind=BATCH_JOB):
        await cluster.submit(batch_job(completions=3, completionMode=modes[0]))
        await cluster.advance(seconds)
        await cluster.patch("job", {"spec": {"completionMode": modes[1]}})
        await cluster.advance(60)
        assert conditions(cluster.job("job")) == {WAITING: "InvalidSpec"}
        await cluster.patch("job", {"spec": {"completionMode": modes[0]}})
        job = await cluster.run_until_finished("job")
    assert (job["status"]["succeeded"], len(births)) == (3, 3)


@pytest.mark.parametrize(
    ("code", "ending"), [(0, {"Ready": "True"}), (1, {"Ready": "False", "Stalled": "True"})]
)
async def test_a_batch_job_looks_ready_to_flux_only_once_it_is_complete(cluster, tap, code, ending):
    def seen_by_kstatus():
        found = cluster.job("job")["status"]["conditions"]
        return {c["type"]: c["status"] for c in found if c["type"] in ("Ready", "Stalled")}

    cluster.script(Run(code, duration=60))
    await cluster.submit(batch_job(backoffLimit=0))
    async with Controller(tap, kind=BATCH_JOB):
        await cluster.advance(30)
        assert seen_by_kstatus() == {"Ready": "False"}
        await cluster.run_until_finished("job")
    assert seen_by_kstatus() == ending


@pytest.mark.parametrize(
    ("change", "left", "reason"),
    [
        ({"spec": {"activeDeadlineSeconds": 60}}, ["Failed"], "DeadlineExceeded"),
        ({"metadata": {"annotations": {"jobcore.dev/cancel": ""}}}, ["Failed"], "Cancelled"),
        ({"spec": {"suspend": True}}, [], "CompletionsReached"),
    ],
)
async def test_an_invalid_spec_does_not_keep_pods_running(cluster, tap, change, left, reason):
    cluster.script(Run(duration=3600), 0)
    async with Controller(tap, kind=BATCH_JOB):
        await cluster.submit(batch_job())
        await cluster.patch("job", {"spec": {"backofflimit": 1}})
        await cluster.patch("job", change)
        await cluster.advance(100)
        assert [pod["status"]["phase"] for pod in cluster.pods()] == left
        await cluster.patch("job", {"spec": {"backofflimit": None, "suspend": False}})
        assert (await cluster.run_until_finished("job")).reason == reason


async def test_a_suspended_resource_with_an_invalid_spec_shows_that_its_pods_are_gone(cluster, tap):
    cluster.script(Run(duration=3600))
    async with Controller(tap, kind=BATCH_JOB):
        await cluster.submit(batch_job())
        await cluster.advance(5)
        await cluster.patch("job", {"spec": {"suspend": True, "parallelism": -1}})
        await cluster.advance(60)
    job = cluster.job("job")
    assert (job["status"].get("active", 0), "Suspended" in conditions(job)) == (0, True)
