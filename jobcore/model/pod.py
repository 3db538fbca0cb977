"""A pod, cut down to what the Job rules read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from sys import intern
from typing import Any, NamedTuple

from attrs import frozen

from jobcore.model import keys, pod_ending
from jobcore.model.names import pod_name
from jobcore.model.wire import Json, parse_time

_ORDINARY_START_UP = ("ContainerCreating", "PodInitializing")
_SLOWEST_START = 30  # Seconds from a pod's binding until a healthy node takes it up.
_NOTHING: Mapping[str, Any] = {}


class Owner(NamedTuple):
    api_version: str
    kind: str
    name: str
    uid: str


_shared_owner = lru_cache(maxsize=256)(Owner)


class Exit(NamedTuple):
    container: str
    code: int
    reason: str


class Cause(NamedTuple):
    """Why something cannot go on, as a condition states it."""

    reason: str
    message: str


@frozen(weakref_slot=False)
class Pod:
    """A pod, cut down to what the Job rules read. Read one with `Pod.from_json`.

    It is `live` until it has finished or been deleted, stopped or dismissed, and `tracked` until
    jobcore has released it. Times are seconds since the epoch.
    """

    namespace: str
    name: str
    uid: str
    resource_version: str
    labels: Mapping[str, str]
    owner: Owner | None  # Its controller.
    index: int | None
    ordinal: int | None  # None unless its name was derived for this owner.
    index_failures: int
    index_ignored_failures: int
    tracked: bool
    phase: str
    live: bool  # Neither finished, deleted, stopped nor dismissed.
    deleting: bool
    dismissed: bool
    stop_reason: str | None
    ready: bool
    restarts: int
    created_at: float
    ended_at: float | None  # When its retry delay starts. None while it is live.
    conditions: tuple[tuple[str, str], ...]  # Type and status.
    exits: tuple[Exit, ...]  # The containers that stand ended with a code other than 0.
    last_crash: Exit | None  # The exit before a restart.
    obstacle: Cause | None
    disruption: str | None  # Why its node or the control plane ended it.
    has_run: bool = False  # Though it is Pending, as it can be again after its node restarts.
    creating: bool = False  # It has a node, and its status shows no start and no obstacle.
    node_lead: float = 0  # How far its node's clock seems to be ahead. Known once it has ended.
    tracked_by_builtin: bool = False
    status_field: str | None = None  # Of the JobKind that made it.
    node: str | None = None
    # Only of a pod that is neither live nor succeeded:
    reasons: tuple[str, ...] = ()  # Such as Evicted or OOMKilled, the most telling first.
    memory_limits: tuple[tuple[str, str], ...] = ()  # Container and quantity.
    grace_ends_at: float | None = None
    force_deleted: bool = False

    @property
    def earliest_end(self) -> float:
        """`ended_at`, on the view that a very late start was its node's clock running ahead."""
        lead = self.node_lead if self.node_lead > _SLOWEST_START else 0
        return max((self.ended_at or 0) - lead, self.created_at)

    def end_time(self, now: float) -> float:
        """`ended_at`, put right if it lies in the future.

        Then its node's clock is ahead. Or that clock is behind, and we allowed for it in a time
        that the control plane wrote, as it does for a dead node.
        """
        ended_at = self.ended_at or now
        if ended_at > now + pod_ending.CLOCK_TOLERANCE:
            ended_at -= abs(self.node_lead)
        return min(ended_at, now)

    @property
    def oom_killed(self) -> frozenset[str]:
        """The containers that were killed for want of memory."""
        return frozenset(each.container for each in self.exits if each.reason == "OOMKilled")

    @property
    def settled(self) -> bool:
        """Whether its Job has nothing more to learn from it."""
        return not self.tracked and self.finished

    @property
    def finished(self) -> bool:
        """Whether it has a final phase."""
        return self.phase in ("Succeeded", "Failed")

    @classmethod
    def from_json(cls, obj: Json) -> Pod:
        """Read a pod as the API server returns it."""
        pod: Any = object.__new__(_UnfrozenPod)
        meta, status = obj["metadata"], obj.get("status") or _NOTHING
        spec = obj.get("spec") or _NOTHING
        pod.phase = phase = intern(status.get("phase") or "Pending")
        pod.node = intern(node) if (node := spec.get("nodeName")) else None
        _read_metadata(pod, meta)
        has_ended = phase in ("Succeeded", "Failed")
        pod.live = not (has_ended or pod.deleting or pod.dismissed or pod.stop_reason)
        conditions = _read_conditions(pod, status.get("conditions") or ())
        mains = status.get("containerStatuses") or ()
        containers = [*mains, *(status.get("initContainerStatuses") or ())]
        _read_containers(pod, containers, spec)
        is_bound_and_pending = phase == "Pending" and pod.node is not None
        pod.has_run = phase == "Pending" and any(map(_has_run, mains))
        pod.creating = (
            is_bound_and_pending
            and pod.live
            and not (pod.obstacle or any(map(_has_started, containers)))
        )
        if not node:
            pod.obstacle = _scheduling_obstacle(conditions)
        pod.ended_at = pod.disruption = pod.grace_ends_at = None
        pod.node_lead, pod.reasons, pod.memory_limits = 0.0, (), ()
        if not pod.live:
            _read_ending(pod, obj, conditions, containers)
        pod.__class__ = Pod
        frozen_pod: Pod = pod
        return frozen_pod


