"""After a restart, a lost ledger is rebuilt from the pods that remain, and from the status."""

import pytest

from jobcore import CreatePod
from tests.support.jobs import indexed, manifest
from tests.support.stage import START
from tests.sync.by_hand import GROWS, IGNORE_7, Started, only, with_memory

FAILURES = "batch.kubernetes.io/job-index-failure-count"
IGNORED = "batch.kubernetes.io/job-index-ignored-failure-count"
NO_DELAY = {"backoff-base": "0s"}


def lose_ledger(stage):
    stage.strip_ledger()
    stage.restart()


def fail_in_turn(stage, *codes, **details):
    for code in codes:
        stage.after(600)
        stage.end(-1, code, **details)


def test_names_sizes_and_nodes_come_back_and_the_delay_does_not():
    annotations = GROWS | {"avoid-failed-nodes": "true"}
    stage = Started(manifest(pod=with_memory(limits="100Mi"), annotations=annotations))
    stage.end(0, 137, reason="OOMKilled")
    lose_ledger(stage)
    assert not only(CreatePod, stage.sync())  # Our copy of the Job may only be stale.
    notes = {"memory": {"main": 200 * 2**20}, "failedNodes": ["fake-node"]}
    assert stage.ledger == {"used": "0", "notes": notes}
    assert [create.slot for create in only(CreatePod, stage.sync())] == [(None, 1)]
    assert stage.status.failed == 1


@pytest.mark.parametrize("code", [0, 1])
def test_a_success_or_a_dismissed_pod_teaches_only_its_name(code):
    stage = Started(manifest(completions=3, annotations={"avoid-failed-nodes": "true"}))
    stage.edit(suspend=bool(code))
    stage.sync()
    stage.end(0, code)
    lose_ledger(stage)
    stage.settle()
    assert stage.ledger == {"used": "0"}


@pytest.mark.parametrize("kept", [[0, 1, 2], [2]])
@pytest.mark.parametrize(("codes", "counts"), [((1, 7, 1), [2, 1]), ((7, 1, 7), [1, 2])])
def test_an_index_gets_its_counts_back_from_its_latest_pod(kept, codes, counts):
    stage = Started(indexed(1, backoffLimitPerIndex=5, podFailurePolicy=IGNORE_7))
    fail_in_turn(stage, *codes)
    for turn in {0, 1, 2} - set(kept):
        stage.remove(turn)
    lose_ledger(stage)
    stage.wait(5)
    assert stage.wake() == 35
    assert stage.ledger["indexes"] == {"0": [3, *counts, START + 1800]}


def test_a_dismissed_pod_carries_the_counts_from_before_it():
    stage = Started(indexed(1, backoffLimitPerIndex=5, podFailurePolicy=IGNORE_7))
    fail_in_turn(stage, 1, 7)
    stage.after(600)
    stage.remove(0)
    stage.remove(1)
    stage.edit(suspend=True)
    stage.sync()
    lose_ledger(stage)
    stage.settle()
    assert stage.ledger["indexes"] == {"0": [3, 1, 1, 0]}


def test_a_running_pod_brings_the_counts_back_when_it_fails():
    stage = Started(indexed(2, backoffLimitPerIndex=5, podFailurePolicy=IGNORE_7))
    stage.end(0, 0)
    fail_in_turn(stage, 1, 7)
    stage.after(600)
    assert [stage.created[3]["metadata"]["annotations"][key] for key in (FAILURES, IGNORED)] == [
        "1",
        "1",
    ]
    for turn in range(3):
        stage.remove(turn)
    lose_ledger(stage)
    stage.end(3, 1)
    assert stage.ledger["indexes"]["1"][:3] == [3, 2, 1]


def test_an_adopted_pods_annotations_are_not_believed():
    stage = Started(indexed(1, backoffLimitPerIndex=5, suspend=True))
    stage.add_pod(annotations={"batch.kubernetes.io/job-completion-index": "0", FAILURES: "4"})
    stage.end(0, 1)
    assert stage.ledger["indexes"]["0"][:3] == [0, 1, 0]


@pytest.mark.parametrize(("codes", "count"), [((7, 1, 7), 2), ((7, 7, 7, 7), 3), ((1,), None)])
def test_ignored_failures_are_counted_again_up_to_their_limit(codes, count):
    stage = Started(manifest(podFailurePolicy=IGNORE_7, annotations={"max-ignored-failures": "3"}))
    fail_in_turn(stage, *codes)
    lose_ledger(stage)
    stage.settle()
    assert stage.ledger.get("notes", {}).get("ignored") == count


def fail_until_finished(stage, between):
    while live := [pod.uid for pod in stage.pods if pod.live]:
        turn = [pod["metadata"]["uid"] for pod in stage.created].index(live[0])
        stage.report(turn, 1)
        stage.sync()
        between(stage)
        stage.after(3)


@pytest.mark.parametrize(("indexes", "limit"), [(1, 2), (2, 1), (3, 2)])
def test_with_no_evidence_at_all_the_status_still_bounds_the_failures(indexes, limit):
    def collect_all(stage):
        stage.sync()
        stage.sync()
        for turn, pod in enumerate(stage.created):
            if any(each.uid == pod["metadata"]["uid"] and each.finished for each in stage.pods):
                stage.remove(turn)
        lose_ledger(stage)

    stage = Started(indexed(indexes, backoffLimitPerIndex=limit))
    fail_until_finished(stage, collect_all)
    assert (stage.status.outcome, stage.status.failed) == ("Failed", indexes * (limit + 1))


def test_the_failures_of_indexes_that_were_scaled_away_are_written_off():
    stage = Started(indexed(3, backoffLimitPerIndex=1, annotations=NO_DELAY))
    stage.report(1, 1)
    stage.end(2, 1)
    stage.edit(completions=1, parallelism=1)
    stage.settle()
    assert stage.ledger["notes"] == {"writtenOff": 2}
    assert "indexes" not in stage.ledger
    stage.end(0, 1)
    assert not stage.status.failed_indexes


def test_an_index_that_comes_back_after_a_scale_down_starts_afresh():
    stage = Started(indexed(2, backoffLimitPerIndex=1))
    stage.end(1, 1)
    stage.edit(completions=1, parallelism=1)
    stage.settle()
    stage.edit(completions=2, parallelism=2)
    stage.settle()
    assert stage.ledger["indexes"] == {"1": [1, 0, 0, 0]}


@pytest.mark.parametrize(("code", "written_off"), [(1, 2), (7, 0)])
def test_a_failure_beside_a_finished_index_uses_up_no_retry(code, written_off):
    stage = Started(indexed(2, backoffLimitPerIndex=1, podFailurePolicy=IGNORE_7))
    stage.end(0, 0)
    for turn in (2, 3):
        stage.add_stray(0)
        stage.end(turn, code)
    assert stage.ledger["notes"] == {"writtenOff": written_off}
    stage.end(1, 1)
    assert not stage.status.failed_indexes
