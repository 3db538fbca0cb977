"""The quick bounds hold, and the search finds the bugs that are planted for it."""

import pytest
from attrs import evolve

from jobcore import ReleasePod, WriteStatus
from tests.exhaustive.cases import CASES
from tests.exhaustive.judge import (
    NO_RUNAWAY,
    NOTHING_FORGOTTEN,
    PROMPT_STATUS,
    SAFE_ACTIONS,
    SAME_RESULT,
)
from tests.exhaustive.search import search
from tests.simulation import planted
from tests.simulation.planted import alter_actions
from tests.simulation.sync_rules import ONE_ENDING, ONLY_SURPLUS


@pytest.mark.parametrize("name", CASES)
def test_every_state_keeps_the_promises(name):
    finding = search(CASES[name], CASES[name].quick)
    if finding.violation:
        pytest.fail(finding.transcript, pytrace=False)
    assert finding.endings


def _alter_status(monkeypatch, alter):
    def altered(action):
        return evolve(action, status=alter(action)) if isinstance(action, WriteStatus) else action

    alter_actions(monkeypatch, lambda _, actions: [*map(altered, actions)])


def release_beside_the_last_write(monkeypatch):
    def alter(state, actions):
        ends = any(isinstance(each, WriteStatus) and each.status.outcome for each in actions)
        return (*actions, *(ReleasePod(pod) for pod in state.pods if ends and pod.tracked))

    alter_actions(monkeypatch, alter)


def no_release_after_the_last_write(monkeypatch):
    alter_actions(monkeypatch, lambda state, actions: () if state.job.status.outcome else actions)


def last_write_forgets_a_failure(monkeypatch):
    def alter(write):
        forgets = write.status.outcome and write.status.failed
        return evolve(write.status, failed=write.status.failed - 1) if forgets else write.status

    _alter_status(monkeypatch, alter)


def every_write_counts_like_the_last(monkeypatch):
    def alter(write):
        succeeded = write.status.succeeded + len(write.status.uncounted_succeeded)
        return evolve(write.status, succeeded=succeeded, uncounted_succeeded=())

    _alter_status(monkeypatch, alter)


def one_failure_too_few_is_allowed(monkeypatch):
    def stricter(state):
        spec = evolve(state.job.spec, backoff_limit=state.job.spec.backoff_limit - 1)
        return evolve(state, job=evolve(state.job, spec=spec))

    planted.alter_state(monkeypatch, stricter)


def status_is_written_for_ever(monkeypatch):
    def alter(state, actions):
        return actions or [WriteStatus(state.job, state.job.status, state.job.ledger)]

    alter_actions(
        monkeypatch, lambda s, actions: actions if s.job.status.outcome else alter(s, actions)
    )


BUGS = [
    (planted.release_before_record, "serial", NOTHING_FORGOTTEN),
    (planted.status_write_without_precondition, "serial", SAME_RESULT),
    (planted.generated_names, "serial", NO_RUNAWAY),
    (planted.lost_wake_up, "serial", PROMPT_STATUS),
    (planted.delete_without_precondition, "delete", SAFE_ACTIONS),
    (planted.dismissal_without_precondition, "suspended", NOTHING_FORGOTTEN),
    (planted.scale_down_dismisses_a_pod_too_many, "scaled-down", ONLY_SURPLUS),
    (planted.first_pods_after_a_resume_are_dismissed, "suspended", ONLY_SURPLUS),
    (planted.dismissed_pods_are_stopped_too, "pending-suspended", ONE_ENDING),
    (planted.stop_deletes, "stop", SAME_RESULT),
    (planted.orphans_are_kept, "deleted", NOTHING_FORGOTTEN),
    (release_beside_the_last_write, "serial", NOTHING_FORGOTTEN),
    (no_release_after_the_last_write, "serial", PROMPT_STATUS),
    (planted.stored_ledger_is_believed, "no-evidence", NO_RUNAWAY),
    (planted.ignoring_never_ends, "ignoring-ends", NO_RUNAWAY),
    (planted.memory_never_grows, "memory", NOTHING_FORGOTTEN),
    (planted.no_pod_is_lost, "lost", PROMPT_STATUS),
    (last_write_forgets_a_failure, "serial", NOTHING_FORGOTTEN),
    (every_write_counts_like_the_last, "custom", NOTHING_FORGOTTEN),
    (one_failure_too_few_is_allowed, "serial", SAME_RESULT),
    (status_is_written_for_ever, "deadline", NO_RUNAWAY),
]


@pytest.mark.parametrize(("plant", "name", "promise"), BUGS)
def test_a_planted_bug_is_found(plant, name, promise, monkeypatch):
    plant(monkeypatch)
    finding = search(CASES[name], CASES[name].quick)
    assert getattr(finding.violation, "promise", None) == promise, finding.transcript
    assert finding.transcript.endswith(f"BROKEN: {finding.violation}")


def test_a_counterexample_reads_as_a_story(monkeypatch):
    planted.lost_wake_up(monkeypatch)
    lines = search(CASES["serial"], CASES["serial"].quick).transcript.splitlines()
    assert [line.split() for line in lines[:3]] == [
        ["0s", "sync"],
        ["CreatePod", "job-hqhx2"],
        ["0s", "CreatePod", "job-hqhx2:", "lands"],
    ]
    assert "   0s  job-hqhx2 fails" in lines
