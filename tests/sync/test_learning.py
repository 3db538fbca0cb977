"""What the replies to a sync's writes change in the syncs that follow."""

import math

import pytest
from attrs import evolve

from jobcore import CreatePod, JobState, Reply, WriteMemory, learn, sync_job
from jobcore.model.names import Slot
from jobcore.sync.learning import after_pod_ended
from tests.support.jobs import indexed, manifest
from tests.support.stage import START, Stage
from tests.sync.by_hand import GROWS, Started, events, only, status_write, with_memory

QUOTA = 403, {"message": "exceeded quota"}
EXISTS = {"reason": "AlreadyExists", "message": "exists"}
TERMINATING = {"details": {"causes": [{"reason": "Other"}, {"reason": "NamespaceTerminating"}]}}
FIRST = Slot(None, 0)


def taught_by(code, body=None, *, count=1):
    state = Stage(manifest(completions=9, parallelism=count)).state()
    return learn(state, [Reply(create, code, body or {}) for create in sync_job(state)], START)


@pytest.mark.parametrize(
    ("code", "body", "in_doubt", "delay"),
    [
        (None, {}, True, 1),
        (408, {}, True, 1),
        (500, {}, True, 1),
        (499, {}, False, 1),
        (300, {}, False, 1),
        (409, EXISTS | {"details": {"retryAfterSeconds": 7}}, True, 1),
        (409, {"reason": "Conflict"}, False, 1),
        (403, EXISTS, False, 1),
        (429, {"details": {"retryAfterSeconds": 7}}, False, 7),
        (429, {"details": {"retryAfterSeconds": "7"}}, False, 1),
        (403, TERMINATING, False, math.inf),
    ],
)
def test_a_failed_create_sets_a_delay_and_may_leave_its_slot_in_doubt(code, body, in_doubt, delay):
    writes = taught_by(code, body)
    assert writes.in_doubt == ({FIRST} if in_doubt else set())
    assert (writes.refusal.retry_at, writes.creates_work) == (START + delay, False)
    assert writes.refusal.message == body.get("message", "no answer")


def test_the_failures_of_one_sync_are_one_retry():
    writes = taught_by(504, count=3)
    assert (writes.refusal.count, len(writes.in_doubt)) == (1, 3)


def test_the_delay_after_a_refusal_doubles_and_a_success_clears_it():
    stage = Started(manifest(completions=9), refuse=lambda _: QUOTA)
    for delay in (1, 2, 4, 8, 16, 32, 60, 60):
        assert (stage.wake(), stage.waiting) == (
            delay,
            ("FailedCreate", "Error creating: exceeded quota"),
        )
        stage.wait(delay)
    stage.refuse = lambda _: None
    stage.settle()
    assert (stage.waiting, stage.writes.refusal, stage.writes.creates_work) == (None, None, True)


def test_a_stated_refusal_outlasts_a_restart_and_a_retry_delay():
    stage = Started(manifest(completions=9))
    stage.refuse = lambda _: QUOTA
    stage.edit(parallelism=2)
    stage.settle()
    stated = stage.waiting
    stage.restart()
    stage.end(0, 1)
    assert (stage.waiting, stage.wake()) == (stated, 10)
    stage.wait(10)
    assert [type(action) for action in sync_job(stage.state())] == [CreatePod] * 2


def test_a_pod_that_ends_brings_the_next_try_forward():
    stage = Started(manifest(completions=9))
    stage.refuse = lambda _: QUOTA
    stage.edit(parallelism=2)
    for _ in range(5):
        stage.wait(stage.wake())
    assert stage.wake() == 32
    sooner = after_pod_ended(stage.writes, stage.clock.now(), 4).refusal
    assert (sooner.retry_at - stage.clock.now(), sooner.count) == (4, 4)
    stage.end(0, 0)
    assert stage.wake() == 1
    stage.after(1)
    assert stage.wake() == 2


def test_nothing_brings_a_terminating_namespace_back():
    assert after_pod_ended(taught_by(403, TERMINATING), START).refusal.retry_at == math.inf


def holder_teaches(code, change, *, by_live_read=True):
    stage = Stage(manifest(completions=9))
    state = stage.state()
    (create,) = sync_job(state)
    stage.apply(create)
    holder = evolve(stage.pods[0], **change)
    if by_live_read:
        return learn(state, [Reply(create, code, EXISTS, holder)], START)
    return learn(evolve(state, pods=[holder]), [Reply(create, code, EXISTS)], START)


