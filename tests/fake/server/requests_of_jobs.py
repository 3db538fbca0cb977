"""Scenarios for the differential test: Jobs and pods, valid and invalid."""

from tests.fake.server.harness import TABLE, job, pod_spec

JOBS, PODS = "/apis/batch/v1/~/jobs", "/api/v1/~/pods"
WORK = f"{JOBS}/work"
THEN = "2001-01-01T00:00:00Z"
LATER = "2001-01-01T00:03:20Z"
INDEXED = {"completionMode": "Indexed", "completions": 4}


def pod(name="one", labels=None, **spec):
    metadata = {"name": name, "labels": labels or {}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec(**spec)}


def with_pod(**spec):
    return {"template": {"spec": pod_spec(**spec)}}


def with_container(**fields):
    return with_pod(containers=[{"name": "main", "image": "busybox:1", **fields}])


def on_exit(action, values, operator="In", **more):
    codes = {"operator": operator, "values": values, **more}
    return {"podFailurePolicy": {"rules": [{"action": action, "onExitCodes": codes}]}}


def condition(kind, status="True"):
    return {"type": kind, "status": status, "lastTransitionTime": THEN}


def valid_jobs(api):
    probe = {"httpGet": {"port": 80}}
    field = {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
    volumes = [
        {"name": "a", "configMap": {"name": "a"}},
        {"name": "b", "secret": {"secretName": "b"}},
    ]
    selected = {"metadata": {"labels": {"a": "b"}}, "spec": pod_spec()}
    for spec in (
        {},
        {"parallelism": 3},
        {"completions": 3, "backoffLimit": 0, "suspend": True, "ttlSecondsAfterFinished": 0},
        {"managedBy": "example.com/other", "activeDeadlineSeconds": 5, "parallelism": None},
        INDEXED | {"backoffLimitPerIndex": 1, "maxFailedIndexes": 2},
        INDEXED | {"successPolicy": {"rules": [{"succeededIndexes": "0-1", "succeededCount": 1}]}},
        on_exit("FailJob", [1, 2], containerName="main"),
        {"podFailurePolicy": {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "A"}]}]}},
        {"manualSelector": True, "selector": {"matchLabels": {"a": "b"}}, "template": selected},
        with_pod(restartPolicy="OnFailure", serviceAccountName="robot", volumes=volumes),
        with_pod(initContainers=[{"name": "side", "image": "a:latest", "restartPolicy": "Always"}]),
        with_container(ports=[{"containerPort": 80}], env=[field], livenessProbe=probe),
        with_container(
            resources={"limits": {"cpu": 0.5, "memory": "1024Mi"}}, args=[], stdin=False
        ),
    ):
        api.post(JOBS, job(**spec), dryRun="All")
    api.post(JOBS, job() | {"status": {"succeeded": 3}})
    api.post(JOBS, job())
    api.post(JOBS, {"metadata": {"name": "kindless"}, "spec": job()["spec"]})
    generated = job() | {"metadata": {"generateName": "work-"}}
    api.post(JOBS, generated, keep=lambda reply: len(reply["metadata"]["name"]))


