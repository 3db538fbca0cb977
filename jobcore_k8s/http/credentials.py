"""Keeping credentials fresh while requests go on."""

from __future__ import annotations

import asyncio
import logging
import time

from jobcore_k8s.config.access import AccessSource
from jobcore_k8s.errors import ConfigError
from jobcore_k8s.http.route import Route

logger = logging.getLogger(__name__)

_PAUSE_AFTER_FAILURE = 5.0
_PAUSE_AFTER_REJECTION = 1.0
_WAIT_WHEN_DUE = 1.0


class Credentials:
    """Reloads a source when its credentials are due or rejected. Waiting requests share one reload.

    A reload is a task of its own. A request that gives up must not kill a slow plugin, or lose a
    refresh token that works only once.
    """

    def __init__(self, source: AccessSource) -> None:
        self.source = source
        self._route: Route | None = None
        self._due = 0.0
        self._next_rejection_heeded = 0.0
        self._loading: asyncio.Task[Route] | None = None

    async def route(self) -> Route:
        if self._route is None:
            return await asyncio.shield(self._start_reload())
        if time.monotonic() >= self._due and self._loading is None:
            # The old credentials still work. Only this request waits for the reload, and not for
            # long.
            await asyncio.wait([self._start_reload()], timeout=_WAIT_WHEN_DUE)
        return self._route

    async def replace(self, rejected: Route) -> Route | None:
        """Other credentials than those that got a 401, if there are any."""
        may_reload = self._loading or time.monotonic() >= self._next_rejection_heeded
        if self._route is rejected and may_reload:
            # Unlike a plain await, `wait` leaves the reload running if this request is cancelled.
            await asyncio.wait([self._start_reload()])
            self._next_rejection_heeded = time.monotonic() + _PAUSE_AFTER_REJECTION
        return None if self._route is rejected else self._route

    async def close(self) -> None:
        if self._loading:
            self._loading.cancel()
            await asyncio.wait([self._loading])

    def _start_reload(self) -> asyncio.Task[Route]:
        if self._loading is None:
            self._loading = asyncio.create_task(self._reload(), name="reload credentials")
        return self._loading

    async def _reload(self) -> Route:
        try:
            access = await self.source.load()
            if self._route is None or self._route.access != access:
                self._route = Route(access, self._route)
        except ConfigError as error:
            if self._route is None:
                raise
            logger.warning("Keeping the old credentials: %s", error)
            self._due = time.monotonic() + _PAUSE_AFTER_FAILURE
            return self._route
        finally:
            self._loading = None
        self._due = time.monotonic() + access.lifetime
        return self._route
