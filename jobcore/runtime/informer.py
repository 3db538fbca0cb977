"""A live, indexed, local copy of a resource."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Collection, Hashable
from contextlib import aclosing, asynccontextmanager
from typing import Any, Generic, cast

from jobcore.backend import Backend
from jobcore.model.resources import Resource
from jobcore.model.wire import Json
from jobcore.runtime.cache import Cache, Key, T
from jobcore.runtime.reflector import Reflector, list_pages
from jobcore.runtime.service import Service, background

logger = logging.getLogger(__name__)


class Informer(Service, Generic[T]):
    """Entering it fills the cache, which then follows the server until the block ends.

    `parse` turns an object into the value to keep, or into None to keep nothing of it. `index`
    gives the key under which `indexed` finds a value. `on_change(old, new)` runs after the cache
    has changed, with None for an absent side; it must not block. An object that was deleted and
    recreated may arrive as one change.
    """

    def __init__(
        self,
        backend: Backend,
        resource: Resource,
        *,
        namespaces: Collection[str] = (),
        label_selector: str = "",
        field_selector: str = "",
        parse: Callable[[Json], T | None] | None = None,
        index: Callable[[T], Hashable] | None = None,
        on_change: Callable[[T | None, T | None], object] | None = None,
    ) -> None:
        if isinstance(namespaces, str):
            namespaces = [namespaces]
        self._backend = backend
        self._resource = resource
        self._selectors: dict[str, Any] = {
            "label_selector": label_selector,
            "field_selector": field_selector,
        }
        self._parse = parse or (lambda obj: cast(T, obj))
        self._index = index
        self._on_change = on_change
        self._groups: dict[Hashable, dict[Key, T]] = {}
        scopes: Collection[str | None] = namespaces or [None]
        self._caches = {scope: Cache(self._parse_or_skip, self._changed) for scope in scopes}

    def get(self, namespace: str | None, name: str) -> T | None:
        cache = self._cache_of(namespace)
        return cache.get((namespace or "", name)) if cache else None

    def values(self) -> list[T]:
        return [value for cache in self._caches.values() for value in cache.values()]

    def indexed(self, key: Hashable) -> list[T]:
        """The values for which `index` gave this key."""
        group = self._groups.get(key)
        return list(group.values()) if group else []

    def observe(self, obj: Json) -> None:
        """Show the cache a write's reply, so that it need not wait for the watch.

        The object must match the selectors, or the watch will never say that it has gone.
        """
        meta = obj["metadata"]
        namespace = meta.get("namespace")
        # The write that frees a deleted object is never stored, and replies with the old version.
        if meta.get("deletionGracePeriodSeconds") == 0 and not meta.get("finalizers"):
            self.discard(namespace, meta["name"], meta["uid"])
        elif cache := self._cache_of(namespace):
            cache.observe(obj)

    def discard(self, namespace: str | None, name: str, uid: str) -> None:
        """Tell the cache that the server no longer has the object with this UID."""
        if cache := self._cache_of(namespace):
            cache.discard((namespace or "", name), uid)

    async def refresh(self, namespace: str | None, name: str) -> Json | None:
        """Read one object from the server into the cache, and return it if it exists."""
        cache = self._cache_of(namespace)
        if cache is None:
            raise ValueError(f"namespace {namespace!r} is not one that this informer watches")
        cached_uid = cache.uid((namespace or "", name))
        # A list, unlike a get, applies the selectors.
        fields = ",".join(
            filter(None, [self._selectors["field_selector"], f"metadata.name={name}"])
        )
        selectors: dict[str, Any] = self._selectors | {"field_selector": fields}
        async with aclosing(
            list_pages(self._backend, self._resource, namespace, **selectors)
        ) as pages:
            page = await anext(pages)
        found: Json | None = page["items"][0] if page["items"] else None
        if found:
            cache.observe(found, int(page["metadata"]["resourceVersion"]))
        elif cached_uid:
            self.discard(namespace, name, cached_uid)
        return found

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        reflectors = [
            Reflector(self._backend, self._resource, namespace, self._selectors, cache)
            for namespace, cache in self._caches.items()
        ]
        for reflector in reflectors:
            await reflector.fill(first=True)
        async with background(*(reflector.follow() for reflector in reflectors)):
            await asyncio.sleep(0)  # Let the watches open.
            yield

    def _cache_of(self, namespace: str | None) -> Cache[T] | None:
        return self._caches.get(None) or self._caches.get(namespace)

    def _parse_or_skip(self, obj: Json) -> T | None:
        try:
            return self._parse(obj)
        except Exception:
            logger.exception("Skipping %s %r", self._resource.kind, obj["metadata"]["name"])
            return None

    def _changed(self, key: Key, old: T | None, new: T | None) -> None:
        try:
            if self._index:
                self._reindex(self._index, key, old, new)
            if self._on_change:
                self._on_change(old, new)
        except Exception:
            logger.exception("A handler failed on %s %r", self._resource.kind, key[1])

    def _reindex(
        self, index: Callable[[T], Hashable], key: Key, old: T | None, new: T | None
    ) -> None:
        if new is not None:
            joined = index(new)
            self._groups.setdefault(joined, {})[key] = new
        if old is None:
            return
        left = index(old)
        if new is None or left != joined:
            del self._groups[left][key]
            if not self._groups[left]:
                del self._groups[left]
