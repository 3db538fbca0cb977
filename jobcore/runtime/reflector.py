"""The conversation with the server that keeps a cache current: list, watch, and recover."""

import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing
from random import Random
from typing import Any, NoReturn

from jobcore.backend import ApiError, Backend, BackendError, TransportError
from jobcore.model.resources import Resource
from jobcore.model.wire import Json
from jobcore.runtime.cache import Cache
from jobcore.runtime.limiters import ExponentialBackoff

logger = logging.getLogger(__name__)

PAGE_SIZE = 500
# A connection that dies in silence is noticed only when it should have ended, so keep them short.
WATCH_SECONDS = (90, 180)
WATCH_OVERRUN_SECONDS = 15
HEALTHY_WATCH_SECONDS = 1
_MISCONFIGURED = (400, 401, 403, 404)


async def list_pages(
    backend: Backend, resource: Resource, namespace: str | None, **selectors: Any
) -> AsyncGenerator[Json, None]:
    """The pages of one consistent list. Items get the apiVersion and kind that servers omit."""
    token, types = None, {"apiVersion": resource.api_version, "kind": resource.kind}
    while True:
        page = await backend.list(
            resource, namespace, limit=PAGE_SIZE, continue_token=token, **selectors
        )
        yield page | {"items": [types | item for item in page["items"] or ()]}
        if not (token := page["metadata"].get("continue")):
            return


class Reflector:
    """Follows one resource in one namespace, or in all."""

    def __init__(
        self,
        backend: Backend,
        resource: Resource,
        namespace: str | None,
        selectors: dict[str, Any],
        cache: Cache[Any],
    ) -> None:
        self._backend = backend
        self._resource = resource
        self._namespace = namespace
        self._selectors = selectors
        self._cache = cache
        # Seeded by the time, so that replicas differ and a run in virtual time repeats.
        self._random = Random(f"{backend.clock.now()} {resource} {namespace}")
        self._backoff = ExponentialBackoff(0.5, 15, self._random)

    async def fill(self, *, first: bool = False) -> None:
        """List until it works. The first list gives up on an error that waiting will not cure."""
        while True:
            try:
                await self._cache.replace(
                    list_pages(self._backend, self._resource, self._namespace, **self._selectors)
                )
            except BackendError as error:
                if first and isinstance(error, ApiError) and error.code in _MISCONFIGURED:
                    raise
                logger.warning("Cannot list %s: %s", self._resource, error)
                await self._pause()
            else:
                return

    async def follow(self) -> NoReturn:
        clock = self._backend.clock
        while True:
            opened, can_resume = clock.monotonic(), True
            try:
                await self._watch()
            except TransportError as error:
                logger.info("The watch of %s broke: %s", self._resource, error)
            except Exception as error:
                can_resume = isinstance(error, ApiError) and error.code == 429
                is_bug = not isinstance(error, BackendError)
                logger.warning("The watch of %s failed: %s", self._resource, error, exc_info=is_bug)
            if clock.monotonic() - opened >= HEALTHY_WATCH_SECONDS:
                self._backoff.forget(None)
            else:
                await self._pause()
            if not can_resume:
                await self.fill()

    async def _watch(self) -> None:
        seconds = self._random.randint(*WATCH_SECONDS)
        events = self._backend.watch(
            self._resource,
            self._namespace,
            resource_version=str(self._cache.position),
            timeout=seconds,
            **self._selectors,
        )
        deadline = self._backend.clock.timeout(seconds + WATCH_OVERRUN_SECONDS, background=True)
        try:
            async with deadline, aclosing(events):
                async for kind, obj in events:
                    self._cache.apply(kind, obj)
        except TimeoutError:
            raise TransportError("the server went silent") from None

    async def _pause(self) -> None:
        await self._backend.clock.sleep(self._backoff.delay(None))
