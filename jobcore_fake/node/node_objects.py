"""Node objects, as a kubelet, a test and the node controller write them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from jobcore import NODES
from jobcore.model.wire import Json, format_time
from jobcore_fake.api import ClusterApi
from jobcore_fake.node.node import ADDRESS, ALLOCATABLE, HOSTNAME, UNREACHABLE

_TAINT = re.compile(r"([^=:]+)(?:=([^=:]*))?:(NoSchedule|PreferNoSchedule|NoExecute)")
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


def registered(node: Json, now: float) -> Json:
    """A client's new Node, with what its kubelet would add."""
    usual = ready_node(node["metadata"]["name"], now)
    given = {key: value for key, value in (node.get("status") or {}).items() if value}
    capacity = ALLOCATABLE | given.get("allocatable", {}) | given.get("capacity", {})
    sizes = {"capacity": capacity, "allocatable": capacity | given.get("allocatable", {})}
    facts = {key: usual["status"][key] for key in ("daemonEndpoints", "nodeInfo")}
    labels = usual["metadata"]["labels"] | node["metadata"].get("labels", {})
    metadata = node["metadata"] | {"labels": labels}
    return node | {"metadata": metadata, "status": usual["status"] | given | facts | sizes}


def with_new_capacity(node: Json, old: Json, new: Json) -> Json:
    """A client advertises a resource in `capacity`, and the kubelet copies it to `allocatable`."""
    before, after, status = (each.get("status") or {} for each in (old, new, node))
    if before.get("allocatable") != after.get("allocatable"):
        return node
    earlier, capacity = before.get("capacity", {}), after.get("capacity", {})
    kept = {
        k: v for k, v in status.get("allocatable", {}).items() if k in capacity or k not in earlier
    }
    changed = {name: amount for name, amount in capacity.items() if earlier.get(name) != amount}
    return (
        node if earlier == capacity else node | {"status": status | {"allocatable": kept | changed}}
    )


def edit_node(
    api: ClusterApi,
    name: str,
    labels: Mapping[str, str | None] | None,
    allocatable: Mapping[str, str | float | None] | None,
    taints: Sequence[str] | None,
) -> Json:
    """See `FakeCluster.set_node`."""
    if isinstance(taints, str):
        raise TypeError(f"taints must be a list, such as [{taints!r}]")
    change: Json = {"metadata": {"labels": dict(labels or {})}}
    if taints is not None:
        change["spec"] = {"taints": [*map(_taint, taints)] or None}
    if not api.peek(NODES, None, name):
        api.create(NODES, None, ready_node(name, api.clock.now()))
    api.patch(NODES, None, name, change, field_validation="Strict")
    sizes = {"status": {key: dict(allocatable or {}) for key in ("capacity", "allocatable")}}
    return api.patch(NODES, None, name, sizes, subresource="status", field_validation="Strict")


def replacement_for(node: Json, name: str, now: float) -> Json:
    """A new node like a dead one, as an autoscaler would add."""
    labels = node["metadata"].get("labels", {}) | {HOSTNAME: name}
    taints = (node.get("spec") or {}).get("taints")
    sizes = {key: node["status"].get(key) for key in ("capacity", "allocatable")}
    spec = {"taints": taints} if taints else {}
    return registered(
        {"metadata": {"name": name, "labels": labels}, "spec": spec, "status": sizes}, now
    )


def _taint(text: str) -> Json:
    if not (match := isinstance(text, str) and _TAINT.fullmatch(text)):
        effects = "NoSchedule, PreferNoSchedule or NoExecute"
        raise ValueError(f"a taint is KEY=VALUE:EFFECT or KEY:EFFECT, with {effects}, not {text!r}")
    return {
        key: part
        for key, part in zip(("key", "value", "effect"), match.groups(), strict=True)
        if part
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
