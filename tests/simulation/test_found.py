"""Bugs that the simulation found, each cut down to the faults that it needs."""

import pytest
from attrs import evolve

from jobcore import JOBS, PODS, Controller, CreatePod, WriteMemory, learn, sync_job
from jobcore.model.indexes import IndexSet
from jobcore.model.ledger import NEW_INDEX, Ledger
from jobcore.sync.ledger.memory import RememberedLedger, StatusMark
from jobcore.sync.state import Refusal
from jobcore_fake import FOREVER, FakeCluster, ImageError, Run
from jobcore_fake.faults import Chaos
from tests.simulation.run import try_seed
from tests.simulation.users import padded
from tests.support.jobs import indexed, manifest
from tests.support.stage import Stage


async def replica(backend):
    async with Controller(backend) as controller:
        await controller.run_forever()


@pytest.fixture
async def cluster():
    async with FakeCluster(controller=False) as cluster:
        yield cluster


async def test_two_controllers_with_different_views_do_not_flood_the_server(cluster):
    cluster.script(ImageError(lasts=5), Run(duration=FOREVER))
    writes = []
    cluster.api.subscribe(JOBS, lambda *_: writes.append(cluster.clock.monotonic()))
    async with Chaos(cluster) as chaos:
        chaos.start(replica)
        chaos.start(replica)
        await cluster.submit(manifest("job"))
        chaos.once("watch_lag", resource=PODS, seconds=30)
        await cluster.advance(30)
    assert 10 < len(writes) < 6 * 30


async def test_a_late_release_does_not_hide_a_pod_from_the_job_that_has_adopted_it(cluster):
    job = manifest("job", manualSelector=True, selector={"matchLabels": {"team": "a"}})
    job["spec"]["template"]["metadata"] = {"labels": {"team": "a"}}
    cluster.script(Run(duration=60))
    async with Chaos(cluster) as chaos:
        chaos.start(replica)
        await cluster.submit(job)
        chaos.once("watch_lag", resource=PODS, seconds=5)
        chaos.once("late_write", "patch", PODS, seconds=30)
        cluster.api.delete(JOBS, "default", "job", {"propagationPolicy": "Orphan"})
        await cluster.advance(10)
        assert (await cluster.run(job)).outcome == "Complete"
    assert [each.fault for each in chaos.injected] == ["watch_lag", "late_write"]
    assert len(cluster.pods()) == 1


async def test_a_deleted_pod_that_then_succeeds_starts_nothing_from_a_stale_job(cluster):
    cluster.script(Run(duration=FOREVER, on_sigterm=0, shutdown=0.5))
    async with Chaos(cluster) as chaos:
        chaos.start(replica)
        await cluster.submit(manifest(completionMode="Indexed", completions=2))
        chaos.once("lost_reply", "update_status")
        chaos.once("failed_read", "list", JOBS)
        chaos.once("watch_lag", resource=JOBS, seconds=30)
        chaos.disturb("evict_pod")
        await cluster.advance(9)
        assert len(chaos.injected) == 4
        assert cluster.job("job")["status"]["failed"] == 1
        assert cluster.pods() == []


@pytest.mark.parametrize("seed", range(6))  # The order of the pods' names follows from the seed.
async def test_two_attempts_of_an_index_in_one_status_write_are_two_failures(seed):
    job = indexed(1, backoffLimitPerIndex=2, annotations={"backoff-base": "0s"})
    async with FakeCluster(seed=seed, controller=False) as cluster, Chaos(cluster) as chaos:
        cluster.script(Run(1, duration=0), Run(1, duration=0), 0)
        for _ in range(4):
            chaos.once("server_error", "update_status")
        chaos.start(replica)
        finished = await cluster.run(job)
    assert (finished.outcome, finished["status"]["failed"]) == ("Complete", 2)


