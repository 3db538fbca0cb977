"""What the control plane does to a pod that it takes away."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from jobcore.backend import ApiError
from jobcore.model.resources import PODS
from jobcore.model.wire import Json, format_time
from jobcore_fake.api import NodeApi
from jobcore_fake.api.kinds.pods import with_condition
from jobcore_fake.node.demand import toleration_of
from jobcore_fake.node.node import SCHEDULER
from jobcore_fake.node.steps import FOREVER

DRAIN_RETRY = 5  # As kubectl drain waits after a disruption budget refuses.
NODE_PRESSURE = {"reason": "Evicted", "message": "The node was low on resource: memory."}


def evict(api: NodeApi, pod: Json, by: str) -> None:
    """Mark the pod with DisruptionTarget, and delete it unless the kubelet is the evictor."""
    if by == "api":
        api.evict(pod["metadata"]["namespace"], pod["metadata"]["name"])
    elif by == "scheduler":
        message = f"{SCHEDULER}: preempting to accommodate a higher priority pod"
        set_condition(api, pod, "DisruptionTarget", True, "PreemptionByScheduler", message)
        delete(api, pod)
    else:
        message = NODE_PRESSURE["message"]
        set_condition(api, pod, "DisruptionTarget", True, "TerminationByKubelet", message)


def mark_not_ready(api: NodeApi, pod: Json) -> None:
    """The node controller does this for a node that has gone silent. It changes nothing else."""
    for condition in pod["status"].get("conditions") or ():
        if (condition.get("type"), condition.get("status")) == ("Ready", "True"):
            now = format_time(api.clock.now())
            api.overwrite(PODS, with_condition(pod, condition | {"status": "False"}, now))


def tolerated_for(pod: Json, taints: Sequence[Json]) -> float:
    """The seconds until a NoExecute taint evicts the pod. A dead node's gets 300 by default."""
    tolerations = pod["spec"].get("tolerations") or ()
    found = [
        toleration_of(each, tolerations) for each in taints if each.get("effect") == "NoExecute"
    ]
    seconds = (0 if each is None else each.get("tolerationSeconds", FOREVER) for each in found)
    return max(float(min(seconds, default=FOREVER)), 0)


def delete_orphans(api: NodeApi, node: str) -> None:
    """As the pod collector does with the pods of a node that has no Node object."""
    for pod in api.objects(PODS):
        if pod["spec"].get("nodeName") != node:
            continue
        metadata = pod["metadata"]
        latest = api.peek(PODS, metadata["namespace"], metadata["name"])
        if latest and latest["status"].get("phase") not in ("Succeeded", "Failed"):
            failed = latest | {"status": latest["status"] | {"phase": "Failed"}}
            cause = "DeletionByPodGC", "PodGC: node no longer exists"
            set_condition(api, failed, "DisruptionTarget", True, *cause)
        delete(api, pod, gracePeriodSeconds=0)


def evict_for_taint(api: NodeApi, pod: Json) -> None:
    message = "Taint manager: deleting due to NoExecute taint"
    set_condition(api, pod, "DisruptionTarget", True, "DeletionByTaintManager", message)
    delete(api, pod)


def set_condition(
    api: NodeApi, pod: Json, kind: str, holds: bool, reason: str, message: str
) -> None:
    condition = {"type": kind, "status": str(holds), "reason": reason, "message": message}
    api.overwrite(PODS, with_condition(pod, condition, format_time(api.clock.now())))


def delete(api: NodeApi, pod: Json, **options: object) -> None:
    """Delete this very pod, if it is still there."""
    metadata = pod["metadata"]
    options["preconditions"] = {"uid": metadata["uid"]}
    with suppress(ApiError):
        api.delete(PODS, metadata["namespace"], metadata["name"], options)
