"""Faults, the request log and the Date header, as an HTTP client meets them."""

from contextlib import closing
from email.utils import parsedate_to_datetime

import httpx
import pytest

import jobcore
from jobcore_fake import FOREVER, Run, SyncFakeCluster
from jobcore_fake.faults import Faults
from jobcore_fake.server import serve
from tests.fake.server.harness import JOBS, PODS, connect, eventually, job, pod_spec, watch

SECRETS = "/api/v1/namespaces/default/secrets"
SETTINGS = "/jobcore/faults"


@pytest.fixture
def server(cluster):
    """Only the test moves time."""
    with serve(cluster, skip_time=False) as server:
        yield server


def create(http, name, **options):
    return http.post(SECRETS, json={"metadata": {"name": name}}, **options)


def names(http):
    return [each["metadata"]["name"] for each in http.get(SECRETS).json()["items"]]


@pytest.mark.parametrize(
    ("fault", "code"), [("throttled", 429), ("server_error", 500), ("forbidden", 403)]
)
def test_a_refusal_strikes_reads_and_writes_and_stores_nothing(server, http, fault, code):
    server.chaos.faults = Faults(**{fault: 1})
    replies = [create(http, "a"), http.get(SECRETS), http.get(SECRETS, params={"watch": 1})]
    assert [(each.status_code, each.json()["code"]) for each in replies] == [(code, code)] * 3
    assert replies[0].headers.get("Retry-After") == ("1" if code == 429 else None)
    assert http.get("/apis/batch/v1").is_success
    server.chaos.calm()
    assert names(http) == []


def test_a_lost_reply_is_of_a_write_that_happened(server, http):
    server.chaos.once("lost_reply")
    with pytest.raises(httpx.TransportError):
        create(http, "a")
    assert names(http) == ["a"]
    assert [request.code for request in server.requests] == [0, 200]


def test_a_late_write_lands_after_its_timeout(cluster, server, http):
    server.chaos.once("late_write", seconds=5)
    assert create(http, "a").status_code == 504
    cluster.advance(4)
    assert names(http) == []
    cluster.advance(1)
    assert names(http) == ["a"]


def test_a_slow_write_lands_though_its_client_has_given_up(cluster, server, http):
    names(http)
    server.chaos.once("slow_write", seconds=5)
    with pytest.raises(httpx.ReadTimeout):
        create(http, "a", timeout=httpx.Timeout(20, read=0.1))
    eventually(lambda: any(request.refused for request in server.requests))
    assert names(http) == []
    cluster.advance(5)
    assert names(http) == ["a"]


def test_an_outage_breaks_every_request_until_it_ends(cluster, server, http):
    server.chaos.once("outage", seconds=5)
    for request in (lambda: create(http, "a"), lambda: names(http)):
        with pytest.raises(httpx.TransportError):
            request()
    cluster.advance(5)
    assert names(http) == []


def test_a_cut_watch_breaks_after_what_came_before(server, http):
    server.chaos.once("watch_cut", skip=1)
    create(http, "a")
    events = watch(http, SECRETS)
    assert next(events)["object"]["metadata"]["name"] == "a"
    create(http, "b")
    with pytest.raises(httpx.TransportError):
        next(events)


def test_a_lagging_watch_is_behind_a_read(cluster, server, http):
    server.chaos.once("watch_lag", seconds=5)
    create(http, "a")
    assert list(watch(http, SECRETS, timeoutSeconds=1)) == []
    assert names(http) == ["a"]
    server.chaos.once("watch_lag", skip=1, seconds=5)
    with closing(watch(http, SECRETS)) as events:
        next(events)
        create(http, "b")
        cluster.advance(5)
        assert next(events)["object"]["metadata"]["name"] == "b"
    assert len(server.chaos.injected) == 2


def test_an_expired_watch_cannot_be_resumed_but_a_new_list_can(cluster, server, http):
    server.chaos.once("watch_expired", skip=1, seconds=1)
    create(http, "a")
    events = watch(http, SECRETS)
    version = next(events)["object"]["metadata"]["resourceVersion"]
    create(http, "b")
    cluster.advance(1)
    for ended in (events, watch(http, SECRETS, resourceVersion=version)):
        assert [(e["type"], e["object"]["code"]) for e in ended] == [("ERROR", 410)]
    version = http.get(SECRETS).json()["metadata"]["resourceVersion"]
    create(http, "c")
    assert next(watch(http, SECRETS, resourceVersion=version))["type"] == "ADDED"