async def test_failed_pods_that_are_seen_before_their_job_are_pruned(cluster):
    cluster.script(1)
    job = manifest(backoffLimit=3, annotations={"keep-failed-pods": "1"})
    async with Chaos(cluster) as chaos:
        first = chaos.start(replica)
        chaos.start(replica)
        await cluster.advance(1)
        chaos.once("watch_lag", resource=JOBS, skip=1, seconds=8)
        await cluster.submit(job)
        await cluster.advance(5)
        first.crash(1000)
        await cluster.run_until_finished("job")
    assert len(cluster.pods()) == 1


async def test_a_stale_copy_of_a_job_that_has_grown_releases_no_result(cluster):
    cluster.script(Run(duration=100), Run(1, duration=5), 0)
    async with Chaos(cluster) as chaos:
        first = chaos.start(replica)
        await cluster.submit(indexed(1))
        chaos.start(replica)
        await cluster.advance(1)
        chaos.once("watch_lag", resource=JOBS, skip=1, seconds=30)
        chaos.once("watch_lag", resource=PODS, skip=1, seconds=10)
        await cluster.patch("job", {"spec": {"completions": 2, "parallelism": 2}})
        first.crash(1000)
        finished = await cluster.run_until_finished("job")
    assert (finished.outcome, finished["status"].get("failed")) == ("Complete", 1)


@pytest.mark.parametrize("per_index", [{}, {"backoffLimitPerIndex": 1}])
async def test_ignored_failures_are_released_when_the_ledger_is_full(
    cluster, monkeypatch, per_index
):
    monkeypatch.setattr("jobcore.model.ledger.MAX_INDEXES", 2)
    monkeypatch.setattr("jobcore.model.ledger.MAX_UIDS", 2)
    rule = {"action": "Ignore", "onExitCodes": {"operator": "In", "values": [1]}}
    cluster.script(1, attempt=1)
    cluster.script(Run(duration=FOREVER), attempt=2)
    async with Chaos(cluster) as chaos:
        chaos.start(replica)
        await cluster.submit(indexed(7, podFailurePolicy={"rules": [rule]}, **per_index))
        await cluster.run_until_idle()
    held = [(pod["status"]["phase"], "finalizers" in pod["metadata"]) for pod in cluster.pods()]
    assert held == [("Failed", False)] * 7 + [("Running", True)] * 7


async def test_a_recreated_job_is_not_charged_with_a_dismissed_orphan(cluster):
    job = manifest("job", manualSelector=True, selector={"matchLabels": {"team": "a"}})
    job["spec"]["template"]["metadata"] = {"labels": {"team": "a"}}
    cluster.script(Run(duration=60))
    async with Chaos(cluster) as chaos:
        chaos.start(replica)
        await cluster.submit(job)
        chaos.once("crash_before", "delete", PODS, seconds=5)
        await cluster.patch("job", {"spec": {"suspend": True}})
        (dismissed,) = cluster.pods()
        assert "jobcore.dev/dismissed" in dismissed["metadata"]["annotations"]
        cluster.api.delete(JOBS, "default", "job", {"propagationPolicy": "Orphan"})
        finished = await cluster.run(job)
    assert (finished.outcome, finished["status"].get("failed", 0)) == ("Complete", 0)


async def test_a_restarted_controller_records_what_the_ledger_has_no_room_for(cluster):
    rule = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
    job = indexed(1, podFailurePolicy={"rules": [rule]}, annotations={"backoff-base": "0s"})
    job["metadata"]["annotations"] = padded(job["metadata"]["annotations"], room=0)
    cluster.script(Run(duration=FOREVER), 0)
    async with Chaos(cluster) as chaos:
        chaos.start(replica)
        await cluster.submit(job)
        chaos.once("crash_after", "update_status")
        chaos.disturb("evict_pod")
        assert (await cluster.run_until_finished("job")).outcome == "Complete"
    assert len(chaos.injected) == 2


async def test_a_finished_job_whose_pod_cannot_be_released_is_retried_slowly(cluster):
    async with Chaos(cluster) as chaos:
        chaos.start(replica)
        chaos.once("outage", "patch", PODS, seconds=30)
        await cluster.submit(manifest())
        await cluster.advance(120)
    assert chaos.injected
    assert ["finalizers" in pod["metadata"] for pod in cluster.pods()] == [False]


