"""The Job spec of a custom resource, which no API server has checked."""

from copy import deepcopy

import pytest
from hypothesis import given, settings

from jobcore import BATCH_JOB, BATCH_JOBS, Controller, JobSpec
from jobcore.validation.custom import admit_job_spec, problems_with
from jobcore.validation.job_defaults import default_job_spec
from jobcore.validation.schema.table import STRUCTS
from jobcore_fake import FakeCluster
from tests.validation.damage import FULL_JOB_SPEC, damaged
from tests.validation.samples import SAMPLES, manifest

POD = "spec.template.spec"
MAIN = f"{POD}.containers[0]"


def spec(**sample):
    return manifest(sample)["spec"]


@pytest.mark.parametrize(
    ("sample", "field", "meant"),
    [
        ({"container": {"comand": []}}, f"{MAIN}.comand", "command"),
        ({"container": {"Command": []}}, f"{MAIN}.Command", "command"),
        ({"container": {"evn": []}}, f"{MAIN}.evn", "env"),
        ({"container": {"entrypoint": []}}, f"{MAIN}.entrypoint", "command"),
        ({"container": {"working_dir": "/"}}, f"{MAIN}.working_dir", "workingDir"),
        ({"container": {"resources": {"limit": {}}}}, f"{MAIN}.resources.limit", "limits"),
        ({"container": {"env": [{"name": "A", "vaule": "b"}]}}, f"{MAIN}.env[0].vaule", "value"),
        ({"container": {"limits": {}}}, f"{MAIN}.limits", f"{POD}.containers[].resources.limits"),
        ({"pod": {"nodeSelecter": {}}}, f"{POD}.nodeSelecter", "nodeSelector"),
        ({"pod": {"command": []}}, f"{POD}.command", f"{POD}.containers[].command"),
        ({"pod": {"backoffLimit": 0}}, f"{POD}.backoffLimit", "spec.backoffLimit"),
        ({"template": {"lables": {}}}, "spec.template.metadata.lables", "labels"),
        ({"job": {"podFailurePolicy": {"rule": []}}}, "spec.podFailurePolicy.rule", "rules"),
    ],
)
def test_a_misspelt_or_misplaced_field_is_named(sample, field, meant):
    [problem] = problems_with(spec(**sample), "a")
    assert problem.startswith(f'{field} is unknown; did you mean "{meant}"?')


def test_every_field_of_a_container_is_recognised_with_any_letter_missing():
    for field in STRUCTS["Container"]:
        for typo in {field[:n] + field[n + 1 :] for n in range(len(field))}:
            assert f"{typo} is unknown" in problems_with(spec(container={typo: 1}), "a")[0]


def test_a_job_field_that_jobcore_lacks_is_refused():
    with pytest.raises(ValueError, match=r"^spec\.scheduling is unknown; jobcore implements"):
        admit_job_spec(spec(job={"scheduling": {"gang": {}}}), "a", "uid")


@pytest.mark.parametrize(
    "sample",
    [
        {"pod": {"fromTheFuture": {"a": [1, None]}}},
        {"pod": {"schedulingGroup": {"podGroupName": "a"}}},
        {"pod": {"volumes": [{"name": "a", "emptyDir": {"mode": 448}}]}},
        {"pod": {"volumes": [{"name": "a", "quantumDisk": {}}]}},
        {"pod": {"volumes": [{"name": "a", "image": {"reference": "a"}}]}},
        {"pod": {"tolerations": [{"key": "a", "operator": "Gt", "value": "1"}]}},
        {"container": {"restartPolicy": "Never", "restartPolicyRules": [{"action": "Restart"}]}},
        {"container": {"livenessProbe": {"websocket": {}}}},
        {"container": {"env": [{"name": "A", "valueFrom": {"vaultRef": {}}}]}},
        {"container": {"envFrom": [{"vaultRef": {}}]}},
    ],
)
def test_what_a_newer_server_may_know_is_kept(sample):
    given = spec(**sample)
    assert admit_job_spec(given, "a", "uid")["template"]["spec"] == given["template"]["spec"]


@pytest.mark.parametrize(
    ("pod", "problem"),
    [
        ({"containers": []}, f"{POD}.containers: Required value"),
        ({"containers": [None]}, f"{MAIN}.name: Required value"),
        ({"initContainers": [{"image": "a"}]}, f"{POD}.initContainers[0].name: Required value"),
        ({"restartPolicy": None}, f"{POD}.restartPolicy: Required value"),
        ({"affinity": []}, f"{POD}.affinity: Invalid value: []"),
    ],
)
def test_what_the_controller_reads_from_a_template_is_checked(pod, problem):
    [found] = problems_with(spec(pod=pod), "a")
    assert found.startswith(problem)


@pytest.mark.parametrize("wrap", [lambda inner: {"a": inner}, lambda inner: [inner]])
@pytest.mark.parametrize("field", ["extra", "hostname"])
def test_a_deeply_nested_value_is_refused(wrap, field):
    value = 1
    for _ in range(5000):
        value = wrap(value)
    with pytest.raises(ValueError, match=rf"^{POD}\.{field}\S+ is nested more than 100 levels"):
        admit_job_spec(spec(pod={field: value}), "a", "uid")


def test_a_copied_spec_gets_its_own_selector():
    first = admit_job_spec(spec(), "first", "1")
    assert admit_job_spec(first, "second", "2") == admit_job_spec(spec(), "second", "2")


@pytest.mark.parametrize("name", ["counts", "indexed", "failure-policy", "container"])
def test_the_model_reads_an_absent_field_as_its_default(name):
    given = spec(**SAMPLES[name])
    assert JobSpec.from_json(given) == JobSpec.from_json(default_job_spec(given))


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(damaged(FULL_JOB_SPEC))
def test_any_json_is_refused_or_can_be_read_and_is_not_changed(given):
    before = deepcopy(given)
    if not problems_with(given, "a"):
        JobSpec.from_json(admit_job_spec(given, "a", "uid"))
    assert given == before


async def test_a_batch_job_with_a_misspelt_field_is_not_run():
    body = {"apiVersion": BATCH_JOBS.api_version, "kind": "BatchJob", "metadata": {"name": "a"}}
    async with (
        FakeCluster(controller=False) as cluster,
        Controller(cluster.backend, kind=BATCH_JOB),
    ):
        await cluster.backend.create(
            BATCH_JOBS, "default", body | {"spec": spec(container={"comand": ["a"]})}
        )
        await cluster.advance(60)
        ready, waiting = cluster.job("a")["status"]["conditions"]
        assert (ready["type"], ready["status"]) == ("Ready", "False")
        assert f"{MAIN}.comand is unknown" in waiting["message"]
        assert cluster.pods() == []
