"""The faults by name, how likely each is, and the record of one that happened."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Literal, TypeAlias, get_args

from attrs import frozen

from jobcore import Resource
from jobcore.model.wire import format_duration

WriteFault: TypeAlias = Literal[
    "conflict",
    "throttled",
    "server_error",
    "quota",
    "lost_reply",
    "late_write",
    "slow_write",
    "outage",
    "crash_before",
    "crash_after",
    "pause",
]
ReadFault: TypeAlias = Literal["failed_read", "slow_read", "old_snapshot"]
WatchFault: TypeAlias = Literal["watch_lag", "watch_cut", "watch_silent", "watch_expired"]
Disturbance: TypeAlias = Literal[
    "evict_pod",
    "force_delete_pod",
    "collect_pod",
    "relabel_pod",
    "flip_phase",
    "edit_spec",
    "drop_ledger",
    "recreate_job",
]
RequestFault: TypeAlias = Literal[WriteFault, ReadFault, WatchFault, "forbidden"]
Fault: TypeAlias = Literal[RequestFault, Disturbance]
Verb: TypeAlias = Literal[
    "create", "patch", "apply", "replace", "update_status", "delete", "get", "list", "watch"
]

REQUEST_FAULTS: tuple[RequestFault, ...] = get_args(Literal[WriteFault, ReadFault, WatchFault])
WATCH_FAULTS: tuple[WatchFault, ...] = get_args(WatchFault)
DISTURBANCES: tuple[Disturbance, ...] = get_args(Disturbance)
FAULTS: tuple[Fault, ...] = (*REQUEST_FAULTS, *DISTURBANCES)
"""Every fault that a controller can ride out, which leaves out `forbidden`."""

_CREATE_FAULTS = tuple(fault for fault in get_args(WriteFault) if fault != "conflict")
_CHANGE_FAULTS = tuple(fault for fault in get_args(WriteFault) if fault != "quota")
_READ_REJECTIONS: tuple[RequestFault, ...] = ("throttled", "server_error", "forbidden")
FAULTS_OF: dict[Verb, tuple[RequestFault, ...]] = {
    "create": (*_CREATE_FAULTS, "forbidden"),
    "patch": (*_CHANGE_FAULTS, "forbidden"),
    "apply": (*_CHANGE_FAULTS, "forbidden"),
    "replace": (*_CHANGE_FAULTS, "forbidden"),
    "update_status": (*_CHANGE_FAULTS, "forbidden"),
    "delete": (*_CHANGE_FAULTS, "forbidden"),
    "get": (*_READ_REJECTIONS, "failed_read", "slow_read"),
    "list": (*_READ_REJECTIONS, *get_args(ReadFault)),
    "watch": (*_READ_REJECTIONS, "failed_read", *WATCH_FAULTS),
}
"""The faults that each verb can meet. Chances are drawn in this order, which seeds depend on."""


@frozen(kw_only=True)
class Faults:
    """The chance of each fault, from 0 to 1. `longest` is the most seconds that a fault lasts."""

    # For each request
    forbidden: float = 0
    # For each write
    conflict: float = 0
    throttled: float = 0
    server_error: float = 0
    quota: float = 0
    lost_reply: float = 0
    late_write: float = 0
    slow_write: float = 0
    outage: float = 0
    crash_before: float = 0
    crash_after: float = 0
    pause: float = 0
    # For each read
    failed_read: float = 0
    slow_read: float = 0
    old_snapshot: float = 0
    # For each watch event
    watch_lag: float = 0
    watch_cut: float = 0
    watch_silent: float = 0
    watch_expired: float = 0
    # For each change to a pod or a Job
    evict_pod: float = 0
    force_delete_pod: float = 0
    collect_pod: float = 0
    relabel_pod: float = 0
    flip_phase: float = 0
    edit_spec: float = 0
    drop_ledger: float = 0
    recreate_job: float = 0

    longest: float = 60

    def __attrs_post_init__(self) -> None:
        for fault in get_args(Fault):
            chance = getattr(self, fault)
            if not (isinstance(chance, int | float) and 0 <= chance <= 1):
                raise ValueError(f"{fault} must be a chance from 0 to 1, not {chance!r}")
        require_seconds("longest", self.longest)

    @classmethod
    def everything(cls, chance: float) -> Faults:
        """Every fault but `forbidden` at one chance. Change single chances with `attrs.evolve`."""
        return cls(**dict.fromkeys(FAULTS, chance))

    def __repr__(self) -> str:
        given = [f"{name}={chance!r}" for name, chance in chances_of(self).items()]
        return f"Faults({', '.join([*given, f'longest={self.longest!r}'])})"


@frozen
class Injection:
    """One fault, `time` seconds after the cluster started.

    `process` names the process or HTTP client that met the fault. `process` and `verb` are empty
    for a disturbance. `seconds` is how long the fault lasts, or 0.
    """

    time: float
    fault: Fault
    process: str = ""
    verb: Verb | Literal[""] = ""
    resource: Resource | None = None
    name: str = ""
    seconds: float = 0
    detail: str = ""

    def __str__(self) -> str:
        lasting = f" for {format_duration(self.seconds)}" if self.seconds else ""
        kind = self.resource.kind if self.resource else ""
        target = filter(None, (self.process, self.verb, kind, self.name, self.detail))
        return f"{self.fault}{lasting}: {' '.join(target)}"


def chances_of(faults: Faults) -> dict[Fault, float]:
    """The faults whose chance is above 0."""
    return {fault: chance for fault in get_args(Fault) if (chance := getattr(faults, fault))}


def require_among(name: str, value: str, allowed: Collection[str]) -> None:
    if value not in list(allowed):
        raise ValueError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")


def require_seconds(name: str, value: object) -> None:
    if not (isinstance(value, int | float) and 0 < value < math.inf):
        raise ValueError(f"{name} must be a number of seconds above 0, not {value!r}")