@pytest.mark.parametrize("by_live_read", [True, False])
@pytest.mark.parametrize(
    ("change", "works", "taken"),
    [
        ({}, True, False),
        ({"owner": None}, False, False),
        ({"owner": None, "labels": {}}, False, True),
        ({"labels": {}}, False, True),
        ({"tracked": False, "phase": "Failed"}, False, True),
        ({"ordinal": None}, False, True),
    ],
)
def test_the_pod_that_holds_a_name_says_what_became_of_it(change, works, taken, by_live_read):
    writes = holder_teaches(409, change, by_live_read=by_live_read)
    assert (writes.creates_work, writes.taken) == (works, {FIRST} if taken else set())
    assert (writes.refusal, writes.in_doubt, writes.recent_pods) == (None, set(), ())


def test_a_create_whose_reply_was_lost_counts_as_made_if_its_pod_is_found():
    assert [pod.slot for pod in holder_teaches(None, {}).recent_pods] == [FIRST]


@pytest.mark.parametrize(("job", "slot"), [(manifest(), FIRST), (indexed(1), Slot(0, 0))])
def test_a_taken_name_is_used_up_and_then_forgotten(job, slot):
    stage = Stage(job)
    stage.writes = WriteMemory(taken=frozenset({slot}))
    assert not only(CreatePod, stage.sync())
    assert [create.slot for create in only(CreatePod, stage.sync())] == [(slot.index, 1)]
    assert not stage.writes.taken


def test_a_doubt_goes_once_its_pod_is_seen_or_its_name_is_used_up():
    stage = Started(manifest(completions=9))
    stage.end(0, 0)
    stage.remove(0)
    stage.writes = evolve(stage.writes, in_doubt=frozenset(Slot(None, n) for n in range(3)))
    stage.sync()
    assert stage.writes.in_doubt == {Slot(None, 2)}


def test_an_index_in_doubt_is_tried_first_unless_it_is_finished_or_out_of_range():
    stage = Started(manifest(completionMode="Indexed", completions=5, parallelism=1))
    stage.report(0, 0)
    state = stage.state()
    doubts = frozenset(Slot(index, attempt) for index, attempt in [(0, 1), (3, 0), (5, 0)])
    state = evolve(state, writes=evolve(state.writes, in_doubt=doubts))
    assert [create.slot for create in only(CreatePod, sync_job(state))] == [(3, 0)]


def test_the_memory_of_a_job_that_is_gone_is_empty():
    assert learn(JobState(None, [], START, taught_by(500)), [], START) == WriteMemory()


def grown_index_is_refused(code, body):
    job = manifest(
        completionMode="Indexed",
        completions=3,
        parallelism=1,
        backoffLimitPerIndex=5,
        pod=with_memory(limits="100Mi"),
        annotations=GROWS,
    )
    stage = Started(job, refuse=lambda create: create.enlarged and (code, body))
    stage.end(0, 137, reason="OOMKilled")
    stage.after(10)
    return stage


@pytest.mark.parametrize("code", [400, 403, 422])
def test_an_index_whose_larger_pod_is_refused_waits_alone(code):
    stage = grown_index_is_refused(code, {"message": "too large"})
    for turn in (1, 2):
        stage.end(turn, 0)
    assert stage.waiting == ("FailedCreate", "Error creating a pod for index 0: too large")
    assert str(stage.status.completed_indexes) == "1,2"
    for delay in (1, 2, 4):
        assert stage.wake() == delay
        stage.after(delay)
    ((_, sooner),) = after_pod_ended(stage.writes, stage.clock.now()).refused_indexes
    assert sooner.retry_at == stage.clock.now() + 1
    stage.refuse = lambda _: None
    stage.after(8)
    assert (stage.waiting, stage.writes.refused_indexes) == (None, ())


@pytest.mark.parametrize(("code", "body"), [(500, {}), (403, TERMINATING)])
def test_any_other_failure_of_a_larger_pod_holds_the_whole_job(code, body):
    stage = grown_index_is_refused(code, body)
    assert (len(stage.created), stage.writes.refused_indexes) == (1, ())


def test_the_refusal_of_an_index_that_has_finished_is_forgotten():
    stage = grown_index_is_refused(*QUOTA)
    stage.add_stray(0)
    stage.end(-1, 0)
    assert stage.writes.refused_indexes == ()


