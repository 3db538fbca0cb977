"""The promises under floods, a stale or full ledger, and wrong clocks."""

import copy
import json
import pickle
from collections import Counter
from itertools import pairwise

import pytest

from jobcore import (
    JOBS,
    PODS,
    ApiError,
    Controller,
    CreatePod,
    Job,
    JobKind,
    JobState,
    RecordEvent,
    Resource,
    WriteMemory,
    WriteStatus,
    sync_job,
)
from jobcore.model.names import pod_name
from jobcore.model.wire import format_time
from jobcore_fake import FOREVER, ImageError, Rejected, Run
from tests.support.jobs import conditions, indexed, manifest
from tests.support.stage import Stage
from tests.support.tap import failing

LEDGER, WAITING = "jobcore.dev/ledger", "jobcore.dev/Waiting"
NO_DELAY = {"backoff-base": "0s"}


class Altered:
    def __init__(self, original, **changes):
        vars(self).update(changes, _original=original)

    def __getattr__(self, name):
        return getattr(self._original, name)


def warnings(cluster):
    return {event["reason"] for event in cluster.events() if event["type"] == "Warning"}


async def set_ledger(cluster, text):
    await cluster.patch("job", {"metadata": {"annotations": {LEDGER: text}}})


def ledger_of(cluster):
    return cluster.job("job")["metadata"].get("annotations", {}).get(LEDGER)


@pytest.mark.parametrize(
    "changes", [{"labels": None}, {"finalizers": None, "ownerReferences": None, "labels": None}]
)
async def test_pods_that_keep_leaving_are_replaced_slowly(cluster, tap, births, changes):
    cluster.script(Run(duration=FOREVER))
    async with Controller(tap):
        await cluster.submit(manifest())
        for _ in range(100):
            for pod in cluster.pods():
                if pod["metadata"].get("labels"):
                    await cluster.patch(pod, {"metadata": changes})
            await cluster.advance(0.1)
        assert conditions(cluster.job("job")) == {WAITING: "ReplacingTooFast"}
    assert [round(b - a, 1) for a, b in pairwise(births)] == [0, 0.1, 2, 2, 2, 2]
    assert "ReplacingTooFast" in warnings(cluster)


@pytest.mark.parametrize("job", [manifest(), indexed(1)], ids=["plain", "indexed"])
async def test_a_watch_that_hides_every_other_loss_for_a_second_lets_no_flood_through(
    cluster, tap, births, job
):
    cluster.script(Run(duration=FOREVER))
    async with Controller(tap):
        await cluster.submit(job)
        while cluster.clock.monotonic() < 20:
            is_hidden = len(births) % 2 == 0
            if is_hidden:
                tap.hold_watch(PODS)
            for pod in cluster.pods():
                if pod["metadata"].get("labels"):
                    await cluster.patch(pod, {"metadata": {"labels": None}})
            await cluster.advance(1.1 if is_hidden else 0.1)
            tap.resume_watch(PODS)
            await cluster.advance(0)
    assert 10 <= len(births) <= 3 + 20 / 2


async def test_one_flooding_index_slows_no_other(cluster, tap):
    starts = Counter()
    cluster.script(lambda c: starts.update([c.index]) or Run(int(c.index == 0), duration=0.1))
    job = manifest(completionMode="Indexed", completions=51, parallelism=2, annotations=NO_DELAY)
    job["spec"]["backoffLimit"] = 1000
    async with Controller(tap):
        await cluster.submit(job)
        await cluster.advance(5.5)
    assert (starts[0], cluster.job("job")["status"]["succeeded"]) == (5, 50)


async def test_quick_successes_are_never_slowed(cluster, tap, births):
    cluster.script(Run(duration=0))
    async with Controller(tap):
        await cluster.run(manifest(completions=30))
    assert births == [0] * 30


