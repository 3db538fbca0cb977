"""Requests about Jobs, whose answers test_answers.py compares with a real server's."""

from jobcore import JOBS
from tests.fake.api.objects import job, pod_spec

INDEXED = {"completionMode": "Indexed", "completions": 5}
EARLY, LATE = "2020-01-01T00:00:00Z", "2020-01-01T00:01:00Z"
ON_ONE = {"operator": "In", "values": [1]}


def failure_rules(*rules):
    return {"podFailurePolicy": {"rules": list(rules)}}


def success_rules(*rules):
    return INDEXED | {"successPolicy": {"rules": list(rules)}}


def labelled(labels, **metadata):
    return {"template": {"metadata": {"labels": labels, **metadata}, "spec": pod_spec()}}


def holds(*types, **status):
    return {"conditions": [{"type": each, "status": "True"} for each in types], **status}


async def job_defaults(ask):
    bodies = {
        "plain": job("a"),
        "work queue": job("b", parallelism=2, backoffLimit=None),
        "per index": job("c", **INDEXED, backoffLimitPerIndex=1),
        "failure policy": job(
            "d", **failure_rules({"action": "Ignore", "onPodConditions": [{"type": "X"}]})
        ),
        "template labels": job("e", **labelled({"x": "1"})),
        "own labels": job("f", {"labels": {"y": "2"}}, **labelled({"x": "1"})),
        "manual": job(
            "g", manualSelector=True, selector={"matchLabels": {"x": "1"}}, **labelled({"x": "1"})
        ),
        "status and misspelling": job("h", paralelism=3) | {"status": {"failed": 1}},
    }
    for label, body in bodies.items():
        await ask.create(label, JOBS, body)


async def invalid_jobs(ask):
    specs = {
        "negative": dict.fromkeys(
            ("parallelism", "completions", "activeDeadlineSeconds", "backoffLimit"), -1
        ),
        "no template": {"template": None},
        "always": {"template": {"spec": pod_spec(restartPolicy="Always")}},
        "lower case": {"template": {"spec": pod_spec(restartPolicy="never")}},
        "mode": {"completionMode": "indexed"},
        "indexed alone": {"completionMode": "Indexed", "parallelism": 100_001},
        "not indexed": {"backoffLimitPerIndex": 1, "maxFailedIndexes": 1},
        "max alone": INDEXED | {"maxFailedIndexes": 6},
        "huge": INDEXED
        | {"completions": 200_000, "parallelism": 10_001, "backoffLimitPerIndex": 1},
        "huge max": INDEXED
        | {"completions": 200_000, "maxFailedIndexes": 100_001, "backoffLimitPerIndex": 1},
        "replacement": {"podReplacementPolicy": "Never"},
        "replacement with policy": failure_rules()
        | {"podReplacementPolicy": "TerminatingOrFailed"},
        "policy on failure": failure_rules()
        | {"template": {"spec": pod_spec(restartPolicy="OnFailure")}},
        "manager": {"managedBy": "me"},
        "empty manager": {"managedBy": ""},
        "long manager": {"managedBy": "A.io/" + "x y" * 20},
        "empty rule": failure_rules({}),
        "fail index": failure_rules({"action": "FailIndex", "onExitCodes": ON_ONE}),
        "two matchers": failure_rules(
            {"action": "Stop", "onExitCodes": ON_ONE, "onPodConditions": [{"status": "Yes"}]}
        ),
        "exit codes": failure_rules(
            {"action": "Count", "onExitCodes": {"operator": "In", "values": [2, 0, 2]}},
            {"action": "Count", "onExitCodes": {"operator": "Is", "containerName": "x"}},
        ),
        "many rules": failure_rules(*[{"action": "Count", "onExitCodes": ON_ONE}] * 21),
        "success not indexed": {"successPolicy": {"rules": [{"succeededCount": 1}]}},
        "no success rule": success_rules(),
        "success rules": success_rules(
            {},
            {"succeededCount": 6},
            {"succeededCount": -1},
            {"succeededIndexes": "0-1", "succeededCount": 3},
            *({"succeededIndexes": text} for text in ("5", "2,1", "1-1", "x", "1-2-3", "")),
        ),
        "labels": labelled({"a b": "c d", "/x": "", "a/b/c": ""}, annotations={"a b": ""}),
        "own selector": {"selector": {"matchLabels": {"x": "1"}}},
        "copied": labelled({"controller-uid": "other", "job-name": "other"}),
        "manual without": {"manualSelector": True},
        "manual mismatch": {"manualSelector": True, "selector": {"matchLabels": {"x": "1"}}},
        "expressions": {
            "manualSelector": True,
            "selector": {
                "matchExpressions": [
                    {"key": "a", "operator": "In"},
                    {"key": "a", "operator": "Exists", "values": ["b"]},
                    {"key": "a", "operator": "Is"},
                ]
            },
        },
    }
    for label, spec in specs.items():
        await ask.create(label, JOBS, job(**spec))
    for name in ("", "My_Job", "x" * 64):
        await ask.create(f"name {name}", JOBS, job(name))
    for name in ("a.b", "x" * 62):
        await ask.create(f"indexed name {name}", JOBS, job(name, **INDEXED))