async def test_completed_indexes_outlast_a_suspension_before_the_first_status(cluster):
    async with Chaos(cluster) as chaos:
        chaos.start(replica)
        chaos.once("crash_before", "update_status", seconds=5)
        chaos.once("crash_after", "create", PODS, seconds=5)
        cluster.script(Run(duration=60))
        await cluster.submit(indexed(2, annotations={"completed-indexes": "0"}, suspend=True))
        await cluster.advance(1)
        await cluster.patch("job", {"spec": {"suspend": False}})
        chaos.once("conflict", "update_status")
        await cluster.advance(5)
        assert len(cluster.pods()) == 1
        await cluster.patch("job", {"spec": {"suspend": True}})
        await cluster.advance(30)
        await cluster.patch("job", {"spec": {"suspend": False}})
        assert (await cluster.run_until_finished("job")).outcome == "Complete"
    assert [pod["metadata"]["name"].split("-")[1] for pod in cluster.pods()] == ["1"]


async def test_completed_indexes_outlast_a_pod_that_is_adopted_while_the_job_is_held(cluster):
    job = indexed(2, annotations={"completed-indexes": "0", "on-falure": "Stop"})
    async with Chaos(cluster) as chaos:
        chaos.start(replica)
        template = (await cluster.submit(job))["spec"]["template"]
        index = {"batch.kubernetes.io/job-completion-index": "1"}
        stray = {**template["metadata"], "name": "stray", "annotations": index}
        cluster.api.create(PODS, "default", {**template, "metadata": stray})
        await cluster.advance(5)
        await cluster.patch("job", {"metadata": {"annotations": {"jobcore.dev/on-falure": None}}})
        assert (await cluster.run_until_finished("job")).outcome == "Complete"
    assert [pod["metadata"]["name"] for pod in cluster.pods()] == ["stray"]


def test_a_job_that_is_resumed_after_its_verdict_does_not_wake_for_ever():
    stage = Stage(manifest(activeDeadlineSeconds=100))
    stage.settle()
    stage.edit(suspend=True)
    stage.settle()
    stage.annotate("cancel", "enough")
    stage.settle()
    stage.edit(suspend=False)
    stage.wait(90)  # The pod's node never reports its end.
    assert stage.wake() is None
    assert stage.status.outcome is None


def test_a_late_pod_of_a_finished_job_is_given_up_for_lost():
    stage = Stage(manifest(annotations={"terminating-timeout": "10s"}))
    (create,) = (action for action in stage.sync() if isinstance(action, CreatePod))
    stage.report(0, 0)
    stage.settle()
    stage.remove(0)
    stage.apply(create)  # It lands again, on a node that never reports its end.
    stage.wait(stage.wake())
    stage.settle()
    assert (stage.status.outcome, stage.pods) == ("Complete", [])


def test_completed_indexes_outlast_a_taken_name_that_is_noted_while_suspended():
    stage = Stage(indexed(2, annotations={"completed-indexes": "0"}))
    (create,) = (action for action in sync_job(stage.state()) if isinstance(action, CreatePod))
    squatter = {"metadata": {"name": create.name}, "spec": stage.stored["spec"]["template"]["spec"]}
    stage.api.create(PODS, "default", squatter)
    stage.writes = learn(stage.state(), [stage.send(create)], stage.clock.now())
    for suspend in (True, False):
        stage.edit(suspend=suspend)
        stage.settle()
    assert [pod.index for pod in stage.pods if pod.owner] == [1]


def test_a_refused_index_that_another_controller_starts_leaves_no_pod_too_many():
    stage = Stage(manifest(completionMode="Indexed", completions=2))
    (late,) = (action for action in sync_job(stage.state()) if isinstance(action, CreatePod))
    refusal = Refusal.following(None, "exceeded quota", stage.clock.now())
    stage.writes = WriteMemory(refused_indexes=((0, refusal),))
    stage.settle()
    stage.apply(late)
    assert sorted(pod.index for pod in stage.pods if pod.live) == [0, 1]
    stage.settle()
    assert (sum(pod.live for pod in stage.pods), stage.status.failed) == (1, 0)


