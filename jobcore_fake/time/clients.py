"""When to move the clock for clients of the HTTP API, who cannot ask for that.

Time skips only while a client waits, and one change at a time, so that the client sees what it
would see on a real cluster:

- An open watch or followed log makes time run `_SPEED` times as fast.
- A read that keeps being repeated is a poll, and first skips to the next change.
- Once a read has been repeated, the wall clock leaves the end of a lasting state to the next poll.
- With `finish_on_poll`, a poll skips to the end of the Job instead.
- A test's wait moves time itself, with pauses for clients (reactions.py). Nothing else skips then.
- Otherwise time follows the wall clock. So it does just before a deadline or TTL (deadlines.py),
  and once the wait has passed its limits (limits.py).
"""

from __future__ import annotations

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Hashable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from jobcore import JOBS, NAMESPACES, PODS, Json, Resource
from jobcore_fake.api import ApiServer
from jobcore_fake.jobs import JobKinds, ObjectKey, key_of
from jobcore_fake.time.deadlines import Deadlines, Waiter
from jobcore_fake.time.driver import Driver
from jobcore_fake.time.errors import SpinError
from jobcore_fake.time.polls import LASTING, AwaitedEnds, Poll, Read

# In real seconds
_SHORTEST_PAUSE = 0.002
_LONGEST_PAUSE = 1.0
_TICK = 1.0
_BETWEEN_WAITS = 0.25  # A test that has just moved time is likely to go on doing so.
_RECHECK = 0.25
_LATEST_POLL = 60.0  # A client that has not read again after so long has left.
_LONGEST_HOLD_UP = 0.5  # How long a read may be kept waiting for the cluster to settle or skip.
_LONGEST_WAIT_FOR_END = 3.0  # With the above, still under httpx's default timeout.

_SPEED = 1000
_LONGEST_JUMP = 86_400.0  # Virtual seconds. Bookmarks and other housekeeping fire on the way.
_MOST_POLLS = 4096

_log = logging.getLogger(__name__)


