"""An informer's store and its indexes. A cached object never goes back to an older version.

Two sources feed a cache. The watch is ordered, but may lag. The replies to this process's own
requests may be ahead of the watch. To merge the two, resourceVersions are compared as integers.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from jobcore.model.wire import Json

T = TypeVar("T")
Key = tuple[str, str]


class _Cached(NamedTuple, Generic[T]):
    value: T
    version: int
    uid: str


class Listing(NamedTuple, Generic[T]):
    """A list whose pages are still arriving, with the replies that were known when it began."""

    entries: dict[Key, _Cached[T]]
    ahead_before: dict[Key, int]
    gone_before: dict[str, int]


def _identify(obj: Json) -> tuple[Key, int, str]:
    meta = obj["metadata"]
    return (meta.get("namespace", ""), meta["name"]), int(meta["resourceVersion"]), meta["uid"]


def _is_unchanged(old: _Cached[T] | None, new: _Cached[T] | None) -> bool:
    if not (old and new and (old.version, old.uid) == (new.version, new.uid)):
        return False
    # A server that was restored from a backup reuses versions. Compare the values too, where
    # their class defines equality.
    comparable = type(new.value).__eq__ is not object.__eq__
    return not comparable or old.value == new.value


class Cache(Generic[T]):
    def __init__(
        self, parse: Callable[[Json], T | None], changed: Callable[[Key, T | None, T | None], None]
    ) -> None:
        self._watch_version = 0  # The watch has delivered every change up to this version.
        self._parse = parse
        self.keeps: Callable[[Json], bool] | None = None
        """See `Narrowing.keeps`. It is false only for an object that `parse` would drop."""
        self._changed = changed
        self._entries: dict[Key, _Cached[T]] = {}
        # News from replies that the watch has not delivered yet: newer versions, and deletions.
        self._ahead: dict[Key, int] = {}
        self._gone: dict[str, int] = {}

    def get(self, key: Key) -> T | None:
        entry = self._entries.get(key)
        return entry.value if entry else None

    def uid(self, key: Key) -> str | None:
        entry = self._entries.get(key)
        return entry.uid if entry else None

    def items(self) -> Iterator[tuple[Key, T]]:
        return ((key, entry.value) for key, entry in self._entries.items())

    def apply(self, kind: str, obj: Json) -> None:
        """Take in a watch event."""
        if kind == "BOOKMARK":
            self._watch_version = int(obj["metadata"]["resourceVersion"])
            return
        key, version, uid = _identify(obj)
        self._watch_version = version
        known = self._ahead.get(key, 0)
        if known and version >= known:
            del self._ahead[key]
        if kind == "DELETED":
            self._gone.pop(uid, None)
            if version >= known:
                self._store(key, None)
        elif version > known and uid not in self._gone:
            self._store(key, self._read(obj, version, uid))

    def observe(self, obj: Json, current_at: int = 0) -> None:
        """Take in a reply. For an item of a list, `current_at` is the list's own version."""
        key, version, uid = _identify(obj)
        known = self._ahead.get(key, 0)
        if uid in self._gone or version < known:
            return
        if version > max(self._watch_version, known):
            self._ahead[key] = version
        elif key in self._entries or current_at < self._watch_version:
            return
        # An old version gets here only if `parse` dropped it before. `parse` may keep it now.
        self._store(key, self._read(obj, version, uid))

    def discard(self, key: Key, uid: str) -> None:
        """Take in a reply which shows that the object no longer exists."""
        entry = self._entries.get(key)
        if entry and entry.uid == uid:
            self._gone[uid] = entry.version
            self._store(key, None)

    def begin_list(self) -> Listing[T]:
        """Call this before asking for the first page. Nothing changes until `finish_list`."""
        return Listing({}, dict(self._ahead), dict(self._gone))

    def add_page(self, listing: Listing[T], items: list[Json]) -> None:
        for obj in items:
            key, version, uid = _identify(obj)
            if entry := self._read(obj, version, uid):
                listing.entries[key] = entry

    def finish_list(self, listing: Listing[T], list_version: int) -> None:
        """Replace the contents with a whole list."""
        self._watch_version = list_version
        self._forget_replies_older_than(listing)
        listed = listing.entries
        for key in [*(key for key in self._entries if key not in listed), *listed]:
            entry, cached = listed.get(key), self._entries.get(key)
            if entry and entry.uid in self._gone:
                entry = None
            if key not in self._ahead and not _is_unchanged(cached, entry):
                self._store(key, entry)

    def _forget_replies_older_than(self, listing: Listing[T]) -> None:
        # A reply that came before the list began cannot be newer than the list. If its version is
        # higher, etcd has been restored from a backup, and the write is gone.
        self._ahead = {
            key: version
            for key, version in self._ahead.items()
            if version > self._watch_version and listing.ahead_before.get(key) != version
        }
        listed = {entry.uid: entry.version for entry in listing.entries.values()}
        self._gone = {
            uid: version
            for uid, version in self._gone.items()
            if (version > self._watch_version or listed.get(uid) == version)
            and uid not in listing.gone_before
        }

    def _read(self, obj: Json, version: int, uid: str) -> _Cached[T] | None:
        value = self._parse(obj)
        return None if value is None else _Cached(value, version, uid)

    def _store(self, key: Key, entry: _Cached[T] | None) -> None:
        old = self._entries.get(key)
        if entry:
            self._entries[key] = entry
        elif old:
            del self._entries[key]
        else:
            return
        self._changed(key, old.value if old else None, entry.value if entry else None)


class Index(Generic[T]):
    """Cached values by index key. As in client-go, a value's old keys are computed anew."""

    def __init__(self) -> None:
        self._values: dict[Hashable, dict[Key, T]] = {}

    def find(self, index_key: Hashable) -> Iterable[T]:
        values = self._values.get(index_key)
        return values.values() if values else ()

    def update(self, key: Key, value: T, old_keys: set[Hashable], new_keys: set[Hashable]) -> None:
        """Under an index key that it already has, the value keeps its place in the order."""
        for index_key in new_keys:
            self._values.setdefault(index_key, {})[key] = value
        for index_key in old_keys - new_keys:
            if values := self._values.get(index_key):
                values.pop(key, None)
                if not values:
                    del self._values[index_key]
