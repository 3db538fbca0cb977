from pathlib import Path

import pytest
import yaml

from jobcore import BATCH_JOBS, JOBS
from jobcore_fake.manifests import ManifestError, read_manifest

EXPORT = (Path(__file__).parent / "data" / "export.yaml").read_text()


def document(api_version, kind, name="a", **fields):
    obj = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}} | fields
    return "---\n" + yaml.safe_dump(obj)


def only_job(source):
    [job] = read_manifest(source if isinstance(source, str) else yaml.safe_dump(source)).jobs
    return job.body


def test_objects_are_sorted_by_what_can_be_done_with_them():
    source = (
        document("v1", "Service")
        + document("batch/v1", "Job")
        + document("batch.volcano.sh/v1alpha1", "Job")
        + document("v1", "Secret")
        + document("jobcore.dev/v1", "BatchJob")
    )
    manifest = read_manifest(source, with_configuration=True)
    assert [job.resource for job in manifest.jobs] == [JOBS, BATCH_JOBS]
    assert [each.title for each in manifest.configuration] == ['Secret "a"']
    assert manifest.skipped == ('Service "a" (v1)', 'Job "a" (batch.volcano.sh/v1alpha1)')
    assert read_manifest(source).skipped[-1] == 'Secret "a" (v1)'


@pytest.mark.parametrize(
    ("api_version", "kind", "field", "supported"),
    [
        ("v1", "Job", "apiVersion", '"batch/v1"'),
        ("batch/v1beta1", "CronJob", "apiVersion", '"batch/v1"'),
        ("batch/v1", "BatchJob", "apiVersion", '"jobcore.dev/v1"'),
        ("batch/v1", "Jbo", "kind", '"Job", "CronJob"'),
        ("v1", "jobs", "kind", '"Job"'),
        ("v1", "Configmap.", "kind", '"ConfigMap"'),
    ],
)
def test_a_near_miss_is_refused_and_not_skipped(api_version, kind, field, supported):
    with pytest.raises(ManifestError, match=f"{field}: Unsupported value: .*values: {supported}$"):
        read_manifest(document(api_version, kind))


def test_an_export_loses_its_ties_to_the_cluster():
    export = yaml.safe_load(EXPORT)
    export["metadata"]["annotations"] = {"jobcore.dev/ledger": "old", "team": "a"}
    export["metadata"]["finalizers"] = ["foregroundDeletion"]
    export["status"]["fieldOfALaterVersion"] = 1
    export["spec"]["template"]["metadata"]["labels"]["app"] = "mine"
    job = only_job(export)
    assert job.keys() == {"apiVersion", "kind", "metadata", "spec"}
    assert job["metadata"] == {
        "name": "by-hand",
        "namespace": "team-a",
        "annotations": {"team": "a"},
        "labels": {},
    }
    assert "selector" not in job["spec"]
    assert job["spec"]["template"]["metadata"]["labels"] == {"app": "mine"}


def test_a_manual_selector_is_kept():
    export = yaml.safe_load(EXPORT)
    export["spec"]["manualSelector"] = True
    assert only_job(export)["spec"] == export["spec"]


def test_a_misspelt_field_in_an_export_is_still_reported():
    with pytest.raises(ManifestError, match=r'unknown field "metadata\.namepsace"'):
        read_manifest(EXPORT.replace("namespace:", "namepsace:"))


def test_a_cron_job_gives_its_name_to_its_template():
    template = {"metadata": {"name": "unused", "labels": {"a": "b"}}, "spec": {"backoffLimit": 1}}
    source = document(
        "batch/v1", "CronJob", spec={"schedule": "@daily", "suspend": True, "jobTemplate": template}
    )
    assert only_job(source) == {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "a", "labels": {"a": "b"}},
        "spec": {"backoffLimit": 1},
    }


def test_a_cron_job_needs_a_template():
    with pytest.raises(ManifestError, match=r"spec\.jobTemplate: Required value"):
        read_manifest(document("batch/v1", "CronJob"))