@pytest.mark.parametrize("restarts", [False, True], ids=["one process", "restarts"])
@pytest.mark.parametrize("kept", [{}, {"keep-failed-pods": "0"}], ids=["pods kept", "none kept"])
@pytest.mark.parametrize("strips", [False, True], ids=["old copy", "stripped"])
async def test_a_ledger_that_keeps_being_undone_raises_no_limit(
    cluster, tap, births, strips, kept, restarts
):
    cluster.script(Run(1, duration=2))
    await cluster.submit(indexed(2, backoffLimitPerIndex=2, annotations=kept))
    old = None
    for _ in range(12 if restarts else 1):
        async with Controller(tap):
            for _ in range(1 if restarts else 12):
                await cluster.advance(5)
                old = None if strips else old or ledger_of(cluster)
                if not restarts:
                    await set_ledger(cluster, old)
        await set_ledger(cluster, old)
    assert (len(births), cluster.job("job").outcome) == (6, "Failed")


async def test_a_stripped_ledger_is_restored_with_its_delay(cluster, tap, births):
    cluster.script(1)
    async with Controller(tap):
        await cluster.submit(manifest(annotations={"keep-failed-pods": "0"}))
        await cluster.advance(15)
        before = ledger_of(cluster)
        await set_ledger(cluster, None)
        assert ledger_of(cluster) == before
        await cluster.advance(20)
    assert births == [0, 11, 32]


async def test_what_a_later_release_adds_to_the_ledger_survives(cluster, tap):
    cluster.script(1)
    async with Controller(tap):
        await cluster.submit(indexed(1, backoffLimitPerIndex=5))
        await cluster.advance(5)
        ledger = json.loads(ledger_of(cluster))
        ledger["future"] = {"a": [1]}
        ledger["indexes"]["0"].append("column")
        await set_ledger(cluster, json.dumps(ledger))
        await cluster.advance(10)
    ledger = json.loads(ledger_of(cluster))
    assert (ledger["v"], ledger["future"]) == (1, {"a": [1]})
    assert (ledger["indexes"]["0"][1], ledger["indexes"]["0"][4:]) == (2, ["column"])


IGNORE = {"rules": [{"action": "Ignore", "onExitCodes": {"operator": "In", "values": [1]}}]}


