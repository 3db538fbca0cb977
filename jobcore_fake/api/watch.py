"""One open watch: the changes that pass its selectors, with bookmarks, until it ends."""

from __future__ import annotations

import asyncio
from collections import deque
from typing import Self

from jobcore import ApiError, Clock, Json, WatchEvent
from jobcore.clock import Timer
from jobcore_fake.api.errors import expired
from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.selectors import Filter
from jobcore_fake.api.store import Change, Store, edited

_BOOKMARK_PERIOD = 60.0


class Watch:
    """An async iterator of WatchEvent for one reader. Close it, or use it in a `with` block.

    A version that is too old is raised by the iteration, as a server reports it inside the stream.
    """

    def __init__(
        self,
        store: Store,
        clock: Clock,
        kind: Kind,
        namespace: str,
        matches: Filter | None,
        *,
        after: int | None,
        timeout: float | None,
        bookmarks: bool,
    ) -> None:
        self._store, self._clock, self._kind = store, clock, kind
        self._namespace, self._matches, self._bookmarks = namespace, matches, bookmarks
        self._after = after or 0
        self._events: deque[WatchEvent] = deque()
        self._reader: asyncio.Future[None] | None = None
        self._error: ApiError | None = None
        self._timers: dict[str, Timer] = {}
        table = kind.table
        if after is None:
            for _, obj in sorted(table.as_of(store.version, namespace).items()):
                self._offer(Change(store.version, namespace, "", None, obj))
        elif after < table.oldest_version:
            self._error = expired(f"too old resource version: {after} ({table.oldest_version})")
            return
        else:
            for change in table.changes_after(after):
                self._offer(change)
        table.watches[self._offer] = self.close
        if timeout:
            self._timers["end"] = clock.call_later(timeout, self._time_out, background=True)
        if bookmarks:
            self._schedule_bookmark()

    def close(self) -> None:
        """End the stream after the events that it already holds."""
        self._kind.table.watches.pop(self._offer, None)
        while self._timers:
            self._timers.popitem()[1].cancel()
        self._wake()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> WatchEvent:
        while not self._events:
            if self._error:
                raise self._error
            if self._offer not in self._kind.table.watches:
                raise StopAsyncIteration
            self._reader = asyncio.get_running_loop().create_future()
            await self._reader
        return self._events.popleft()

    def _offer(self, change: Change) -> None:
        version, namespace, _, old, new = change
        if version <= self._after or (self._namespace and namespace != self._namespace):
            return
        if matches := self._matches:
            # An object that enters or leaves the selection looks created or deleted.
            old = old if old and matches(old) else None
            new = new if new and matches(new) else None
        if new:
            event = WatchEvent("MODIFIED" if old else "ADDED", self._kind.present(new))
        elif old:
            event = WatchEvent(
                "DELETED", edited(self._kind.present(old), resourceVersion=str(version))
            )
        else:
            return
        self._events.append(event)
        if self._reader:
            self._wake()

    def _wake(self) -> None:
        reader, self._reader = self._reader, None
        if reader and not reader.done():
            reader.set_result(None)

    def _schedule_bookmark(self) -> None:
        def fire() -> None:
            self._bookmark()
            self._schedule_bookmark()

        self._timers["bookmark"] = self._clock.call_later(_BOOKMARK_PERIOD, fire, background=True)

    def _bookmark(self) -> None:
        metadata: Json = {"resourceVersion": str(max(self._store.version, self._after))}
        self._events.append(WatchEvent("BOOKMARK", self._kind.type_meta | {"metadata": metadata}))
        self._wake()

    def _time_out(self) -> None:
        if self._bookmarks:
            self._bookmark()
        self.close()