def invalid_jobs(api):
    for spec in (
        {"parallelism": -1, "completions": -1, "backoffLimit": -1},
        {"activeDeadlineSeconds": -1, "ttlSecondsAfterFinished": -1},
        {"parallelism": "two"},
        {"parallelism": 2**31},
        {"completionMode": "Sorted"},
        {"completionMode": "Indexed", "parallelism": 2},
        {"backoffLimitPerIndex": 1},
        INDEXED | {"maxFailedIndexes": 1},
        INDEXED | {"backoffLimitPerIndex": 1, "maxFailedIndexes": 5},
        INDEXED | {"successPolicy": {"rules": [{"succeededIndexes": "3-9"}, {}]}},
        {"successPolicy": {"rules": [{"succeededCount": 1}]}},
        {"managedBy": "no-slash"},
        {"podReplacementPolicy": "Never"},
        {"selector": {"matchLabels": {"a": "b"}}},
        {"manualSelector": True},
        on_exit("FailJob", [0]),
        on_exit("FailIndex", [2, 1], operator="Maybe", containerName="other"),
        on_exit("Count", [1]) | {"podReplacementPolicy": "TerminatingOrFailed"},
        on_exit("Count", [1]) | with_pod(restartPolicy="OnFailure"),
        {"template": {}},
        with_pod(restartPolicy="Always"),
        with_pod(containers=[{"name": "a", "image": "a"}] * 2),
        with_container(name="Main", image=""),
        with_container(command="true"),
        with_container(env=[{"name": "A", "value": 1}]),
        with_container(env=[{"value": "nameless"}], imagePullPolicy="Sometimes"),
        with_container(volumeMounts=[{"name": "missing", "mountPath": "/a"}]),
        with_container(resources={"limits": {"cpu": "lots"}}),
        with_container(resources={"limits": {"cpu": "1"}, "requests": {"cpu": "2"}}),
    ):
        api.post(JOBS, job(**spec))
    for metadata in (
        {},
        {"name": "Work_1"},
        {"name": "a" * 64},
        {"name": "work", "namespace": "other"},
        {"name": "work", "labels": {"a b": "c d"}, "annotations": {"a/b/c": ""}},
        {"name": "work", "ownerReferences": [{"name": "a"}], "finalizers": ["a b"]},
        {"name": "work", "resourceVersion": "5"},
    ):
        api.post(JOBS, job() | {"metadata": metadata})
    api.post("/apis/batch/v1/namespaces/missing/jobs", job())


def job_updates(api):
    first = api.post(JOBS, job())
    second = api.put(WORK, first | {"spec": first["spec"] | {"parallelism": 2}})
    api.put(WORK, first)
    unchanged = second["metadata"]["resourceVersion"]
    api.put(WORK, second, keep=lambda reply: reply["metadata"]["resourceVersion"] == unchanged)
    api.put(WORK, second | {"status": {"active": 1}})
    api.put(f"{WORK}/status", second | {"status": {"active": 1}, "spec": first["spec"]})
    api.get(f"{WORK}/status")
    api.put(WORK, job())
    api.put(WORK, job("other"))
    api.put(f"{JOBS}/other", job("other"))
    for spec in (
        {"completions": 5},
        {"completionMode": "Indexed"},
        {"managedBy": "example.com/other"},
        {"template": {"spec": {"restartPolicy": "OnFailure"}}},
        {"suspend": True, "backoffLimit": 1, "activeDeadlineSeconds": 9},
        {"template": {"spec": {"nodeSelector": {"a": "b"}}}},
    ):
        api.patch(WORK, {"spec": spec})


def job_statuses(api):
    api.post(JOBS, job())
    failed = [condition("FailureTarget"), condition("Failed")]
    complete = [condition("SuccessCriteriaMet"), condition("Complete")]
    for status in (
        {"active": -1},
        {"ready": 2, "active": 1},
        {"completedIndexes": "0"},
        {"completionTime": LATER},
        {"conditions": failed[1:], "startTime": THEN},
        {"conditions": failed, "startTime": THEN, "active": 1},
        {"conditions": failed + complete, "startTime": THEN},
        {"uncountedTerminatedPods": {"failed": ["a"], "succeeded": ["a"]}},
        {"failed": 2, "startTime": THEN},
        {"failed": 1},
        {"startTime": LATER},
        {"conditions": complete, "succeeded": 1, "completionTime": LATER},
        {"conditions": None},
    ):
        api.patch(f"{WORK}/status", {"status": status})
    api.get(WORK, headers=TABLE)


