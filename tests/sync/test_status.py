"""What a Job's status and events say: gauges, verdicts, and the one reason to wait."""

import pytest
from attrs import evolve

from jobcore import (
    JOBS,
    AdoptPod,
    CreatePod,
    DeletePod,
    DismissPod,
    DisownPod,
    Job,
    JobState,
    ReleasePod,
    StopPod,
    WriteStatus,
    sync_job,
)
from jobcore.sync.rules import oom_memory
from tests.support.jobs import indexed, manifest
from tests.support.stage import START, Stage
from tests.sync.by_hand import GROWS, IGNORE_7, Started, events, only, status_write, with_memory


def gauges(stage):
    return stage.status.active, stage.status.ready, stage.status.terminating


def ending(stage):
    return stage.status.verdict.reason, stage.status.verdict.message


def test_the_gauges_follow_the_pods():
    stage = Started(manifest(completions=3, parallelism=3, podReplacementPolicy="Failed"))
    stage.report(0)
    stage.delete(1)
    stage.settle()
    assert gauges(stage) == (2, 1, 1)
    stage.annotate("cancel", "")
    stage.sync()
    assert gauges(stage) == (0, 0, 3)
    stage.sync()
    assert gauges(stage) == (0, 0, 3)


def test_a_pod_is_not_both_dismissed_and_stopped():
    stage = Started(manifest(parallelism=3, annotations={"pending-timeout": "10s"}))
    stage.edit(parallelism=1)
    stage.wait(10)
    actions = stage.sync()
    assert (stage.turns(DismissPod, actions), stage.turns(StopPod, actions)) == ([2, 1], [0])


def test_a_pod_that_the_failure_cuts_short_is_not_also_timed_out():
    stage = Started(manifest(activeDeadlineSeconds=10, annotations={"pending-timeout": "10s"}))
    assert not only(StopPod, stage.after(10))


def test_a_pod_that_may_finish_is_still_timed_out_and_named():
    annotations = {"pending-timeout": "10s", "on-failure": "Finish"}
    stage = Started(manifest(parallelism=3, backoffLimit=0, annotations=annotations))
    stage.report(1, waiting="ErrImagePull")
    stage.report(2)
    stage.end(0, 1)
    assert (stage.waiting[0], stage.wake()) == ("ErrImagePull", 10)
    (stop,) = only(StopPod, stage.after(10))
    cause = "did not start within 10s: container main is waiting: ErrImagePull"
    assert stop == StopPod(stop.pod, f"it {cause}", START + 10, "PendingTimeout")
    assert stop.pod.name == stage.name_of(1)


def test_a_lost_pod_that_only_anothers_finalizer_keeps_does_not_hold_up_the_job():
    job = manifest(backoffLimit=0, annotations={"terminating-timeout": "10s"})
    job["spec"]["template"]["metadata"] = {"finalizers": ["example.com/keep"]}
    stage = Started(job)
    stage.delete(0)
    assert stage.wake() == 40
    stage.after(40)
    assert (stage.status.outcome, len(stage.pods)) == ("Failed", 1)


def test_the_least_advanced_pods_are_dismissed_first():
    stage = Started(manifest(parallelism=4))
    stage.report(0, restarts=1)
    stage.report(2)
    stage.after(5)
    stage.edit(parallelism=6)
    stage.add_pod(nodeName="")
    stage.settle()
    stage.edit(parallelism=0)
    assert stage.turns(DismissPod, stage.sync()) == [4, 5, 3, 1, 0, 2]


def test_of_two_pods_for_one_index_the_more_advanced_stays():
    stage = Started(indexed(2))
    stage.add_stray(1)
    stage.report(2)
    assert stage.turns(DismissPod, stage.settle()) == [1]


def test_no_pod_is_created_while_one_is_being_adopted():
    stage = Stage(manifest(parallelism=2))
    Started.add_pod(stage)
    assert [type(action) for action in stage.sync()] == [WriteStatus, AdoptPod]
    assert len(only(CreatePod, stage.sync())) == 1


