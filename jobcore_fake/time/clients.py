"""When virtual time moves for clients of the HTTP API, who cannot ask it to.

Time skips only while a client waits, and one change at a time, so that the client sees what it
would see on a real cluster:

- An open watch or followed log makes time run `_SPEED` times as fast.
- A read that keeps being repeated is a poll, and first skips to the next change.
- Otherwise, and up to a deadline or TTL (see deadlines.py), time follows the wall clock.
- Work that goes on and on without a success uses up `_PATIENCE`, and skipping stops.
"""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Hashable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import TYPE_CHECKING

from attrs import define

from jobcore.model.resources import JOBS, NAMESPACES, PODS, Resource
from jobcore.model.wire import Json
from jobcore_fake.time.clock import SpinError
from jobcore_fake.time.deadlines import Deadlines, Key, Waiter

if TYPE_CHECKING:
    from jobcore_fake import FakeCluster, SyncFakeCluster

# In real seconds
_SHORTEST_PAUSE = 0.002
_LONGEST_PAUSE = 1.0
_TICK = 1.0
_RECHECK = 0.25
_LONGEST_HOLD_UP = 0.5  # How long a read may be kept waiting for the cluster to settle or skip.

_SPEED = 1000
_PATIENCE = 10_000  # Changes, skips and skipped minutes.
_READS_TO_POLL = 3
_POLLS_TO_INSIST = 5
_STATES_SHOWN = 20  # A client that still polls after so many is waiting for the end.
_FIRST_REACH = 30.0  # Virtual seconds: all that a stray read can cost.
_LONGEST_JUMP = 86_400.0  # Virtual seconds. Bookmarks and other housekeeping fire on the way.
_MOST_POLLS = 4096

_log = logging.getLogger(__name__)


@define
class _Poll:
    """One read that a client has made, and may be repeating."""

    read_at: float
    news_at: float
    changes_seen: int
    reads: int = 1
    reads_with_news: int = 0
    reads_without_news: int = 0
    interval: float = 0.0
    reach: float = _FIRST_REACH


