"""Faults for the clients of one HTTP server: the user's handle, and the way of each request."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from jobcore import BATCH_JOB, JOB, PODS, ApiError, Json, Resource, TransportError
from jobcore_fake.faults.dice import SeparateDice
from jobcore_fake.faults.disturber import Disturber
from jobcore_fake.faults.injector import Injector
from jobcore_fake.faults.refusals import refusal, timed_out
from jobcore_fake.faults.values import HTTP_FAULTS_OF, Faults, Injection, Verb
from jobcore_fake.faults.watches import WatchFaults
from jobcore_fake.server.messages import HttpResponse

if TYPE_CHECKING:
    from jobcore_fake import FakeCluster, SyncFakeCluster


class HttpChaos(Injector):
    """The faults that a server's clients meet. It is `server.chaos`, for use from any thread.

    Set `client` to spare every client whose User-Agent does not start with that, and `resources`
    to spare all other resources. Discovery is always spared.
    """

    _faults_of = HTTP_FAULTS_OF
    _dice: SeparateDice

    def __init__(self, cluster: FakeCluster | SyncFakeCluster) -> None:
        self.client = ""
        self.resources: Collection[Resource] = ()
        self._dice = SeparateDice(cluster.clock, cluster.timeline, Faults(), seed=0)
        self._on_calm: Callable[[], object] = lambda: None

    @property
    def seed(self) -> int:
        """Assign to start the chances afresh.

        With the same seed, the nth request of one verb and resource meets the same fault, whatever
        other requests come between.
        """
        return self._dice.seed

    @seed.setter
    def seed(self, seed: int) -> None:
        self._dice.reseed(seed)

    def calm(self) -> None:
        """Start no more faults. Those under way run their course: late writes still land."""
        self._stop_striking()
        self._on_calm()


class FaultyPath:
    """Takes requests to their answers. TransportError stands for a connection that breaks.

    Create and use it on the cluster's loop.
    """

    def __init__(self, cluster: FakeCluster | SyncFakeCluster, chaos: HttpChaos) -> None:
        self._chaos = chaos
        self._dice = chaos._dice
        self._clock = cluster.clock
        self._watches: dict[str, WatchFaults] = {}
        self._disturber = Disturber(cluster.api, self._dice, (JOB, BATCH_JOB))
        loop = asyncio.get_running_loop()
        chaos._on_calm = lambda: loop.call_soon_threadsafe(self._disturber.calm)

    def close(self) -> None:
        self._chaos._on_calm = lambda: None
        self._disturber.close()

    async def read(
        self,
        client: str,
        verb: Verb,
        resource: Resource,
        name: str,
        answer: Callable[[], Awaitable[HttpResponse]],
    ) -> HttpResponse:
        fault = self._strike(client, verb, resource, name)
        try:
            reply = await answer()
        except ApiError as error:
            reply = HttpResponse.failure(error)
        if fault and fault.fault == "slow_read":
            await self._clock.sleep(fault.seconds)
        return reply

    async def write(
        self,
        client: str,
        verb: Verb,
        resource: Resource,
        name: str,
        answer: Callable[[], HttpResponse],
    ) -> HttpResponse:
        def land() -> None:
            with suppress(ApiError):
                answer()

        fault = self._strike(client, verb, resource, name)
        match fault:
            case Injection(fault="late_write"):
                self._clock.call_later(fault.seconds, land)
                raise timed_out()
            case Injection(fault="lost_reply"):
                land()
                raise TransportError("the connection broke before the reply came")
            case Injection(fault="outage"):
                self._dice.outage_until = fault.time + fault.seconds
                self._check_reachable()
            case Injection(fault="slow_write"):
                due = self._clock.monotonic() + fault.seconds
                try:
                    await self._clock.sleep(fault.seconds)
                except asyncio.CancelledError:  # The store goes on when the client hangs up.
                    self._clock.call_later(due - self._clock.monotonic(), land)
                    raise
        return answer()

    def check_version(self, client: str, resource: Resource, version: str) -> None:
        if client in self._watches:
            self._watches[client].check_version(resource, version)

    async def before_event(self, client: str, resource: Resource, obj: Json) -> None:
        if not self._is_aimed_at(client, resource):
            return
        if client not in self._watches:
            self._watches[client] = WatchFaults(self._dice, self._clock, client)
        await self._watches[client].before_event(resource, obj["metadata"])
        self._check_reachable()

    def _strike(self, client: str, verb: Verb, resource: Resource, name: str) -> Injection | None:
        """Raises the fault's error, if it is one that turns the request away."""
        if not self._is_aimed_at(client, resource):
            return None
        self._check_reachable()
        possible = [
            fault
            for fault in HTTP_FAULTS_OF[verb]
            if not fault.startswith("watch_") and (fault != "quota" or resource == PODS)
        ]
        fault = self._dice.strike(possible, client, verb, resource, name)
        if fault and (error := refusal(fault, resource)):
            raise error
        return fault

    def _is_aimed_at(self, client: str, resource: Resource) -> bool:
        resources = self._chaos.resources
        return client.startswith(self._chaos.client) and (not resources or resource in resources)

    def _check_reachable(self) -> None:
        if self._clock.monotonic() < self._dice.outage_until:
            raise TransportError("the server is in an outage")
