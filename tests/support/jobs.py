"""Job manifests, and pod statuses as a kubelet would write them."""

from jobcore import PODS
from jobcore.model.wire import format_time, parse_time

MANAGER = "jobcore.dev/controller"


def manifest(name="job", *, pod=None, annotations=None, **spec):
    """Its pods are bound to a node, so deleting them is graceful. Annotation keys are ours."""
    container = {"name": "main", "image": "busybox"}
    pod_spec = {"nodeName": "fake-node", "restartPolicy": "Never", "containers": [container]}
    ours = {f"jobcore.dev/{key}": value for key, value in (annotations or {}).items()}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "annotations": ours},
        "spec": {"managedBy": MANAGER, "template": {"spec": pod_spec | (pod or {})}} | spec,
    }


def indexed(count, **spec):
    return manifest(completionMode="Indexed", completions=count, parallelism=count, **spec)


def conditions(job):
    """The reason of each condition that is True, by type."""
    found = job["status"].get("conditions", [])
    return {each["type"]: each["reason"] for each in found if each["status"] == "True"}


def report(
    api,
    pod,
    code=None,
    *,
    restarts=0,
    init=False,
    waiting=None,
    disrupted=False,
    reason=None,
    skew=0,
):
    """Write that a pod's container is waiting, is running (no code), or has exited."""
    meta, now = pod["metadata"], format_time(api.clock.now() + skew)
    current = api.peek(PODS, meta["namespace"], meta["name"])
    if current is None or current["metadata"]["uid"] != meta["uid"]:
        return
    if code is not None:
        phase = "Failed" if code else "Succeeded"
        state = {"terminated": {"exitCode": code, "finishedAt": now}}
        state["terminated"] |= {"reason": reason} if reason else {}
    elif waiting:
        phase, state = "Pending", {"waiting": {"reason": waiting}}
    else:
        phase, state = "Pending" if init else "Running", {"running": {"startedAt": now}}
    states = {"Ready": phase == "Running"} | ({"DisruptionTarget": True} if disrupted else {})
    container = {"name": "setup" if init else "main", "state": state, "restartCount": restarts}
    status = {
        "phase": phase,
        "startTime": format_time(parse_time(meta["creationTimestamp"]) + skew),
        "conditions": [
            {"type": kind, "status": str(value), "lastTransitionTime": now}
            for kind, value in states.items()
        ],
        "initContainerStatuses" if init else "containerStatuses": [container],
    }
    if init:
        blocked = {"waiting": {"reason": "PodInitializing"}}
        status["containerStatuses"] = [{"name": "main", "state": blocked, "restartCount": 0}]
    api.overwrite(PODS, current | {"status": status})


def remove(api, pod):
    """Delete a pod with no grace period, as a kubelet does once its containers have ended."""
    meta = pod["metadata"]
    current = api.peek(PODS, meta["namespace"], meta["name"])
    if current and current["metadata"]["uid"] == meta["uid"]:
        api.delete(PODS, meta["namespace"], meta["name"], {"gracePeriodSeconds": 0})
