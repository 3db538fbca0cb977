"""The cluster's nodes: which there are, and what follows when one dies."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from jobcore.model.wire import Json
from jobcore_fake.api import NODES, ApiServer
from jobcore_fake.node.node import FIRST_NODE, NOTICED_AFTER, Node
from jobcore_fake.node.node_objects import ready_node, unreachable

MOST_NODES = 1000
_LARGEST_SKEW = 366 * 24 * 3600


class NodePool:
    """`note` is told, in a sentence, of each node that dies or joins later."""

    def __init__(self, api: ApiServer, size: int, note: Callable[[str], object]) -> None:
        if not isinstance(size, int) or isinstance(size, bool) or not 1 <= size <= MOST_NODES:
            raise ValueError(f"nodes must be a whole number from 1 to {MOST_NODES}, not {size!r}")
        self._api = api
        self._note = note
        self._skew = 0.0
        self._by_name: dict[str, Node] = {}
        self._joined = 0
        self.schedulable: list[Node] = []
        for _ in range(size):
            self._join()

    def named(self, name: str) -> Node:
        """A pod may name any node. One that the pool lacks runs only the pods that name it."""
        if name not in self._by_name:
            self._by_name[name] = Node(name, self._api.clock, self._skew)
        return self._by_name[name]

    def kill(self, name: str) -> None:
        node = self._existing(name)
        if not node.alive:
            return
        node.died_at = self._api.clock.now()
        self._note(f"node {name} died")
        self._api.clock.call_later(NOTICED_AFTER, partial(self._mark_unreachable, name))
        self.schedulable = [other for other in self.schedulable if other is not node]
        if not self.schedulable:
            self._note(f"node {self._join().name} joined")
        for lose_pod in list(node.pods.values()):
            lose_pod()

    def skew_clock(self, seconds: float, name: str | None) -> None:
        if not isinstance(seconds, int | float) or not math.fabs(seconds) <= _LARGEST_SKEW:
            raise ValueError(f"a clock's skew must be seconds, a year at most, not {seconds!r}")
        if name is None:
            self._skew = seconds
        for node in self._by_name.values() if name is None else [self._existing(name)]:
            node.skew = seconds

    def heed(self, stored: Json) -> None:
        """Take note of what a client has done to a Node object."""
        if node := self._by_name.get(stored["metadata"]["name"]):
            node.cordoned = bool((stored.get("spec") or {}).get("unschedulable"))

    def _mark_unreachable(self, name: str) -> None:
        if stored := self._api.peek(NODES, None, name):
            self._api.overwrite(NODES, unreachable(stored, self._api.clock.now()))

    def _existing(self, name: str) -> Node:
        if name not in self._by_name:
            raise LookupError(f"no node is named {name!r}: there are {', '.join(self._by_name)}")
        return self._by_name[name]

    def _join(self) -> Node:
        while True:
            self._joined += 1
            node = self.named(FIRST_NODE if self._joined == 1 else f"{FIRST_NODE}-{self._joined}")
            if node.alive:
                self.schedulable.append(node)
                if not self._api.peek(NODES, None, node.name):
                    self._api.insert(NODES, ready_node(node.name, self._api.clock.now()))
                return node
