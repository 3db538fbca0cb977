"""A running controller, or a caller of `learn`, loses nothing with a stripped or old ledger."""

import pytest
from attrs import evolve

from jobcore import JOBS, CreatePod, Job, Reply, WriteStatus, learn, sync_job
from jobcore.sync.ledger.memory import may_need_repair
from tests.support.jobs import indexed, manifest
from tests.support.stage import START
from tests.sync.by_hand import IGNORE_7, Started, only, status_write


def after_two_failures(job):
    stage = Started(job)
    stage.end(0, 1)
    old_copy = stage.ledger_text
    stage.after(10)
    stage.end(1, 1)
    for turn in (0, 1):
        stage.remove(turn)
    return stage, old_copy


@pytest.mark.parametrize("job", [manifest(), indexed(1, backoffLimitPerIndex=5)])
@pytest.mark.parametrize("damage", ["stripped", "old copy", "garbage"])
def test_the_ledger_is_put_back_at_once(job, damage):
    stage, old_copy = after_two_failures(job)
    whole = stage.ledger
    assert not may_need_repair(stage.job, stage.writes.ledger)
    stage.annotate("ledger", {"stripped": None, "old copy": old_copy, "garbage": "{"}[damage])
    assert may_need_repair(stage.job, stage.writes.ledger)
    assert not status_write(stage.sync()).can_wait
    assert (stage.ledger, stage.wake()) == (whole, 20)
    assert not may_need_repair(stage.job, stage.writes.ledger)


def test_a_restoring_write_that_is_lost_is_sent_again():
    stage, _ = after_two_failures(manifest())
    whole = stage.ledger
    stage.strip_ledger()
    stage.writes = learn(stage.state(), [], stage.clock.now())
    stage.settle()
    assert stage.ledger == whole


def test_a_reply_without_a_body_leaves_the_ledger_to_be_checked():
    stage = Started(manifest())
    stage.report(0, 1)
    state = stage.state()
    write = status_write(sync_job(state))
    stage.apply(write)
    writes = learn(state, [Reply(write, 200)], 0)
    assert writes.ledger.whole == write.ledger
    assert may_need_repair(stage.job, writes.ledger)


def test_a_note_that_has_fallen_is_raised_again():
    job = manifest(podFailurePolicy=IGNORE_7, annotations={"max-ignored-failures": "5"})
    stage = Started(job)
    stage.end(0, 7)
    stage.store_ledger(**stage.ledger | {"notes": {}})
    stage.settle()
    assert stage.ledger["notes"] == {"ignored": 1}


def test_what_does_not_only_rise_is_not_fought_over():
    stage, _ = after_two_failures(manifest())
    stage.store_ledger(**stage.ledger | {"lastFailure": "a rival's words"})
    assert not only(WriteStatus, stage.settle())


def merged(stage):
    return status_write(sync_job(stage.state())).ledger


def test_a_ledger_with_new_names_is_the_later_and_ours_fills_its_gaps():
    stage, _ = after_two_failures(manifest())
    ours = evolve(
        stage.writes.ledger.whole,
        uids=("ours", "both"),
        notes={"ignored": 3, "lost": 1, "failedNodes": ["a"], "memory": {"main": 1}},
        extras={"ours": 1, "both": 1},
    )
    stage.writes = evolve(stage.writes, ledger=evolve(stage.writes.ledger, whole=ours))
    notes = {"ignored": 2, "lost": 2, "failedNodes": ["b"]}
    stage.store_ledger(used="1,5", streak=7, uids=["both", "theirs"], notes=notes, both=2)
    ledger = merged(stage)
    assert (str(ledger.used), ledger.streak) == ("0,1,5", 7)
    assert ledger.uids == ("ours", "both", "theirs")
    assert ledger.notes == {"ignored": 3, "lost": 2, "failedNodes": ["b"], "memory": {"main": 1}}
    assert ledger.extras == {"ours": 1, "both": 2}


def test_a_ledger_is_the_later_if_the_status_has_moved_on_too():
    stage, _ = after_two_failures(manifest())
    stage.store_ledger(used="0", streak=7)
    assert merged(stage).streak == 2
    stage.api.overwrite(JOBS, stage.stored | {"status": stage.stored["status"] | {"failed": 3}})
    assert merged(stage).streak == 7
    stage.strip_ledger()
    assert merged(stage).streak == 2


def test_the_higher_floor_stands():
    stage, _ = after_two_failures(manifest())
    stage.store_ledger(floor=1, streak=7)
    ledger = merged(stage)
    assert (ledger.floor, str(ledger.used), ledger.streak) == (1, "1", 2)


def test_each_unfinished_index_takes_its_later_row():
    stage = Started(indexed(4, backoffLimitPerIndex=5))
    stage.report(0, 1)
    stage.report(1, 1)
    stage.end(2, 0)
    rows = {"0": [0, 0, 0, 0, "later"], "2": [1], "3": [4, 4, 0, 9], "4": [1]}
    stage.store_ledger(indexes=rows, streak=7)
    ledger = merged(stage)
    assert {index: row[:5] for index, row in ledger.indexes.items()} == {
        0: (1, 1, 0, START, ("later",)),
        1: (1, 1, 0, START, ()),
        3: (4, 4, 0, 9, ()),
    }
    assert ledger.streak == 7
    stage.store_ledger(indexes={"0": [1, 1, 0, START]}, streak=7)
    assert merged(stage).streak == 0


@pytest.mark.parametrize(("code", "limit"), [(0, 6), (1, 6), (1, 0)])
def test_a_memory_is_not_believed_of_a_job_that_has_gone_back(code, limit):
    stage = Started(manifest(completions=3, backoffLimit=limit))
    backup = stage.stored
    stage.end(0, code)
    state = evolve(stage.state(), job=Job.from_json(backup), pods=[])
    assert [create.slot.ordinal for create in only(CreatePod, sync_job(state))] == [0]


def test_the_memory_outlasts_a_ledger_that_cannot_be_read():
    stage, _ = after_two_failures(manifest())
    whole = stage.ledger
    stage.store_ledger(v=2)
    stage.settle()
    assert stage.waiting[0] == "UnsupportedLedger"
    assert may_need_repair(stage.job, stage.writes.ledger)
    stage.strip_ledger()
    stage.settle()
    assert stage.ledger == whole


def test_a_spell_with_an_invalid_spec_forgets_nothing():
    stage, _ = after_two_failures(manifest())
    selector = stage.stored["spec"]["selector"]
    stage.force(selector=None, parallelism=-1)
    write = status_write(sync_job(stage.state()))
    stage.writes = learn(stage.state(), [Reply(write, 200, stage.stored)], stage.clock.now())
    stage.force(selector=selector, parallelism=1)
    assert stage.wake() == 20


def test_a_scale_down_is_noticed_though_the_ledger_is_stripped_with_it():
    stage = Started(indexed(4, backoffLimitPerIndex=1))
    for turn in (1, 2, 3):
        stage.end(turn, 1)
    stage.edit(completions=2, parallelism=2)
    stage.strip_ledger()
    stage.end(0, 1)
    assert not stage.status.failed_indexes
    assert stage.ledger["indexes"].keys() == {"0", "1"}
