"""How the cluster's own controllers reach its API server, so that idle time costs nothing."""

from collections.abc import AsyncGenerator, Callable
from contextlib import nullcontext
from typing import Any

from jobcore import Clock, Resource, Timer, WatchEvent
from jobcore_fake.api import ApiServer
from jobcore_fake.backend import FakeBackend


class InProcessBackend(FakeBackend):
    """Its watches cannot die in silence, so they need no timers."""

    def __init__(self, api: ApiServer, clock: Clock) -> None:
        super().__init__(api, copy=False)
        self._clock = clock

    @property
    def clock(self) -> Clock:
        return self._clock

    async def watch(
        self, resource: Resource, namespace: str | None = None, **options: Any
    ) -> AsyncGenerator[WatchEvent, None]:
        options |= {"timeout": None, "bookmarks": False}
        with self.api.watch(resource, namespace, **options) as events:
            async for event in events:
                yield event


class ClockWithoutWatchdogs(Clock):
    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def now(self) -> float:
        return self._clock.now()

    def monotonic(self) -> float:
        return self._clock.monotonic()

    def call_later(
        self, delay: float, callback: Callable[[], object], *, background: bool = False
    ) -> Timer:
        return self._clock.call_later(delay, callback, background=background)

    def timeout(self, delay: float, *, background: bool = False) -> Any:
        return nullcontext() if background else super().timeout(delay)