def patches(api):
    created = api.post(JOBS, job())
    for kind, patch in (
        ("merge", {"metadata": {"finalizers": ["a.io/a", "a.io/b"], "labels": {"a": "b"}}}),
        ("strategic", {"metadata": {"finalizers": []}}),
        ("strategic", {"metadata": {"finalizers": ["a.io/c"]}}),
        ("strategic", {"metadata": {"$deleteFromPrimitiveList/finalizers": ["a.io/a"]}}),
        ("strategic", {"metadata": {"labels": {"$patch": "replace", "c": "d"}}}),
        ("strategic", {"metadata": {"labels": {"$patch": "nonsense"}}}),
        ("strategic", {"spec": {"template": {"spec": {"containers": [{"image": "nameless"}]}}}}),
        ("merge", {"metadata": {"finalizers": None, "labels": {"c": None}}}),
        ("merge", {"metadata": {"resourceVersion": created["metadata"]["resourceVersion"]}}),
        ("merge", {"metadata": {"uid": "other"}}),
        ("merge", {"metadata": {"name": "other"}}),
        ("merge", {"spec": {"parallelism": "two"}}),
        ("merge", {"spec": {"misspelt": 1}}),
        ("json", [{"op": "add", "path": "/metadata/annotations", "value": {"a/b": "c"}}]),
        (
            "json",
            [{"op": "move", "from": "/metadata/annotations/a~1b", "path": "/metadata/labels/b"}],
        ),
        ("json", [{"op": "copy", "from": "/spec/backoffLimit", "path": "/spec/parallelism"}]),
        ("json", [{"op": "test", "path": "/spec/parallelism", "value": 99}]),
        ("json", [{"op": "remove", "path": "/spec/missing"}]),
        ("json", [{"op": "juggle", "path": "/spec"}]),
        ("json", []),
        ("json", {}),
        ("json", [1]),
        ("merge", []),
        ("merge", b"{"),
        ("strategic", []),
    ):
        api.patch(WORK, patch, kind)
    api.patch(f"{JOBS}/missing", {})
    api.patch(WORK, {"spec": {"parallelism": 9}}, dryRun="All")
    api.patch(WORK, {}, force="true")
    api.send("PATCH", WORK, {})
    api.get(WORK)


def server_side_apply(api):
    api.patch(WORK, job(), "apply")
    api.patch(WORK, job(backoffLimit=1), "apply", fieldManager="me", dryRun="All")
    api.patch(WORK, job(backoffLimit=1, activeDeadlineSeconds=5), "apply", fieldManager="me")
    api.patch(WORK, {"metadata": {"annotations": {"theirs": "kept"}}})
    api.patch(WORK, job(parallelism=2), "apply", fieldManager="me", force="true")
    api.patch(WORK, job("other"), "apply", fieldManager="me")
    api.patch(WORK, {"spec": {}}, "apply", fieldManager="me")
    api.patch(WORK, job(parallelism=-1), "apply", fieldManager="me")
    api.patch(WORK, b"{", "apply", fieldManager="me")
    status = b"apiVersion: batch/v1\nkind: Job\nmetadata: {name: work}\nstatus: {active: 1}\n"
    api.patch(f"{WORK}/status", status, "apply", fieldManager="me")


def deletions(api):
    for options in (
        {"propagationPolicy": "Background"},
        {"propagationPolicy": "Foreground"},
        {"propagationPolicy": "Sideways"},
        {"propagationPolicy": "Orphan", "orphanDependents": True},
        {"propagationPolicy": "Background", "dryRun": ["All"]},
        {"preconditions": {"uid": "other"}},
        {"preconditions": {"resourceVersion": "1"}},
        {},
        None,
    ):
        name = f"job-{len(api.entries)}"
        api.post(JOBS, job(name))
        api.delete(f"{JOBS}/{name}", options)
        api.get(f"{JOBS}/{name}")
    api.patch(f"{JOBS}/{name}", {"metadata": {"finalizers": ["a.io/late"]}})
    api.patch(f"{JOBS}/{name}", {"metadata": {"finalizers": None}})
    api.delete(f"{JOBS}/{name}")
    api.delete(JOBS, labelSelector="job-name=job-6", propagationPolicy="Background")
    api.get(JOBS, headers=TABLE)


