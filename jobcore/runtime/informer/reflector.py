"""Keeping caches current: list, watch, and list again when the watch cannot go on."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing
from enum import Enum, auto
from random import Random
from typing import Any, NamedTuple, NoReturn

from attrs import evolve

from jobcore.backend import ApiError, Backend, BackendError, TransportError, WatchEvent
from jobcore.model.resources import Resource
from jobcore.runtime.api_errors import explain_list_error
from jobcore.runtime.informer.cache import Cache
from jobcore.runtime.listing import PAGE_SIZE, consistent_pages
from jobcore.runtime.queue import ExponentialBackoff

logger = logging.getLogger(__name__)

# Watches are short, because a dead connection is noticed only when its watch should have ended.
WATCH_SECONDS = (90, 180)
WATCH_OVERRUN_SECONDS = 15
HEALTHY_WATCH_SECONDS = 1
_MISCONFIGURED = (400, 401, 403, 404)


class ListWatch(NamedTuple):
    """What to list and watch. A namespace of None means all."""

    resource: Resource
    namespace: str | None
    label_selector: str = ""
    field_selector: str = ""
    metadata_only: bool = False  # Resources that differ in this are equal.
    page_size: int = PAGE_SIZE

    @property
    def selectors(self) -> dict[str, Any]:
        return {"label_selector": self.label_selector, "field_selector": self.field_selector}


class InProcessWatch(AsyncGenerator[WatchEvent, None]):
    """A watch with no connection under it, which therefore cannot die in silence.

    It gives the events of `as_asked`. A reflector reads `untimed` instead: the same watch with no
    timeout or bookmarks, so that idle virtual time costs nothing. A wrapper that steps into the
    stream, as to inject a fault, returns a plain generator, and is watched as a real server is.
    """

    def __init__(
        self, as_asked: AsyncGenerator[WatchEvent, None], untimed: AsyncGenerator[WatchEvent, None]
    ) -> None:
        self._as_asked, self.untimed = as_asked, untimed

    async def asend(self, value: None) -> WatchEvent:
        return await self._as_asked.asend(value)

    async def athrow(self, *error: Any) -> WatchEvent:
        return await self._as_asked.athrow(*error)

    async def aclose(self) -> None:
        await self._as_asked.aclose()


class _Next(Enum):
    """What follows a watch that has ended."""

    WATCH = auto()  # The watch timed out as planned, or the server is only busy.
    CHECK = auto()  # The watch ended early: check that the server was not restored from a backup.
    LIST = auto()


class Reflector:
    """One list and watch, which feeds every cache that was in `caches` when it listed."""

    def __init__(self, backend: Backend, list_watch: ListWatch) -> None:
        self.list_watch = list_watch
        self.caches: list[Cache[Any]] = []
        self.synced = asyncio.Event()
        self._backend = backend
        self._clock = backend.clock
        self._resource, self._namespace = list_watch.resource, list_watch.namespace
        self._last_version = 0
        # Seeded by the time, so that replicas differ and a run in virtual time repeats.
        self._random = Random(f"{self._clock.now()} {self._resource} {self._namespace}")
        self._backoff = ExponentialBackoff(0.5, 15, self._random)

    async def list_until_synced(self) -> None:
        """List until it works. The first list gives up on an error that waiting will not cure."""
        while True:
            try:
                await self._list()
            except BackendError as error:
                refused = isinstance(error, ApiError) and error.code in _MISCONFIGURED
                if refused and not self.synced.is_set():
                    raise self._explained(error) from None
                logger.warning("Cannot list %s: %s", self._resource, self._explained(error))
                await self.back_off(error.retry_after)
            else:
                self.synced.set()
                return

    async def watch_forever(self) -> NoReturn:
        while True:
            opened = self._clock.monotonic()
            step, retry_after = await self._watch_until_it_ends()
            healthy = self._clock.monotonic() - opened >= HEALTHY_WATCH_SECONDS
            if healthy:
                self._backoff.forget(None)
            if retry_after or not healthy:
                await self.back_off(retry_after)
            if step is _Next.LIST or (step is _Next.CHECK and await self._may_be_restored()):
                await self.list_until_synced()

    async def back_off(self, at_least: float = 0) -> None:
        """Wait before another try, longer each time."""
        await self._clock.sleep(max(at_least, self._backoff.delay(None)))

    async def _list(self) -> None:
        try:
            await self._list_in_pages_of(self.list_watch.page_size)
        except ApiError as error:
            if error.code != 410:
                raise
            # The list outlived its continue token, and would most likely do so again.
            await self._list_in_pages_of(None)

    async def _list_in_pages_of(self, limit: int | None) -> None:
        listings = [(cache, cache.begin_list()) for cache in self.caches]
        resource = self._resource
        if len(self.caches) == 1 and (keeps := self.caches[0].keeps):
            resource = evolve(resource, narrowing=evolve(resource.narrowing, keeps=keeps))
        async for page in consistent_pages(
            self._backend, resource, self._namespace, limit, **self.list_watch.selectors
        ):
            for cache, listing in listings:
                cache.add_page(listing, page["items"])
        self._last_version = int(page["metadata"]["resourceVersion"])
        for cache, listing in listings:
            cache.finish_list(listing, self._last_version)

    async def _watch_until_it_ends(self) -> tuple[_Next, float]:
        """What to do next, and the seconds that the server asked us to wait first."""
        try:
            return await self._watch(), 0
        except TransportError as error:
            logger.info("The watch of %s broke: %s", self._resource, error)
            # If we could not even connect, the server was down, perhaps for a restore.
            return _Next.CHECK if error.may_have_applied else _Next.LIST, 0
        except BackendError as error:
            logger.warning("The watch of %s failed: %s", self._resource, self._explained(error))
            return _Next.WATCH if _is_throttled(error) else _Next.LIST, error.retry_after
        except Exception:
            logger.exception("The watch of %s failed", self._resource)
            return _Next.LIST, 0

    async def _watch(self) -> _Next:
        seconds, opened = self._random.randint(*WATCH_SECONDS), self._clock.monotonic()
        events = self._backend.watch(
            self._resource,
            self._namespace,
            resource_version=str(self._last_version),
            timeout=seconds,
            **self.list_watch.selectors,
        )
        if isinstance(events, InProcessWatch):
            await self._apply_events(events.untimed)
            return _Next.CHECK
        try:
            async with self._clock.timeout(seconds + WATCH_OVERRUN_SECONDS, background=True):
                had_events = await self._apply_events(events)
        except TimeoutError:
            raise TransportError("the server went silent") from None
        cut_short = self._clock.monotonic() - opened < seconds - HEALTHY_WATCH_SECONDS
        return _Next.WATCH if had_events and not cut_short else _Next.CHECK

    async def _apply_events(self, events: AsyncGenerator[WatchEvent, None]) -> bool:
        """Returns whether there were any."""
        had_events = False
        async with aclosing(events):
            async for kind, obj in events:
                self._last_version, had_events = int(obj["metadata"]["resourceVersion"]), True
                for cache in self.caches:
                    cache.apply(kind, obj)
        return had_events

    async def _may_be_restored(self) -> bool:
        """Whether the server's version is behind ours. A watch would not say: it stays silent."""
        while True:
            try:
                page = await self._backend.list(
                    self._resource,
                    self._namespace,
                    field_selector=self.list_watch.field_selector,
                    limit=1,
                )
                break
            except BackendError as error:
                if not _is_throttled(error):
                    # By the time a restored server answers, its version may have passed ours.
                    return True
                await self.back_off(error.retry_after)
        version = int(page["metadata"]["resourceVersion"])
        if version < self._last_version:
            logger.warning(
                "The server's resourceVersion went back from %d to %d, as after an etcd restore. "
                "Listing %s again",
                self._last_version,
                version,
                self._resource,
            )
        return version < self._last_version

    def _explained(self, error: BackendError) -> BackendError:
        if isinstance(error, ApiError):
            return explain_list_error(error, self._resource, self._namespace)
        return error


def _is_throttled(error: BackendError) -> bool:
    return isinstance(error, ApiError) and error.code == 429