def test_a_pod_that_leaves_the_selector_is_let_go_and_replaced():
    stage = Started(manifest())
    stage.patch_pod(0, labels=None)
    actions = stage.settle()
    assert (stage.turns(DisownPod, actions), len(stage.created)) == ([0], 2)
    assert (stage.status.failed, only(DisownPod, actions)[0].job.uid) == (0, stage.job.uid)


def test_a_job_that_is_being_deleted_lets_its_pods_go_and_keeps_its_status_true():
    job = manifest(completions=4, parallelism=4)
    job["metadata"]["finalizers"] = ["example.com/keep"]
    stage = Started(job)
    stage.report(0, 0)
    stage.sync()
    stage.api.delete(JOBS, "default", "job", {"propagationPolicy": "Background"})
    stage.delete(1)
    stage.patch_pod(2, labels=None)
    stage.refuse_patches(403)
    assert sorted(stage.turns(ReleasePod, stage.sync())) == [0, 1, 2, 3]
    stage.sync()
    assert (stage.waiting[0], gauges(stage)) == ("FailedRelease", (1, 0, 1))
    stage.refuse_patches(None)
    assert not only(CreatePod, stage.settle())
    assert (stage.waiting, stage.status.succeeded) == (None, 1)


def test_a_pod_that_turns_up_after_the_end_is_removed_uncounted():
    stage = Started(manifest())
    stage.end(0, 0)
    late = evolve(stage.pods[0], uid="late", ordinal=5, tracked=True)
    running = evolve(late, live=True, phase="Running")
    assert sync_job(JobState(stage.job, [late], START)) == (ReleasePod(late),)
    assert sync_job(JobState(stage.job, [running], START)) == (DismissPod(running),)


def test_a_result_for_an_index_that_was_scaled_away_is_released_uncounted():
    stage = Started(indexed(3))
    stage.end(2, 0)
    stage.report(1, 1)
    stage.edit(completions=1, parallelism=1)
    assert not only(ReleasePod, stage.sync())  # Our copy of the Job may be older than a scale-up.
    assert stage.turns(ReleasePod, stage.sync()) == [1]
    assert (stage.status.succeeded, stage.status.failed) == (0, 0)


@pytest.mark.parametrize(
    ("change", "can_wait"),
    [
        (lambda stage: stage.report(0), True),
        (lambda stage: stage.report(0, 0), True),
        (lambda stage: stage.report(0, 7), False),
        (lambda stage: stage.report(0, waiting="ErrImagePull"), False),
        (lambda stage: stage.delete(0), False),
        (lambda stage: (stage.delete(0), stage.report(0, 0)), False),
        (lambda stage: [stage.report(turn, 0) for turn in range(3)], False),
    ],
)
def test_only_a_little_progress_can_wait(change, can_wait, monkeypatch):
    monkeypatch.setattr("jobcore.sync.status._MANY_RESULTS", 3)
    annotations = {"backoff-base": "0s"}
    stage = Started(
        manifest(completions=9, parallelism=4, podFailurePolicy=IGNORE_7, annotations=annotations)
    )
    change(stage)
    assert status_write(stage.sync()).can_wait is can_wait


def test_a_job_is_complete_no_earlier_than_it_started():
    stage = Started(manifest())
    stage.report(0, 0)
    status = status_write(sync_job(evolve(stage.state(), now=START - 5))).status
    assert status.completion_time == status.start_time == START


def test_the_reasons_to_wait_are_ranked():
    stage = Started(manifest(completions=9, parallelism=3, podReplacementPolicy="Failed"))
    reasons = []

    def then(change):
        change()
        stage.sync()
        stage.sync()
        stage.sync()
        reasons.append(stage.waiting[0])

    stage.annotate("backoff-base", "1h")
    then(lambda: stage.report(0, 1))
    then(lambda: stage.report(1, waiting="ErrImagePull"))
    then(lambda: (stage.delete(2), stage.wait(60)))
    stage.refuse = lambda _: (403, {})
    then(lambda: stage.wait(600))
    then(lambda: (stage.refuse_patches(403), stage.patch_pod(1, labels=None)))
    then(lambda: stage.annotate("typo", "1"))
    then(lambda: stage.annotate("cancel", ""))
    then(lambda: stage.refuse_patches(None))
    assert reasons == [
        *("Backoff", "ErrImagePull", "PodNotTerminating", "FailedCreate", "FailedDisown"),
        *("InvalidAnnotation", "FailedDisown", "PodNotTerminating"),
    ]


