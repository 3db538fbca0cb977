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
        meta, status = obj["metadata"], obj.get("status") or _NOTHING
        annotations = meta.get("annotations") or _NOTHING
        name, owner = meta["name"], controller_of(meta)
        index = _number(annotations, keys.COMPLETION_INDEX)
        phase = intern(status.get("phase") or "Pending")
        deleting = bool(meta.get("deletionTimestamp"))
        dismissed = keys.DISMISSED in annotations
        stop_reason = annotations.get(keys.STOP_REASON)
        live = not (phase in ("Succeeded", "Failed") or deleting or dismissed or stop_reason)
        conditions = {each["type"]: each for each in status.get("conditions") or ()}
        containers = [
            *(status.get("containerStatuses") or ()),
            *(status.get("initContainerStatuses") or ()),
        ]
        restarts, exits, last_crash, obstacle = _read_containers(containers)
        spec = obj.get("spec") or _NOTHING
        node = spec.get("nodeName")
        if len(exits) > 1:
            exits = _sidecars_last(exits, spec)
        created = meta.get("creationTimestamp")
        created_at = parse_time(created) if created else 0.0
        ended_at, node_lead = None, 0.0
        if not live:
            node_lead = pod_ending.lead_of_node(created_at, status, conditions, containers)
            ended_at = pod_ending.end_time(meta, phase, conditions, containers, node_lead)
            ended_at = ended_at or created_at
        reasons: tuple[str, ...] = ()
        failing = not live and phase != "Succeeded"
        if failing and stop_reason:  # What its kubelet says of it follows from the stop.
            reasons = tuple(filter(None, [annotations.get(keys.STOPPED_FOR)]))
        elif failing:
            reasons = pod_ending.reasons(status, conditions, [each.reason for each in exits])
        labels = meta.get("labels") or _NOTHING
        return cls(
            namespace=intern(meta.get("namespace") or "default"),
            name=name,
            uid=meta["uid"],
            resource_version=meta.get("resourceVersion") or "",
            labels=_shared_labels(*labels.items()),
            owner=owner,
            index=index,
            ordinal=_verified_ordinal(name, owner, index, annotations),
            index_failures=_number(annotations, keys.INDEX_FAILURES) or 0,
            index_ignored_failures=_number(annotations, keys.INDEX_IGNORED_FAILURES) or 0,
            tracked=is_tracked(meta),
            phase=phase,
            live=live,
            deleting=deleting,
            dismissed=dismissed,
            stop_reason=stop_reason or None,
            ready=conditions.get("Ready", _NOTHING).get("status") == "True",
            restarts=restarts,
            created_at=created_at,
            ended_at=ended_at,
            conditions=_shared_conditions(
                *[(kind, each["status"]) for kind, each in conditions.items()]
            ),
            exits=exits,
            last_crash=last_crash,
            obstacle=obstacle if node else _scheduling_obstacle(conditions),
            disruption=None if live else pod_ending.disruption(status, conditions),
            has_run=phase == "Pending"
            and any(map(_has_run, status.get("containerStatuses") or ())),
            creating=live
            and bool(node)
            and phase == "Pending"
            and not (obstacle or any(map(_has_started, containers))),
            node_lead=node_lead,
            tracked_by_builtin=keys.BUILTIN_FINALIZER in (meta.get("finalizers") or ()),
            status_field=annotations.get(keys.STATUS_FIELD),
            node=intern(node) if node else None,
            reasons=reasons,
            memory_limits=pod_ending.memory_limits(spec, containers) if failing else (),
            grace_ends_at=pod_ending.end_of_grace(meta, spec) if failing else None,
            force_deleted=meta.get("deletionGracePeriodSeconds") == 0,
        )


def is_tracked(meta: Json) -> bool:
    finalizers, annotations = meta.get("finalizers") or (), meta.get("annotations") or ()
    return keys.FINALIZER in finalizers or keys.TRACKED in annotations


def controller_of(meta: Json) -> Owner | None:
    for each in meta.get("ownerReferences") or ():
        if each.get("controller"):
            return _shared_owner(each["apiVersion"], each["kind"], each["name"], each["uid"])
    return None


def _number(annotations: Mapping[str, str], key: str) -> int | None:
    text = annotations.get(key)
    return int(text) if text and len(text) <= 10 and text.isascii() and text.isdigit() else None


def _verified_ordinal(
    name: str, owner: Owner | None, index: int | None, annotations: Mapping[str, str]
) -> int | None:
    """The annotation alone proves nothing: people copy pods, and Jobs adopt them."""
    ordinal = _number(annotations, keys.ORDINAL)
    if ordinal is None or owner is None:
        return None
    return ordinal if name == pod_name(owner.name, owner.uid, index, ordinal) else None


def _read_containers(
    containers: Sequence[Json],
) -> tuple[int, tuple[Exit, ...], Exit | None, Cause | None]:
    restarts, last_crash, obstacle = 0, None, None
    exits: tuple[Exit, ...] = ()
    for container in containers:
        name, state = container["name"], container.get("state") or _NOTHING
        restarts += container.get("restartCount") or 0
        if failure := _failure(name, state):
            exits += (failure,)
        last_crash = last_crash or _failure(name, container.get("lastState") or _NOTHING)
        waiting = state.get("waiting") or _NOTHING
        if (reason := waiting.get("reason")) and reason not in _ORDINARY_START_UP:
            message = f"container {name} is waiting: {waiting.get('message') or reason}"
            obstacle = obstacle or Cause(reason, message)
    return restarts, exits, last_crash, obstacle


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
