"""Node objects, as a kubelet registers one and as the node controller marks a silent one."""

from __future__ import annotations

from jobcore.model.wire import Json, format_time
from jobcore_fake.node.node import ADDRESS, ALLOCATABLE, HOSTNAME, UNREACHABLE

_HEALTHY = (
    ("MemoryPressure", "False", "KubeletHasSufficientMemory", "has sufficient memory available"),
    ("DiskPressure", "False", "KubeletHasNoDiskPressure", "has no disk pressure"),
    ("PIDPressure", "False", "KubeletHasSufficientPID", "has sufficient PID available"),
    ("Ready", "True", "KubeletReady", "is posting ready status"),
)
# The API requires every one of these, and typed clients refuse a Node without them.
_NODE_INFO = {
    "architecture": "amd64",
    "bootID": "",
    "containerRuntimeVersion": "jobcore://fake",
    "kernelVersion": "",
    "kubeProxyVersion": "",
    "kubeletVersion": "v1.34.3",
    "machineID": "",
    "operatingSystem": "linux",
    "osImage": "jobcore_fake",
    "systemUUID": "",
}


def ready_node(name: str, now: float) -> Json:
    times = dict.fromkeys(("lastHeartbeatTime", "lastTransitionTime"), format_time(now))
    labels = {HOSTNAME: name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    return {
        "metadata": {"name": name, "labels": labels},
        "spec": {},
        "status": {
            "capacity": ALLOCATABLE,
            "allocatable": ALLOCATABLE,
            "conditions": [
                {
                    "type": kind,
                    "status": holds,
                    **times,
                    "reason": why,
                    "message": f"kubelet {text}",
                }
                for kind, holds, why, text in _HEALTHY
            ],
            "addresses": [
                {"type": "InternalIP", "address": ADDRESS},
                {"type": "Hostname", "address": name},
            ],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
            "nodeInfo": _NODE_INFO,
        },
    }


def unreachable(node: Json, now: float) -> Json:
    unknown = {
        "status": "Unknown",
        "lastTransitionTime": format_time(now),
        "reason": "NodeStatusUnknown",
        "message": "Kubelet stopped posting node status.",
    }
    spec, status = node.get("spec") or {}, node.get("status") or {}
    taints = [
        *(spec.get("taints") or ()),
        *(
            {"key": UNREACHABLE, "effect": effect, "timeAdded": format_time(now)}
            for effect in ("NoSchedule", "NoExecute")
        ),
    ]
    conditions = [each | unknown for each in status.get("conditions") or ()]
    return node | {"spec": spec | {"taints": taints}, "status": status | {"conditions": conditions}}
