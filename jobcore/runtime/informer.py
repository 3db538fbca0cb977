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
from jobcore.runtime.cache import Cache, Key, T
from jobcore.runtime.index import Index
from jobcore.runtime.listing import list_pages
from jobcore.runtime.reflector import Reflector, Selection
from jobcore.runtime.service import Service, background
from jobcore.runtime.watches import SharedWatches

logger = logging.getLogger(__name__)

Handler: TypeAlias = Callable[[T | None, T | None], object]
Indexer: TypeAlias = Callable[[T], Iterable[Hashable]]


class Informer(Service, Generic[T]):
    """Entering it fills the cache, which then follows the server until the block ends.

    Every read and every handler gets its own copy of an object's JSON. With `parse`, the cache
    keeps what that returns (nothing, for None) and shares it, so it should be immutable.

    `on_change` is a first handler, and `indexes` are named ones: see `add_handler` and
    `add_index`. `index` gives the one key under which `indexed` finds a value.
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
        on_change: Handler[T] | None = None,
        indexes: Mapping[str, Indexer[T]] | None = None,
    ) -> None:
        if isinstance(namespaces, str):
            namespaces = [namespaces]
        self._backend = backend
        self._selection = Selection(resource, None, label_selector, field_selector)
        # JSON is kept encoded: that is smaller, and decoding it is the cheapest way to copy it.
        self._encoded = parse is None
        self._parse: Callable[[Json], Any] = parse or _encode
        self._handlers = [on_change] if on_change else []
        self._indexes: dict[str, tuple[Index[Any], Callable[[T], tuple[Hashable, ...]]]] = {}
        scopes: Collection[str | None] = (resource.namespaced and namespaces) or [None]
        self._caches = {scope: Cache(self._parse_or_skip, self._changed) for scope in scopes}
        # Kept apart from the named indexes, which cost more: they remember each value's keys.
        self._group_of = (lambda kept: index(orjson.loads(kept))) if index and not parse else index
        self._groups: dict[Hashable, dict[Key, Any]] = {}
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
        for key, kept in self._items():
            self._tell([handler], key, None, kept)

    def add_index(self, name: str, indexer: Indexer[T]) -> None:
        """Let `by_index(name, key)` find each value under every key in `indexer(value)`."""
        if name in self._indexes:
            raise ValueError(f"there is already an index named {name!r}")

        def terms(value: T) -> tuple[Hashable, ...]:
            found = indexer(value)
            return (found,) if isinstance(found, str) else tuple(dict.fromkeys(found or ()))

        self._indexes[name] = Index(), terms
        for key, kept in self._items():
            self._file(name, key, kept)

    def get(self, namespace: str | None, name: str) -> T | None:
        """The cached value, or None."""
        cache = self._cache_of(namespace)
        kept = cache.get((namespace or "", name)) if cache else None
        value: T | None = orjson.loads(kept) if kept is not None and self._encoded else kept
        return value

    def values(self) -> list[T]:
        """Every cached value."""
        return self._hand_out(kept for _, kept in self._items())

    def indexed(self, key: Hashable) -> list[T]:
        """The values for which `index` gave this key."""
        group = self._groups.get(key)
        return self._hand_out(group.values()) if group else []

    def by_index(self, name: str, key: Hashable) -> list[T]:
        """The values that the named index has under this key."""
        if name not in self._indexes:
            declared = ", ".join(map(repr, self._indexes)) or "none"
            raise LookupError(
                f"{self._selection.resource} has no index {name!r} (it has {declared}): "
                "declare it with indexes= or add_index()"
            )
        return self._hand_out(self._indexes[name][0].find(key))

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
        by_name = f"metadata.name={name.translate(_SELECTOR_ESCAPES)}"
        fields = ",".join(filter(None, [self._selection.field_selector, by_name]))
        selectors = self._selection._replace(field_selector=fields).selectors
        async with aclosing(
            list_pages(self._backend, self._selection.resource, namespace, **selectors)
        ) as pages:
            page = await anext(pages)
        found: Json | None = page["items"][0] if page["items"] else None
        if found:
            cache.observe(found, int(page["metadata"]["resourceVersion"]))
        elif cached_uid:
            self.discard(namespace, name, cached_uid)
        return found

    def _share(self, watches: SharedWatches) -> list[Reflector]:
        """Be fed by shared watches, in place of being entered."""
        return [
            watches.subscribe(self._selection._replace(namespace=namespace), cache)
            for namespace, cache in self._caches.items()
        ]

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        reflectors = []
        for namespace, cache in self._caches.items():
            reflector = Reflector(self._backend, self._selection._replace(namespace=namespace))
            reflector.caches.append(cache)
            await reflector.fill()
            reflectors.append(reflector)
        async with background(*(reflector.follow() for reflector in reflectors)):
            await asyncio.sleep(0)  # Let the watches open.
            yield

    def _cache_of(self, namespace: str | None) -> Cache[Any] | None:
        return self._caches.get(None) or self._caches.get(namespace)

    def _items(self) -> list[tuple[Key, Any]]:
        return [item for cache in self._caches.values() for item in cache.items()]

    def _hand_out(self, kept: Iterable[Any]) -> list[T]:
        return list(map(orjson.loads, kept) if self._encoded else kept)

    def _parse_or_skip(self, obj: Json) -> Any:
        try:
            return self._parse(obj)
        except Exception:
            kind = self._selection.resource.kind
            logger.exception("Skipping %s %r", kind, obj["metadata"]["name"])
            return None

    def _changed(self, key: Key, old: Any, new: Any) -> None:
        if self._group_of:
            try:
                self._regroup(self._group_of, key, old, new)
            except Exception as error:
                self._log_failure("An index", key, error)
        for name in self._indexes:
            self._file(name, key, new)
        self._tell(self._handlers, key, old, new)

    def _regroup(self, group_of: Callable[[Any], Hashable], key: Key, old: Any, new: Any) -> None:
        if new is not None:
            joined = group_of(new)
            self._groups.setdefault(joined, {})[key] = new
        if old is None:
            return
        left = group_of(old)
        if new is None or left != joined:
            del self._groups[left][key]
            if not self._groups[left]:
                del self._groups[left]

    def _file(self, name: str, key: Key, kept: Any) -> None:
        index, terms = self._indexes[name]
        try:
            if kept is None:
                index.remove(key)
            else:
                index.file(key, kept, terms(orjson.loads(kept) if self._encoded else kept))
        except Exception as error:
            index.remove(key)
            self._log_failure("An index", key, error)

    def _tell(self, handlers: list[Handler[T]], key: Key, old: Any, new: Any) -> None:
        for handler in handlers:
            try:
                if self._encoded:
                    handler(old and orjson.loads(old), new and orjson.loads(new))
                else:
                    handler(old, new)
            except Exception as error:
                self._log_failure("A handler", key, error)

    def _log_failure(self, what: str, key: Key, error: Exception) -> None:
        kind = self._selection.resource.kind
        logger.error("%s failed on %s %r", what, kind, key[1], exc_info=error)


_SELECTOR_ESCAPES = str.maketrans({each: f"\\{each}" for each in "\\,="})


def _encode(obj: Json) -> bytes:
    # orjson returns its whole working buffer, which may be several times the size of the text.
    return bytes(memoryview(orjson.dumps(obj)))
