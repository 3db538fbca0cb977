"""Single decisions of sync_job that no scenario pins down."""

import copy

import pytest
from attrs import evolve

from jobcore import (
    PODS,
    CreatePod,
    DeletePod,
    DismissPod,
    Job,
    JobState,
    ReleasePod,
    WriteMemory,
    WriteStatus,
    sync_job,
    to_request,
)
from jobcore.model.names import Slot
from tests.support.jobs import indexed, manifest
from tests.support.stage import Stage

WAITING = "jobcore.dev/Waiting"


def started(job):
    stage = Stage(job)
    stage.settle()
    return stage


def slots(actions):
    return [action.slot for action in actions if isinstance(action, CreatePod)]


def test_it_is_deterministic_and_changes_nothing_that_it_is_given():
    state = Stage(indexed(3)).state()
    before = copy.deepcopy(state.job.source)
    assert sync_job(state) == sync_job(state)
    assert state.job.source == before


def test_a_manifest_that_no_server_has_seen_gets_its_defaults_and_keeps_unknown_fields():
    job = manifest(pod={"fromTheFuture": {"a": 1}})
    job["metadata"]["uid"] = "u"
    (create,) = sync_job(JobState(Job.from_json(job), [], now=0))
    request = to_request(create)
    assert (request.method, request.path) == ("POST", "/api/v1/namespaces/default/pods")
    assert request.body["spec"]["fromTheFuture"] == {"a": 1}
    assert request.body["metadata"]["labels"]["controller-uid"] == "u"


def test_the_pods_of_a_job_that_is_gone_are_released():
    stage = started(manifest())
    assert sync_job(JobState(None, stage.pods, 0)) == (ReleasePod(stage.pods[0]),)


def test_a_create_in_doubt_holds_its_slot():
    stage = Stage(manifest(completions=5, parallelism=1))
    stage.writes = WriteMemory(in_doubt=frozenset({Slot(None, 3)}))
    assert slots(stage.sync()) == [Slot(None, 3)]


def test_a_stale_job_replaces_no_pod_that_was_counted_since():
    stage = started(manifest())
    stale = stage.job
    stage.report(0, 0)
    stage.settle()
    assert slots(sync_job(evolve(stage.state(), job=stale))) == []


def test_a_stale_pod_cannot_destroy_a_finished_one():
    stage = started(manifest())
    stale = stage.pods
    stage.report(0, 0)
    stage.settle()
    (dismissal,) = sync_job(evolve(stage.state(), pods=stale))
    assert isinstance(dismissal, DismissPod)
    assert not stage.apply(dismissal)


def test_a_create_that_lands_after_its_pod_was_counted_is_deleted_uncounted():
    stage = Stage(manifest(completions=2, backoffLimit=0))
    (create,) = [action for action in stage.sync() if isinstance(action, CreatePod)]
    stage.report(0, 0)
    stage.settle()
    stage.remove(0)
    assert stage.apply(create)
    stage.settle()
    assert (stage.present(), stage.status.succeeded, stage.status.failed) == ([1], 1, 0)


def test_a_copy_of_a_pod_is_not_taken_for_the_original():
    stage = started(manifest(completions=2, parallelism=2))
    twin = copy.deepcopy(stage.created[0])
    twin["metadata"] |= {"name": f"copy-{twin['metadata']['name']}", "resourceVersion": None}
    stage.api.create(PODS, "default", twin)
    assert [pod.ordinal for pod in stage.pods] == [0, 1, None]


def test_the_delay_doubles_up_to_ten_minutes():
    stage, delays = started(manifest(backoffLimit=8)), []
    for turn in range(8):
        stage.report(turn, 1)
        delays.append(stage.wake())
        stage.wait(delays[-1])
        stage.settle()
    assert delays == [10, 20, 40, 80, 160, 320, 600, 600]


def test_the_policy_sets_the_delay_of_an_index_too():
    stage = started(indexed(1, backoffLimitPerIndex=1, annotations={"backoff-base": "1m30s"}))
    stage.report(0, 1)
    assert stage.wake() == 90
    assert stage.status.condition(WAITING).message.endswith("next try at 2026-01-01T00:01:30Z")


def test_a_node_whose_clock_runs_ahead_does_not_stretch_the_delay():
    stage = started(manifest())
    stage.wait(3600)
    stage.report(0, 1)
    stage.wait(-3600)
    assert stage.wake() == 10


@pytest.mark.parametrize(
    ("keep", "survivors"), [("0", []), ("1", [0]), ("3", [0, 3, 4]), ("9", [0, 1, 2, 3, 4])]
)
def test_the_first_and_the_latest_failed_pods_are_kept(keep, survivors):
    annotations = {"keep-failed-pods": keep, "backoff-base": "0s"}
    stage = started(manifest(backoffLimit=4, annotations=annotations))
    for turn in range(5):
        stage.wait(1)
        stage.report(turn, 1)
        stage.settle()
    assert (stage.present(), stage.status.failed) == (survivors, 5)


def test_finish_stops_only_the_pods_that_restart_in_place():
    options = {"pod": {"restartPolicy": "OnFailure"}, "annotations": {"on-failure": "Finish"}}
    stage = started(manifest(completions=2, parallelism=2, backoffLimit=2, **options))
    stage.report(0, restarts=2)
    stage.report(1)
    stage.settle()
    assert [bool(pod.stop_reason) for pod in stage.pods] == [True, False]