class Pacer:
    """Create and use it on the cluster's loop. With `skip_time` off it never moves the clock."""

    def __init__(self, cluster: FakeCluster | SyncFakeCluster, *, skip_time: bool) -> None:
        self._api = cluster.api
        self._clock = cluster.clock
        self._deadlines = Deadlines()
        self._watchers: list[Waiter] = []
        self._polls: dict[Hashable, _Poll] = {}
        self._changes = 0
        self._patience = _PATIENCE
        self._calm_since = self._moved_at = time.monotonic()
        self._left_at = self._clock.monotonic()
        self._moving = asyncio.Lock()
        self._wake = asyncio.Event()
        self.task = asyncio.create_task(self._run(), name="jobcore pacer") if skip_time else None

    def awaits_work(self, key: Key) -> bool:
        """Whether time can bring what a client waits for here: not so for a lease or a Secret."""
        resource, _, name = key
        if resource == NAMESPACES:
            namespace = self._api.peek(NAMESPACES, None, name)
            return namespace is not None and "deletionTimestamp" in namespace["metadata"]
        return self._is_work(resource)

    @contextmanager
    def watching(self, waiter: Waiter) -> Iterator[None]:
        if not self._watchers:
            self._stir()
        self._watchers.append(waiter)
        try:
            yield
        finally:
            self._watchers.remove(waiter)

    def note_write(self, resource: Resource) -> None:
        """A client that writes is acting, so its reads until now were not a wait."""
        if self._is_work(resource):
            self._polls.clear()

    async def before_read(self, key: Key, signature: Hashable) -> None:
        """Let the cluster catch up, and skip ahead if this read is a poll."""
        async with _briefly():
            await self._clock.settle()
            if self.task and self.awaits_work(key):
                async with self._moving:
                    await self._count_read(key, signature)

    async def _count_read(self, key: Key, signature: Hashable) -> None:
        self._notice_other_movers()
        now = time.monotonic()
        if (poll := self._polls.get(signature)) is None:
            if len(self._polls) >= _MOST_POLLS:
                self._polls.clear()
            self._polls[signature] = _Poll(now, now, self._changes)
            return
        interval = now - poll.read_at
        # A read hard on the heels of the last one comes after the loop, not from it.
        in_rhythm = interval >= poll.interval / 4
        poll.reads, poll.interval = poll.reads + 1, interval
        try:
            if poll.reads >= _READS_TO_POLL and in_rhythm:
                await self._skip_for(poll, key)
        finally:
            poll.read_at = time.monotonic()
            poll.reads_without_news += 1
            if poll.changes_seen != self._changes:
                poll.changes_seen, poll.news_at = self._changes, poll.read_at
                poll.reads_with_news, poll.reads_without_news = poll.reads_with_news + 1, 0

    async def _skip_for(self, poll: _Poll, key: Key) -> None:
        """Skip to the next state that lasts long enough for this client to be sure to see it."""
        insists = poll.reads_without_news >= _POLLS_TO_INSIST
        waiters = [Waiter(key, poll.news_at)] if insists else []
        reach = poll.reach
        while (delay := self._clock.next_timer()) is not None and not self._clock.held:
            has_news = poll.changes_seen != self._changes
            worth_showing = delay > poll.interval and poll.reads_with_news < _STATES_SHOWN
            if (has_news and worth_showing) or not self._may_skip(delay, waiters):
                return
            if delay > reach:
                poll.reach *= 1 if has_news else 4
                return
            reach -= delay
            poll.reach = max(poll.reach, 2.5 * delay)  # Retry delays double.
            await self._skip(delay)

    async def _run(self) -> None:
        api = self._api
        for served in api.served():
            for obj in api.objects(served.resource) if self._is_work(served.resource) else ():
                self._on_change("ADDED", served.resource, None, obj)
        unsubscribe = api.subscribe(None, self._on_change)
        try:
            while True:
                try:
                    pause = await self._move()
                except Exception:  # A timer's callback is anybody's code, and has no other caller.
                    _log.exception("the fake cluster failed as its time moved")
                    pause = _TICK
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await self._wake.wait()
        finally:
            unsubscribe()

    async def _move(self) -> float:
        """Move time if that is due. Returns the real seconds until it is worth asking again."""
        await self._clock.settle()
        self._wake.clear()
        if self._clock.held:
            await self._clock.step()  # It follows the wall clock.
            self._left_at, self._moved_at = self._clock.monotonic(), time.monotonic()
            return 0
        async with self._moving:
            self._notice_other_movers()
            now, delay = time.monotonic(), self._clock.next_timer()
            if delay is None:
                self._moved_at = now
                return _RECHECK
            pause = min(_RECHECK, self._moved_at + _TICK - now)
            if self._watchers and self._may_skip(delay, self._watchers):
                dwell = min(max(delay / _SPEED, _SHORTEST_PAUSE), _LONGEST_PAUSE)
                if now >= self._calm_since + dwell:
                    await self._skip(delay)
                    return 0
                pause = min(pause, self._calm_since + dwell - now)
            if now >= self._moved_at + _TICK:
                await self._advance(_TICK)
            return pause

    def _may_skip(self, delay: float, waiters: list[Waiter]) -> bool:
        start, real_time = self._clock.now(), time.monotonic()
        return self._patience > 0 and self._deadlines.allow(
            start, start + delay, real_time, waiters
        )

    async def _skip(self, delay: float) -> None:
        jump = min(delay, _LONGEST_JUMP)
        self._patience -= 1 + int(jump / 60)
        await self._advance(jump)
        self._calm_since = self._moved_at

    async def _advance(self, seconds: float) -> None:
        try:
            await self._clock.advance(seconds)
        finally:
            self._left_at, self._moved_at = self._clock.monotonic(), time.monotonic()

    def _notice_other_movers(self) -> None:
        """A test that moves the clock between its reads is not polling."""
        if self._clock.monotonic() != self._left_at:
            self._left_at, self._moved_at = self._clock.monotonic(), time.monotonic()
            self._polls.clear()

    def _on_change(self, kind: str, resource: Resource, old: Json | None, new: Json | None) -> None:
        if not self._is_work(resource):
            return
        self._stir()
        self._changes += 1
        self._patience -= 1
        self._deadlines.observe(
            resource, new or old or {}, gone=not new, real_time=self._calm_since
        )
        if _has_succeeded(new) if resource == PODS else kind == "ADDED":
            self._patience = _PATIENCE

    def _is_work(self, resource: Resource) -> bool:
        if resource in (JOBS, PODS):
            return True
        served = self._api.find(resource.group, resource.version, resource.plural)
        return served is not None and served.definition is not None

    def _stir(self) -> None:
        self._calm_since = time.monotonic()
        self._wake.set()


def _has_succeeded(pod: Json | None) -> bool:
    return pod is not None and pod.get("status", {}).get("phase") == "Succeeded"


@asynccontextmanager
async def _briefly() -> AsyncIterator[None]:
    """A cluster that never comes to rest must still answer."""
    with suppress(TimeoutError, SpinError):
        async with asyncio.timeout(_LONGEST_HOLD_UP):
            yield
