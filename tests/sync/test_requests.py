"""The request behind each action, and the pod that a template gives."""

import pytest
from attrs import evolve

from jobcore import (
    BATCH_JOB,
    JOBS,
    PODS,
    AdoptPod,
    CreatePod,
    DeleteJob,
    DeletePod,
    DismissPod,
    DisownPod,
    Job,
    JobKind,
    JobState,
    ReleasePod,
    Request,
    Resource,
    StopPod,
    sync_job,
    to_request,
)
from tests.support.jobs import indexed, manifest
from tests.support.stage import START, Stage
from tests.sync.by_hand import GROWS, Started, only, status_write

UNTRACKED = {
    "$deleteFromPrimitiveList/finalizers": ["jobcore.dev/tracking"],
    "annotations": {"jobcore.dev/tracked": None},
}
INDEX = "batch.kubernetes.io/job-completion-index"


@pytest.fixture
def stage():
    return Started(manifest())


def test_each_change_to_a_pod_holds_only_for_the_version_that_was_seen(stage):
    job, (pod,) = stage.job, stage.pods
    seen = {"uid": pod.uid, "resourceVersion": pod.resource_version}
    dismissed = {"annotations": {"jobcore.dev/tracked": None, "jobcore.dev/dismissed": "true"}}
    stopped = {"jobcore.dev/stop-reason": "why", "jobcore.dev/stopped-at": "2026-01-01T00:00:00Z"}
    adopted = {
        "finalizers": ["jobcore.dev/tracking"],
        "annotations": {"jobcore.dev/tracked": "true"},
        "ownerReferences": [job.owner_reference],
    }
    ownerless = {"ownerReferences": [{"$patch": "delete", "uid": job.uid}]}
    deadline = {"spec": {"activeDeadlineSeconds": 1}}
    named = stopped | {"jobcore.dev/stopped-for": "Word"}
    for action, verb, body in [
        (ReleasePod(pod), "patch", {"metadata": seen | UNTRACKED}),
        (DismissPod(pod), "patch", {"metadata": seen | UNTRACKED | dismissed}),
        (AdoptPod(pod, job), "patch", {"metadata": seen | adopted}),
        (DisownPod(pod, job), "patch", {"metadata": seen | UNTRACKED | ownerless}),
        (
            StopPod(pod, "why", START),
            "patch",
            {"metadata": seen | {"annotations": stopped}} | deadline,
        ),
        (
            StopPod(pod, "why", START, "Word"),
            "patch",
            {"metadata": seen | {"annotations": named}} | deadline,
        ),
        (DeletePod(pod), "delete", {"preconditions": seen}),
        (DeletePod(pod, force=True), "delete", {"preconditions": seen, "gracePeriodSeconds": 0}),
    ]:
        assert to_request(action) == Request(verb, PODS, "default", pod.name, body)


def test_a_deleted_pod_is_let_go_in_any_version(stage):
    pod = evolve(stage.pods[0], deleting=True)
    for action in (ReleasePod(pod), DisownPod(pod, stage.job)):
        assert "resourceVersion" not in to_request(action).body["metadata"]


def test_a_job_is_deleted_as_it_was_seen_and_with_its_pods(stage):
    job = stage.job
    seen = {"uid": job.uid, "resourceVersion": job.resource_version}
    body = {"preconditions": seen, "propagationPolicy": "Background"}
    assert to_request(DeleteJob(job)) == Request("delete", JOBS, "default", "job", body)


def test_a_request_suits_any_http_client(stage):
    stage.report(0)
    pod = evolve(stage.pods[0], namespace="a/b", name="c/d")
    (create,) = only(CreatePod, stage.first_actions)
    actions = [create, ReleasePod(pod), DeletePod(pod), status_write(sync_job(stage.state()))]
    odd = "/api/v1/namespaces/a%2Fb/pods/c%2Fd"
    assert [(each.method, each.path, each.content_type) for each in map(to_request, actions)] == [
        ("POST", "/api/v1/namespaces/default/pods", "application/json"),
        ("PATCH", odd, "application/strategic-merge-patch+json"),
        ("DELETE", odd, "application/json"),
        ("PUT", "/apis/batch/v1/namespaces/default/jobs/job/status", "application/json"),
    ]
    assert to_request(create).name == create.name


def first_pod(job):
    stage = Stage(job)
    return stage.job, only(CreatePod, stage.sync())[0]


def test_a_pod_has_its_templates_metadata_but_none_of_our_marks():
    job = manifest()
    job["spec"]["template"]["metadata"] = {
        "labels": {"app": "a"},
        "annotations": {"note": "b", "jobcore.dev/dismissed": "true", INDEX: "3"},
        "finalizers": ["example.com/keep", "jobcore.dev/tracking"],
    }
    job, create = first_pod(job)
    metadata = {
        "namespace": "default",
        "name": create.name,
        "generateName": "job-",
        "labels": job.spec.template["metadata"]["labels"],
        "annotations": {"note": "b", "jobcore.dev/ordinal": "0", "jobcore.dev/tracked": "true"},
        "ownerReferences": [job.owner_reference],
        "finalizers": ["example.com/keep", "jobcore.dev/tracking"],
    }
    spec = job.spec.template["spec"]
    assert create.manifest == {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": spec,
    }
    assert not create.enlarged


