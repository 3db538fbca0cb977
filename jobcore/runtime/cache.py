"""The objects of one watch, kept from ever going back in time.

Two sources feed it: the watch, which is ordered but may lag, and the replies to the owner's own
requests, which may be ahead of it. resourceVersions are compared as integers to merge them.
"""

from collections.abc import AsyncIterator, Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

from jobcore.model.wire import Json

T = TypeVar("T")
Key = tuple[str, str]


class _Entry(NamedTuple, Generic[T]):
    value: T
    version: int
    uid: str


def _identify(obj: Json) -> tuple[Key, int, str]:
    meta = obj["metadata"]
    return (meta.get("namespace", ""), meta["name"]), int(meta["resourceVersion"]), meta["uid"]


class Cache(Generic[T]):
    def __init__(
        self, parse: Callable[[Json], T | None], changed: Callable[[Key, T | None, T | None], None]
    ) -> None:
        self.position = 0  # The version up to which the watch has delivered everything.
        self._parse = parse
        self._changed = changed
        self._entries: dict[Key, _Entry[T]] = {}
        # What replies have shown and the watch has yet to: newer versions, and deleted UIDs.
        self._ahead: dict[Key, int] = {}
        self._gone: dict[str, int] = {}

    def get(self, key: Key) -> T | None:
        entry = self._entries.get(key)
        return entry.value if entry else None

    def uid(self, key: Key) -> str | None:
        entry = self._entries.get(key)
        return entry.uid if entry else None

    def values(self) -> Iterator[T]:
        return (entry.value for entry in self._entries.values())

    def apply(self, kind: str, obj: Json) -> None:
        """Take in a watch event."""
        if kind == "BOOKMARK":
            self.position = int(obj["metadata"]["resourceVersion"])
            return
        key, version, uid = _identify(obj)
        self.position = version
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
        """Take in a reply. A list's reply also tells the version at which it was still current."""
        key, version, uid = _identify(obj)
        known = self._ahead.get(key, 0)
        if uid in self._gone or version < known:
            return
        if version > max(self.position, known):
            self._ahead[key] = version
        elif key in self._entries or current_at < self.position:
            return
        # Otherwise `parse` declined it when it first came, and may want it now.
        self._store(key, self._read(obj, version, uid))

    def discard(self, key: Key, uid: str) -> None:
        """Take in a reply which shows that the object no longer exists."""
        entry = self._entries.get(key)
        if entry and entry.uid == uid:
            self._gone[uid] = entry.version
            self._store(key, None)

    async def replace(self, pages: AsyncIterator[Json]) -> None:
        """Take in a whole list. Nothing changes unless its last page arrives."""
        listed: dict[Key, _Entry[T]] = {}
        async for page in pages:
            position = int(page["metadata"]["resourceVersion"])
            for obj in page["items"]:
                key, version, uid = _identify(obj)
                if entry := self._read(obj, version, uid):
                    listed[key] = entry
        if position < self.position:  # The server was restored from a backup.
            self._ahead, self._gone = {}, {}
        self.position = position
        versions = {entry.uid: entry.version for entry in listed.values()}
        self._ahead = {key: version for key, version in self._ahead.items() if version > position}
        self._gone = {
            uid: version
            for uid, version in self._gone.items()
            if version > position or versions.get(uid) == version
        }
        for key in [*(key for key in self._entries if key not in listed), *listed]:
            entry, cached = listed.get(key), self._entries.get(key)
            if entry and entry.uid in self._gone:
                entry = None
            unchanged = entry and cached and entry.version == cached.version
            if key not in self._ahead and not unchanged:
                self._store(key, entry)

    def _read(self, obj: Json, version: int, uid: str) -> _Entry[T] | None:
        value = self._parse(obj)
        return None if value is None else _Entry(value, version, uid)

    def _store(self, key: Key, entry: _Entry[T] | None) -> None:
        old = self._entries.get(key)
        if entry:
            self._entries[key] = entry
        elif old:
            del self._entries[key]
        else:
            return
        self._changed(key, old.value if old else None, entry.value if entry else None)
