"""How virtual time moves for clients. Assertions are on virtual time and on what a client saw."""

import time
from itertools import groupby

import pytest

from jobcore_fake import FOREVER, Run
from jobcore_fake.server import serve
from jobcore_fake.time import clients, deadlines
from tests.fake.server.harness import (
    FAILS_TWICE,
    JOBS,
    PODS,
    connect,
    eventually,
    job,
    outcome,
    watch,
)

WORK = f"{JOBS}/work"


@pytest.fixture(autouse=True)
def _no_wall_clock(monkeypatch):
    """So that time moves only by skipping, however slow this machine is."""
    monkeypatch.setattr(clients, "_TICK", 3600)


@pytest.fixture
def cluster(jobcore_sync_cluster):
    return jobcore_sync_cluster


@pytest.fixture
def short_grace(monkeypatch):
    monkeypatch.setattr(deadlines, "GRACE", 0.05)


def watch_to_the_end(http, **query):
    events = watch(http, JOBS, timeoutSeconds=20, **query)
    return next(event["object"] for event in events if outcome(event["object"]))


def linger(http, path=JOBS):
    """Holds a watch open for a real second."""
    return list(watch(http, path, timeoutSeconds=1))


def test_a_watch_opened_after_the_create_sees_every_failure(cluster, http):
    cluster.script(*FAILS_TWICE)
    http.post(JOBS, json=job(ttlSecondsAfterFinished=0))
    time.sleep(0.1)
    failures = []
    for event in watch(http, JOBS, timeoutSeconds=20):
        failures.append(event["object"]["status"].get("failed", 0))
        if event["type"] == "DELETED":
            break
    assert [count for count, _ in groupby(failures)] == [0, 1, 2]
    assert outcome(event["object"]) == "Complete"


def test_a_watch_outlasts_more_virtual_time_than_its_timeout(cluster, http):
    cluster.script(1)
    http.post(JOBS, json=job(backoffLimit=3))
    assert watch_to_the_end(http)["status"]["failed"] == 4
    assert cluster.clock.monotonic() > 70


def test_a_poller_sees_each_state_in_a_few_reads(cluster, http):
    cluster.script(Run(1, duration=100), Run(1, duration=100), Run(0, duration=100))
    http.post(JOBS, json=job())
    seen = []
    while not outcome(found := http.get(WORK).json()):
        seen.append((found["status"].get("active", 0), found["status"].get("failed", 0)))
        assert len(seen) < 50
        time.sleep(0.005)
    assert [state for state, _ in groupby(seen)] == [(1, 0), (0, 1), (1, 1), (0, 2), (1, 2)]


def test_a_poller_is_not_shown_states_shorter_than_its_interval(cluster, http):
    cluster.script(Run(duration=0.001))
    http.post(JOBS, json=job(completions=10))
    for _ in range(2):
        http.get(WORK)
    time.sleep(0.5)
    assert http.get(WORK).json()["status"]["succeeded"] > 1


def test_a_poller_is_spared_the_many_states_of_a_long_job(http):
    http.post(JOBS, json=job(completions=100))
    polls = 0
    while not outcome(http.get(WORK).json()):
        polls += 1
        time.sleep(0.005)
    assert polls < 70


def test_stray_reads_do_not_end_a_long_pod(cluster, http):
    cluster.script(Run(duration=3600))
    http.post(JOBS, json=job())
    phases = [http.get(PODS).json()["items"][0]["status"]["phase"] for _ in range(5)]
    assert phases[-1] == "Running"


def test_reads_between_writes_or_a_tests_own_advances_are_not_polls(cluster, http):
    cluster.script(Run(duration=20))
    http.post(JOBS, json=job())
    for _ in range(5):
        cluster.advance(1)
        http.get(WORK)
    for _ in range(5):
        http.put(WORK, json=http.get(WORK).json())
    assert cluster.clock.monotonic() == 5


def test_waiting_on_other_resources_moves_no_time(cluster, http):
    http.post(JOBS, json=job())
    for _ in range(5):
        http.get("/api/v1/namespaces")
    linger(http, "/api/v1/configmaps")
    assert cluster.clock.monotonic() == 0


def test_waiting_for_a_namespace_to_go_skips_its_pods_grace_period(cluster, http):
    cluster.script(Run(duration=FOREVER, on_sigterm=None))
    cluster.submit(job(), namespace="doomed")
    http.delete("/api/v1/namespaces/doomed")
    events = watch(
        http, "/api/v1/namespaces", timeoutSeconds=20, fieldSelector="metadata.name=doomed"
    )
    assert any(event["type"] == "DELETED" for event in events)