class Pacer:
    """Create and use it on the cluster's loop.

    With `real_time` the clock only follows the wall clock. Otherwise, with `skip_time` off, it is
    never moved.
    """

    def __init__(
        self,
        api: ApiServer,
        kinds: JobKinds,
        driver: Driver,
        *,
        skip_time: bool,
        finish_on_poll: bool,
        real_time: bool = False,
    ) -> None:
        self._api = api
        self._driver = driver
        self._clock = driver.clock
        self.activity = driver.clock.clients
        self._finish_on_poll = finish_on_poll
        self._deadlines = Deadlines(kinds)
        self._ends = AwaitedEnds(api, kinds)
        self._watchers: list[Waiter] = []
        self._polls: dict[Hashable, Poll] = {}
        self._changes = self._reports = 0
        self._repeated_at = -math.inf
        self._stall = driver.stall()
        self._gave_up = False
        self._calm_since = self._moved_at = time.monotonic()
        self._left_at = self._changed_at = self._clock.monotonic()
        self._moving = asyncio.Lock()
        self._wake = asyncio.Event()
        self._skips = skip_time and not real_time
        move = driver.follow_wall_clock if real_time else self._run if skip_time else None
        self.task = asyncio.create_task(move(), name="jobcore pacer") if move else None

    # What clients do

    def awaits_work(self, key: ObjectKey) -> bool:
        """Whether skipping time can change this object. It cannot change a lease or a Secret."""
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

    async def before_write(self, resource: Resource) -> None:
        if self._is_work(resource):
            self._forget_polls()  # A client that writes was not waiting, so forget its reads.
        if self.task:
            async with _at_most(_LONGEST_HOLD_UP):
                await self._driver.catch_up_with_present()

    async def before_read(self, read: Read) -> None:
        """Let the cluster catch up, and skip ahead if this read is a poll."""
        if not (self._skips and self.awaits_work(read.key)):
            async with _at_most(_LONGEST_HOLD_UP):
                await self._settle_for_read()
            return
        ends: list[asyncio.Event] = []
        async with _at_most(_LONGEST_HOLD_UP):
            await self._settle_for_read()
            async with self._moving:
                with self._counted(read) as poll:
                    ends = self._ends.add(read, poll) if self._finish_on_poll else []
                    if poll.is_polling and not ends and not self.activity.wait_has_the_clock:
                        await self._skip_to_next_state(poll, read.key)
        if ends:
            self._wake.set()
            async with _at_most(_LONGEST_WAIT_FOR_END):
                for end in ends:
                    await end.wait()
        for obj in read.objects() if self._finish_on_poll else ():
            self._deadlines.note_read(key_of(read.key[0], obj), time.monotonic())

    async def _settle_for_read(self) -> None:
        with self.activity.answering_read():
            await self._clock.settle()

    @contextmanager
    def _counted(self, read: Read) -> Iterator[Poll]:
        self._notice_other_movers()
        if read.signature not in self._polls and len(self._polls) >= _MOST_POLLS:
            self._polls.clear()
        now = time.monotonic()
        poll = self._polls.setdefault(read.signature, Poll(now, now, self._changes))
        poll.begin(now)
        try:
            yield poll
        finally:
            self._reports += poll.changes_seen != self._changes
            poll.reports_seen = self._reports
            poll.end(time.monotonic(), self._changes)
            if poll.reads > 1:
                self._repeated_at = poll.read_at

    async def _skip_to_next_state(self, poll: Poll, key: ObjectKey) -> None:
        """Stop at a state that lasts long enough for this client to be sure to see it."""
        waiters = [Waiter(key, poll.news_at)] if poll.insists else []
        reach = poll.reach
        while (delay := self._clock.next_timer()) is not None and not self._clock.held:
            has_news = poll.changes_seen != self._changes
            # A client that has just had news from another read may be about to act on it, as Luigi
            # lists a Job's pods before it stops the Job.
            may_act = has_news or poll.reports_seen != self._reports
            if may_act and poll.would_see(self._length_of_state(delay)):
                return
            if not self._may_skip(delay, waiters):
                return
            if delay > reach:
                poll.reach *= 1 if has_news else 4
                return
            reach -= delay
            poll.reach = max(poll.reach, 2.5 * delay)  # Retry delays double.
            await self._skip(delay)

    # Between requests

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
            self._ends.release_all()

    async def _move(self) -> float:
        """Move time if that is due. Returns the real seconds until it is worth asking again."""
        await self._clock.settle()
        self._wake.clear()
        self._ends.release_finished()
        if self._clock.held:
            await self._driver.follow_process()
            self._note_own_move()
            return 0
        async with self._moving:
            self._notice_other_movers()
            now, delay = time.monotonic(), self._clock.next_timer()
            if delay is None:
                self._ends.release_all()
                if not self.activity.wait_has_the_clock:
                    await self._driver.catch_up_with_present()
                self._note_own_move()
                return _RECHECK
            if self._ends and self._may_skip_to_end(delay):
                await self._skip(delay)
                return 0
            if self.activity.wait_has_the_clock:
                self._note_own_move()
                return _RECHECK
            pause = min(_RECHECK, self._moved_at + _TICK - now)
            if self._watchers and self._may_skip(delay, self._watchers):
                dwell = min(max(delay / _SPEED, _SHORTEST_PAUSE), _LONGEST_PAUSE)
                due = max(self._calm_since + dwell, self.activity.wait_ended_at + _BETWEEN_WAITS)
                if now >= due:
                    await self._skip(delay)
                    return 0
                pause = min(pause, due - now)
            if now >= self._moved_at + _TICK:
                await self._advance(0 if self._is_left_to_a_poll(delay, now) else _TICK)
            return pause

    def _is_left_to_a_poll(self, delay: float, now: float) -> bool:
        """Whether the next tick would end a state that a late poller has yet to see or act on."""
        is_awaited = now < self._repeated_at + _LATEST_POLL
        ends_lasting_state = delay <= _TICK and self._length_of_state(delay) > LASTING
        return is_awaited and ends_lasting_state and self._may_skip(delay, [])

    def _length_of_state(self, delay: float) -> float:
        """From the last change to the next timer, which is `delay` away."""
        return self._clock.monotonic() - self._changed_at + delay

    def _may_skip(self, delay: float, waiters: list[Waiter]) -> bool:
        start, now = self._clock.now(), time.monotonic()
        return self._within_limits() and self._deadlines.allow(start, start + delay, now, waiters)

    def _may_skip_to_end(self, delay: float) -> bool:
        if not self._within_limits():
            self._ends.release_all()
            return False
        start = self._clock.now()
        return self._deadlines.allow_finishing(start, start + delay, time.monotonic())

    def _within_limits(self) -> bool:
        given_up = self._stall.given_up()
        if given_up and not self._gave_up:
            _log.warning("skipping %s, and time now follows the wall clock", given_up.limit)
        self._gave_up = given_up is not None
        return not self._gave_up

    async def _skip(self, delay: float) -> None:
        self._stall.count_timer()
        await self._advance(min(delay, _LONGEST_JUMP))
        self._calm_since = self._moved_at

    async def _advance(self, seconds: float) -> None:
        try:
            await self._driver.advance(seconds)
        finally:
            self._note_own_move()

    def _note_own_move(self) -> None:
        self._left_at, self._moved_at = self._clock.monotonic(), time.monotonic()

    def _notice_other_movers(self) -> None:
        """A test that moves the clock between its reads is not polling."""
        if self._clock.monotonic() != self._left_at:
            self._note_own_move()
            self._forget_polls()

    def _forget_polls(self) -> None:
        self._polls.clear()
        self._repeated_at = -math.inf

    def _on_change(self, kind: str, resource: Resource, old: Json | None, new: Json | None) -> None:
        if not self._is_work(resource):
            return
        self._stir()
        self._changes += 1
        self._changed_at = self._clock.monotonic()
        obj = new or old or {}
        self._deadlines.observe(resource, obj, gone=not new, now=self._calm_since)
        self._ends.observe(resource, obj, gone=not new)
        if kind == "ADDED" and not (resource == PODS and obj["metadata"].get("ownerReferences")):
            self._stall = self._driver.stall()  # New work starts a new wait.

    def _is_work(self, resource: Resource) -> bool:
        if resource in (JOBS, PODS) or resource.group == "apps":
            return True
        served = self._api.find(resource.group, resource.version, resource.plural)
        return served is not None and served.definition is not None

    def _stir(self) -> None:
        self._calm_since = time.monotonic()
        self._wake.set()


@asynccontextmanager
async def _at_most(seconds: float) -> AsyncIterator[None]:
    """A cluster that never comes to rest must still answer."""
    with suppress(TimeoutError, SpinError):
        async with asyncio.timeout(seconds):
            yield
