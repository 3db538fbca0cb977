"""Telling when every task is blocked, which is when virtual time may move."""

from __future__ import annotations

import asyncio
from collections import deque
from typing import Protocol

from jobcore_fake.time.errors import SpinError


class BusyObserver(Protocol):
    def still_busy(self) -> SpinError | None:
        """Called on each turn of a loop that has been busy for long. An error ends the wait."""

    def reset(self) -> None:
        """The loop has come to rest, or nobody is waiting for that any more."""


class IdleProbe:
    """A callback that reschedules itself until the loop has nothing else to run.

    It wakes one waiter at a time, so each finds the loop idle whatever the one before it did.
    """

    # Where the loop hides its queue, only tasks can be seen. Plain callbacks get this many turns.
    _QUIET_TURNS = 16
    _USUAL_TURNS = 100  # Most instants are over sooner, and cost the observer nothing.

    def __init__(self, max_turns: int) -> None:
        self.observer: BusyObserver | None = None
        self._max_turns = max_turns
        self._waiters: deque[asyncio.Future[None]] = deque()
        self._last_waiters: deque[asyncio.Future[None]] = deque()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._turns = self._quiet_turns = 0

    def wait(self, *, last: bool = False) -> asyncio.Future[None]:
        """With `last`, also wait until no other waiter is left who might move the clock."""
        loop = asyncio.get_running_loop()
        if self._loop is not loop:
            self._loop, self._waiters, self._last_waiters = loop, deque(), deque()
            self._start_over()
            loop.call_soon(self, loop)
        (self._last_waiters if last else self._waiters).append(waiter := loop.create_future())
        return waiter

    def __call__(self, loop: asyncio.AbstractEventLoop) -> None:
        waiters = _pending(self._waiters) or _pending(self._last_waiters)
        self._turns += 1
        if waiters and self._is_idle(loop):
            self._start_over()
            waiters.popleft().set_result(None)
        elif waiters and (error := self._spin_error(loop)):
            waiters.popleft().set_exception(error)
        if self._waiters or self._last_waiters:
            loop.call_soon(self, loop)
        else:
            self._start_over()
            self._loop = None

    def _start_over(self) -> None:
        if self.observer and self._turns > self._USUAL_TURNS:
            self.observer.reset()
        self._turns = self._quiet_turns = 0

    def _is_idle(self, loop: asyncio.AbstractEventLoop) -> bool:
        ready = getattr(loop, "_ready", None)
        if ready is None:
            self._quiet_turns = 0 if _runnable_tasks(loop) else self._quiet_turns + 1
            return self._quiet_turns >= self._QUIET_TURNS
        # Another clock's probe is not work. By index, since a thread may append meanwhile.
        for position in range(len(ready)):
            if not isinstance(ready[position]._callback, IdleProbe):
                return False
        return True

    def _spin_error(self, loop: asyncio.AbstractEventLoop) -> SpinError | None:
        if self._turns > self._max_turns:
            return SpinError(
                f"the event loop is still busy after {self._max_turns:,} turns at one virtual "
                f"instant: {busy_tasks(loop)} keeps running without waiting for the clock"
            )
        if self.observer and self._turns > self._USUAL_TURNS:
            return self.observer.still_busy()
        return None


def _pending(waiters: deque[asyncio.Future[None]]) -> deque[asyncio.Future[None]]:
    while waiters and waiters[0].done():
        waiters.popleft()
    return waiters


def busy_tasks(loop: asyncio.AbstractEventLoop) -> str:
    """The names of the tasks that are ready to run."""
    names = {getattr(task.get_coro(), "__qualname__", "?") for task in _runnable_tasks(loop)}
    return ", ".join(sorted(names)) or "a callback"


def _runnable_tasks(loop: asyncio.AbstractEventLoop) -> list[asyncio.Task[object]]:
    return [
        task
        for task in asyncio.all_tasks(loop)
        if (awaited := getattr(task, "_fut_waiter", None)) is None or awaited.done()
    ]