async def job_updates(ask):
    await ask.given(JOBS, job("plain"), job("indexed", **INDEXED), job("held", suspend=True))
    scheduling = {"template": {"spec": {"nodeSelector": {"x": "1"}}}}
    for label, name, spec in (
        ("mutable", "plain", {"parallelism": 3, "backoffLimit": 1, "ttlSecondsAfterFinished": 9}),
        ("removed default", "plain", {"backoffLimit": None}),
        ("completions", "plain", {"completions": 2}),
        ("fixed", "plain", {"managedBy": "a.io/b", "completionMode": "Indexed"}),
        ("policy", "plain", failure_rules() | {"podReplacementPolicy": "Failed"}),
        ("selector", "plain", {"selector": None}),
        ("template", "plain", scheduling),
        ("template labels", "plain", {"template": {"metadata": None}}),
        ("not in tandem", "indexed", {"completions": 3}),
        ("in tandem", "indexed", {"completions": 3, "parallelism": 3}),
        ("per index", "indexed", {"backoffLimitPerIndex": 3}),
        ("scheduling while suspended", "held", scheduling),
        ("more while suspended", "held", {"template": {"spec": {"hostname": "x"}}}),
    ):
        await ask.patch(label, JOBS, name, {"spec": spec}, show=("metadata", "generation"))
    await ask.patch("no labels", JOBS, "plain", {"metadata": {"labels": None}}, show=("metadata",))
    for policy in (None, "Orphan", "Foreground", "Background", "Never"):
        await ask.given(JOBS, job(name := str(policy).lower()))
        await ask.delete(name, JOBS, name, {"propagationPolicy": policy}, show=("metadata",))


async def job_status_rules(ask):
    """Each case is a spec, and the statuses that are written in turn."""
    complete = holds("SuccessCriteriaMet", "Complete", startTime=EARLY, completionTime=LATE)
    failed = holds("FailureTarget", "Failed", startTime=EARLY)
    per_index = INDEXED | {"backoffLimitPerIndex": 1}
    policy = success_rules({"succeededCount": 1})
    uncounted = "uncountedTerminatedPods"
    resumed = {"conditions": [{"type": "Suspended", "status": "False"}], "startTime": LATE}
    cases = {
        "negative": (
            {},
            dict.fromkeys(("active", "succeeded", "failed", "ready", "terminating"), -1),
        ),
        "uids": ({}, {uncounted: {"succeeded": ["a", ""], "failed": ["a"]}}),
        "met and failed": ({}, failed | holds("SuccessCriteriaMet", "Failed")),
        "met and doomed": ({}, holds("SuccessCriteriaMet", "FailureTarget")),
        "policy unmet": (policy, complete | holds("Complete")),
        "met withdrawn": ({}, holds("SuccessCriteriaMet"), {}),
        "succeeded falls": ({}, {"succeeded": 1}, {}),
        "succeeded falls if elastic": (INDEXED | {"parallelism": 5}, {"succeeded": 1}, {}),
        "failed falls": ({}, {"failed": 2}, {"failed": 1}),
        "complete withdrawn": ({}, complete, holds("SuccessCriteriaMet", startTime=EARLY)),
        "failed withdrawn": ({}, failed, {"startTime": EARLY}),
        "completion moves": ({}, complete, complete | {"completionTime": EARLY}),
        "completed malformed": (INDEXED, {"completedIndexes": "2,1"}),
        "failed malformed": (per_index, {"failedIndexes": "5"}),
        "completed unindexed": ({}, {"completedIndexes": "0"}),
        "failed without limit": (INDEXED, {"failedIndexes": ""}),
        "overlap": (per_index, {"completedIndexes": "0-3", "failedIndexes": "2,4"}),
        "no overlap": (per_index, {"completedIndexes": "0-1,3", "failedIndexes": "2,4"}),
        "failed undoomed": ({}, failed | holds("Failed")),
        "complete unmet": ({}, complete | holds("Complete")),
        "finished busy": ({}, failed | {"active": 1, "terminating": 1}),
        "finished unstarted": ({}, holds("FailureTarget", "Failed")),
        "finished with no work": (
            {"suspend": True, "completions": 0},
            complete | {"startTime": None},
        ),
        "finished uncounted": ({}, failed | {uncounted: {"failed": ["a"]}}),
        "start moves": ({}, {"startTime": EARLY}, {"startTime": LATE}),
        "start removed": ({}, {"startTime": EARLY}, {}),
        "start removed if suspended": ({"suspend": True}, {"startTime": EARLY}, {}),
        "start moves on resume": ({}, holds("Suspended", startTime=EARLY), resumed),
        "ends before start": ({}, complete | {"startTime": LATE, "completionTime": EARLY}),
        "time without complete": ({}, failed | {"completionTime": LATE}),
        "complete without time": ({}, complete | {"completionTime": None}),
        "complete and failed": ({}, complete | holds("Complete", "Failed", "FailureTarget")),
        "ready over active": ({}, {"ready": 2, "active": 1}),
        "ready with none active": ({}, {"ready": 2}),
        "zeros": (
            {},
            {"active": 0, "ready": 0, "terminating": 0, "completedIndexes": "", "conditions": []}
            | {uncounted: {"failed": []}, "startTime": "2020-01-01T01:00:00.5+01:00"},
        ),
        "custom condition": ({}, holds("example.com/Odd", "FailureTarget", active=1)),
    }
    for number, (label, (spec, *statuses)) in enumerate(cases.items()):
        await ask.given(JOBS, job(f"j{number}", **spec))
        for step, status in enumerate(statuses):
            await ask.update_status(f"{label} {step}", JOBS, f"j{number}", status)
