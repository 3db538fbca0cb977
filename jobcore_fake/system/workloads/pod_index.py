"""Each owner's pods, kept up to date one change at a time.

`client.owned(PODS)` copies every pod. A rollout that replaces one pod per reconcile would then take
quadratic time, so these controllers count groups of like pods instead.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Hashable
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

from jobcore import Json
from jobcore.model.wire import parse_time
from jobcore.runtime import find_condition
from jobcore.runtime.objects import controller_reference

REVISION_HASH = "controller-revision-hash"
POD_NAME, POD_INDEX = "statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index"
_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
_READY_ORDER = attrgetter("ready_since", "name")


class CommonState(NamedTuple):
    """What many pods of one owner have in common."""

    labels: frozenset[tuple[str, str]]
    revision: str
    phase: str
    terminating: bool
    ready: bool

    @property
    def ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    @property
    def active(self) -> bool:
        return not (self.ended or self.terminating)


class OwnedPod(NamedTuple):
    owner_uid: str
    name: str
    slot: Any
    """The place that the pod fills for its owner, such as a node or an ordinal."""
    state: CommonState
    created: float
    ready_since: float
    """Infinite while the pod is not ready."""
    restarts: int
    deletion_cost: int


StateTest: TypeAlias = Callable[[CommonState], object]


class OwnedPods:
    def __init__(self) -> None:
        self.by_slot: dict[Any, dict[str, OwnedPod]] = {}
        self._by_state: dict[CommonState, dict[str, OwnedPod]] = {}
        self._ready: list[OwnedPod] = []

    def count(self, test: StateTest = lambda _: True) -> int:
        return sum(len(pods) for state, pods in self._by_state.items() if test(state))

    def find(self, test: StateTest) -> list[OwnedPod]:
        found: list[OwnedPod] = []
        for state in filter(test, self._by_state):
            found += self._by_state[state].values()
        return found

    def revisions(self) -> set[str]:
        return {state.revision for state in self._by_state}

    def warming_up(self, spec: Json, now: float) -> list[OwnedPod]:
        """The pods that are ready, but not yet for the owner's minReadySeconds."""
        if not (seconds := spec.get("minReadySeconds")):
            return []
        first = bisect_right(self._ready, now - seconds, key=attrgetter("ready_since"))
        return self._ready[first:]

    def until_available(self, spec: Json, now: float) -> float | None:
        """The seconds until the next pod has warmed up."""
        waiting = self.warming_up(spec, now)
        return waiting[0].ready_since + spec["minReadySeconds"] - now if waiting else None

    def add(self, pod: OwnedPod) -> None:
        self.by_slot.setdefault(pod.slot, {})[pod.name] = pod
        self._by_state.setdefault(pod.state, {})[pod.name] = pod
        if pod.state.ready:
            insort(self._ready, pod, key=_READY_ORDER)

    def remove(self, pod: OwnedPod) -> None:
        _remove(self.by_slot, pod.slot, pod.name)
        _remove(self._by_state, pod.state, pod.name)
        if pod.state.ready:
            del self._ready[bisect_left(self._ready, _READY_ORDER(pod), key=_READY_ORDER)]


class PodIndex:
    """The pods whose controller is of one kind. `slot_of(pod)` fills `OwnedPod.slot`."""

    def __init__(self, owner_kind: str, slot_of: Callable[[Json], Hashable]) -> None:
        self._owner_kind, self._slot_of = owner_kind, slot_of
        self._by_owner: dict[str, OwnedPods] = {}

    def of(self, owner: Json) -> OwnedPods:
        return self._by_owner.setdefault(owner["metadata"]["uid"], OwnedPods())

    def note(self, old: Json | None, new: Json | None) -> bool:
        """Take in a change, and say whether it matters to the owner. Give this as a `when`."""
        before, after = self._read(old), self._read(new)
        if before == after:
            return False
        if before:
            self._by_owner[before.owner_uid].remove(before)
        if after:
            self._by_owner.setdefault(after.owner_uid, OwnedPods()).add(after)
        return True

    def _read(self, pod: Json | None) -> OwnedPod | None:
        if not pod or not (owner := controller_reference(pod)) or owner["kind"] != self._owner_kind:
            return None
        meta, status = pod["metadata"], pod["status"]
        labels, condition = meta.get("labels", {}), find_condition(pod, "Ready") or {}
        is_ready = condition.get("status") == "True"
        since = condition.get("lastTransitionTime") or meta["creationTimestamp"]
        state = CommonState(
            frozenset(each for each in labels.items() if each[0] not in (POD_NAME, POD_INDEX)),
            labels.get(REVISION_HASH, ""),
            status.get("phase", "Pending"),
            "deletionTimestamp" in meta,
            is_ready,
        )
        return OwnedPod(
            owner["uid"],
            meta["name"],
            self._slot_of(pod),
            state,
            parse_time(meta["creationTimestamp"]),
            parse_time(since) if is_ready else math.inf,
            max((c.get("restartCount", 0) for c in status.get("containerStatuses", ())), default=0),
            _deletion_cost(meta),
        )


def _deletion_cost(meta: Json) -> int:
    try:
        return int(meta.get("annotations", {}).get(_DELETION_COST, 0))
    except ValueError:
        return 0


def _remove(groups: dict[Any, dict[str, OwnedPod]], key: Hashable, name: str) -> None:
    del groups[key][name]
    if not groups[key]:
        del groups[key]
