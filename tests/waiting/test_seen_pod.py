"""Which runs a container's status describes, as real kubelets write it."""

import pytest

from jobcore.waiting.seen_pod import SeenPod

LOST = {"exitCode": 137, "reason": "ContainerStatusUnknown"}
CRASH = {"exitCode": 1, "reason": "Error", "containerID": "containerd://a"}


def seen(state, last=None, *, restarts=1, deleted=False, **more):
    container = {"name": "main", "restartCount": restarts, "state": state, **more}
    container["lastState"] = {"terminated": last} if last else {}
    metadata = {"name": "p", "uid": "1", "deletionTimestamp": deleted and "2026-01-01T00:00:00Z"}
    return SeenPod.from_json({"metadata": metadata, "status": {"containerStatuses": [container]}})


def waiting(reason):
    return {"waiting": {"reason": reason}}


@pytest.mark.parametrize(
    ("pod", "last_run"),
    [
        (seen(waiting("CrashLoopBackOff"), CRASH), 1),
        (seen(waiting("CrashLoopBackOff"), CRASH, containerID="containerd://a"), 1),
        (seen(waiting("ImagePullBackOff"), CRASH), 1),
        (seen(waiting("PodInitializing"), CRASH, containerID="containerd://a"), 1),
        (seen(waiting("ContainerCreating"), LOST, deleted=True), 1),
        (seen(waiting("ContainerCreating"), CRASH), 0),
        (seen({"waiting": {}}, CRASH, containerID="containerd://b"), 0),
        (seen(waiting("ContainerCreating"), LOST), 0),
        (seen(waiting("ErrImagePull"), LOST), 0),
    ],
)
def test_a_waiting_container_may_already_count_its_next_run(pod, last_run):
    run = pod.summary.runs[-1]
    assert (run.restart, run.ended, pod.log_of("main", last_run)) == (last_run, True, "current")
    assert run.exit_code is not None


def test_a_run_that_was_reported_lost_before_it_started_is_still_followed():
    later = seen({"running": {}}, LOST).after(seen({"terminated": LOST}))
    assert [(run.restart, run.ended) for run in later.summary.runs] == [(0, True), (1, False)]