def test_each_container_of_an_indexed_pod_learns_its_index():
    other, own = {"name": "A", "value": "1"}, {"name": "JOB_COMPLETION_INDEX", "value": "mine"}
    pod = {
        "initContainers": [{"name": "setup", "image": "i", "env": [other]}],
        "containers": [{"name": "a", "image": "i"}, {"name": "b", "image": "i", "env": [own]}],
    }
    _, create = first_pod(indexed(1, pod=pod))
    metadata, spec = create.manifest["metadata"], create.manifest["spec"]
    source = {"fieldRef": {"fieldPath": f"metadata.labels['{INDEX}']"}}
    index = {"name": "JOB_COMPLETION_INDEX", "valueFrom": source}
    containers = spec["initContainers"] + spec["containers"]
    assert [each["env"] for each in containers] == [[other, index], [index], [own]]
    assert (metadata["labels"][INDEX], metadata["annotations"][INDEX]) == ("0", "0")
    assert (metadata["generateName"], spec["hostname"]) == ("job-0-", "job-0")


SUITES = Resource("example.com", "v1", "suites", "Suite")


@pytest.mark.parametrize(
    ("kind", "mark"),
    [(BATCH_JOB, None), (JobKind(SUITES), ""), (JobKind(SUITES, status_field="job"), "job")],
)
def test_a_pod_names_the_kind_that_made_it_where_several_may_share_an_object(kind, mark):
    obj = {"metadata": {"name": "job", "uid": "u"}, "spec": manifest()["spec"]}
    (create,) = only(CreatePod, sync_job(JobState(Job.from_json(obj, kind=kind), [], START)))
    assert create.manifest["metadata"]["annotations"].get("jobcore.dev/status-field") == mark


def test_the_last_five_failed_nodes_are_avoided_after_the_templates_own_preferences():
    own = {"weight": 50, "preference": {"matchExpressions": [{"key": "a", "operator": "Exists"}]}}
    preferred = "preferredDuringSchedulingIgnoredDuringExecution"
    affinity = {"podAffinity": {}, "nodeAffinity": {preferred: [own]}}
    stage = Started(
        manifest(pod={"affinity": affinity}, annotations={"avoid-failed-nodes": "true"})
    )
    stage.store_ledger(notes={"failedNodes": ["z", "a", "fake-node", "Bad Name", 3, "b"]})
    stage.restart()
    stage.end(0, 1)
    assert stage.ledger["notes"] == {"failedNodes": ["a", "b", "fake-node"]}
    (create,) = only(CreatePod, stage.after(10))
    avoid = [
        {"key": "metadata.name", "operator": "NotIn", "values": [n]}
        for n in ("a", "b", "fake-node")
    ]
    terms = [own, {"weight": 1, "preference": {"matchFields": avoid}}]
    assert create.manifest["spec"]["affinity"] == affinity | {"nodeAffinity": {preferred: terms}}


def sized(name, limit=None, request=None, **more):
    sizes = {"limits": limit, "requests": request}
    resources = {kind: {"memory": f"{size}Mi"} for kind, size in sizes.items() if size is not None}
    return {"name": name, "image": "i", "resources": resources, **more}


def in_mebibytes(holder):
    resources = holder.get("resources") or {}
    sizes = (resources.get(kind, {}).get("memory") for kind in ("limits", "requests"))
    return tuple(
        size and (1024 if size == "1Gi" else int(size.removesuffix("Mi"))) for size in sizes
    )


@pytest.mark.parametrize(
    ("inits", "containers", "pod", "expected"),
    [
        ([], [sized("a", 100, 50), sized("c", 100)], (), [(400, 200), (100, None), (None, None)]),
        ([sized("a", 100)], [sized("b", 100)], (), [(400, None), (1024, None), (None, None)]),
        ([], [sized("a", 500), sized("b")], (), [(500, None), (None, None), (None, None)]),
        ([], [sized("a", 100, 50)], (300,), [(300, 150), (300, None)]),
        ([], [sized("a", 100, 50)], (None, 60), [(400, 200), (None, 210)]),
        ([], [sized("a", 100), sized("b", 100)], (600, 250), [(400, None), (600, 200), (600, 600)]),
        ([sized("i", 450)], [sized("a", 100)], (500,), [(450, None), (400, 150), (500, None)]),
        (
            [sized("s", 200, restartPolicy="Always"), sized("i", 250)],
            [sized("a", 100)],
            (500,),
            [(200, None), (250, None), (400, 150), (500, None)],
        ),
        (
            [sized("s", 200, restartPolicy="Always")],
            [sized("a", 100)],
            (500,),
            [(200, None), (400, 300), (500, None)],
        ),
    ],
)
def test_memory_grows_only_as_far_as_the_pod_stays_valid(inits, containers, pod, expected):
    """The ledger has 400 MiB for container a, and for b more than the maximum."""
    spec = {"initContainers": inits, "containers": containers}
    spec |= {"resources": sized("", *pod)["resources"]} if pod else {}
    stage = Started(manifest(pod=spec, annotations=GROWS, suspend=True))
    stage.store_ledger(notes={"memory": {"a": 400 * 2**20, "b": 2**40, "c": "damaged"}})
    stage.restart()
    stage.edit(suspend=False)
    (create,) = only(CreatePod, stage.settle())
    made = create.manifest["spec"]
    holders = [*made.get("initContainers", ()), *made["containers"], made]
    sizes = [in_mebibytes(each) for each in holders]
    assert sizes == expected
    assert not create.enlarged
