"""A test's waits give HTTP clients real time to react. Assertions are on virtual time."""

import asyncio
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx
import pytest

from jobcore_fake import FakeCluster, Run, StuckError
from jobcore_fake.time import reactions
from jobcore_fake.time.threads import other_threads_are_at_work
from tests.fake.server.harness import JOBS, connect, eventually, job, outcome, watch

WORK = f"{JOBS}/work"
MAPS = "/api/v1/namespaces/default/configmaps"


@pytest.fixture
def at_work(monkeypatch):
    """Set while a client counts as waiting for a core. Pauses are otherwise very short."""
    at_work = threading.Event()
    monkeypatch.setattr(reactions, "_FULL", reactions._Pause(0.01, 30))
    monkeypatch.setattr(reactions, "_QUIET_WITH_NO_WATCH", 0.01)
    monkeypatch.setattr(
        reactions,
        "other_threads_are_at_work",
        lambda: at_work.is_set() or other_threads_are_at_work(),
    )
    return at_work


@pytest.fixture
def slices(monkeypatch):
    """An entry for each slice of real time that a wait has paused for."""
    slices, sleep = [], reactions.ClientActivity.sleep_a_slice

    async def counting(activity):
        slices.append(activity)
        return await sleep(activity)

    monkeypatch.setattr(reactions.ClientActivity, "sleep_a_slice", counting)
    return slices


@contextmanager
def operator(http, path, when, react):
    """A thread that watches until it has reacted once."""

    def run():
        with closing(reply):
            for line in reply.iter_lines():
                if when in line:
                    return react()
        raise AssertionError(f"never saw {when}")

    request = http.build_request("GET", path, params={"watch": 1, "timeoutSeconds": 30})
    reply = http.send(request, stream=True)
    with ThreadPoolExecutor() as pool:
        reaction = pool.submit(run)
        yield
        reaction.result()


def suspend(http):
    merge = {"Content-Type": "application/merge-patch+json"}
    http.patch(WORK, json={"spec": {"suspend": True}}, headers=merge).raise_for_status()


def test_a_wait_with_no_timer_left_is_not_stuck_while_a_client_may_act(cluster, http):
    def react():
        time.sleep(0.4)  # Longer than the pause before a move.
        http.post(MAPS, json={"metadata": {"name": "answer"}})

    with operator(http, MAPS, "question", react):
        cluster.submit("{apiVersion: v1, kind: ConfigMap, metadata: {name: question}}")
        assert cluster.run_until(lambda: http.get(f"{MAPS}/answer").is_success, timeout=60)


WAITS = {
    "run_until": lambda cluster: cluster.run_until(lambda: cluster.job("work")["spec"]["suspend"]),
    "run_until_idle": lambda cluster: cluster.run_until_idle(),
    "advance": lambda cluster: cluster.advance(3600),
    "step": lambda cluster: [cluster.step() for _ in range(3)],
}


@pytest.mark.parametrize("wait", WAITS)
def test_time_stands_still_for_a_client_that_is_at_work(cluster, http, at_work, wait, monkeypatch):
    monkeypatch.setattr("jobcore_fake.time.clients._BETWEEN_WAITS", 30)

    def react():
        at_work.set()
        time.sleep(0.1)
        suspend(http)
        at_work.clear()

    cluster.script(Run(1, duration=100))
    cluster.submit(job())
    with operator(http, JOBS, '"failed":1', react):
        WAITS[wait](cluster)
    assert len(cluster.pods()) == 1


def test_a_client_that_sleeps_briefly_acts_before_a_ttl(cluster, http):
    def react():
        time.sleep(0.02)
        assert outcome(http.get(WORK).json()) == "Complete"

    cluster.submit(job(ttlSecondsAfterFinished=60))
    with operator(http, JOBS, '"Complete"', react):
        cluster.run_until_idle()
    assert http.get(WORK).status_code == 404


def test_a_cluster_is_not_idle_before_a_client_has_reacted(cluster, http, at_work):
    def react():
        time.sleep(0.05)
        http.post(JOBS, json=job())
        at_work.clear()

    with operator(http, MAPS, "question", react):
        at_work.set()
        cluster.submit("{apiVersion: v1, kind: ConfigMap, metadata: {name: question}}")
        cluster.run_until_idle()
    assert cluster.job("work").outcome == "Complete"