@pytest.mark.parametrize("free", [0, 1200, 1500])
@pytest.mark.parametrize(
    ("job", "failed"),
    [
        (manifest(completions=20, parallelism=20, backoffLimit=20), 20),
        (manifest(completions=20, parallelism=20, podFailurePolicy=IGNORE), 0),
        (indexed(20, backoffLimit=20), 20),
        (indexed(20, backoffLimitPerIndex=1), 20),
    ],
    ids=["plain", "ignoring", "indexed", "per index"],
)
async def test_a_job_with_no_room_for_its_ledger_still_ends(
    cluster, tap, births, job, failed, free
):
    cluster.script(lambda _: Run(int(cluster.clock.monotonic() < 1), duration=5))
    job = copy.deepcopy(job)
    job["metadata"]["annotations"]["pad"] = "é" * ((256 * 1024 - free - 4) // 2)
    async with Controller(tap):
        status = (await cluster.run(job))["status"]
    assert (status["succeeded"], status.get("failed", 0)) == (20, failed)
    assert len(births) == len(tap.times("create", PODS)) == 40
    assert not any(pod["metadata"].get("finalizers") for pod in cluster.pods())


async def test_indexes_past_the_ledgers_cap_cause_no_refused_create(cluster, tap, monkeypatch):
    monkeypatch.setattr("jobcore.model.ledger.MAX_INDEXES", 3)
    cluster.script(lambda container: Run(int(container.attempt == 1)))
    async with Controller(tap):
        await cluster.run(indexed(12, backoffLimit=12))
    assert (len(tap.times("create", PODS)), len(tap.times("list", PODS))) == (24, 1)


@pytest.mark.parametrize("ahead", [600, -600])
@pytest.mark.parametrize("asks_server", [True, False], ids=["server_time", "creationTimestamp"])
async def test_the_controllers_clock_changes_no_duration(cluster, tap, births, ahead, asks_server):
    clock = Altered(cluster.clock, now=lambda: cluster.clock.now() + ahead)
    backend = Altered(tap, clock=clock, **{} if asks_server else {"server_time": None})
    cluster.script(ImageError(lasts=5), 1, Run(duration=FOREVER))
    job = manifest(activeDeadlineSeconds=100, annotations={"pending-timeout": "5m"})
    async with Controller(backend):
        if not asks_server:  # It learns the time from the first pod that it creates.
            cluster.script(0, job="first")
            await cluster.run(manifest("first"))
            await cluster.advance(9)
        began = cluster.clock.monotonic()
        await cluster.submit(job)
        await cluster.run_until(lambda: "FailureTarget" in conditions(cluster.job("job")))
    assert [at - began for at in births[-2:]] == [0, 16]
    assert cluster.clock.monotonic() - began == 100
    assert warnings(cluster) & {"ClockSkew", "PendingTimeout"} == {"ClockSkew"}


@pytest.mark.parametrize("ahead", [600, -600])
async def test_a_successor_with_a_wrong_clock_waits_out_the_delay(cluster, tap, births, ahead):
    cluster.script(1, 0)
    async with Controller(tap):
        await cluster.submit(manifest())
        await cluster.advance(4)
    clock = Altered(cluster.clock, now=lambda: cluster.clock.now() + ahead)
    async with Controller(Altered(tap, clock=clock)):
        await cluster.run_until_finished("job")
    assert births == [0, 11]


@pytest.mark.parametrize("ahead", [600, -600])
async def test_a_nodes_clock_changes_no_delay(cluster, tap, births, ahead):
    cluster.skew_clock(ahead)
    cluster.script(Run(1, duration=100), 0)
    async with Controller(tap):
        await cluster.run(manifest())
    assert (births, warnings(cluster)) == ([0, 110], {"ClockSkew"})


@pytest.mark.parametrize("ahead", [0, -600])
def test_a_dead_nodes_clock_does_not_prolong_the_delay(ahead):
    stage = Stage(manifest(podReplacementPolicy="Failed"))
    stage.settle()
    stage.report(0, skew=ahead)
    started = format_time(stage.clock.now() + ahead)
    stage.wait(50)
    # The control plane, by its own clock, finds the node silent and later gives up its pod.
    unready = {"type": "Ready", "status": "False"}
    unready["lastTransitionTime"] = format_time(stage.clock.now())
    stage.wait(300)
    status = {"phase": "Failed", "startTime": started, "conditions": [unready]}
    stored = stage.api.get(PODS, "default", stage.pods[0].name)
    stage.api.update_status(PODS, "default", stage.pods[0].name, stored | {"status": status})
    stage.settle()
    assert (stage.status.failed, stage.status.active) == (1, 1)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
@pytest.mark.parametrize("remembers", [False, True])
def test_a_copy_of_a_state_gives_the_same_actions(clone, remembers):
    stage = Stage(indexed(1, backoffLimitPerIndex=3))
    stage.settle()
    stage.report(0, 1)
    stage.settle()
    stage.annotate("ledger", None)
    state = stage.state() if remembers else JobState(stage.job, stage.pods, stage.clock.now())
    assert sync_job(clone(state)) == sync_job(state) != ()


def test_a_pod_that_has_run_is_not_timed_out_when_it_is_pending_again():
    stage = Stage(
        manifest(pod={"restartPolicy": "OnFailure"}, annotations={"pending-timeout": "5m"})
    )
    stage.settle()
    stage.wait(3600)
    stage.report(0, waiting="ContainerCreating", restarts=1)
    stage.settle()
    assert (stage.status.active, stage.status.failed) == (1, 0)


async def test_pods_that_cannot_be_dismissed_are_still_active(cluster, tap):
    cluster.script(Run(duration=FOREVER))
    tap.before = failing("patch", PODS, ApiError(403, "Forbidden", "denied"))
    async with Controller(tap):
        await cluster.submit(manifest(completions=2, parallelism=2))
        await cluster.patch("job", {"spec": {"suspend": True}})
        await cluster.advance(10)
    status = cluster.job("job")["status"]
    assert (status["active"], status["terminating"]) == (2, 0)


@pytest.mark.parametrize(("job", "prefix"), [(manifest(), "job-"), (indexed(1), "job-0-")])
def test_pods_have_the_built_in_controllers_generate_name(job, prefix):
    stage = Stage(job)
    stage.settle()
    assert stage.created[0]["metadata"]["generateName"] == prefix


def test_a_field_of_a_later_kubernetes_is_named():
    stored = Stage(manifest()).stored
    job = Job.from_json(stored | {"spec": stored["spec"] | {"scheduling": {"gang": {}}}})
    actions = sync_job(JobState(job, [], 0))
    (event,) = (action for action in actions if isinstance(action, RecordEvent))
    assert (event.type, "spec.scheduling" in event.message) == ("Warning", True)
    assert CreatePod in map(type, actions)


@pytest.mark.parametrize("mode", ["NonIndexed", "Indexed"])
async def test_two_kinds_on_one_object_each_run_their_own_pods(cluster, tap, mode):
    resource, wanted = Resource("jobcore.dev", "v1", "batchjobs2", "Stages"), {"a": 2, "b": 3}
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
    await cluster.submit(
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": str(resource)},
            "spec": {
                "group": resource.group,
                "scope": "Namespaced",
                "names": {"kind": resource.kind, "plural": resource.plural},
                "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
            },
        }
    )

    def controller(stage):
        pod = {"containers": [{"name": "main", "image": stage}]}
        spec = manifest(pod=pod, completions=wanted[stage], completionMode=mode)["spec"]
        return Controller(tap, kind=JobKind(resource, spec=lambda _: spec, status_field=stage))

    async with controller("a"), controller("b"):
        body = {"apiVersion": resource.api_version, "kind": resource.kind}
        await tap.create(resource, "default", body | {"metadata": {"name": "both"}})
        await cluster.advance(60)
    status = (await tap.get(resource, "default", "both"))["status"]
    assert {stage: status[stage]["succeeded"] for stage in wanted} == wanted
    assert Counter(pod["spec"]["containers"][0]["image"] for pod in cluster.pods()) == wanted