def test_a_bad_annotation_is_announced_once_and_named_to_the_end():
    stage = Started(manifest(annotations={"on-failure": "Stop"}))
    stage.annotate("backoff-base", "soon")
    (warning,) = events(stage.settle() + stage.settle())
    assert warning == ("Warning", *stage.waiting)
    stage.annotate("cancel", " enough ")
    (stop,) = only(StopPod, stage.settle())
    assert (stop.reason, stop.at, stop.stopped_for) == ("the Job was cancelled", START, "Cancelled")
    assert (stage.waiting[0], ending(stage)) == (
        "InvalidAnnotation",
        ("Cancelled", "Job was cancelled: enough"),
    )
    stage.end(0, 143)
    assert (stage.waiting, events(stage.sync())) == (None, [warning])


def test_the_pod_that_has_been_stuck_longest_is_named_in_a_message_of_bounded_length():
    stage = Started(manifest(parallelism=1))
    stage.wait(1)
    stage.edit(parallelism=3)
    stage.settle()
    for turn, others in [(0, ""), (1, " (and 1 other pod)"), (2, " (and 2 other pods)")]:
        stage.report(turn, waiting="Bad")
        stage.settle()
        assert stage.waiting == (
            "Bad",
            f"Pod {stage.name_of(0)}{others}: container main is waiting: Bad",
        )
    stage.report(0, waiting="x" * 2000)
    stage.settle()
    assert (len(stage.waiting[1]), stage.waiting[1][-4:]) == (1024, "x...")


def test_a_retry_delay_names_the_index_that_is_due_first():
    stage = Started(indexed(2, backoffLimitPerIndex=5))
    stage.end(1, 1)
    stage.wait(3)
    stage.end(0, 1)
    words = "Backing off after a failure of index 1: next try at 2026-01-01T00:00:10Z"
    assert stage.waiting == ("Backoff", words)
    stage = Started(manifest())
    stage.end(0, 1)
    assert stage.waiting[1] == "Backing off after 1 pod failure: next try at 2026-01-01T00:00:10Z"


def test_a_pod_that_does_not_end_is_named_and_then_lost():
    annotations = {"terminating-timeout": "100s", "failure-rules": "Lo*=FailJob"}
    stage = Started(manifest(annotations=annotations))
    stage.delete(0)
    assert (stage.wake(), stage.waiting) == (60, None)
    stage.after(60)
    name = stage.name_of(0)
    words = (
        f"Pod {name} should have ended by 2026-01-01T00:00:30Z, but node fake-node has not said so"
    )
    assert stage.waiting == ("PodNotTerminating", words)
    assert stage.turns(DeletePod, stage.after(70)) == [0]
    lost = f"pod {name} was lost: node fake-node did not report its end"
    rule = f"Pod default/{name} failed with reason Lost matching Lo*=FailJob"
    assert ending(stage) == ("PodFailurePolicy", f"{rule}. Last failure: {lost}")
    assert stage.ledger["lastFailure"] == lost


@pytest.mark.parametrize(
    ("rule", "code", "words"),
    [
        ({"onExitCodes": {"operator": "NotIn", "values": [2]}}, 2, None),
        ({"onExitCodes": {"operator": "In", "values": [3], "containerName": "other"}}, 3, None),
        (
            {"onExitCodes": {"operator": "NotIn", "values": [2], "containerName": "main"}},
            3,
            "Container main for pod default/{} failed with exit code 3 matching FailJob rule at "
            "index 1",
        ),
        (
            {"onPodConditions": [{"type": "DisruptionTarget"}]},
            3,
            "Pod default/{0} has condition DisruptionTarget matching FailJob rule at index 1. "
            "Last failure: container main of pod {0} exited with code 3",
        ),
    ],
)
def test_a_failure_policy_names_its_evidence(rule, code, words):
    containers = [{"name": name, "image": "i"} for name in ("main", "other")]
    policy = {"rules": [*IGNORE_7["rules"], {"action": "FailJob", **rule}]}
    stage = Started(manifest(podFailurePolicy=policy, pod={"containers": containers}))
    stage.end(0, code, disrupted=True)
    message = stage.status.verdict and stage.status.verdict.message
    assert message.startswith(words.format(stage.name_of(0))) if words else message is None


