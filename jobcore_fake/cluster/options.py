"""The keywords that FakeCluster and SyncFakeCluster pass on, for type checkers."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import TypedDict

from jobcore import Action, Job, JobKind, JobState, Json, Metrics, Policy


class ControllerOptions(TypedDict, total=False):
    """The keywords of `jobcore.Controller`."""

    managed_by: str | Collection[str | None] | None
    namespaces: Collection[str]
    selector: str
    policy: Policy
    workers: int
    before_create: Callable[[Job, Json], Json | Awaitable[Json | None] | None] | None
    on_finished: Callable[[Job], object] | None
    metrics: Metrics | None
    sync: Callable[[JobState], Sequence[Action]] | None


class ClusterOptions(ControllerOptions, total=False):
    """The keywords of `FakeCluster`."""

    seed: int
    start: float | None
    controller: bool
    kubelet: bool
    kind: JobKind | None
    patience: int
    nodes: int
    assume_exists: bool
    finish_on_poll: bool


class MountOptions(TypedDict, total=False):
    """The keywords of `jobcore_fake.server.mount_respx`."""

    url: str
    skip_time: bool