class _UnfrozenPod(Pod):
    """A pod while it is read. A frozen class's constructor would cost more than the reading."""

    __slots__ = ()
    __setattr__ = object.__setattr__
    __delattr__ = object.__delattr__


def is_tracked(meta: Json) -> bool:
    finalizers, annotations = meta.get("finalizers") or (), meta.get("annotations") or ()
    return keys.FINALIZER in finalizers or keys.TRACKED in annotations


def controller_of(meta: Json) -> Owner | None:
    for each in meta.get("ownerReferences") or ():
        if each.get("controller"):
            return _shared_owner(each["apiVersion"], each["kind"], each["name"], each["uid"])
    return None


def _read_metadata(pod: Any, meta: Json) -> None:
    annotations, finalizers = meta.get("annotations") or _NOTHING, meta.get("finalizers") or ()
    pod.namespace = intern(meta.get("namespace") or "default")
    pod.name, pod.uid = meta["name"], meta["uid"]
    pod.resource_version = meta.get("resourceVersion") or ""
    pod.labels = _shared_labels(*(meta.get("labels") or _NOTHING).items())
    pod.owner = owner = controller_of(meta)
    pod.index = index = _number(annotations.get(keys.COMPLETION_INDEX))
    # The annotation alone proves nothing: people copy pods, and Jobs adopt them.
    ordinal = _number(annotations.get(keys.ORDINAL))
    is_derived = (
        owner
        and ordinal is not None
        and pod.name == pod_name(owner.name, owner.uid, index, ordinal)
    )
    pod.ordinal = ordinal if is_derived else None
    pod.index_failures = _number(annotations.get(keys.INDEX_FAILURES)) or 0
    pod.index_ignored_failures = _number(annotations.get(keys.INDEX_IGNORED_FAILURES)) or 0
    pod.tracked = is_tracked(meta)
    pod.tracked_by_builtin = keys.BUILTIN_FINALIZER in finalizers
    pod.deleting = bool(meta.get("deletionTimestamp"))
    pod.force_deleted = meta.get("deletionGracePeriodSeconds") == 0
    pod.dismissed = keys.DISMISSED in annotations
    pod.stop_reason = annotations.get(keys.STOP_REASON) or None
    pod.status_field = annotations.get(keys.STATUS_FIELD)
    pod.created_at = parse_time(created) if (created := meta.get("creationTimestamp")) else 0.0


def _number(text: str | None) -> int | None:
    return int(text) if text and len(text) <= 10 and text.isascii() and text.isdigit() else None


