"""A node: its name, its address and its clock."""

from __future__ import annotations

from jobcore.clock import Clock
from jobcore.model.wire import Json, format_time

FIRST_NODE = "fake-node"
SCHEDULER = "default-scheduler"
# Loopback, so that a real command that binds or calls its own address stays on this machine.
_ADDRESS = "127.0.0.1"


class Node:
    def __init__(self, clock: Clock) -> None:
        self.name = FIRST_NODE
        self.clock = clock

    def now(self) -> float:
        return self.clock.now()

    def placement(self) -> Json:
        """The status fields that a pod gets on arrival, and keeps."""
        return {
            "hostIP": _ADDRESS,
            "hostIPs": [{"ip": _ADDRESS}],
            "podIP": _ADDRESS,
            "podIPs": [{"ip": _ADDRESS}],
            "startTime": format_time(self.now()),
        }
