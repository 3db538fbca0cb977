"""The watches that the informers of one process share."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any, NoReturn

from jobcore.backend import ApiError, Backend
from jobcore.model.resources import PODS
from jobcore.runtime.cache import Cache
from jobcore.runtime.cures import may_be_custom
from jobcore.runtime.reflector import Reflector, Selection

logger = logging.getLogger(__name__)


class SharedWatches:
    """One reflector for each selection, however many caches want it. Subscribe, then start."""

    def __init__(self, backend: Backend, *, wait_for_crds: bool) -> None:
        self._backend = backend
        self._wait_for_crds = wait_for_crds
        self._reflectors: dict[Selection, Reflector] = {}
        self._answered: dict[Selection, asyncio.Event] = {}  # Filled, or found to lack its CRD.

    def subscribe(self, selection: Selection, cache: Cache[Any]) -> Reflector:
        if self._answered:
            raise RuntimeError("the watches have started, so it is too late for another informer")
        if selection not in self._reflectors:
            self._reflectors[selection] = Reflector(self._backend, selection)
        self._reflectors[selection].caches.append(cache)
        return self._reflectors[selection]

    def start(self) -> list[Coroutine[Any, Any, None]]:
        """The work of each watch, for the caller to run and to cancel."""
        self._answered = {selection: asyncio.Event() for selection in self._reflectors}
        return [self._run(reflector) for reflector in self._reflectors.values()]

    async def answered(self) -> None:
        """Wait until every cache is filled, except those that wait for a CRD."""
        for event in self._answered.values():
            await event.wait()

    async def _run(self, reflector: Reflector) -> NoReturn:
        if reflector.selection.resource == PODS:
            # Pods come last, so that a reader can keep only those whose owners it knows.
            for selection, event in self._answered.items():
                if selection.resource != PODS:
                    await event.wait()
        await self._fill(reflector)
        self._answered[reflector.selection].set()
        await reflector.follow()

    async def _fill(self, reflector: Reflector) -> None:
        resource, answered = reflector.selection.resource, self._answered[reflector.selection]
        while True:
            try:
                return await reflector.fill()
            except ApiError as error:
                if not (error.code == 404 and self._wait_for_crds and may_be_custom(resource)):
                    raise
                if not answered.is_set():
                    logger.error("Waiting for the CRD of %s: %s", resource, error)
            answered.set()
            await reflector.pause()
