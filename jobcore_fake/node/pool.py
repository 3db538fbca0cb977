"""The cluster's nodes: which there are, and what follows when one dies or is deleted."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from jobcore import NODES
from jobcore.model.wire import Json
from jobcore_fake.api import NodeApi
from jobcore_fake.node import disruptions, node_objects
from jobcore_fake.node.node import FIRST_NODE, NOTICED_AFTER, Node

MOST_NODES = 1000
_ORPHANED_AFTER = 60.0  # The pod collector's next sweep, and then its 40 seconds of quarantine.
_LARGEST_SKEW = 366 * 24 * 3600


class NodePool:
    """`note` is told, in a sentence, of each node that dies or joins later."""

    def __init__(self, api: NodeApi, size: int, note: Callable[[str], object]) -> None:
        if not isinstance(size, int) or isinstance(size, bool) or not 1 <= size <= MOST_NODES:
            raise ValueError(f"nodes must be a whole number from 1 to {MOST_NODES}, not {size!r}")
        self._api = api
        self._note = note
        self._skew = 0.0
        self._by_name: dict[str, Node] = {}
        self._joined = 0
        self._missed: set[str] = set()
        self.registered: list[Node] = []
        """The nodes that have a Node object, dead ones too."""
        for _ in range(size):
            self._join(node_objects.ready_node)

    def named(self, name: str) -> Node:
        """A node of any name. Without a Node object, it is offered no pod."""
        if name not in self._by_name:
            self._by_name[name] = Node(name, self._api.clock, self._skew)
        return self._by_name[name]

    def registered_as(self, name: str) -> list[Node]:
        """The node of this name, if it has a Node object."""
        node = self._by_name.get(name)
        return [node] if node and node in self.registered else []

    def kill(self, name: str) -> None:
        node = self._existing(name)
        if not node.alive:
            return
        node.die()
        self._note(f"node {name} died")
        self._api.clock.call_later(NOTICED_AFTER, partial(self._mark_unreachable, name))
        stored = self._api.peek(NODES, None, name)
        if stored and not any(other.alive for other in self.registered):
            self._note(f"node {self._join(partial(node_objects.replacement_for, stored))} joined")
        for pod in list(node.pods):
            pod.lose_node()

    def skew_clock(self, seconds: float, name: str | None) -> None:
        if not isinstance(seconds, int | float) or not math.fabs(seconds) <= _LARGEST_SKEW:
            raise ValueError(f"a clock's skew must be seconds, a year at most, not {seconds!r}")
        if name is None:
            self._skew = seconds
        for node in self._by_name.values() if name is None else [self._existing(name)]:
            node.skew = seconds

    def heed(self, old: Json | None, new: Json | None) -> None:
        """Follow a write of a Node object. A node that a client creates gets a kubelet."""
        name = (new or old or {})["metadata"]["name"]
        node, stored = self.named(name), self._api.peek(NODES, None, name)
        if new is None and node in self.registered:
            self.registered.remove(node)
            self.collect_orphans_of(name)
            if not node.alive:
                del self._by_name[name]
        if new is None or stored is None:  # The store may be ahead of this call.
            return
        if node not in self.registered:
            self.registered.append(node)
            stored = node_objects.registered(stored, self._api.clock.now())
        elif old:
            stored = node_objects.with_new_capacity(stored, old, new)
        taints = node.taints
        node.heed(self._api.overwrite(NODES, stored))
        for pod in list(node.pods) if node.taints != taints else ():
            pod.heed_taints()

    def collect_orphans_of(self, name: str) -> None:
        """Unless a Node of this name appears in time, the pods that are bound to it are deleted."""

        def collect() -> None:
            self._missed.remove(name)
            if not self._api.peek(NODES, None, name):
                disruptions.delete_orphans(self._api, name)

        if name not in self._missed:
            self._missed.add(name)
            self._api.clock.call_later(_ORPHANED_AFTER, collect)

    def _mark_unreachable(self, name: str) -> None:
        if (stored := self._api.peek(NODES, None, name)) and not self.named(name).alive:
            self._api.overwrite(NODES, node_objects.unreachable(stored, self._api.clock.now()))

    def _existing(self, name: str) -> Node:
        if name not in self._by_name:
            raise LookupError(f"no node is named {name!r}: there are {', '.join(self._by_name)}")
        return self._by_name[name]

    def _join(self, describe: Callable[[str, float], Json]) -> str:
        while True:
            self._joined += 1
            name = FIRST_NODE if self._joined == 1 else f"{FIRST_NODE}-{self._joined}"
            if (node := self.named(name)).alive and not self._api.peek(NODES, None, name):
                self.registered.append(node)
                node.heed(self._api.insert(NODES, describe(name, self._api.clock.now())))
                return name
