"""A Job with no room for its ledger keeps the pods from which a restart would rebuild it."""

import pytest

from jobcore import CreatePod, DismissPod, WriteStatus, sync_job, to_request
from jobcore.model import ledger
from jobcore.sync.ledger.overflow import changes_stored_job
from tests.support.jobs import indexed, manifest
from tests.sync.by_hand import GROWS, IGNORE_7, Started, only, status_write, with_memory


def tracked(stage):
    uids = {pod.uid for pod in stage.pods if pod.tracked}
    return [turn for turn, pod in enumerate(stage.created) if pod["metadata"]["uid"] in uids]


def test_with_no_room_the_memory_alone_keeps_the_delay():
    stage = Started(manifest(), room=0)
    for turn, delay in enumerate([10, 20]):
        stage.end(turn, 1)
        stage.remove(turn)
        assert (stage.ledger_text, stage.wake()) == (None, delay)
        stage.after(delay)


def test_a_write_whose_news_does_not_fit_changes_nothing_in_the_job():
    stage = Started(manifest(completions=3), room=0)
    stage.report(0, 0)
    assert changes_stored_job(status_write(sync_job(stage.state())))
    stage.settle()
    stage.restart()
    write = status_write(sync_job(stage.state()))
    assert not changes_stored_job(write)
    stage.leave_room(1000)
    assert changes_stored_job(status_write(sync_job(stage.state())))


def test_a_ledger_that_says_the_same_keeps_its_text():
    stage = Started(manifest())
    stage.annotate("ledger", "damaged")
    stage.report(0)
    body = to_request(status_write(sync_job(stage.state()))).body
    assert body["metadata"]["annotations"]["jobcore.dev/ledger"] == "damaged"


def test_a_failure_of_an_index_that_does_not_fit_waits_for_its_replacement(monkeypatch):
    monkeypatch.setattr(ledger, "MAX_INDEXES", 1)
    stage = Started(indexed(3, backoffLimitPerIndex=2))
    stage.end(0, 1)
    stage.report(2, 0)
    stage.end(1, 1)
    assert (tracked(stage), stage.status.failed, stage.status.succeeded) == ([1], 1, 1)
    stage.after(10)
    assert (tracked(stage), stage.status.failed) == ([3, 4], 2)
    stage.end(3, 1)
    assert (tracked(stage), stage.status.failed) == ([4], 3)


def test_a_job_that_has_failed_waits_for_no_replacement():
    stage = Started(indexed(2, backoffLimitPerIndex=2), room=0)
    stage.end(0, 1)
    assert stage.status.failed == 0
    stage.annotate("cancel", "")
    stage.settle()
    assert stage.status.failed == 2


def test_a_lost_pod_that_holds_its_slot_is_counted_without_a_replacement():
    job = indexed(
        1,
        backoffLimitPerIndex=2,
        podReplacementPolicy="Failed",
        annotations={"terminating-timeout": "10s"},
    )
    stage = Started(job, room=0)
    stage.delete(0)
    stage.after(40)
    assert stage.status.failed == 1


def test_an_ignored_failure_whose_index_does_not_fit_is_recorded_by_uid(monkeypatch):
    monkeypatch.setattr(ledger, "MAX_INDEXES", 1)
    stage = Started(indexed(2, podFailurePolicy=IGNORE_7))
    stage.end(0, 7)
    stage.end(1, 7)
    assert stage.ledger["uids"] == [stage.created[1]["metadata"]["uid"]]
    assert not tracked(stage)


@pytest.mark.parametrize(("room", "kept"), [(None, []), (0, [1, 3])])
def test_the_latest_attempt_and_the_latest_oom_kill_are_not_pruned(room, kept):
    annotations = GROWS | {"keep-failed-pods": "0"}
    stage = Started(indexed(1, pod=with_memory(limits="100Mi"), annotations=annotations), room=room)
    for turn, reason in enumerate(["OOMKilled", "OOMKilled", "Error", "Error"]):
        stage.after(600)
        stage.end(turn, 137, reason=reason)
    assert stage.present() == kept
    stage.annotate("cancel", "")
    stage.settle()
    assert stage.present() == []


def test_pods_below_the_floor_are_pruned(monkeypatch):
    monkeypatch.setattr(ledger, "MAX_RANGES", 0)
    stage = Started(manifest(annotations={"keep-failed-pods": "0"}))
    stage.end(0, 1)
    assert (stage.ledger["floor"], stage.present()) == (1, [])


@pytest.mark.parametrize(("room", "kept"), [(None, []), (0, [0, 1])])
def test_with_no_ledger_every_ignored_failure_is_kept(room, kept):
    annotations = {"keep-failed-pods": "0", "max-ignored-failures": "5"}
    stage = Started(manifest(podFailurePolicy=IGNORE_7, annotations=annotations), room=room)
    for turn in (0, 1):
        stage.after(600)
        stage.end(turn, 7)
    assert stage.present() == kept


@pytest.mark.parametrize(("room", "dismissed"), [(None, [2]), (60_000, [0])])
def test_where_a_rival_may_know_more_the_lowest_names_are_dismissed(room, dismissed):
    stage = Started(manifest(completions=9, parallelism=3), room=room)
    stage.edit(parallelism=2)
    assert stage.turns(DismissPod, stage.sync()) == dismissed


@pytest.mark.parametrize(("room", "ordinals"), [(None, [1, 1]), (0, [1, 1, 2])])
def test_a_name_that_is_made_twice_is_given_up(room, ordinals):
    stage = Started(manifest(completions=9), room=room)
    actions = stage.end(0, 0)
    stage.patch_pod(-1, finalizers=None)
    stage.remove(-1)
    actions += stage.after(5)
    assert [create.slot.ordinal for create in only(CreatePod, actions)] == ordinals
    assert not only(WriteStatus, stage.sync())
