"""What holds for any order of actions, and any text in an annotation."""

import json
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from jobcore import JOBS, PODS, CreatePod, DeletePod, DismissPod, StopPod, sync_job
from tests.support.jobs import indexed, manifest
from tests.support.properties import examples
from tests.support.stage import Stage

RULES = {"rules": [{"action": "Ignore", "onExitCodes": {"operator": "In", "values": [7]}}]}
JOB_SHAPES = [
    manifest(completions=4, parallelism=2, backoffLimit=2),
    manifest(parallelism=3, backoffLimit=1),
    manifest(completions=3, parallelism=3, backoffLimit=0, annotations={"on-failure": "Stop"}),
    manifest(completions=3, parallelism=2, backoffLimit=1, annotations={"on-failure": "Finish"}),
    manifest(completions=2, parallelism=2, backoffLimit=1, podFailurePolicy=RULES),
    indexed(3, backoffLimit=2),
    indexed(3, backoffLimitPerIndex=1),
]
moves = st.tuples(
    st.sampled_from(["sync", "apply", "apply", "apply", "repeat", "drop", "exit", "wait"]),
    st.integers(0, 1000),
)


class Referee:
    """Judges each write by the store's history alone."""

    def __init__(self, stage):
        self.stage = stage
        self.recorded = {"succeeded": Counter(), "failed": Counter()}
        stage.api.subscribe(JOBS, self.on_job)
        stage.api.subscribe(PODS, self.on_pod)

    def on_job(self, _, __, old, new):
        before, after = (job["status"].get("uncountedTerminatedPods", {}) for job in (old, new))
        for result, uids in self.recorded.items():
            uids.update(set(after.get(result, ())) - set(before.get(result, ())))
        if "completionTime" in new["status"] and "completionTime" not in old["status"]:
            # This write counts the last pods with no stop in the lists.
            last = {pod.uid for pod in self.stage.pods if pod.tracked and pod.phase == "Failed"}
            counted = new["status"].get("failed", 0) - len(self.recorded["failed"])
            self.recorded["failed"].update(sorted(last - set(self.recorded["failed"]))[:counted])
        assert max(sum(self.recorded.values(), Counter()).values(), default=1) == 1

    def on_pod(self, _, __, old, new):
        if old and old["status"]["phase"] in ("Succeeded", "Failed"):
            was_deleted = "deletionTimestamp" in old["metadata"]
            assert was_deleted or (new and "deletionTimestamp" not in new["metadata"])
        names = [pod["metadata"]["name"] for pod in self.stage.created]
        assert len(names) == len(set(names))
        running = [pod for pod in self.stage.pods if pod.live]
        assert len(running) <= self.stage.job.spec.parallelism


def end_pod(stage, pod, code):
    turn = [each["metadata"]["uid"] for each in stage.created].index(pod.uid)
    stage.report(turn, code if pod.live else 143)


@examples(150)
@given(st.sampled_from(JOB_SHAPES), st.lists(moves, min_size=40, max_size=150))
def test_actions_are_safe_in_any_order_repeated_or_dropped(shape, script):
    stage = Stage(shape)
    referee, in_flight = Referee(stage), []
    for move, number in script:
        unfinished = [pod for pod in stage.pods if not pod.finished]
        if move == "sync":
            in_flight += sync_job(stage.state())
        elif move == "wait":
            stage.wait(number % 30)
        elif move == "exit" and unfinished:
            end_pod(stage, unfinished[number % len(unfinished)], (0, 0, 1, 7)[number // 7 % 4])
        elif move in ("apply", "repeat", "drop") and in_flight:
            action = in_flight.pop(number % len(in_flight))
            in_flight += [action] * (move == "repeat")
            if move != "drop":
                stage.apply(action)
    for _ in range(10):
        stage.wait(600)
        stage.settle()
        for pod in stage.pods:
            if not pod.finished:
                end_pod(stage, pod, 0)
    for action in in_flight:
        stage.apply(action)
    stage.settle()

    status, pods = stage.status, stage.pods
    codes = Counter(pod.exits[0].code if pod.exits else 0 for pod in pods if not pod.deleting)
    assert status.outcome
    assert not any(pod.tracked for pod in pods)
    assert status.failed == len(referee.recorded["failed"])
    if status.outcome == "Complete" and not any(pod.deleting for pod in pods):
        ignored = codes[7] if stage.job.spec.pod_failure_policy else 0
        assert (status.succeeded, status.failed) == (codes[0], len(pods) - codes[0] - ignored)


KEYS = ["on-failure", "backoff-base", "backoff-max", "keep-failed-pods", "pending-timeout", "x"]
VALUES = st.text(max_size=12) | st.sampled_from(["Stop", "0s", "2562047h", "1ns", "0", "9" * 30])
JSON = st.recursive(
    st.none() | st.integers(-2, 4) | st.integers() | st.sampled_from(["", "0", "0-3", "x"]),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.sampled_from("01x"), inner),
    max_leaves=8,
)
LEDGER_FIELDS = ["v", "used", "floor", "indexes", "uids", "streak", "failedAt", "lastFailure"]


@examples(200)
@given(st.dictionaries(st.sampled_from(KEYS), VALUES))
def test_any_annotation_either_applies_or_stops_everything(annotations):
    stage = Stage(manifest(completions=2, parallelism=2, backoffLimit=1))
    stage.settle()
    stage.report(0, 1)
    for key, value in annotations.items():
        stage.annotate(key, value)
    actions = stage.settle()
    if stage.conditions.get("jobcore.dev/Waiting") == "InvalidAnnotation":
        assert not {CreatePod, DeletePod, DismissPod, StopPod} & set(map(type, actions))
    assert stage.status.failed >= 1


@examples(300)
@given(
    st.sampled_from(JOB_SHAPES), st.text() | st.dictionaries(st.sampled_from(LEDGER_FIELDS), JSON)
)
def test_any_ledger_text_leaves_the_counts_alone(shape, ledger):
    stage = Stage(shape)
    stage.settle()
    stage.report(0, 0)
    stage.settle()
    if isinstance(ledger, dict):
        ledger = json.dumps({"v": 1, "uid": stage.job.uid} | ledger)
    stage.annotate("ledger", ledger)
    stage.settle()
    assert (stage.status.succeeded, stage.status.failed) == (1, 0)


POD_KEYS = [
    *(f"jobcore.dev/{key}" for key in ("ordinal", "dismissed", "stopped-at", "stop-reason")),
    "batch.kubernetes.io/job-completion-index",
    "batch.kubernetes.io/job-index-failure-count",
    "batch.kubernetes.io/job-index-ignored-failure-count",
]


@examples(200)
@given(
    st.sampled_from(JOB_SHAPES),
    st.dictionaries(st.sampled_from(POD_KEYS), VALUES | st.just("9999999999")),
)
def test_any_pod_annotation_counts_the_pod_at_most_once(shape, annotations):
    stage = Stage(shape)
    stage.settle()
    patch = {"metadata": {"annotations": annotations}}
    stage.api.patch(PODS, "default", stage.created[0]["metadata"]["name"], patch)
    stage.report(0, 1)
    stage.settle()
    assert not stage.pods[0].tracked
    assert stage.status.failed <= 1 or "FailureTarget" in stage.conditions
