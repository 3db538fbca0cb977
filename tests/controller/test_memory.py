"""Growing memory beside pod-level resources, resizes, edits and a full ledger."""

import pytest

from jobcore import PODS, Controller, CreatePod
from jobcore_fake import Run
from tests.support.jobs import indexed, manifest
from tests.support.stage import Stage

GROWTH = {"oom-memory-factor": "2", "oom-memory-max": "4Gi", "backoff-base": "0s"}


def sizes(limit=None, request=None):
    given = {"limits": limit, "requests": request}
    return {kind: {"memory": size} for kind, size in given.items() if size}


def container(name, *memory, **fields):
    return {"name": name, "image": "busybox", "resources": sizes(*memory), **fields}


def started(**pod):
    stage = Stage(manifest(pod=pod, annotations=GROWTH))
    stage.settle()
    return stage


def next_pod(stage):
    """Its spec as it was asked for. The stage's server refuses an invalid one."""
    (create,) = (each for each in stage.settle() if isinstance(each, CreatePod))
    return create.manifest["spec"]


HELPER, SIDECAR = container("helper", "400Mi"), container("s", "400Mi", restartPolicy="Always")
# The pod, and then the limit and request of its main container and of the pod as a whole.
POD_LEVEL_CASES = [
    ({"resources": sizes("1Gi"), "containers": [HELPER]}, ("800Mi", "624Mi"), ("1Gi",)),
    ({"resources": sizes("1Gi"), "initContainers": [SIDECAR]}, ("800Mi", "624Mi"), ("1Gi",)),
    ({"resources": sizes("1Gi"), "initContainers": [HELPER]}, ("800Mi",), ("1Gi",)),
    ({"resources": sizes("2Gi", "512Mi")}, ("800Mi",), ("2Gi", "912Mi")),
    ({"resources": sizes("600Mi", "512Mi")}, ("600Mi",), ("600Mi", "600Mi")),
    ({"resources": sizes(None, "512Mi")}, ("800Mi",), (None, "912Mi")),
]


def after_one_kill(pod):
    stage = started(
        **pod | {"containers": [container("main", "400Mi"), *pod.get("containers", ())]}
    )
    stage.report(0, 137, reason="OOMKilled")
    return next_pod(stage)


@pytest.mark.parametrize(("pod", "main", "whole"), POD_LEVEL_CASES)
def test_a_grown_pod_stays_valid_under_pod_level_resources(pod, main, whole):
    spec = after_one_kill(pod)
    assert (spec["containers"][0]["resources"], spec["resources"]) == (sizes(*main), sizes(*whole))


@pytest.mark.parametrize(
    ("most", "limit"), [("500Mi", "500Mi"), ("1Mi", "400Mi"), ("none", "400Mi")]
)
def test_a_lowered_maximum_applies_to_the_next_pod(most, limit):
    stage = started(containers=[container("main", "400Mi")])
    stage.report(0, 137, reason="OOMKilled")
    stage.settle()
    stage.annotate("oom-memory-max", most)
    if most == "none":
        stage.annotate("oom-memory-factor", most)
    stage.wait(5)
    stage.report(1, 1)
    assert next_pod(stage)["containers"][0]["resources"] == sizes(limit)


@pytest.mark.parametrize(
    ("reason", "in_force", "limit"),
    [("Error", "1Gi", "400Mi"), ("OOMKilled", "1Gi", "2Gi"), ("OOMKilled", "400Mi", "800Mi")],
)
def test_after_a_resize_only_a_kill_grows_the_size_that_was_in_force(reason, in_force, limit):
    stage = started(containers=[container("main", "400Mi")])
    stage.report(0, 137, reason=reason)
    (pod,) = stage.api.objects(PODS)
    status = pod["status"]["containerStatuses"][0] | {"resources": sizes(in_force)}
    resized = {
        "spec": pod["spec"] | {"containers": [container("main", "1Gi", "1Gi")]},
        "status": pod["status"] | {"containerStatuses": [status]},
    }
    stage.api.overwrite(PODS, pod | resized)
    assert next_pod(stage)["containers"][0]["resources"] == sizes(limit)


@pytest.mark.parametrize("room", [0, 400])
async def test_keep_failed_pods_spares_what_a_full_ledger_lacks(cluster, room):
    hungry = Run(memory="300Mi", duration=3)
    for index in range(10):  # It fails at 100Mi, for another reason at 200Mi, and at 200Mi.
        cluster.script(hungry, 1, hungry, index=index)
    annotations = GROWTH | {"keep-failed-pods": "0", "backoff-base": "1s", "backoff-max": "5s"}
    pod = {"containers": [container("main", "100Mi")]}
    job = indexed(10, pod=pod, backoffLimit=30, annotations=annotations)
    taken = sum(len(key + text) for key, text in job["metadata"]["annotations"].items())
    job["metadata"]["annotations"]["pad"] = "x" * (255 * 1024 - taken - room)
    await cluster.submit(job)
    while not cluster.job("job").outcome:
        async with Controller(cluster.backend):
            await cluster.advance(2)
    job = cluster.job("job")
    assert (job.outcome, job["status"]["failed"]) == ("Complete", 30)
    assert {pod["status"]["phase"] for pod in cluster.pods()} == {"Succeeded"}