def test_a_closed_watch_stops_skipping(cluster, http):
    events = watch(http, "/api/v1/pods", resourceVersion=0)
    http.post(JOBS, json=job("first"))
    next(events)
    events.close()
    cluster.run_until_idle()
    time.sleep(0.2)
    before = cluster.clock.monotonic()
    http.post(JOBS, json=job())
    time.sleep(0.2)
    assert cluster.clock.monotonic() == before


def test_a_ttl_does_not_take_a_job_from_a_client_that_still_looks(http, short_grace):
    http.post(JOBS, json=job(ttlSecondsAfterFinished=5))
    named = list(watch(http, JOBS, timeoutSeconds=1, fieldSelector="metadata.name=work"))
    assert (named[-1]["type"], outcome(named[-1]["object"])) == ("MODIFIED", "Complete")
    for _ in range(20):
        assert len(http.get(PODS).json()["items"]) == 1


def test_a_ttl_is_skipped_for_a_client_that_waits_for_the_job_to_go(http, short_grace):
    for name in ("work", "polled"):
        http.post(JOBS, json=job(name, ttlSecondsAfterFinished=600 if name == "work" else 9000))
    eventually(lambda: outcome(http.get(WORK).json()))
    events = watch(http, JOBS, timeoutSeconds=20, fieldSelector="metadata.name=work")
    assert any(event["type"] == "DELETED" for event in events)
    eventually(lambda: http.get(f"{JOBS}/polled").status_code == 404)


def test_one_jobs_ttl_does_not_hold_up_another(cluster, http, short_grace):
    cluster.script(*FAILS_TWICE, job="work")
    http.post(JOBS, json=job("quick", ttlSecondsAfterFinished=5))
    http.post(JOBS, json=job())
    assert outcome(watch_to_the_end(http, fieldSelector="metadata.name=work")) == "Complete"


def test_a_deadline_is_skipped_to_only_after_the_grace(cluster, http, monkeypatch):
    monkeypatch.setattr(deadlines, "GRACE", 3600)
    cluster.script(Run(duration=FOREVER))
    http.post(JOBS, json=job(activeDeadlineSeconds=60))
    assert linger(http)[-1]["object"]["status"]["active"] == 1
    monkeypatch.setattr(deadlines, "GRACE", 0)
    assert watch_to_the_end(http)["status"]["conditions"][-1]["reason"] == "DeadlineExceeded"


@pytest.mark.jobcore(patience=10)
def test_an_endless_job_stops_being_skipped_and_a_new_job_is_not_slowed(cluster, http, caplog):
    cluster.script(1, job="endless")
    endless = job("endless", backoffLimit=10**6)
    endless["metadata"]["annotations"] = {"jobcore.dev/backoff-base": "0s"}
    http.post(JOBS, json=endless)
    linger(http)
    assert 0 < len(cluster.pods()) < 50
    eventually(lambda: "retries without a success" in caplog.text)
    http.post(JOBS, json=job())
    assert outcome(watch_to_the_end(http)) == "Complete"


@pytest.mark.jobcore(patience=1)
def test_a_long_job_that_gets_on_is_skipped_to_its_end(http):
    http.post(JOBS, json=job(completions=50))
    assert watch_to_the_end(http)["status"]["succeeded"] == 50


def test_time_follows_the_wall_clock_when_nobody_waits(cluster, http, monkeypatch):
    monkeypatch.setattr(clients, "_TICK", 0.05)
    cluster.script(Run(duration=0.2))
    http.post(JOBS, json=job())
    assert eventually(lambda: outcome(cluster.job("work"))) == "Complete"


def test_skipping_can_be_turned_off(cluster):
    with serve(cluster, skip_time=False) as server, connect(server.kubeconfig) as http:
        http.post(JOBS, json=job())
        for _ in range(5):
            http.get(WORK)
        linger(http)
    assert cluster.clock.monotonic() == 0


def test_a_followed_log_runs_to_the_containers_end(cluster, http):
    cluster.script(Run(duration=60, logs={0: "first", 50: "last"}))
    http.post(JOBS, json=job())
    running = {"fieldSelector": "status.phase=Running"}
    (pod,) = eventually(lambda: http.get(PODS, params=running).json()["items"])
    log = f"{PODS}/{pod['metadata']['name']}/log"
    assert http.get(log).text == "first\n"
    assert http.get(log, params={"follow": "true"}).text == "first\nlast\n"
    assert http.get(log, params={"tailLines": 1}).text == "last\n"
    assert http.get(log, params={"sinceSeconds": 30}).text == "last\n"
    assert http.get(log, params={"limitBytes": 2}).text == "fi"
