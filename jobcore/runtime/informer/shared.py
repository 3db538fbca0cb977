"""The informers and watches that the controllers of one Manager share."""

import asyncio
import logging
from collections.abc import Collection, Coroutine, Iterable
from typing import Any, NoReturn, TypeVar

from jobcore.backend import ApiError, Backend
from jobcore.conversion import MetadataOnly, Misfit, from_json
from jobcore.model.resources import PODS, Narrowing, Resource
from jobcore.model.wire import Json
from jobcore.runtime.api_errors import may_be_custom
from jobcore.runtime.errors import log_error
from jobcore.runtime.informer.cache import Key
from jobcore.runtime.informer.informer import Informer
from jobcore.runtime.informer.reflector import ListWatch, Reflector
from jobcore.runtime.informer.reshaping import bare
from jobcore.runtime.objects import controller_reference

logger = logging.getLogger(__name__)

T = TypeVar("T")

_BY_CONTROLLER = "controller"
_UNREADABLE = "unreadable"


class SharedInformer(Informer[Json]):
    """The JSON of one resource, for all reconcilers. It also numbers objects as they arrive."""

    def __init__(self, backend: Backend, resource: Resource, namespaces: Collection[str]) -> None:
        super().__init__(backend, resource, namespaces=namespaces)
        self.resource = resource
        self.arrivals = 0
        self._arrival_of: dict[Key, int] = {}
        self.add_index(_BY_CONTROLLER, _controller_uid)

    def covers(self, namespace: str) -> bool:
        return self._cache_of(namespace) is not None

    def controlled_by(self, uid: str) -> list[Json]:
        return self.by_index(_BY_CONTROLLER, uid)

    def in_namespace(self, namespace: str | None) -> list[Json]:
        items = self._items()
        return self._decode_all(stored for key, stored in items if namespace in (None, key[0]))

    def arrived_before(self, namespace: str, name: str, arrivals: int) -> bool:
        """Whether the object is cached, and already was when `arrivals` was read."""
        return self._arrival_of.get((namespace, name), arrivals) < arrivals

    def _reshaped(self, obj: Json) -> Json:
        try:
            return super()._reshaped(obj)
        except Exception as error:  # To skip the object would make it look absent.
            self._log_failure("The transform", ("", obj["metadata"]["name"]), error)
            return bare(self.resource, obj) | {_UNREADABLE: repr(error)}

    def _on_change(self, key: Key, old: Any, new: Any) -> None:
        if old is None:
            self._arrival_of[key] = self.arrivals
            self.arrivals += 1
        elif new is None:
            del self._arrival_of[key]
        super()._on_change(key, old, new)

    def _log_failure(self, what: str, key: Key, error: Exception) -> None:
        """Its handlers and indexes run a reconciler's functions, so the error is a reconciler's."""
        log_error(self._backend, error, "%s failed on %s %r", what, self._kind, key[1])


def present(resource: Resource[T], cached: Json) -> T:
    """A SharedInformer's object as a reconciler gets it. Raises Misfit."""
    if resource.narrowing.reshapes:
        if _UNREADABLE in cached:
            name = cached["metadata"]["name"]
            raise Misfit(f"the transform of {name} raised {cached[_UNREADABLE]}")
        if resource.narrowing.metadata_only:
            cached = MetadataOnly(cached)
    return from_json(resource, cached)


def _controller_uid(obj: Json) -> list[str]:
    reference = controller_reference(obj)
    return [reference["uid"]] if reference else []


class SharedInformerFactory:
    """Runs one reflector for each ListWatch, however many informers need its objects."""

    def __init__(
        self, backend: Backend, namespaces: Collection[str], *, wait_for_crds: bool
    ) -> None:
        self._backend, self._namespaces = backend, namespaces
        self._wait_for_crds = wait_for_crds
        self._informers: dict[tuple[Resource, Narrowing], SharedInformer] = {}
        self._reflectors: dict[ListWatch, Reflector] = {}
        # Set once the first list has filled the caches, or has shown that the CRD is missing.
        self._listed: dict[ListWatch, asyncio.Event] = {}

    def informer_for(self, resource: Resource) -> SharedInformer:
        """Made on first use, so that no JSON is kept of a resource that no reconciler reads."""
        if (key := (resource, resource.narrowing)) not in self._informers:
            self._informers[key] = SharedInformer(self._backend, resource, self._namespaces)
        return self._informers[key]

    def start(self, informers: Iterable[Informer[Any]]) -> list[Coroutine[Any, Any, None]]:
        """Feed these informers, which are not entered. The caller runs and cancels the result."""
        for informer in dict.fromkeys(informers):
            for list_watch, cache in informer._caches_by_list_watch().items():
                if list_watch not in self._reflectors:
                    self._reflectors[list_watch] = Reflector(self._backend, list_watch)
                    self._listed[list_watch] = asyncio.Event()
                self._reflectors[list_watch].caches.append(cache)
        return [self._run(reflector) for reflector in self._reflectors.values()]

    async def wait_for_cache_sync(self, informers: Iterable[Informer[Any]]) -> None:
        for informer in informers:
            for list_watch in informer._caches_by_list_watch():
                await self._reflectors[list_watch].synced.wait()

    async def wait_for_first_lists(self) -> None:
        """Wait until every cache is filled, except those that wait for a CRD."""
        for listed in self._listed.values():
            await listed.wait()

    async def _run(self, reflector: Reflector) -> NoReturn:
        if reflector.list_watch.resource == PODS:
            # Pods are listed last, so that an informer can drop those whose owners it lacks.
            for list_watch, listed in self._listed.items():
                if list_watch.resource != PODS:
                    await listed.wait()
        await self._list_once_served(reflector)
        self._listed[reflector.list_watch].set()
        await reflector.watch_forever()

    async def _list_once_served(self, reflector: Reflector) -> None:
        resource, listed = reflector.list_watch.resource, self._listed[reflector.list_watch]
        while True:
            try:
                return await reflector.list_until_synced()
            except ApiError as error:
                if not (error.code == 404 and self._wait_for_crds and may_be_custom(resource)):
                    raise
                if not listed.is_set():
                    logger.error("Waiting for the CRD of %s: %s", resource, error)
            listed.set()
            await reflector.back_off()
