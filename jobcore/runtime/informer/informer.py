"""A live, indexed, local copy of a resource."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Collection, Hashable, Iterable, Mapping
from contextlib import aclosing, asynccontextmanager
from typing import Any, Generic, TypeAlias

import orjson

from jobcore.backend import Backend
from jobcore.model.resources import Resource
from jobcore.model.wire import Json
from jobcore.runtime.informer.cache import Cache, Index, Key, T
from jobcore.runtime.informer.reflector import ListWatch, Reflector
from jobcore.runtime.informer.reshaping import reshaped
from jobcore.runtime.listing import PAGE_SIZE, list_pages
from jobcore.runtime.service import Service, background

logger = logging.getLogger(__name__)

# A cache that keeps little of each object should not need room for many whole ones while it lists.
# Even the metadata of these kinds can be large, since `kubectl apply` copies their data there.
_SMALL_PAGES = {"Secret": 10, "ConfigMap": 10}

Handler: TypeAlias = Callable[[T | None, T | None], object]
Indexer: TypeAlias = Callable[[T], Iterable[Hashable]]


class Informer(Service, Generic[T]):
    """Entering it fills the cache, which then follows the server until the block ends.

    Every read and every handler gets its own copy of an object's JSON. With `parse`, the cache
    keeps `parse(obj)` instead, and skips an object for which that is None. Parsed values are not
    copied, so make them immutable.

    `on_change` goes to `add_handler`, and each of `indexes` to `add_index`.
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
        on_change: Handler[T] | None = None,
        indexes: Mapping[str, Indexer[T]] | None = None,
    ) -> None:
        if isinstance(namespaces, str):
            namespaces = [namespaces]
        self._backend, self._kind = backend, resource.kind
        narrowing = resource.narrowing
        namespaces = narrowing.namespaces or namespaces
        self._list_watch = ListWatch(
            resource,
            None,
            ",".join(filter(None, (narrowing.labels, label_selector))),
            ",".join(filter(None, (narrowing.fields, field_selector))),
            narrowing.metadata_only,
            _SMALL_PAGES.get(resource.kind, PAGE_SIZE) if narrowing.reshapes else PAGE_SIZE,
        )
        # JSON is stored as bytes: that is smaller, and decoding it is the cheapest way to copy it.
        self._encoded = parse is None
        self._parse: Callable[[Json], Any] = parse or _encode
        if narrowing.reshapes:
            self._parse = lambda obj, then=self._parse: then(self._reshaped(obj))  # type: ignore[misc]
        self._handlers = [on_change] if on_change else []
        self._indexes: dict[str, tuple[Index[Any], Indexer[T]]] = {}
        scopes: Collection[str | None] = (resource.namespaced and namespaces) or [None]
        self._caches = {scope: Cache(self._parse_or_skip, self._on_change) for scope in scopes}
        for name, indexer in (indexes or {}).items():
            self.add_index(name, indexer)

    def add_handler(self, handler: Handler[T]) -> None:
        """Call `handler(old, new)` after each change, and now for each object already cached.

        An absent side is None. An object that was deleted and recreated may arrive as one change.
        A handler must not block. What it raises is logged, and does not affect the others.
        """
        if asyncio.iscoroutinefunction(handler):
            raise TypeError("a handler cannot be async: let it add a key to a WorkQueue")
        self._handlers.append(handler)
        for key, stored in self._items():
            self._notify([handler], key, None, stored)

    def add_index(self, name: str, indexer: Indexer[T]) -> None:
        """Let `by_index(name, key)` find each value under every key in `indexer(value)`.

        The indexer must give the same keys whenever it is given the same value.
        """
        if name in self._indexes:
            raise ValueError(f"there is already an index named {name!r}")
        self._indexes[name] = Index(), indexer
        for key, stored in self._items():
            self._update_indexes([self._indexes[name]], key, None, stored)

    def get(self, namespace: str | None, name: str) -> T | None:
        """The cached value, or None."""
        cache = self._cache_of(namespace)
        stored = cache.get((namespace or "", name)) if cache else None
        value: T | None = orjson.loads(stored) if stored is not None and self._encoded else stored
        return value

    def values(self) -> list[T]:
        """Every cached value."""
        return self._decode_all(stored for _, stored in self._items())

    def by_index(self, name: str, key: Hashable) -> list[T]:
        """The values that the named index has under this key."""
        if name not in self._indexes:
            declared = ", ".join(map(repr, self._indexes)) or "none"
            raise LookupError(
                f"{self._list_watch.resource} has no index {name!r} (it has {declared}): "
                "declare it with indexes= or add_index()"
            )
        return self._decode_all(self._indexes[name][0].find(key))

    def observe(self, obj: Json) -> None:
        """Show the cache a write's reply, so that it need not wait for the watch.

        The object must match the selectors, or the watch will never say that it has gone.
        """
        meta = obj["metadata"]
        namespace = meta.get("namespace")
        # A write that removes a deleted object's last finalizer is not stored. Its reply has the
        # old resourceVersion, and the object is gone.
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
        by_name = f"metadata.name={name.translate(_SELECTOR_ESCAPES)}"
        fields = ",".join(filter(None, [self._list_watch.field_selector, by_name]))
        selectors = self._list_watch._replace(field_selector=fields).selectors
        async with aclosing(
            list_pages(self._backend, self._list_watch.resource, namespace, **selectors)
        ) as pages:
            page = await anext(pages)
        found: Json | None = page["items"][0] if page["items"] else None
        if found:
            cache.observe(found, int(page["metadata"]["resourceVersion"]))
        elif cached_uid:
            self.discard(namespace, name, cached_uid)
        return found

    def _list_only(self, keeps: Callable[[Json], bool]) -> None:
        for cache in self._caches.values():
            cache.keeps = keeps

    def _caches_by_list_watch(self) -> dict[ListWatch, Cache[Any]]:
        return {
            self._list_watch._replace(namespace=namespace): cache
            for namespace, cache in self._caches.items()
        }

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        reflectors = []
        for list_watch, cache in self._caches_by_list_watch().items():
            reflector = Reflector(self._backend, list_watch)
            reflector.caches.append(cache)
            await reflector.list_until_synced()
            reflectors.append(reflector)
        async with background(*(reflector.watch_forever() for reflector in reflectors)):
            await asyncio.sleep(0)  # Let the watches open.
            yield

    def _cache_of(self, namespace: str | None) -> Cache[Any] | None:
        return self._caches.get(None) or self._caches.get(namespace)

    def _items(self) -> list[tuple[Key, Any]]:
        return [item for cache in self._caches.values() for item in cache.items()]

    def _decode_all(self, stored: Iterable[Any]) -> list[T]:
        return list(map(orjson.loads, stored) if self._encoded else stored)

    def _reshaped(self, obj: Json) -> Json:
        return reshaped(self._list_watch.resource, obj)

    def _parse_or_skip(self, obj: Json) -> Any:
        try:
            return self._parse(obj)
        except Exception:
            logger.exception("Skipping %s %r", self._kind, obj["metadata"]["name"])
            return None

    def _on_change(self, key: Key, old: Any, new: Any) -> None:
        if self._indexes:
            self._update_indexes(self._indexes.values(), key, old, new)
        self._notify(self._handlers, key, old, new)

    def _update_indexes(
        self, indexes: Iterable[tuple[Index[Any], Indexer[T]]], key: Key, old: Any, new: Any
    ) -> None:
        before, after = (_decode(old), _decode(new)) if self._encoded else (old, new)
        for index, indexer in indexes:
            try:
                old_keys = _index_keys(indexer, before)
            except Exception:  # The error was logged when that version arrived.
                old_keys = set()
            try:
                new_keys = _index_keys(indexer, after)
            except Exception as error:
                new_keys = set()
                self._log_failure("An index", key, error)
            index.update(key, new, old_keys, new_keys)

    def _notify(self, handlers: list[Handler[T]], key: Key, old: Any, new: Any) -> None:
        for handler in handlers:
            try:
                if self._encoded:
                    handler(_decode(old), _decode(new))
                else:
                    handler(old, new)
            except Exception as error:
                self._log_failure("A handler", key, error)

    def _log_failure(self, what: str, key: Key, error: Exception) -> None:
        logger.error("%s failed on %s %r", what, self._kind, key[1], exc_info=error)


_SELECTOR_ESCAPES = str.maketrans({each: f"\\{each}" for each in "\\,="})


def _encode(obj: Json) -> bytes:
    # orjson returns its whole working buffer, which may be several times the size of the text.
    return bytes(memoryview(orjson.dumps(obj)))


def _decode(stored: bytes | None) -> Any:
    return stored and orjson.loads(stored)


def _index_keys(indexer: Indexer[T], value: T | None) -> set[Hashable]:
    found = () if value is None else indexer(value)
    return {found} if isinstance(found, str) else set(found or ())
