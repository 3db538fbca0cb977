"""One node: its labels, taints and size, its clock, and the pods that it runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Protocol

from jobcore.clock import Clock
from jobcore.model.quantities import parse_quantity
from jobcore.model.wire import Json, format_time

FIRST_NODE = "fake-node"
SCHEDULER = "default-scheduler"
# Loopback, so that a real command that binds or calls its own address stays on this machine.
ADDRESS = "127.0.0.1"
NOTICED_AFTER = 50.0  # How long a node may be silent: the default node-monitor-grace-period.
HOSTNAME = "kubernetes.io/hostname"
# A very large machine that takes the widest Job, but no pod that asks for 500 CPUs and means 500m.
ALLOCATABLE = {"cpu": "256", "memory": "4Ti", "ephemeral-storage": "64Ti", "pods": "131072"}
ONE_POD = {"pods": 1000}
UNREACHABLE = "node.kubernetes.io/unreachable"
_NOT_READY = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}

_ADDRESSES = {
    "hostIP": ADDRESS,
    "hostIPs": [{"ip": ADDRESS}],
    "podIP": ADDRESS,
    "podIPs": [{"ip": ADDRESS}],
}


@lru_cache(maxsize=256)
def _thousandths(quantity: str | float) -> int:
    return int(parse_quantity(quantity) * 1000)


DEFAULT_SIZE = {name: _thousandths(amount) for name, amount in ALLOCATABLE.items()}


class Tenant(Protocol):
    """An unfinished pod, as its node knows it."""

    def lose_node(self) -> None: ...
    def heed_taints(self) -> None: ...


class Node:
    """`allocatable` and `requested` are in thousandths."""

    def __init__(self, name: str, clock: Clock, skew: float) -> None:
        self.name = name
        self.clock = clock
        self.skew = skew
        self.died_at: float | None = None
        self.cordoned = False
        self.labels: Mapping[str, str] = {}
        self.taints: Sequence[Json] = ()
        self.allocatable: Mapping[str, int] = {}
        self.requested: dict[str, int] = {}
        self.priorities: Counter[int] = Counter()
        self.pods: dict[Tenant, tuple[Mapping[str, int], int]] = {}

    @property
    def alive(self) -> bool:
        return self.died_at is None

    def heed(self, stored: Json) -> None:
        """Take on what the Node object says."""
        spec, status = stored.get("spec") or {}, stored.get("status") or {}
        self.labels = stored["metadata"].get("labels") or {}
        self.cordoned = bool(spec.get("unschedulable"))
        self.taints = spec.get("taints") or ()
        held = {each.get("type"): each.get("status") for each in status.get("conditions") or ()}
        if not self.alive or held.get("Ready", "True") != "True":
            self.taints = [*self.taints, _NOT_READY]
        sizes = status.get("allocatable") or {}
        self.allocatable = {name: _thousandths(amount) for name, amount in sizes.items()}

    def die(self) -> None:
        self.died_at = self.clock.now()
        self.taints = [*self.taints, _NOT_READY]

    def add(self, pod: Tenant, requests: Mapping[str, int], priority: int) -> None:
        self.pods[pod] = requests, priority
        self.priorities[priority] += 1
        for name, amount in requests.items():
            self.requested[name] = self.requested.get(name, 0) + amount

    def remove(self, pod: Tenant) -> None:
        if pod in self.pods:
            requests, priority = self.pods.pop(pod)
            self.priorities[priority] -= 1
            for name, amount in requests.items():
                self.requested[name] -= amount

    def now(self) -> float:
        """The time that the node writes into statuses and logs."""
        return self.clock.now() + self.skew

    def placement(self) -> Json:
        """The status fields that a pod gets on arrival, and keeps."""
        return _placement(int(self.now()))


@lru_cache(maxsize=64)
def _placement(second: int) -> Json:
    return {**_ADDRESSES, "startTime": format_time(second)}
