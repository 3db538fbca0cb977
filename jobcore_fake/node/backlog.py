"""The pods that fit no node, and the order in which they try again."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from heapq import merge
from itertools import count
from typing import NamedTuple

from jobcore.clock import Clock
from jobcore.model.wire import Json
from jobcore_fake.node.demand import Demand


class _Waiting(NamedTuple):
    turn: tuple[int, int]  # The highest priority comes first, and then the longest wait.
    uid: str
    group: Hashable
    message: str
    retry: Callable[[], object]


class Backlog:
    """Pods that ask for the same thing form a group, which stops at its first pod that still waits.

    Otherwise each pod that ends would make every waiting pod of a wide Job try again.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._groups: dict[Hashable, dict[str, _Waiting]] = {}
        self._stalled: set[Hashable] = set()
        self._arrivals = count()
        self._is_due = False

    def add(self, pod: Json, demand: Demand, message: str, retry: Callable[[], object]) -> bool:
        """Say whether the message is news. `retry` must add the pod again if it still waits."""
        uid, priority = pod["metadata"]["uid"], pod["spec"].get("priority", 0)
        key = demand, pod["metadata"]["namespace"], priority
        earlier = self._groups.setdefault(key, {}).get(uid)
        if earlier and earlier.message == message:
            self._stalled.add(key)
            return False
        turn = earlier.turn if earlier else (-priority, next(self._arrivals))
        self._groups[key][uid] = _Waiting(turn, uid, key, message, retry)
        return True

    def retry_soon(self) -> None:
        if self._groups and not self._is_due:
            self._is_due = True
            self._clock.call_later(0, self._retry)

    def _retry(self) -> None:
        self._is_due = False
        self._stalled.clear()
        for waiting in merge(*map(self._until_stalled, list(self._groups))):
            waiting.retry()
            group = self._groups[waiting.group]
            if waiting.group not in self._stalled and group[waiting.uid] is waiting:
                del group[waiting.uid]
        self._groups = {key: group for key, group in self._groups.items() if group}

    def _until_stalled(self, key: Hashable) -> Iterator[_Waiting]:
        for waiting in list(self._groups[key].values()):
            if key in self._stalled:
                return
            yield waiting
