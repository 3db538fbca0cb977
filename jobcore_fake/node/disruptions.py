"""What the control plane does to a pod that it takes away."""

from __future__ import annotations

from contextlib import suppress

from jobcore.backend import ApiError
from jobcore.model.resources import PODS
from jobcore.model.wire import Json, format_time
from jobcore_fake.api import ApiServer
from jobcore_fake.api.kinds.pods import with_condition
from jobcore_fake.node.node import SCHEDULER, UNREACHABLE
from jobcore_fake.node.steps import FOREVER

NODE_PRESSURE = {"reason": "Evicted", "message": "The node was low on resource: memory."}


def evict(api: ApiServer, pod: Json, by: str) -> None:
    """Mark the pod with DisruptionTarget, and delete it unless the kubelet is the evictor."""
    if by == "api":
        api.evict(pod["metadata"]["namespace"], pod["metadata"]["name"], {})
    elif by == "scheduler":
        message = f"{SCHEDULER}: preempting to accommodate a higher priority pod"
        set_condition(api, pod, "DisruptionTarget", True, "PreemptionByScheduler", message)
        delete(api, pod)
    else:
        message = NODE_PRESSURE["message"]
        set_condition(api, pod, "DisruptionTarget", True, "TerminationByKubelet", message)


def mark_not_ready(api: ApiServer, pod: Json) -> None:
    """The node controller does this for a node that has gone silent. It changes nothing else."""
    for condition in pod["status"].get("conditions") or ():
        if (condition.get("type"), condition.get("status")) == ("Ready", "True"):
            now = format_time(api.clock.now())
            api.overwrite(PODS, with_condition(pod, condition | {"status": "False"}, now))


def tolerates_dead_node_for(pod: Json) -> float:
    """By default the API server gives every pod a toleration of 300 seconds."""
    tolerations = [
        each
        for each in pod["spec"].get("tolerations") or ()
        if each.get("key", UNREACHABLE) == UNREACHABLE
        and each.get("effect", "NoExecute") == "NoExecute"
        and (each.get("operator") == "Exists" or not each.get("value"))
    ]
    # The first toleration that matches a taint is the one that counts.
    return max(float(tolerations[0].get("tolerationSeconds", FOREVER)), 0) if tolerations else 0


def evict_from_dead_node(api: ApiServer, pod: Json) -> None:
    message = "Taint manager: deleting due to NoExecute taint"
    set_condition(api, pod, "DisruptionTarget", True, "DeletionByTaintManager", message)
    delete(api, pod)


def set_condition(
    api: ApiServer, pod: Json, kind: str, holds: bool, reason: str, message: str
) -> None:
    condition = {"type": kind, "status": str(holds), "reason": reason, "message": message}
    api.overwrite(PODS, with_condition(pod, condition, format_time(api.clock.now())))


def delete(api: ApiServer, pod: Json, **options: object) -> None:
    """Delete this very pod, if it is still there."""
    metadata = pod["metadata"]
    options["preconditions"] = {"uid": metadata["uid"]}
    with suppress(ApiError):
        api.delete(PODS, metadata["namespace"], metadata["name"], options)
