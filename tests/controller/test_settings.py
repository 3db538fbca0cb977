"""Where a Job's settings come from, how it turns one off, and what a bad one leaves working."""

import pytest
from attrs import asdict

from jobcore import JOBS, Controller, Job, Policy
from jobcore.model.policy import SETTINGS
from jobcore_fake import FOREVER, FakeCluster, OutOfMemory, Run
from tests.support.jobs import conditions, indexed, manifest

WAITING = "jobcore.dev/Waiting"
EVERYTHING_ON = Policy(
    keep_failed_pods=0,
    pending_timeout="15m",
    terminating_timeout="2m",
    failure_rules="Error=Ignore",
    max_ignored_failures=3,
    oom_memory_factor=2,
    oom_memory_max="1Gi",
    ttl_after_success="10m",
    ttl_after_failure="10m",
)


def on_template(job, **settings):
    keyed = {f"jobcore.dev/{key.replace('_', '-')}": text for key, text in settings.items()}
    job["spec"]["template"]["metadata"] = {"annotations": keyed}
    return job


def read(job, policy=EVERYTHING_ON):
    return Job.from_json(job | {"metadata": job["metadata"] | {"uid": "1"}}, policy=policy)


async def spoil(cluster, key="cancle", text="?"):
    await cluster.patch("job", {"metadata": {"annotations": {f"jobcore.dev/{key}": text}}})


def phases(cluster):
    return sorted(pod["status"]["phase"] for pod in cluster.pods())


@pytest.mark.parametrize("setting", SETTINGS.values(), ids=lambda each: each.name)
def test_the_default_that_the_reference_names_is_a_value(setting):
    job = read(manifest(annotations={setting.name: setting.default}))
    assert job.bad_annotations is None
    assert getattr(job.policy, setting.field) == getattr(Policy(), setting.field)
    assert Policy(**{setting.field: setting.default}) == Policy()


def test_turning_one_setting_off_leaves_the_others():
    policy = read(manifest(annotations={"pending-timeout": "never"})).policy
    assert asdict(policy) == asdict(EVERYTHING_ON) | {"pending_timeout": None}


def test_a_factor_with_no_maximum_is_refused():
    job = read(manifest(annotations={"oom-memory-factor": "2", "oom-memory-max": "none"}))
    assert "must be given together" in job.bad_annotations.message


def test_a_bad_value_names_the_word_for_off():
    job = read(manifest(annotations={"keep-failed-pods": "never"}))
    assert job.bad_annotations.message.endswith("999999999, or 'all'")


def test_the_template_is_below_the_job_and_above_the_default():
    job = manifest(annotations={"backoff-base": "1s", "on-failure": "Stop"})
    job = read(on_template(job, backoff_base="2s", pending_timeout="3s", on_failure="Stopp"))
    assert (job.policy.backoff_base, job.policy.pending_timeout) == (1, 3)
    assert (job.policy.on_failure, job.bad_annotations) == ("Stop", None)


def test_a_misspelt_setting_on_the_template_is_found_but_a_copied_pods_marks_are_not():
    message = read(on_template(manifest(), on_falure="Stop")).bad_annotations.message
    assert ("on-falure is unknown" in message, "on the pod template" in message) == (True, True)
    assert read(on_template(manifest(), ordinal="3", tracked="true")).bad_annotations is None


async def test_settings_on_the_template_take_effect():
    async with FakeCluster() as cluster:
        cluster.script(Run(duration=60))
        cluster.script(1, index=0)
        job = indexed(4, backoffLimit=0)
        await cluster.run(on_template(job, on_failure="Finish", completed_indexes="3"))
        assert phases(cluster) == ["Failed", "Succeeded", "Succeeded"]


@pytest.mark.parametrize(("annotations", "left"), [({}, 1), ({"ttl-after-success": "1m"}, 0)])
async def test_only_its_own_ttl_deletes_a_job_that_has_an_owner(annotations, left):
    async with FakeCluster(policy=EVERYTHING_ON) as cluster:
        types = {"apiVersion": "v1", "kind": "ConfigMap"}
        uid = (await cluster.submit(types | {"metadata": {"name": "set"}}))["metadata"]["uid"]
        job = manifest(annotations=annotations)
        job["metadata"]["ownerReferences"] = [
            types | {"name": "set", "uid": uid, "controller": True}
        ]
        await cluster.run(job)
        await cluster.advance(3600)
        assert cluster.api.count(JOBS) == left