def test_restarts_in_place_are_added_up_and_the_worst_pod_is_named():
    stage = Started(manifest(parallelism=2, backoffLimit=3, pod={"restartPolicy": "OnFailure"}))
    stage.end(1, None, restarts=2)
    assert not stage.status.verdict
    stage.end(0, None, restarts=1)
    assert ending(stage)[1].endswith(f"Last failure: pod {stage.name_of(1)} had 2 restarts")


@pytest.mark.parametrize(
    ("spec", "ended_after", "outcome"),
    [
        ({}, 9, "CompletionsReached"),
        ({}, 10, "DeadlineExceeded"),
        ({"completions": 2}, 9, "DeadlineExceeded"),
        ({"parallelism": 1}, 9, "CompletionsReached"),
        ({"parallelism": 2}, 9, "DeadlineExceeded"),
    ],
)
def test_work_that_was_done_in_time_stands_though_it_is_seen_late(spec, ended_after, outcome):
    stage = Started(manifest(activeDeadlineSeconds=10, **spec))
    stage.wait(ended_after)
    stage.report(0, 0)
    stage.after(5)
    assert ending(stage)[0] == outcome


def test_a_work_queue_is_late_if_any_of_its_pods_was():
    stage = Started(manifest(activeDeadlineSeconds=10, parallelism=2))
    stage.report(0, 0)
    stage.wait(10)
    stage.end(1, 0)
    assert ending(stage)[0] == "DeadlineExceeded"


def test_a_suspended_job_that_has_failed_has_no_deadline_to_wake_for():
    stage = Started(manifest(activeDeadlineSeconds=60))
    stage.edit(suspend=True)
    assert stage.wake() is None
    stage.annotate("cancel", "")
    stage.settle()
    stage.edit(suspend=False)
    assert stage.wake() == 60  # To name its pod, which is still terminating.
    stage.after(60)
    assert stage.wake() is None


def test_more_successes_than_completions_and_unknown_fields_are_warned_of():
    stage = Stage(manifest(completions=1))
    stage.force(novel=1)
    words = "jobcore does not implement spec.novel, and runs the Job without it"
    assert events(stage.sync()) == [("Warning", "UnsupportedField", words)]
    stage = Started(manifest(completions=1))
    stage.add_pod()
    stage.sync()
    stage.report(0, 0)
    too_many = "Too many succeeded pods running after completion count reached"
    assert events(stage.end(1, 0)) == [
        ("Warning", "TooManySucceededPods", too_many),
        ("Normal", "Completed", "Job completed"),
    ]


@pytest.mark.parametrize(
    ("annotations", "code", "reason", "counted"),
    [
        ({"failure-rules": "?"}, 1, None, False),
        ({"failure-rules": "?"}, 7, None, True),
        ({"failure-rules": "?"}, 0, None, True),
        ({"failure-rulez": "Error=Ignore"}, 1, None, False),
        ({"max-ignored-failures": "?"}, 7, None, False),
        ({"max-ignored-failures": "?"}, 1, None, True),
        (GROWS | {"oom-memory-factor": "?"}, 137, "OOMKilled", False),
        (GROWS | {"oom-memory-max": "?"}, 137, "OOMKilled", False),
        (GROWS | {"oom-memory-max": "?"}, 1, None, True),
        ({"oom-memory-max": "?", "failure-rules": "OOMKilled=FailJob"}, 137, "OOMKilled", True),
        ({"backoff-base": "?"}, 137, "OOMKilled", True),
    ],
)
def test_a_failure_is_not_counted_while_a_setting_that_weighs_it_is_bad(
    annotations, code, reason, counted
):
    stage = Started(manifest(completions=2, podFailurePolicy=IGNORE_7))
    for key, value in annotations.items():
        stage.annotate(key, value)
    assert bool(only(ReleasePod, stage.end(0, code, reason=reason))) is counted


