"""The date that HTTP clients see, which some compare with the machine's clock."""

import time

import pytest

from jobcore.model.wire import parse_time
from tests.fake.server.harness import JOBS, connect, job


@pytest.fixture
def cluster(jobcore_sync_cluster):
    return jobcore_sync_cluster


@pytest.fixture
def http(cluster):
    with connect(cluster.kubeconfig) as client:
        yield client


def age_of_a_new_job(http):
    created = http.post(JOBS, json=job()).json()["metadata"]["creationTimestamp"]
    return time.time() - parse_time(created)


def test_a_cluster_opened_to_clients_has_todays_date(cluster, http):
    assert abs(age_of_a_new_job(http)) < 60


def test_an_idle_cluster_keeps_up_with_the_present(cluster, http, monkeypatch):
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + 3600)
    assert abs(age_of_a_new_job(http)) < 60


@pytest.mark.jobcore(start=86_400)
def test_a_start_that_was_given_is_kept(cluster, http):
    assert http.post(JOBS, json=job()).json()["metadata"]["creationTimestamp"] < "1970-01-03"


def test_the_date_is_kept_once_there_are_jobs(cluster):
    cluster.submit(job(activeDeadlineSeconds=60))
    assert cluster.kubeconfig.exists()
    assert cluster.run_until_finished("work").outcome == "Complete"
    assert "start=time.time()" in str(cluster.timeline)
