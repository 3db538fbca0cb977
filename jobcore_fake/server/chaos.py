"""Faults for the clients of one HTTP server."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from jobcore import BATCH_JOB, JOB, PODS, Resource
from jobcore.backend_wrapper import Call
from jobcore_fake.faults.base import BaseChaos, require_injectable
from jobcore_fake.faults.chaos_monkey import ChaosMonkey
from jobcore_fake.faults.injector import FaultInjector, FaultTarget
from jobcore_fake.faults.process_clock import ProcessClock
from jobcore_fake.faults.schedule import OneShot, PerRequestSchedule, RequestInfo, is_among
from jobcore_fake.faults.values import Fault, Faults

if TYPE_CHECKING:
    from jobcore_fake import FakeCluster, SyncFakeCluster

T = TypeVar("T")

PROCESS_FAULTS = ("crash_before", "crash_after", "pause", "old_snapshot")


class HttpChaos(BaseChaos):
    """The faults that a server's clients meet. It is `server.chaos`, for use from any thread.

    Discovery is always spared. A server cannot stop or restart its clients: `crash_before`,
    `crash_after`, `pause` and `old_snapshot` raise ValueError.
    """

    def __init__(self, cluster: FakeCluster | SyncFakeCluster) -> None:
        self._loop = cluster.loop
        self._client_prefix = ""
        self._resources: Collection[Resource] = ()
        self._clients: dict[str, FaultTarget] = {}
        self._schedule = PerRequestSchedule(cluster.clock, cluster.timeline, seed=0)
        self._injector = FaultInjector(cluster.api, self._schedule, self._is_target)
        self._monkey = ChaosMonkey(cluster.api, self._schedule, (JOB, BATCH_JOB))
        self._on_loop(self._monkey.start)

    @property
    def seed(self) -> int:
        """Assign to start the chances afresh.

        With the same seed, the nth request of one verb and resource meets the same fault, whatever
        other requests come between.
        """
        return self._schedule.seed

    @seed.setter
    def seed(self, seed: int) -> None:
        self._schedule.reseed(seed)

    @property
    def client(self) -> str:
        """Assign to strike only the clients whose User-Agent starts with this."""
        return self._client_prefix

    @client.setter
    def client(self, prefix: str) -> None:
        if not isinstance(prefix, str) or " " in prefix:
            raise ValueError(
                f"client must be the start of a User-Agent's first word, not {prefix!r}"
            )
        self._client_prefix = prefix

    @property
    def resources(self) -> Collection[Resource]:
        """Assign to strike only the requests for these resources. Disturbances are not narrowed."""
        return self._resources

    @resources.setter
    def resources(self, resources: Collection[Resource]) -> None:
        if not (
            isinstance(resources, Collection) and all(isinstance(r, Resource) for r in resources)
        ):
            raise TypeError(f"resources must be a list such as [jobcore.PODS], not {resources!r}")
        require_injectable(self.faults, self._schedule.one_shots, partial(_why_not, resources))
        self._resources = resources

    def calm(self) -> None:
        """Start no more faults. Faults under way run their course: late writes still land."""
        self._clear_faults()
        self._on_loop(self._monkey.calm)

    # For the server, on the cluster's loop

    async def _request(self, client: str, call: Call, answer: Callable[[], Awaitable[T]]) -> T:
        return await self._injector.request(self._client_named(client), call, lambda _: answer())

    def _stream(
        self, client: str, call: Call, items: AsyncGenerator[T, None]
    ) -> AsyncGenerator[T, None]:
        return self._injector.stream(self._client_named(client), call, items)

    def _replace_settings(
        self,
        faults: Faults,
        shots: Sequence[OneShot],
        seed: int,
        client: str,
        resources: Collection[Resource],
    ) -> None:
        """Raises ValueError, and changes nothing, if any setting is wrong."""
        require_injectable(faults, shots, partial(_why_not, resources))
        self.client = client
        self.calm()
        self.seed, self.resources, self.faults = seed, resources, faults
        self._schedule.one_shots += shots

    def _close(self) -> None:
        self._monkey.stop()

    def _client_named(self, name: str) -> FaultTarget:
        if name not in self._clients:
            self._clients[name] = FaultTarget(name, ProcessClock(self._injector.api.clock))
        return self._clients[name]

    def _is_target(self, request: RequestInfo) -> bool:
        is_target_client = request.client.startswith(self._client_prefix)
        return is_target_client and _selects(self._resources, request.resource)

    def _why_not_injectable(self, fault: Fault, resource: Resource | None) -> str | None:
        return _why_not(self._resources, fault, resource)

    def _on_loop(self, callback: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # The loop is closed.
            self._loop.call_soon_threadsafe(callback)


def _why_not(targets: Collection[Resource], fault: Fault, resource: Resource | None) -> str | None:
    if fault in PROCESS_FAULTS:
        return "a server cannot stop or restart an HTTP client"
    needed = PODS if fault == "quota" else resource
    if needed and not _selects(targets, needed):
        return f"faults are limited to {', '.join(map(str, targets))}, which leaves out {needed}"
    return None


def _selects(resources: Collection[Resource], resource: Resource) -> bool:
    return not resources or is_among(resource, resources)