def test_a_postponed_failure_also_postpones_success():
    stage = Started(manifest(parallelism=2))
    stage.annotate("failure-rules", "?")
    stage.report(0, 1)
    stage.end(1, 0)
    assert not stage.status.verdict


@pytest.mark.parametrize(
    ("job", "complaint"),
    [
        (
            manifest(annotations={"completed-indexes": "0"}),
            "needs a Job whose completionMode is Indexed",
        ),
        (
            indexed(2, annotations={"completed-indexes": "2"}),
            "must be below the Job's completions, 2",
        ),
        (
            manifest(annotations={"failure-rules": "A=FailIndex"}),
            "which needs spec.backoffLimitPerIndex",
        ),
    ],
)
def test_a_setting_that_does_not_suit_the_spec_holds_the_job(job, complaint):
    stage = Started(job)
    assert (stage.waiting[0], stage.created) == ("InvalidAnnotation", [])
    assert stage.waiting[1].endswith(complaint)


def test_completed_indexes_can_change_only_until_the_job_starts():
    stage = Started(indexed(3, suspend=True, annotations={"completed-indexes": "0"}))
    stage.annotate("completed-indexes", "1-2")
    stage.edit(suspend=False)
    assert [create.slot.index for create in only(CreatePod, stage.settle())] == [0]
    stage.annotate("completed-indexes", "9")
    assert not stage.settle()


def test_an_unreadable_status_is_left_alone():
    stage = Started(manifest())
    job = Job.from_json(stage.stored | {"status": {"active": "many"}})
    (event,) = sync_job(JobState(job, stage.pods, START))
    assert (event.type, event.reason) == ("Warning", "InvalidStatus")


def test_the_sizes_of_failed_indexes_are_kept_for_a_rerun():
    job = indexed(2, backoffLimitPerIndex=1, pod=with_memory(limits="100Mi"), annotations=GROWS)
    stage = Started(job)
    stage.report(1, 137, reason="OOMKilled")
    stage.end(0, 137, reason="OOMKilled")
    stage.after(10)
    stage.end(2, 137, reason="OOMKilled")
    assert stage.ledger["notes"] == {"memory": {"main": 400 * 2**20}}
    assert stage.ledger["indexNotes"] == {"1": {"memory": {"main": 200 * 2**20}}}
    larger = oom_memory.enlarged_for_rerun(stage.job, stage.job.spec.template["spec"])
    assert larger["containers"][0]["resources"]["limits"] == {"memory": "400Mi"}


@pytest.mark.parametrize(("disrupted", "failed"), [(True, 1), (False, 2)])
def test_a_failure_policy_may_ignore_a_pod_that_the_failure_cuts_short(disrupted, failed):
    policy = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}
    stage = Started(manifest(parallelism=2, backoffLimit=0, podFailurePolicy=policy))
    stage.report(1, disrupted=disrupted)
    stage.end(0, 1)
    assert stage.status.failed == failed


def test_a_stored_cancellation_keeps_the_pods_though_its_annotation_is_removed():
    stage = Started(manifest())
    stage.annotate("cancel", "")
    stage.sync()
    stage.annotate("cancel", None)
    assert (stage.turns(StopPod, stage.settle()), stage.present()) == ([0], [0])


def test_a_held_job_has_not_started_so_its_completed_indexes_can_change():
    stage = Started(indexed(2, annotations={"completed-indexes": "0", "typo": ""}))
    stage.annotate("completed-indexes", "1")
    stage.annotate("typo", None)
    assert [create.slot.index for create in only(CreatePod, stage.settle())] == [0]