def test_a_reaction_to_the_last_news_before_a_timeout_counts(cluster, http, at_work):
    def react():
        time.sleep(0.1)
        suspend(http)

    cluster.script(Run(1, duration=3000))
    cluster.submit(job())
    with operator(http, JOBS, '"active":1', react):
        cluster.run_until(lambda: cluster.job("work")["spec"]["suspend"], timeout=60)
    assert cluster.clock.monotonic() <= 60


@pytest.mark.parametrize("never_quiet", [False, True])
def test_a_wait_that_cannot_end_still_ends(cluster, http, at_work, never_quiet, monkeypatch):
    monkeypatch.setattr(reactions, "_FULL", reactions._Pause(0.01, 0.05))
    monkeypatch.setattr(reactions, "_BRIEF", reactions._Pause(0.01, 0.01))
    if never_quiet:
        monkeypatch.setattr(reactions, "_LAST_PAUSE_STRETCH", 0.01)
        at_work.set()
    cluster.script(Run(duration=0.01))
    cluster.submit(job())
    with closing(watch(http, JOBS)) as events:
        next(events)
        with pytest.raises(StuckError, match=r"(?s)nothing is left to happen.*HTTP clients"):
            cluster.run_until(lambda: False, timeout=None if never_quiet else 0.1)


def test_a_condition_can_itself_wait_on_a_watch(cluster, http, monkeypatch):
    monkeypatch.setattr(reactions, "_BLOCKED_CONDITION", 0)
    cluster.script(Run(duration=60))
    cluster.submit(job())
    events = watch(http, JOBS, timeoutSeconds=20)
    assert cluster.run_until(lambda: any(outcome(event["object"]) for event in events))


def test_a_wait_never_pauses_unless_a_client_is_watching(cluster, slices):
    cluster.run(job("before-the-server"))
    with pytest.raises(StuckError):
        cluster.run_until(lambda: False)
    with connect(cluster.kubeconfig) as http:
        http.post(JOBS, json=job())
        cluster.run_until(lambda: outcome(http.get(WORK).json()))
    cluster.advance(86_400)
    cluster.run_until_idle()
    assert slices == []


def test_bookmarks_cause_no_pause(cluster, http, slices, at_work):
    cluster.submit("{apiVersion: v1, kind: ConfigMap, metadata: {name: first}}")
    with closing(
        watch(http, MAPS, allowWatchBookmarks="true", fieldSelector="metadata.name=first")
    ) as events:
        next(events)
        cluster.run_until_idle()
        slices.clear()
        cluster.advance(3600)
        assert (slices, next(events)["type"]) == ([], "BOOKMARK")


@pytest.mark.parametrize("over", ["socket", "mount"])
async def test_no_time_passes_while_an_awaited_read_is_answered(over):
    async with FakeCluster() as cluster:
        cluster.script(Run(duration=3600))
        await cluster.submit(job())
        with cluster.mount_respx() if over == "mount" else cluster.server.as_default() as mount:
            kubeconfig = mount.kubeconfig if mount else cluster.kubeconfig
            async with connect(kubeconfig, httpx.AsyncClient) as http:
                reply = await cluster.run_until(http.get(WORK))
        assert (reply.json()["status"]["active"], cluster.clock.monotonic()) == (1, 0)


async def test_an_awaited_poller_that_never_sleeps_does_not_stop_time(at_work):
    async def poll(http):
        while not outcome((await http.get(WORK)).json()):
            pass

    async with FakeCluster() as cluster:
        await cluster.submit(job())
        with cluster.mount_respx(skip_time=False) as mount:
            async with connect(mount.kubeconfig, httpx.AsyncClient) as http, asyncio.timeout(30):
                await cluster.run_until(poll(http))
        assert cluster.clock.monotonic() == 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_child_process_is_seen_to_be_at_work():
    program = "print(flush=True); input(); print(flush=True)\nwhile True: pass"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-S", "-c", program], bufsize=0, **pipes) as child:
        try:
            child.stdout.readline()
            eventually(lambda: not other_threads_are_at_work())
            child.stdin.write(b"\n")
            child.stdout.readline()
            assert other_threads_are_at_work()
        finally:
            child.kill()