def test_stop_deletes_a_pod_that_has_no_node():
    options = {"pod": {"nodeName": None}, "annotations": {"on-failure": "Stop"}}
    stage = started(manifest(activeDeadlineSeconds=5, **options))
    stage.wait(5)
    stage.settle()
    assert (stage.pods, stage.status.outcome, stage.status.failed) == ([], "Failed", 1)


@pytest.mark.parametrize(
    ("reason", "waits"), [("ContainerCreating", False), ("CreateContainerConfigError", True)]
)
def test_waiting_is_stated_while_it_holds_and_never_for_ordinary_start_up(reason, waits):
    stage = started(manifest())
    stage.report(0, waiting=reason)
    stage.settle()
    assert stage.conditions == ({WAITING: reason} if waits else {})
    stage.report(0)
    stage.settle()
    assert stage.conditions == {}


def test_a_job_that_names_no_manager_reads_as_under_the_built_in_controller():
    stage = started(manifest(managedBy=None, backoffLimit=1))
    stage.report(0, 1)
    stage.settle()
    assert stage.conditions == {}
    stage.wait(10)
    stage.settle()
    stage.report(1, 1)
    stage.settle()
    assert stage.status.condition("Failed").message == "Job has reached the specified backoff limit"


def test_a_status_write_keeps_the_conditions_of_others_and_names_its_version():
    stage = Stage(manifest())
    theirs = {
        "type": "example.com/Admitted",
        "status": "True",
        "message": "",
        "observedGeneration": 1,
    }
    job = stage.stored | {"status": {"conditions": [theirs]}}
    write = sync_job(JobState(Job.from_json(job), [], 0))[0]
    assert isinstance(write, WriteStatus)
    body = to_request(write).body
    assert body["status"]["conditions"] == [theirs]
    assert body["metadata"]["resourceVersion"] == job["metadata"]["resourceVersion"]


def test_a_timed_out_pod_counts_whatever_the_failure_policy():
    rule = {"action": "Ignore", "onExitCodes": {"operator": "In", "values": [137]}}
    options = {"podFailurePolicy": {"rules": [rule]}, "annotations": {"pending-timeout": "5s"}}
    stage = started(manifest(**options))
    stage.wait(5)
    stage.settle()
    stage.report(0, 137)
    stage.settle()
    assert stage.status.failed == 1


def test_a_deleted_pod_with_no_node_needs_no_final_phase():
    stage = started(manifest(podReplacementPolicy="Failed", pod={"nodeName": None}))
    stage.delete(0)
    stage.settle()
    assert (stage.status.failed, stage.pods) == (1, [])


def test_the_counter_of_an_elastic_job_falls_only_when_the_server_allows_it():
    stage = started(indexed(4))
    for turn in (2, 3):
        stage.report(turn, 0)
    stage.settle()
    stage.edit(completions=2, parallelism=2)
    stage.edit(parallelism=1)
    stage.settle()
    assert (stage.status.succeeded, stage.status.outcome, stage.status.active) == (2, None, 1)


def test_a_missed_deadline_names_the_pod_that_was_stuck():
    stage = started(manifest(activeDeadlineSeconds=5))
    stage.report(0, waiting="ImagePullBackOff")
    stage.wait(5)
    stage.settle()
    assert "ImagePullBackOff" in stage.status.condition("FailureTarget").message


def exited(name, code):
    return {"name": name, "state": {"terminated": {"exitCode": code}}}


@pytest.mark.parametrize(
    ("status", "words"),
    [
        ({"initContainerStatuses": [exited("proxy", 143), exited("setup", 1)]}, "container setup"),
        ({"reason": "OutOfcpu", "message": "no room"}, "failed (OutOfcpu: no room)"),
    ],
)
def test_a_failed_job_names_the_true_cause(status, words):
    helpers = [
        {"name": "proxy", "image": "x", "restartPolicy": "Always"},
        {"name": "setup", "image": "x"},
    ]
    stage = started(manifest(backoffLimit=0, pod={"initContainers": helpers}))
    stage.api.overwrite(PODS, stage.created[0] | {"status": {"phase": "Failed", **status}})
    stage.settle()
    assert words in stage.status.condition("Failed").message


def test_a_success_resets_the_delay_even_if_it_ended_before_a_counted_failure():
    stage = started(manifest(completions=5, parallelism=2))
    lagging = stage.pods[0]
    stage.report(0, 0)
    stage.wait(5)
    stage.report(1, 1)
    failed = next(pod for pod in stage.pods if pod.phase == "Failed")
    for action in sync_job(evolve(stage.state(), pods=[lagging, failed])):
        stage.apply(action)
    assert stage.job.ledger.streak == 1
    stage.settle()
    assert (stage.job.ledger.streak, stage.status.active) == (0, 2)


def test_a_pod_that_was_counted_before_it_was_lost_goes_only_once_the_loss_is_stored():
    stage = Stage(manifest(annotations={"terminating-timeout": "1m"}, backoffLimit=0))
    stage.settle()
    stage.report(0)
    stage.delete(0)
    stage.settle()
    stage.wait(90)
    assert [type(action) for action in stage.sync()] == [WriteStatus]
    assert DeletePod in map(type, stage.sync())
