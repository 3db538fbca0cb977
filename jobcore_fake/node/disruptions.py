"""What the control plane does to a pod that it takes away."""

from __future__ import annotations

from contextlib import suppress

from jobcore.backend import ApiError
from jobcore.model.resources import PODS
from jobcore.model.wire import Json, format_time
from jobcore_fake.api import ApiServer
from jobcore_fake.api.kinds.pods import with_condition
from jobcore_fake.node.node import SCHEDULER

NODE_PRESSURE = {"reason": "Evicted", "message": "The node was low on resource: memory."}


def evict(api: ApiServer, pod: Json, by: str) -> None:
    """Mark the pod with DisruptionTarget. All but the kubelet delete it too."""
    if by == "api":
        api.evict(pod["metadata"]["namespace"], pod["metadata"]["name"], {})
    elif by == "scheduler":
        message = f"{SCHEDULER}: preempting to accommodate a higher priority pod"
        set_condition(api, pod, "DisruptionTarget", True, "PreemptionByScheduler", message)
        delete(api, pod)
    else:
        message = NODE_PRESSURE["message"]
        set_condition(api, pod, "DisruptionTarget", True, "TerminationByKubelet", message)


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