@pytest.mark.parametrize(("code", "strict"), [(422, True), (409, False)])
def test_a_server_that_refuses_to_move_start_time_is_not_asked_again(code, strict):
    stage = Started(manifest(activeDeadlineSeconds=60))
    stage.edit(suspend=True)
    stage.after(5)
    stage.edit(suspend=False)
    stage.wait(5)
    state = stage.state()
    stage.writes = learn(state, [Reply(status_write(sync_job(state)), code)], state.now)
    stage.settle()
    assert (stage.status.start_time, stage.wake()) == (START if strict else START + 10, 60)


def test_such_a_server_also_wants_a_start_time_on_a_job_that_never_ran():
    state = Stage(manifest(completions=0, suspend=True)).state()
    write = status_write(sync_job(state))
    assert (write.status.outcome, write.status.start_time) == ("Complete", None)
    writes = learn(state, [Reply(write, 422)], START)
    assert status_write(sync_job(evolve(state, writes=writes))).status.start_time == START


@pytest.mark.parametrize("job", [manifest(activeDeadlineSeconds=5), manifest(suspend=True)])
def test_another_invalid_status_teaches_nothing_about_start_time(job):
    state = Stage(job).state()
    assert not learn(state, [Reply(status_write(sync_job(state)), 422)], START).strict_start_time


@pytest.mark.parametrize(
    ("codes", "stated"),
    [
        *(([code] * 3, False) for code in (404, 408, 409, 429)),
        ([403], True),
        ([500, 500], False),
        ([500, 500, 500], True),
        ([500, 403], True),
    ],
)
def test_a_refused_pod_write_is_stated_unless_it_may_pass(codes, stated):
    stage = Started(manifest(completions=9, parallelism=2))
    stage.report(0, 0)
    stage.report(1, 0)
    stage.sync()
    for code in [*codes, 409]:
        stage.refuse_patches(code)
        stage.sync()
    first = min(stage.name_of(0), stage.name_of(1))
    words = "FailedRelease", f"Cannot release pod {first}: pods here are frozen"
    assert stage.waiting == (words if stated else None)


def churn(stage, seconds):
    """Fail each pod as soon as it exists. Returns the times at which pods were created."""
    times = []
    for _ in range(int(seconds * 4)):
        before = len(stage.created)
        stage.report(-1, 1)
        stage.said += events(stage.after(0.25))
        times += [stage.clock.elapsed] * (len(stage.created) - before)
    return times


def churning(job):
    stage = Started(job)
    stage.said = []
    return stage


AT_ONCE = {"backoffLimit": 99, "annotations": {"backoff-base": "0s"}}


@pytest.mark.parametrize("job", [manifest(**AT_ONCE), indexed(1, **AT_ONCE), indexed(2, **AT_ONCE)])
def test_a_slot_that_keeps_losing_its_pods_gets_one_every_two_seconds(job):
    stage = churning(job)
    assert churn(stage, 5) == [0.25, 0.5, 2.5, 4.5]
    assert (stage.waiting[0], stage.wake()) == ("ReplacingTooFast", 1.5)
    assert [reason for _, reason, _ in stage.said] == ["ReplacingTooFast"] * 3


def test_a_slowed_slot_holds_back_no_other():
    stage = churning(manifest(completions=9, **AT_ONCE))
    churn(stage, 1)
    stage.edit(parallelism=3)
    assert len(only(CreatePod, stage.settle())) == 2


@pytest.mark.parametrize(("pause", "times"), [(2.75, [2]), (3, [0.25, 0.5])])
def test_a_pause_of_three_seconds_clears_the_strikes(pause, times):
    stage = churning(manifest(**AT_ONCE))
    churn(stage, 0.5)
    stage.wait(pause)
    stage.end(-1, 1)
    start = stage.clock.elapsed
    assert [time - start for time in churn(stage, 2)] == times


def test_a_slowed_pod_that_lives_on_holds_back_no_other():
    stage = churning(manifest(completions=9, **AT_ONCE))
    churn(stage, 0.5)
    stage.edit(parallelism=2)
    assert len(only(CreatePod, stage.settle())) == 1


def test_a_success_clears_the_strikes():
    stage = churning(manifest(completions=9, **AT_ONCE))
    churn(stage, 0.5)
    stage.end(-1, 0)
    assert churn(stage, 1) == [0.75, 1]


def test_a_pod_that_lives_for_a_second_earns_no_strike():
    stage = Started(manifest(**AT_ONCE))
    for turn in range(6):
        stage.wait(1)
        stage.end(turn, 1)
    assert (len(stage.created), stage.waiting) == (7, None)