def test_controllers_that_remember_different_names_with_no_ledger_agree():
    job = manifest()
    job["metadata"]["annotations"] = padded({}, 0)
    stage = Stage(job)
    memories = []
    for used in ("0,2", "0,1"):
        whole, mark = Ledger(used=IndexSet.parse(used)), StatusMark(0, 0, failing=False)
        memories.append(WriteMemory(ledger=RememberedLedger(whole, None, mark)))
    for _ in range(10):
        for turn, memory in enumerate(memories):
            stage.writes = memory
            stage.settle()
            for number, pod in enumerate(stage.created):
                if pod["metadata"]["uid"] in {each.uid for each in stage.pods if each.deleting}:
                    stage.remove(number)
            stage.wait(5)
            memories[turn] = stage.writes
    assert [pod.ordinal for pod in stage.pods] == [3]
    assert len(stage.created) < 8


@pytest.mark.parametrize(("is_cramped", "kept"), [(False, 0), (True, 1)])
def test_with_no_ledger_the_name_that_a_rival_may_have_used_up_is_dismissed(is_cramped, kept):
    job = manifest(completions=2, parallelism=2)
    job["metadata"]["annotations"] = padded({}, 0) if is_cramped else {}
    stage = Stage(job)
    stage.settle()
    stage.edit(parallelism=1)
    stage.settle()
    assert [pod.ordinal for pod in stage.pods if pod.live] == [kept]


@pytest.mark.parametrize("room", [0, 200])
def test_a_controller_that_is_behind_keeps_its_rivals_later_attempt_at_an_index(room):
    job = indexed(1)
    job["metadata"]["annotations"] = padded({}, room)
    stage = Stage(job)
    behind = stage.state()
    whole, mark = Ledger(indexes={0: NEW_INDEX._replace(attempts=2)}), StatusMark(0, 0, False)
    ahead = evolve(behind, writes=WriteMemory(ledger=RememberedLedger(whole, None, mark)))
    for action in (*sync_job(behind), *sync_job(ahead)):
        if isinstance(action, CreatePod):
            assert stage.apply(action)
    assert [pod.ordinal for pod in stage.pods] == [0, 2]
    stage.settle()
    assert (stage.present(), len(stage.created)) == ([1], 2)


def test_succeeded_falls_after_a_scale_down_as_soon_as_the_server_allows():
    stage = Stage(indexed(3))
    stage.settle()
    stage.report(1, 0)
    stage.report(2, 0)
    stage.settle()
    stage.edit(completions=1, parallelism=1)
    for parallelism, succeeded in ((2, 2), (1, 0)):
        stage.edit(parallelism=parallelism)
        stage.settle()
        assert (stage.status.succeeded, len(stage.status.completed_indexes)) == (succeeded, 0)


def test_an_adopted_pod_of_a_finished_index_does_not_displace_a_needed_pod():
    stage = Stage(indexed(2))
    stage.settle()
    stage.report(0, 0)
    stage.settle()
    template = stage.stored["spec"]["template"]
    index = {"batch.kubernetes.io/job-completion-index": "0"}
    stray = {**template["metadata"], "name": "stray", "annotations": index}
    stage.api.create(PODS, "default", {**template, "metadata": stray})
    stage.report(2)  # It runs, while the pod of index 1 is still Pending.
    stage.settle()
    assert [pod.index for pod in stage.pods if pod.live] == [1]


def test_an_ignored_failure_that_the_floor_passes_is_ignored_once(monkeypatch):
    monkeypatch.setattr("jobcore.model.ledger.MAX_RANGES", 1)
    annotations = {"failure-rules": "Error=Ignore", "max-ignored-failures": "2"}
    stage = Stage(manifest(completions=3, parallelism=3, backoffLimit=0, annotations=annotations))
    stage.settle()
    stage.report(0, 1, reason="Error")
    stage.report(2, 1, reason="Error")
    stage.settle()
    assert (stage.status.failed, stage.status.verdict) == (0, None)


def test_a_create_that_fails_and_teaches_nothing_is_not_retried_at_once():
    assert try_seed(9854)[1] is None
