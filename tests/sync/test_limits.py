"""Jobs that outgrow one sync, one status write or the ledger. The caps are lowered to get there."""

import pytest

from jobcore import CreatePod
from jobcore.model import ledger
from jobcore.sync import recording
from tests.support.jobs import indexed, manifest
from tests.support.stage import Stage


@pytest.fixture(autouse=True)
def small_caps(monkeypatch):
    monkeypatch.setattr(ledger, "MAX_RANGES", 2)
    monkeypatch.setattr(ledger, "MAX_UIDS", 2)
    monkeypatch.setattr(ledger, "MAX_INDEXES", 2)
    monkeypatch.setattr(recording, "MAX_UNCOUNTED", 3)


def end_live_pods(stage, code):
    live = {pod.uid for pod in stage.pods if pod.live}
    for turn, pod in enumerate(stage.created):
        if pod["metadata"]["uid"] in live:
            stage.report(turn, code)


def test_one_sync_creates_at_most_500_pods():
    stage = Stage(manifest(completions=2**31 - 1, parallelism=2**31 - 1))
    assert sum(isinstance(action, CreatePod) for action in stage.sync()) == 500


def test_more_results_than_one_write_holds_are_all_counted():
    stage = Stage(manifest(completions=11, parallelism=10))
    stage.settle()
    end_live_pods(stage, 0)
    stage.sync()
    assert len(stage.status.uncounted_succeeded) == 3
    stage.settle()
    end_live_pods(stage, 0)
    stage.settle()
    assert (stage.status.outcome, stage.status.succeeded) == ("Complete", 11)
    assert len(stage.created) == 11


def test_the_write_that_completes_a_job_counts_any_number_of_pods():
    stage = Stage(manifest(completions=10, parallelism=10))
    stage.settle()
    end_live_pods(stage, 0)
    stage.sync()
    assert (stage.status.outcome, stage.status.succeeded) == ("Complete", 10)
    stage.settle()
    assert not any(pod.tracked for pod in stage.pods)


def test_more_casualties_than_one_write_holds_are_all_counted():
    stage = Stage(manifest(completions=10, parallelism=10, backoffLimit=0))
    stage.settle()
    stage.report(0, 1)
    stage.settle()
    assert (stage.status.failed, stage.status.terminating, stage.present()) == (10, 9, [0])


def test_scattered_results_raise_the_floor_and_lose_no_count():
    stage = Stage(manifest(completions=14, parallelism=12))
    stage.settle()
    for turn in range(1, 12, 2):
        stage.report(turn, 0)
        stage.settle()
    assert stage.job.ledger.floor == 9
    end_live_pods(stage, 0)
    stage.settle()
    assert (stage.status.outcome, stage.status.succeeded, len(stage.created)) == (
        "Complete",
        14,
        14,
    )


@pytest.mark.parametrize("collected", [False, True])
def test_past_the_cap_a_failed_pod_carries_the_counts_of_its_index(collected):
    stage = Stage(indexed(5, backoffLimitPerIndex=2))
    for delay in (10, 20, None):
        stage.settle()
        end_live_pods(stage, 1)
        for turn in range(len(stage.created) * collected):
            stage.remove(turn)
        assert stage.wake() == delay
        assert len(stage.job.ledger.indexes) <= 2
        stage.wait(delay or 0)
    assert (str(stage.status.failed_indexes), stage.status.failed) == ("0-4", 15)
    assert (len(stage.created), stage.status.outcome) == (15, "Failed")