def _read_conditions(pod: Any, listed: Sequence[Json]) -> Mapping[str, Json]:
    """Returns the conditions by type."""
    conditions, statuses = {}, {}
    for each in listed:
        kind = each["type"]
        conditions[kind], statuses[kind] = each, each["status"]
    pod.ready = statuses.get("Ready") == "True"
    pod.conditions = _shared_conditions(*statuses.items())
    return conditions


def _read_containers(pod: Any, containers: Sequence[Json], spec: Mapping[str, Any]) -> None:
    pod.restarts, pod.exits, pod.last_crash, pod.obstacle = 0, (), None, None
    for container in containers:
        name, state = container["name"], container.get("state") or _NOTHING
        pod.restarts += container.get("restartCount") or 0
        if "terminated" in state and (failure := _failure(name, state)):
            pod.exits += (failure,)
        if last_state := container.get("lastState"):
            pod.last_crash = pod.last_crash or _failure(name, last_state)
        waiting = state.get("waiting")
        if waiting and (reason := waiting.get("reason")) and reason not in _ORDINARY_START_UP:
            message = f"container {name} is waiting: {waiting.get('message') or reason}"
            pod.obstacle = pod.obstacle or Cause(reason, message)
    if len(pod.exits) > 1:
        pod.exits = _sidecars_last(pod.exits, spec)


def _read_ending(
    pod: Any, obj: Json, conditions: Mapping[str, Json], containers: Sequence[Json]
) -> None:
    meta, status, spec = obj["metadata"], obj.get("status") or _NOTHING, obj.get("spec") or _NOTHING
    pod.node_lead = pod_ending.lead_of_node(pod.created_at, status, conditions, containers)
    ended_at = pod_ending.end_time(meta, pod.phase, conditions, containers, pod.node_lead)
    pod.ended_at = ended_at or pod.created_at
    pod.disruption = pod_ending.disruption(status, conditions)
    if pod.phase == "Succeeded":
        return
    if pod.stop_reason:  # What its kubelet says of it follows from the stop.
        pod.reasons = tuple(filter(None, [meta["annotations"].get(keys.STOPPED_FOR)]))
    else:
        pod.reasons = pod_ending.reasons(status, conditions, [each.reason for each in pod.exits])
    pod.memory_limits = pod_ending.memory_limits(spec, containers)
    pod.grace_ends_at = pod_ending.end_of_grace(meta, spec)


def _has_run(container: Json) -> bool:
    return bool(
        container.get("restartCount") or (container.get("lastState") or {}).get("terminated")
    )


def _has_started(container: Json) -> bool:
    state = container.get("state") or _NOTHING
    return "running" in state or "terminated" in state


def _failure(container: str, state: Mapping[str, Any]) -> Exit | None:
    ended = state.get("terminated")
    if ended and ended.get("exitCode"):
        return Exit(container, ended["exitCode"], ended.get("reason") or "")
    return None


def _scheduling_obstacle(conditions: Mapping[str, Json]) -> Cause | None:
    scheduling = conditions.get("PodScheduled", _NOTHING)
    if scheduling.get("status") != "False":
        return None
    reason = scheduling.get("reason") or "Unschedulable"
    return Cause(reason, f"no node was found: {scheduling.get('message') or reason}")


@lru_cache(maxsize=256)
def _shared_labels(*labels: tuple[str, str]) -> Mapping[str, str]:
    """A Job's pods repeat their labels, so sharing them halves the size of a cache."""
    return {intern(key): intern(value) for key, value in labels}


@lru_cache(maxsize=256)
def _shared_conditions(*conditions: tuple[str, str]) -> tuple[tuple[str, str], ...]:
    return conditions


def _sidecars_last(exits: tuple[Exit, ...], spec: Mapping[str, Any]) -> tuple[Exit, ...]:
    """A sidecar's exit follows from the end of its pod, and is seldom the cause."""
    inits = spec.get("initContainers") or ()
    sidecars = [each["name"] for each in inits if each.get("restartPolicy") == "Always"]
    return tuple(sorted(exits, key=lambda each: each.container in sidecars))