def test_a_seed_replays_whatever_other_requests_come_between(server, http):
    def codes(seed, reads):
        server.chaos.seed, found = seed, []
        for _ in range(16):
            found.append(create(http, "a", params={"dryRun": "All"}).status_code)
            for _ in range(reads):
                http.get(SECRETS)
        return found

    server.chaos.faults = Faults(throttled=0.3, server_error=0.3)
    first = codes(1, reads=0)
    assert set(first) == {201, 429, 500}
    assert codes(1, reads=1) == first != codes(2, reads=0)


def test_faults_can_be_aimed_at_one_client_and_resource(server, http):
    chaos, theirs = server.chaos, {"User-Agent": "operator/1.0 (linux)"}
    chaos.faults, chaos.client, chaos.resources = Faults(throttled=1), "operator", [jobcore.PODS]
    replies = [http.get(PODS, headers=theirs), http.get(JOBS, headers=theirs), http.get(PODS)]
    assert [reply.status_code for reply in replies] == [429, 200, 200]
    assert list(map(str, chaos.injected)) == ["throttled: operator/1.0 list Pod"]


def test_disturbances_reach_a_served_cluster(cluster, server, http):
    cluster.script(Run(duration=FOREVER))
    server.chaos.faults = Faults(evict_pod=1, longest=1)
    http.post(JOBS, json=job(backoffLimit=0))
    assert cluster.run_until_finished("work").outcome == "Failed"
    assert "fault evict_pod" in str(cluster.timeline)


@pytest.mark.parametrize("fault", ["crash_before", "crash_after", "pause", "old_snapshot"])
def test_a_fault_that_needs_a_process_is_refused_however_it_is_asked_for(server, http, fault):
    refusal = f"cannot inject {fault}: a server cannot stop or restart an HTTP client"
    with pytest.raises(ValueError, match=refusal):
        server.chaos.once(fault)
    with pytest.raises(ValueError, match=refusal):
        server.chaos.faults = Faults(throttled=1, **{fault: 0.1})
    for settings in ({"faults": {fault: 0.1}}, {"once": [{"fault": fault}]}):
        reply = http.put(SETTINGS, json=settings)
        assert (reply.status_code, reply.json()["message"]) == (400, refusal)
    assert create(http, "a").status_code == 201


def test_a_refusal_names_every_fault_that_it_is_about(server):
    with pytest.raises(ValueError, match="crash_before, crash_after, pause, old_snapshot: "):
        server.chaos.faults = Faults.everything(0.1)


@pytest.mark.parametrize("narrowed_first", [True, False])
@pytest.mark.parametrize(
    ("fault", "ask"),
    [
        ("quota", lambda chaos: setattr(chaos, "faults", Faults(quota=1))),
        ("quota", lambda chaos: chaos.once("quota")),
        ("conflict", lambda chaos: chaos.once("conflict", resource=jobcore.PODS)),
    ],
)
def test_a_fault_for_a_spared_resource_is_refused(server, fault, ask, narrowed_first):
    def narrow(chaos):
        chaos.resources = [jobcore.JOBS]

    first, second = (narrow, ask) if narrowed_first else (ask, narrow)
    first(server.chaos)
    with pytest.raises(ValueError, match=f"cannot inject {fault}: .*jobs.batch, .* pods"):
        second(server.chaos)


@pytest.mark.parametrize("resources", [["pods"], "pods", jobcore.PODS])
def test_resources_that_could_match_no_request_are_refused(server, resources):
    with pytest.raises(TypeError, match=r"such as \[jobcore.PODS\]"):
        server.chaos.resources = resources


def test_a_resource_is_struck_in_every_api_version(server, http):
    server.chaos.once("throttled", resource=jobcore.Resource("batch", "v2", "jobs", "Job"))
    assert http.get(JOBS).status_code == 429


def test_quota_spares_an_eviction(server, http):
    http.post(PODS, json={"metadata": {"name": "a"}, "spec": pod_spec()})
    server.chaos.faults = Faults(quota=1)
    assert http.post(f"{PODS}/a/eviction", json={"metadata": {"name": "a"}}).status_code == 201


def test_a_late_write_lands_after_its_server_has_closed(cluster):
    with cluster.mount_respx(skip_time=False) as mount, connect(mount.kubeconfig) as http:
        mount.chaos.once("late_write", seconds=5)
        assert http.post(JOBS, json=job()).status_code == 504
    cluster.advance(5)
    assert cluster.job("work")["metadata"]["name"] == "work"