def test_a_suspended_job_with_an_invalid_spec_shows_that_its_pods_are_going():
    stage = Started(manifest(parallelism=2))
    stage.delete(0)
    stage.force(selector=None, parallelism=-1, suspend=True)
    status = status_write(sync_job(stage.state())).status
    assert (status.active, status.terminating, bool(status.condition("Suspended"))) == (1, 1, True)


def test_the_pods_of_other_owners_are_passed_over():
    stage = Started(manifest())
    (pod,) = stage.pods
    foreign = evolve(pod, uid="a", ordinal=None, owner=pod.owner._replace(uid="another"))
    of_another_kind = evolve(pod, uid="b", ordinal=None, status_field="other")
    assert sync_job(evolve(stage.state(), pods=[foreign, of_another_kind, pod])) == ()


def test_an_index_below_a_failed_one_is_retried():
    stage = Started(
        indexed(3, backoffLimitPerIndex=1, annotations={"failure-rules": "Bad=FailIndex"})
    )
    stage.report(0, 1)
    stage.end(1, 1, reason="Bad")
    assert [create.slot for create in only(CreatePod, stage.after(10))] == [(0, 1)]


@pytest.mark.parametrize(
    ("most", "reason", "message"),
    [
        (
            0,
            "MaxFailedIndexesExceeded",
            "Job has exceeded the specified maximal number of failed indexes",
        ),
        (1, "FailedIndexes", "Job has failed indexes"),
    ],
)
def test_failed_indexes_fail_the_job_in_the_built_in_controllers_words(most, reason, message):
    stage = Started(indexed(1, backoffLimitPerIndex=0, maxFailedIndexes=most))
    stage.delete(0)
    stage.settle()
    assert ending(stage) == (reason, f"{message}. Last failure: pod {stage.name_of(0)} was deleted")


def test_a_pod_that_a_failed_job_stops_says_why():
    stage = Started(manifest(parallelism=2, backoffLimit=0, annotations={"on-failure": "Stop"}))
    (stop,) = only(StopPod, stage.end(0, 1))
    assert stop == StopPod(stop.pod, "the Job failed", START, "JobFailed")


def test_a_success_in_the_same_second_as_a_failure_resets_the_delay():
    for failing in (0, 1):
        stage = Started(manifest(completions=5, parallelism=2))
        stage.report(failing, 1)
        assert len(only(CreatePod, stage.end(1 - failing, 0))) == 2


def test_a_work_queue_waits_for_its_running_pods_unless_it_is_suspended():
    stage = Started(manifest(parallelism=2))
    stage.end(0, 0)
    assert not stage.status.verdict
    stage.edit(suspend=True)
    stage.sync()
    assert ending(stage)[0] == "CompletionsReached"


def test_one_sync_ends_at_most_500_pods():
    stage = Started(manifest(parallelism=501))
    stage.edit(suspend=True)
    assert len(only(DismissPod, sync_job(stage.state()))) == 500


def test_the_index_that_equals_completions_is_out_of_range():
    stage = Started(indexed(2))
    stage.report(1)
    stage.edit(completions=1, parallelism=1)
    assert stage.turns(DismissPod, stage.sync()) == [1]


def test_with_no_retries_the_first_restart_in_place_fails_the_job():
    stage = Started(manifest(backoffLimit=0, pod={"restartPolicy": "OnFailure"}))
    stage.end(0, None, restarts=1)
    assert ending(stage)[0] == "BackoffLimitExceeded"


def test_a_job_that_has_all_its_pods_does_not_wait_for_a_retry_delay():
    stage = Started(manifest(completions=5, parallelism=2))
    stage.edit(parallelism=1)
    stage.end(0, 1)
    assert (stage.waiting, stage.wake()) == (None, None)


def test_the_keys_of_a_later_release_survive_a_count():
    stage = Started(manifest())
    stage.store_ledger(novel=[1])
    stage.end(0, 1)
    assert stage.ledger["novel"] == [1]


def test_a_pod_below_the_floor_is_recorded_by_its_uid():
    stage = Started(manifest(completions=5))
    stage.store_ledger(floor=1)
    stage.end(0, 0)
    assert stage.ledger["uids"] == [stage.created[0]["metadata"]["uid"]]
