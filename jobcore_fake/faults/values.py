"""The faults by name, how likely each is, and the record of one that happened."""

from __future__ import annotations

import math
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
DISTURBANCES: tuple[Disturbance, ...] = get_args(Disturbance)
FAULTS: tuple[Fault, ...] = (*REQUEST_FAULTS, *DISTURBANCES)
"""Those that a process in Python can meet. HTTP clients have `HTTP_FAULTS`."""

_CHANGE_FAULTS = tuple(fault for fault in get_args(WriteFault) if fault != "quota")
FAULTS_OF: dict[Verb, tuple[RequestFault, ...]] = {
    "create": tuple(fault for fault in get_args(WriteFault) if fault != "conflict"),
    "patch": _CHANGE_FAULTS,
    "apply": _CHANGE_FAULTS,
    "replace": _CHANGE_FAULTS,
    "update_status": _CHANGE_FAULTS,
    "delete": _CHANGE_FAULTS,
    "get": ("failed_read", "slow_read"),
    "list": get_args(ReadFault),
    "watch": ("failed_read", *get_args(WatchFault)),
}

# A server cannot crash its clients, but it can turn any request away, a read too.
_OF_PROCESSES = ("crash_before", "crash_after", "pause", "old_snapshot")
_REFUSALS: tuple[RequestFault, ...] = ("throttled", "server_error", "forbidden")
HTTP_FAULTS_OF: dict[Verb, tuple[RequestFault, ...]] = {
    verb: (*_REFUSALS, *(each for each in faults if each not in (*_REFUSALS, *_OF_PROCESSES)))
    for verb, faults in FAULTS_OF.items()
}
HTTP_FAULTS: tuple[Fault, ...] = ("forbidden", *(f for f in FAULTS if f not in _OF_PROCESSES))


@frozen(kw_only=True)
class Faults:
    """The chance of each fault, from 0 to 1. `longest` is the most seconds that one lasts."""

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

    # For each request of an HTTP client
    forbidden: float = 0

    def __attrs_post_init__(self) -> None:
        for fault in get_args(Fault):
            chance = getattr(self, fault)
            if not (isinstance(chance, int | float) and 0 <= chance <= 1):
                raise ValueError(f"{fault} must be a chance from 0 to 1, not {chance!r}")
        require_seconds("longest", self.longest)

    @classmethod
    def everything(cls, chance: float) -> Faults:
        """Every fault but `forbidden` at one chance. Change single ones with `attrs.evolve`."""
        return cls(**dict.fromkeys(FAULTS, chance))

    def __repr__(self) -> str:
        chances = {name: getattr(self, name) for name in get_args(Fault)}
        given = [f"{name}={chance!r}" for name, chance in chances.items() if chance]
        return f"Faults({', '.join([*given, f'longest={self.longest!r}'])})"


@frozen
class Injection:
    """One fault, `time` seconds after the cluster started.

    `process` is the name of the process or HTTP client that met it. That and `verb` are empty for
    a disturbance, and `seconds` is 0 unless the fault lasts.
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


def require_seconds(name: str, value: object) -> None:
    if not (isinstance(value, int | float) and 0 < value < math.inf):
        raise ValueError(f"{name} must be a number of seconds above 0, not {value!r}")