async def test_it_stays_back_from_a_job_once_the_built_in_controller_has_shown_itself(cluster, tap):
    job = await cluster.submit(manifest(completions=2, managedBy=None))
    template = job["spec"]["template"]
    meta = {"name": "rival", "finalizers": ["batch.kubernetes.io/job-tracking"]}
    meta |= {"ownerReferences": [Job.from_json(job).owner_reference], **template["metadata"]}
    rival = await tap.create(PODS, "default", {"metadata": meta, "spec": template["spec"]})
    async with Controller(tap, managed_by=None):
        await cluster.advance(5)
        await cluster.patch(rival, {"metadata": {"finalizers": None}})
        await cluster.patch("job", {"spec": {"parallelism": 2}})
        await cluster.advance(60)
    assert (len(cluster.pods()), tap.times("update_status", JOBS)) == (1, [])
    assert warnings(cluster) == {"ManagedByAnother"}


async def test_a_job_starts_soon_after_somebody_elses_pod_frees_the_quota(cluster, tap, births):
    cluster.script(Run(duration=65))
    quota = {"metadata": {"name": "team"}, "spec": {"hard": {"pods": "1"}}}
    await cluster.submit({"apiVersion": "v1", "kind": "ResourceQuota", **quota})
    spec = manifest()["spec"]["template"]["spec"]
    await tap.create(PODS, "default", {"metadata": {"name": "other"}, "spec": spec})
    async with Controller(tap):
        await cluster.run(manifest())
    assert births == [0, 69]


