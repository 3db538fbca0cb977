"""A manifest is refused if kube-apiserver 1.34.3 refused it, and for the same fields.

Its answers are in answers/. To record them again: make record-validation
"""

import json
import os
import re
import ssl
from contextlib import closing
from http.client import HTTPSConnection, RemoteDisconnected
from pathlib import Path

import pytest

from jobcore import CRON_JOBS, ApiError
from jobcore_fake.api import ApiServer
from jobcore_fake.manifests import ManifestError, read_manifest
from jobcore_fake.system import start_system
from jobcore_fake.time.clock import VirtualClock
from tests.validation.samples import SAMPLES, manifest, manifests

NO_ANSWER = ["no answer"]  # The server drops the connection. Any refusal will do.
WRONG_TYPE = ["a wrong type"]  # The server names the field only in prose, and in Go's terms.


def recording(name):
    return Path(__file__).with_name("answers") / f"{name}.json"


def shortened(fields):
    return sorted({field.replace("spec.template.spec.", "~") for field in fields})


def our_answer(api, manifest):
    """The fields at fault, by the two steps that `jobcore simulate` takes."""
    try:
        [job] = read_manifest(json.dumps(manifest)).jobs
    except ManifestError as error:
        if re.search("must be (a whole number|a quantity)", str(error)):
            return WRONG_TYPE
        return shortened(re.findall(r"(?:is invalid: |\n\* )(\S+): ", str(error)))
    try:
        api.create(job.resource, "default", job.body, dry_run=True)
    except ApiError as error:
        return shortened(job.path_of(cause["field"]) for cause in error.details["causes"])
    return []


@pytest.mark.parametrize("name", SAMPLES)
def test_the_same_fields_are_refused(name):
    start_system(api := ApiServer(VirtualClock()))
    ours = {label: our_answer(api, manifest) for label, manifest in manifests(name).items()}
    theirs = json.loads(recording(name).read_text())
    ours |= {label: NO_ANSWER for label in ours if ours[label] and theirs[label] == NO_ANSWER}
    assert ours == theirs


def test_a_cron_job_is_checked_without_its_gated_fields():
    """As kube-apiserver 1.34.3 does, for a Job and a CronJob alike."""
    start_system(api := ApiServer(VirtualClock()))
    cron = {"cron": {"schedule": "@daily"}}
    dropped = manifest(cron | {"container": {"lifecycle": {"stopSignal": "a"}}})
    assert api.create(CRON_JOBS, "default", dropped, dry_run=True)["kind"] == "CronJob"
    variable = {"name": "A", "valueFrom": {"fileKeyRef": {"key": "a"}}}
    with pytest.raises(ApiError, match=r"env\[0\]\.valueFrom.*must specify one of"):
        api.create(CRON_JOBS, "default", manifest(cron | {"container": {"env": [variable]}}))


def real_answer(connection, token, manifest):
    plural = manifest["kind"].lower() + "s"
    connection.request(
        "POST",
        f"/apis/batch/v1/namespaces/default/{plural}?dryRun=All&fieldValidation=Strict",
        json.dumps(manifest),
        {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
    )
    try:
        response = connection.getresponse()
    except RemoteDisconnected:
        return NO_ANSWER
    answer = json.load(response)
    assert response.status in (201, 400, 422), answer
    if response.status == 422:
        return shortened(cause["field"] for cause in answer["details"]["causes"])
    return WRONG_TYPE if response.status == 400 else []


@pytest.mark.cluster
@pytest.mark.skipif(not os.environ.get("JOBCORE_RECORD"), reason="make record-validation runs it")
def test_record_a_real_servers_answers(start_control_plane):
    # The first as nearly every cluster is run, and the second as every cluster is from 1.35.
    flags = ["--allow-privileged", "--feature-gates=ContainerRestartRules=true"]
    plane = start_control_plane(flags=flags)
    tls = ssl.create_default_context(cafile=plane.authority)
    with closing(HTTPSConnection(plane.url.removeprefix("https://"), context=tls)) as connection:
        for name, sample in SAMPLES.items():
            answers = {
                label: real_answer(connection, plane.token, manifest)
                for label, manifest in manifests(name).items()
            }
            assert isinstance(sample, list) or answers["as it is"] == [], name
            lines = (json.dumps({label: answer})[1:-1] for label, answer in answers.items())
            recording(name).write_text("{\n" + ",\n".join(lines) + "\n}\n")