def test_faults_are_set_and_stopped_over_http(http):
    once = {"fault": "forbidden", "verb": "create", "resource": "secrets"}
    wanted = {"faults": {"throttled": 1}, "seed": 3, "resources": ["pods", "secret"]}
    assert http.put(SETTINGS, json=wanted | {"once": [once]}).is_success
    assert [create(http, "a").status_code for _ in range(2)] == [403, 429]
    shown = http.get(SETTINGS).json()
    assert (shown["seed"], shown["resources"]) == (3, ["pods", "secrets"])
    assert len(shown["injected"]) == 2
    assert http.delete(SETTINGS).json()["faults"] == {"longest": 60}
    assert create(http, "a").status_code == 201
    assert http.put(SETTINGS, json=shown).json() == shown


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"fault": {}}, "a setting must be one of faults, seed"),
        ({"faults": {"crash": 1}}, "a fault must be one of conflict, throttled"),
        ({"faults": {"quota": 1}, "resources": ["jobs"]}, "cannot inject quota"),
        ({"once": [{"fault": "quota", "resource": "jobs"}]}, "quota cannot strike jobs.batch"),
        ({"client": "operator/1.0 (linux)"}, "the start of a User-Agent's first word"),
        ({"faults": {"throttled": 2}}, "throttled must be a chance from 0 to 1"),
        ({"faults": []}, "settings.faults"),
        ({"seed": "one"}, "settings.seed"),
        ({"resources": ["jbos"]}, "no resource is named 'jbos'"),
        ({"once": [{"fault": "conflict", "verb": "get"}]}, "conflict cannot strike a get"),
        ({"once": [{"fault": "late_write", "seconds": "3"}]}, "seconds must be a number"),
        ({"once": [None]}, "settings.once[0]"),
    ],
)
def test_a_bad_setting_is_refused_and_changes_nothing(server, http, settings, words):
    server.chaos.faults = before = Faults(conflict=0.5)
    reply = http.put(SETTINGS, json=settings)
    assert (reply.status_code, server.chaos.faults) == (400, before)
    assert words in reply.json()["message"]


def test_the_mount_has_faults_too(cluster):
    with cluster.mount_respx(skip_time=False) as mount, connect(mount.kubeconfig) as http:
        for fault in ("lost_reply", "watch_cut"):
            mount.chaos.once(fault)
        with pytest.raises(httpx.ReadError):
            create(http, "a")
        with pytest.raises(httpx.ReadError):
            next(watch(http, SECRETS))
        mount.chaos.once("slow_read", seconds=5)
        with pytest.raises(httpx.ReadTimeout):
            http.get(SECRETS, timeout=0.05)
        assert names(http) == ["a"]


def test_the_date_is_the_clusters():
    with SyncFakeCluster(start=1_000_000_000) as cluster, connect(cluster.kubeconfig) as http:
        cluster.advance(3600)
        replies = [http.get("/version"), http.get(JOBS, headers={"Authorization": ""})]
    dates = {parsedate_to_datetime(reply.headers["Date"]).timestamp() for reply in replies}
    assert dates == {1_000_003_600}


def test_the_log_has_each_request_and_the_reason_for_a_refusal(server, http):
    http.headers["User-Agent"] = "tool/1 (linux)"
    http.get(f"{JOBS}/%1B[2J")
    http.get(JOBS, headers={"Authorization": "Bearer wrong"})
    for _ in range(3):
        http.get("/version")
    assert [line.strip() for line in server.requests.lines(3)] == [
        "(2 requests are left out)",
        rf'0s  tool/1 GET {JOBS}/%1B[2J -> 404 jobs.batch "\x1b[2J" not found',
        f"0s  tool/1 GET {JOBS} -> 401 Unauthorized",
        "0s  tool/1 GET /version -> 200",
    ]


def test_a_failed_test_shows_its_requests_and_its_timeline(pytester):
    pytester.makepyfile(f"""
        import httpx

        def test_it(jobcore_sync_cluster):
            with jobcore_sync_cluster.mount_respx() as mount:
                httpx.post(mount.url + {JOBS!r}, json={job()!r})
                httpx.get(mount.url + "{JOBS}/wrok").raise_for_status()
    """)
    lines = ["*jobcore timeline*", "*job work: created", "*jobcore requests*", "*POST*-> 201"]
    result = pytester.runpytest("-p", "no:asyncio")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines([*lines, '*-> 404 jobs.batch "wrok" not found'])