def pods(api):
    api.post(PODS, pod())
    api.post(PODS, pod("bound", nodeName="node-1"))
    api.post(
        PODS,
        pod("limited", **with_container(resources={"limits": {"cpu": "1"}})["template"]["spec"]),
    )
    api.post(PODS, pod("empty", containers=[]))
    one = f"{PODS}/one"
    api.patch(one, {"spec": {"activeDeadlineSeconds": 5}})
    api.patch(one, {"spec": {"activeDeadlineSeconds": 9}})
    api.patch(one, {"spec": {"restartPolicy": "Always"}})
    api.patch(one, {"spec": {"containers": [{"name": "main", "image": "new"}]}}, "strategic")
    api.get(f"{one}/log")
    for query in ("container=b", "tailLines=-1", "tailLines=x", "limitBytes=0", "sinceTime=x"):
        api.get(f"{one}/log?{query}")
    api.get(f"{one}/log", sinceSeconds=1, sinceTime=THEN)
    api.get(f"{PODS}/missing/log")
    for _ in range(2):
        api.post(f"{one}/binding", {"metadata": {"name": "one"}, "target": {"name": "node-1"}})
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "one"}}
    api.post(f"{PODS}/bound/eviction", eviction)
    api.post(f"{one}/eviction", eviction, dryRun="All")
    api.get(one)
    api.post(f"{one}/eviction", eviction)
    api.get(one)
    api.delete(f"{PODS}/limited")
    for grace in (None, 60, 5, 0):
        api.delete(f"{PODS}/bound", {"gracePeriodSeconds": grace})
    api.get(f"{PODS}/bound")


def pod_tables(api):
    def container(name, state, **more):
        return {"name": name, "state": state, "ready": False, "restartCount": 0, **more}

    running, waiting = {"running": {}}, {"waiting": {"reason": "PodInitializing"}}
    done, killed = (
        {"terminated": {"exitCode": 0, "reason": "Completed"}},
        {"terminated": {"exitCode": 9}},
    )
    looping = {"waiting": {"reason": "CrashLoopBackOff"}}
    restarted = {
        "restartCount": 2,
        "lastState": {"terminated": {"exitCode": 1, "finishedAt": THEN}},
    }
    init = [
        {"name": "init", "image": "a"},
        {"name": "side", "image": "a", "restartPolicy": "Always"},
    ]
    mains = [{"name": name, "image": "a"} for name in ("a", "b")]
    started = [container("init", done), container("side", running, started=True, ready=True)]
    for number, (first, then) in enumerate(
        (
            ([container("init", running)], [container("a", waiting)]),
            ([container("init", killed)], []),
            ([container("init", looping, **restarted)], []),
            (started, [container("a", running, ready=True), container("b", running)]),
            (started, [container("a", looping, **restarted), container("b", killed)]),
            (started, [container("a", done), container("b", running, ready=True)]),
            (started, [container("a", done), container("b", killed)]),
            (started, [container("a", done), container("b", done)]),
        )
    ):
        api.post(PODS, pod(f"pod-{number}", containers=mains, initContainers=init, nodeName="n"))
        status = {"phase": "Running", "initContainerStatuses": first, "containerStatuses": then}
        api.patch(f"{PODS}/pod-{number}/status", {"status": status}, keep=bool)
    api.delete(f"{PODS}/pod-0", keep=bool)
    api.get(
        PODS,
        headers=TABLE,
        includeObject="None",
        keep=lambda t: {"cells": [r["cells"] for r in t["rows"]]},
    )


SCENARIOS = [
    valid_jobs,
    invalid_jobs,
    job_updates,
    job_statuses,
    patches,
    server_side_apply,
    deletions,
    pods,
    pod_tables,
]