def test_failures_of_indexes_that_the_first_release_scaled_away_cost_no_retry():
    stage = Stage(indexed(3, backoffLimitPerIndex=1))
    stage.settle()
    for turn in (1, 2):
        stage.report(turn, 1)
    stage.settle()
    stage.edit(completions=1, parallelism=1)
    stage.annotate("ledger", json.dumps({"v": 1, "uid": stage.job.uid}))
    stage.writes = WriteMemory()
    stage.report(0, 1)
    assert (stage.wake(), stage.status.failed, len(stage.status.failed_indexes)) == (10, 3, 0)


def test_a_node_whose_clock_is_ahead_changes_no_order_and_no_outcome():
    annotations = {"keep-failed-pods": "2"} | NO_DELAY
    stage = Stage(manifest(activeDeadlineSeconds=60, annotations=annotations))
    for turn, skew in enumerate((600, 600, 0)):
        stage.settle()
        stage.wait(5)
        stage.report(turn, 1, skew=skew)
    stage.settle()
    stage.report(3, 0, skew=600)
    stage.wait(700)
    stage.settle()
    assert (stage.status.outcome, stage.present()) == ("Complete", [0, 2, 3])


def test_two_controllers_that_remember_different_words_do_not_take_turns():
    stage = Stage(manifest(completions=2))
    stage.settle()
    stage.report(0, 1)
    stage.settle()
    rivals = json.loads(stage.job.annotations[LEDGER]) | {"lastFailure": "other words"}
    stage.annotate("ledger", json.dumps(rivals))
    assert WriteStatus not in map(type, stage.sync())


def test_a_stale_job_that_has_missed_an_attempt_does_not_shorten_the_delay():
    stage = Stage(indexed(1))
    stage.settle()
    stage.report(0, 1)
    stage.settle()
    stale = stage.job
    for turn, delay in ((1, 10), (2, 20)):
        stage.wait(delay)
        stage.settle()
        stage.report(turn, 1)
        if turn == 1:
            stage.settle()
            stage.remove(turn)
    stage.wait(20)
    actions = sync_job(JobState(stale, stage.pods, stage.clock.now()))
    assert (WriteStatus in map(type, actions), CreatePod in map(type, actions)) == (True, False)


def test_a_flood_that_is_seen_a_second_late_is_still_slowed():
    stage = Stage(manifest(annotations=NO_DELAY))
    for turn in range(3):
        stage.settle()
        stage.report(turn, 1)
    stage.wait(1)
    assert (stage.wake(), len(stage.created)) == (1, 3)


async def test_a_refused_pod_keeps_its_place_on_a_node_that_runs_ahead(cluster, tap):
    cluster.skew_clock(600)
    cluster.script(1, 1, Rejected("OutOfcpu"))
    async with Controller(tap):
        await cluster.run(manifest(backoffLimit=2, annotations={"keep-failed-pods": "2"}))
    kept = [pod["metadata"]["annotations"]["jobcore.dev/ordinal"] for pod in cluster.pods()]
    assert kept == ["0", "2"]


async def test_a_failure_with_no_room_is_counted_though_its_successors_name_is_taken(cluster, tap):
    cluster.script(1, 0)
    job = indexed(1, backoffLimitPerIndex=1)
    job["metadata"]["annotations"]["pad"] = "x" * 255 * 1024
    async with Controller(tap):
        name = pod_name("job", (await cluster.submit(job))["metadata"]["uid"], 0, 1)
        spec = job["spec"]["template"]["spec"]
        await tap.create(PODS, "default", {"metadata": {"name": name}, "spec": spec})
        status = (await cluster.run_until_finished("job"))["status"]
    assert (status["succeeded"], status["failed"]) == (1, 1)