@pytest.mark.parametrize(
    ("key", "left"), [("cancle", ["Failed"]), ("on-failure", ["Failed"]), ("backoff-max", [])]
)
async def test_a_held_job_meets_its_deadline_and_keeps_its_pods_if_in_doubt(key, left):
    async with FakeCluster() as cluster:
        cluster.script(Run(duration=FOREVER))
        await cluster.submit(manifest(activeDeadlineSeconds=60))
        await spoil(cluster, key)
        await cluster.advance(70)
        assert (cluster.job("job").reason, phases(cluster)) == ("DeadlineExceeded", left)


async def test_a_held_job_is_suspended_and_gets_no_pod_on_resuming():
    async with FakeCluster() as cluster:
        cluster.script(Run(duration=FOREVER), 0)
        await cluster.submit(manifest())
        await spoil(cluster)
        await cluster.patch("job", {"spec": {"suspend": True}})
        await cluster.advance(60)
        job = cluster.job("job")
        assert (conditions(job).keys(), job["status"].get("active")) == (
            {"Suspended", WAITING},
            None,
        )
        await cluster.patch("job", {"spec": {"suspend": False}})
        assert cluster.pods() == []
        await spoil(cluster, text=None)
        assert (await cluster.run_until_finished("job")).outcome == "Complete"


async def test_a_held_job_scales_down_and_succeeds_by_its_policy():
    async with FakeCluster() as cluster:
        cluster.script(Run(duration=FOREVER))
        cluster.script(Run(duration=100), index=0)
        await cluster.submit(indexed(3, successPolicy={"rules": [{"succeededIndexes": "0"}]}))
        await spoil(cluster)
        await cluster.patch("job", {"spec": {"parallelism": 2}})
        await cluster.advance(50)
        assert phases(cluster) == ["Running", "Running"]
        assert (await cluster.run_until_finished("job")).reason == "SuccessPolicy"


async def test_no_default_deletes_anything_while_a_key_is_misspelt():
    policy = Policy(keep_failed_pods=0, ttl_after_failure="1m")
    async with FakeCluster(policy=policy) as cluster:
        cluster.script(Run(1, duration=10))
        await cluster.submit(manifest(backoffLimit=0))
        await spoil(cluster, "ttl-after-failur", "72h")
        await cluster.advance(3600)
        assert (cluster.job("job").outcome, phases(cluster)) == ("Failed", ["Failed"])


FAIL_JOB = {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [1]}}]}
IGNORE = {"rules": [FAIL_JOB["rules"][0] | {"action": "Ignore"}]}


@pytest.mark.parametrize(
    ("key", "spec", "fate", "is_counted"),
    [
        ("failure-rules", {}, Run(1, 10), False),
        ("failure-rules", {"podFailurePolicy": FAIL_JOB}, Run(1, 10), True),
        ("max-ignored-failures", {}, Run(1, 10), True),
        ("max-ignored-failures", {"podFailurePolicy": IGNORE}, Run(1, 10), False),
        ("oom-memory-max", {}, Run(1, 10), True),
        ("oom-memory-max", {}, OutOfMemory(10), False),
    ],
)
async def test_a_failure_waits_only_for_a_setting_that_weighs_it(
    cluster, key, spec, fate, is_counted
):
    cluster.script(fate)
    async with Controller(cluster.backend):
        await cluster.submit(manifest(backoffLimit=0, **spec))
        await spoil(cluster, key)
        await cluster.advance(60)
        is_held = bool(cluster.pods()[0]["metadata"].get("finalizers"))
    assert (cluster.job("job").outcome == "Failed", is_held) == (is_counted, not is_counted)


@pytest.mark.parametrize("key", ["oom-memory-factor", "oom-memory-max"])
def test_one_word_turns_off_the_templates_growth(key):
    job = on_template(
        manifest(annotations={key: "none"}), oom_memory_factor="2", oom_memory_max="1Gi"
    )
    assert (read(job).bad_annotations, read(job).policy.oom_memory_max) == (None, None)


def test_an_empty_annotation_hides_an_unknown_key_of_the_template():
    job = on_template(manifest(annotations={"on-falure": ""}), on_falure="Stop")
    assert read(job).bad_annotations is None


@pytest.mark.parametrize(("key", "text"), [("failure-rules", "?"), ("failure_rule", "*=FailJob")])
async def test_a_failure_that_awaits_its_rule_is_not_outrun_by_a_success(key, text):
    async with FakeCluster() as cluster:
        cluster.script(Run(exit_code=1, duration=10), Run(duration=20))
        await cluster.submit(manifest(parallelism=2))
        await cluster.advance(1)
        await spoil(cluster, key, text)
        await cluster.advance(60)
        assert conditions(cluster.job("job")).keys() == {WAITING}
        cure = {f"jobcore.dev/{key}": None, "jobcore.dev/failure-rules": "*=FailJob"}
        await cluster.patch("job", {"metadata": {"annotations": cure}})
        assert (await cluster.run_until_finished("job")).outcome == "Failed"
