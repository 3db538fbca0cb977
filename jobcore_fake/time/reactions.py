"""Real time for HTTP clients to react, during a test's wait.

No client says when it has finished reacting. A wait therefore pauses until the clients have been
quiet for a while: nothing was sent to them, they asked for nothing new, and none was at work.
"""

from __future__ import annotations

import asyncio
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from attrs import frozen

from jobcore_fake.time.polls import READS_TO_POLL
from jobcore_fake.time.threads import other_threads_are_at_work


@frozen
class _Pause:
    """Real seconds. `longest` ends the pause for clients that are never quiet."""

    quiet: float
    longest: float


_FULL = _Pause(quiet=0.25, longest=10)
_BRIEF = _Pause(quiet=0.02, longest=0.2)
_QUIET_WITH_NO_WATCH = 0.5  # Enough to notice a client that is still starting.
_LAST_PAUSE_STRETCH = 6

# A wait through many states must not crawl. Its pauses are brief once this allowance is used up.
_ALLOWANCE = 100
_COST_IF_ANSWERED, _COST_IF_IGNORED = 1, 10

_SLICE = 0.01
_LONGEST_SLICE = 0.1  # If the whole machine has stalled, its clients have too.
_TURNS_FOR_READS = 20  # A client that polls without sleeping always has a read under way.
_BLOCKED_CONDITION = 2.0  # A condition that takes this long is waiting for time to pass.


class ClientActivity:
    """What a cluster's servers tell its waits. Only `servers` may be changed from other threads."""

    def __init__(self) -> None:
        self.servers: set[object] = set()
        self.has_streamed = False
        self.reads_under_way = 0
        self.quiet_for = math.inf
        """Counted only during pauses, where it can be checked that no client is at work."""
        self.wait_ended_at = -math.inf
        self._counted_until = 0.0
        self._waits: list[ReactionTime] = []

    @property
    def wait_has_the_clock(self) -> bool:
        """Whether a test's wait is moving time, so that clients should not move it too."""
        return any(not wait.is_blocked for wait in self._waits)

    def note_stream(self) -> None:
        """A watch or followed log has opened, has carried news, or has ended."""
        self.has_streamed, self.quiet_for = True, 0
        for wait in self._waits:
            wait.reads.clear()

    def note_request(self, target: str, *, is_write: bool) -> None:
        for wait in self._waits:
            if wait.is_reaction(target, is_write=is_write):
                self.quiet_for = 0

    @contextmanager
    def answering_read(self) -> Iterator[None]:
        self.reads_under_way += 1
        try:
            yield
        finally:
            self.reads_under_way -= 1

    @contextmanager
    def during_wait(self, seconds: float) -> Iterator[ReactionTime]:
        """A wait of so many virtual seconds asks for no more real seconds of quiet than that."""
        self._waits.append(wait := ReactionTime(self, seconds))
        try:
            yield wait
        finally:
            self._waits.remove(wait)
            self.wait_ended_at = time.monotonic()

    async def sleep_a_slice(self) -> float:
        """Returns the real seconds that count as having passed since the last slice."""
        await asyncio.sleep(_SLICE)
        now = time.monotonic()
        elapsed, self._counted_until = min(now - self._counted_until, _LONGEST_SLICE), now
        if not other_threads_are_at_work():
            self.quiet_for += elapsed
        return elapsed

    def begin_pause(self) -> None:
        self._counted_until = time.monotonic()


class ReactionTime:
    """The pauses of one wait.

    Each `pause_` method sleeps for a slice and returns True, or returns False if the clients have
    had their chance. Between slices the caller can look at the cluster again.
    """

    def __init__(self, clients: ClientActivity, most_quiet: float) -> None:
        self.reads: Counter[str] = Counter()
        self._clients = clients
        self._most_quiet = most_quiet
        self._allowance = _ALLOWANCE
        self._asking_since: float | None = None
        # Since time last moved
        self._paused_for: dict[_Pause, float] = {}
        self._turns_for_reads = 0
        self._was_answered = False

    @property
    def is_blocked(self) -> bool:
        since = self._asking_since
        return since is not None and time.monotonic() - since >= _BLOCKED_CONDITION

    async def ask(self, condition: Callable[[], Awaitable[bool]]) -> bool:
        self._asking_since = time.monotonic()
        try:
            return await condition()
        finally:
            self._asking_since = None

    def is_reaction(self, target: str, *, is_write: bool) -> bool:
        """A poll is no reaction, and neither is a read by the wait's own condition."""
        if is_write:
            self._was_answered = True
            self.reads.clear()
            return True
        if self._asking_since is not None:
            return False
        self.reads[target] += 1
        return self.reads[target] < READS_TO_POLL

    async def pause_before_moving(self) -> bool:
        if not self._clients.servers:
            return False
        if await self._pause(_FULL if self._allowance > 0 else _BRIEF):
            return True
        if self._clients.reads_under_way and self._turns_for_reads < _TURNS_FOR_READS:
            self._turns_for_reads += 1  # The read is answered when the caller next settles.
            return True
        return False

    async def pause_before_returning(self) -> bool:
        return await self._pause(_FULL)

    async def pause_before_giving_up(self, seconds: float) -> bool:
        quiet = seconds if self._clients.has_streamed else _QUIET_WITH_NO_WATCH
        pause = _Pause(quiet, _LAST_PAUSE_STRETCH * seconds)
        if self._clients.servers and pause not in self._paused_for:
            self._clients.quiet_for = 0
        return await self._pause(pause)

    def note_move(self) -> None:
        if (paused_for := self._paused_for.get(_FULL, 0)) >= _FULL.longest:
            self._allowance = 0
        elif paused_for:
            self._allowance -= _COST_IF_ANSWERED if self._was_answered else _COST_IF_IGNORED
        self._paused_for, self._turns_for_reads, self._was_answered = {}, 0, False

    async def _pause(self, pause: _Pause) -> bool:
        clients, quiet = self._clients, min(pause.quiet, self._most_quiet)
        if not clients.servers or clients.quiet_for >= quiet:
            return False
        if pause not in self._paused_for:
            self._paused_for[pause] = 0
            clients.begin_pause()
        if self._paused_for[pause] >= pause.longest:
            clients.quiet_for = quiet
            return False
        self._paused_for[pause] += await clients.sleep_a_slice()
        return True
