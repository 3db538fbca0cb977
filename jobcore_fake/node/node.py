"""One node: its name, its address, its clock, and the pods that it runs."""

from __future__ import annotations

from collections.abc import Callable

from jobcore.clock import Clock
from jobcore.model.wire import Json, format_time

FIRST_NODE = "fake-node"
SCHEDULER = "default-scheduler"
# Loopback, so that a real command that binds or calls its own address stays on this machine.
ADDRESS = "127.0.0.1"
NOTICED_AFTER = 50.0  # How long a node may be silent: the default node-monitor-grace-period.
HOSTNAME = "kubernetes.io/hostname"
ALLOCATABLE = {"cpu": "8", "memory": "32Gi", "ephemeral-storage": "100Gi", "pods": "110"}
UNREACHABLE = "node.kubernetes.io/unreachable"

_ADDRESSES = {
    "hostIP": ADDRESS,
    "hostIPs": [{"ip": ADDRESS}],
    "podIP": ADDRESS,
    "podIPs": [{"ip": ADDRESS}],
}


class Node:
    def __init__(self, name: str, clock: Clock, skew: float) -> None:
        self.name = name
        self.clock = clock
        self.skew = skew
        self.died_at: float | None = None
        self.cordoned = False
        self.pods: dict[str, Callable[[], None]] = {}
        """For each unfinished pod, by UID, what to call if the node dies."""

    @property
    def alive(self) -> bool:
        return self.died_at is None

    def now(self) -> float:
        """The time that the node writes into statuses and logs."""
        return self.clock.now() + self.skew

    def placement(self) -> Json:
        """The status fields that a pod gets on arrival, and keeps."""
        return {**_ADDRESSES, "startTime": format_time(self.now())}
