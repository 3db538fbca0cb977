"""A work queue with client-go's guarantees, for one asyncio loop."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from typing import Generic, Protocol, TypeVar

from jobcore.backend import ApiError, BackendError
from jobcore.clock import Clock, SystemClock, Timer
from jobcore.runtime.queue.rate_limiters import ExponentialBackoff, MaxOf, RateLimiter, TokenBucket
from jobcore.runtime.service import is_cancellation

K = TypeVar("K", bound=Hashable)
logger = logging.getLogger(__name__)


class QueueShutDown(Exception):
    """The queue was shut down and holds no more keys. The worker should return."""


class QueueMetrics(Protocol):
    """Told of each step in a key's way through a queue."""

    def added(self, key: Hashable) -> None: ...
    def started(self, key: Hashable) -> None: ...
    def finished(self, key: Hashable) -> None: ...
    def retried(self, key: Hashable) -> None: ...


class WorkQueue(Generic[K]):
    """Keys come out in order, once however often they were added, and to one worker at a time."""

    def __init__(
        self,
        limiter: RateLimiter | None = None,
        *,
        clock: Clock | None = None,
        metrics: QueueMetrics | None = None,
    ) -> None:
        self._clock = clock or SystemClock()
        self._limiter = limiter or MaxOf(ExponentialBackoff(), TokenBucket(clock=self._clock))
        self._metrics = metrics
        self._ready: deque[K] = deque()
        self._dirty: set[K] = set()  # Added since their last run started.
        self._processing: set[K] = set()
        self._timers: dict[K, tuple[float, Timer]] = {}
        self._failures: dict[K, int] = {}
        self._getters: deque[asyncio.Future[None]] = deque()
        self._shut_down = False
        self._drained = asyncio.Event()

    def __len__(self) -> int:
        """The keys that a worker could take now."""
        return len(self._ready)

    def add(self, key: K) -> None:
        """Queue the key now. Its failure count and its timer stay as they are."""
        if key in self._dirty or self._shut_down:
            return
        self._dirty.add(key)
        if self._metrics:
            self._metrics.added(key)
        if key not in self._processing:
            self._ready.append(key)
            self._wake_a_getter()

    def add_after(self, key: K, delay: float, *, background: bool = False) -> None:
        """Add the key later. A key has one timer, and the earlier time wins."""
        if delay <= 0 or self._shut_down:
            self.add(key)
            return
        due = self._clock.monotonic() + delay
        if key not in self._timers or due < self._timers[key][0]:
            self.cancel_timer(key)
            timer = self._clock.call_later(
                delay, lambda: self._on_timer(key), background=background
            )
            self._timers[key] = due, timer

    def add_with_backoff(self, key: K, *, at_least: float = 0) -> None:
        """Count a failure of the key, and add it after the limiter's delay, or `at_least`."""
        self._failures[key] = self.failures(key) + 1
        if self._metrics:
            self._metrics.retried(key)
        self.add_after(key, max(at_least, self._limiter.delay(key)))

    def cancel_timer(self, key: K) -> None:
        """Drop the key's timer, if it has one."""
        if pending := self._timers.pop(key, None):
            pending[1].cancel()

    def failures(self, key: K) -> int:
        """How often the key was added with backoff since it was last forgotten."""
        return self._failures.get(key, 0)

    def forget(self, key: K) -> None:
        """Reset the key's failure count. Nothing else does."""
        self._failures.pop(key, None)
        self._limiter.forget(key)

    async def get(self) -> K:
        """Wait for a key, which is the caller's until `done`. Raises QueueShutDown at the end."""
        while not self._ready:
            if self._shut_down:
                raise QueueShutDown
            getter = asyncio.get_running_loop().create_future()
            self._getters.append(getter)
            try:
                await getter
            except asyncio.CancelledError:
                if getter in self._getters:
                    self._getters.remove(getter)
                elif self._ready:
                    self._wake_a_getter()  # Pass on the wake-up that this getter had been given.
                raise
        key = self._ready.popleft()
        self._dirty.remove(key)
        self._processing.add(key)
        if self._metrics:
            self._metrics.started(key)
        return key

    def done(self, key: K) -> None:
        """Give a key back. If it was added meanwhile, it joins the tail."""
        if key not in self._processing:
            raise ValueError(f"{key!r} is not being processed: call done() once for each get()")
        self._processing.remove(key)
        if self._metrics:
            self._metrics.finished(key)
        if key in self._dirty:
            self._ready.append(key)
            self._wake_a_getter()
        elif self._shut_down and not (self._ready or self._processing):
            self._drained.set()

    def shut_down(self) -> None:
        """Refuse new keys and drop the timers. Keys already added are still handed out."""
        self._shut_down = True
        for key in list(self._timers):
            self.cancel_timer(key)
        while self._getters:
            self._wake_a_getter()
        if not (self._ready or self._processing):
            self._drained.set()

    async def drain(self) -> None:
        """Shut down, and wait until the workers have finished every key that was added."""
        self.shut_down()
        await self._drained.wait()

    async def process(
        self,
        handle: Callable[[K], Awaitable[None]],
        *,
        workers: int = 1,
        slow_after: float | None = None,
        on_error: Callable[[K, BaseException], object] | None = None,
    ) -> None:
        """Call `handle` on keys until the queue is shut down and empty.

        A call that returns resets its key's failure count. A call that raises is retried with
        backoff, and its error is logged, or given to `on_error(key, error)` instead. A call that
        takes over `slow_after` seconds runs on, but another worker takes its place.
        """
        if workers < 1:
            raise ValueError(f"workers must be at least 1, not {workers}")

        async def work() -> None:
            replaced = False

            def replace() -> None:
                nonlocal replaced
                replaced = True
                group.create_task(work())

            with suppress(QueueShutDown):
                while not replaced:
                    key = await self.get()
                    timer = slow_after and self._clock.call_later(
                        slow_after, replace, background=True
                    )
                    try:
                        await self._attempt(handle, key, on_error or log_retry)
                    finally:
                        if timer:
                            timer.cancel()
                    if self._ready:
                        await asyncio.sleep(0)  # A handler that never waits must not hold the loop.

        async with asyncio.TaskGroup() as group:
            for _ in range(workers):
                group.create_task(work())

    def _abandon(self) -> None:
        """Shut down, and hand out no more keys."""
        self._ready.clear()
        self._dirty.clear()
        self.shut_down()

    async def _attempt(
        self,
        handle: Callable[[K], Awaitable[None]],
        key: K,
        on_error: Callable[[K, BaseException], object],
    ) -> None:
        try:
            await handle(key)
        except (Exception, asyncio.CancelledError) as error:
            if is_cancellation(error):
                raise
            on_error(key, error)
            asked = error.retry_after if isinstance(error, BackendError) else 0
            self.add_with_backoff(key, at_least=asked)
        else:
            self.forget(key)
        finally:
            self.done(key)

    def _on_timer(self, key: K) -> None:
        del self._timers[key]
        self.add(key)

    def _wake_a_getter(self) -> None:
        while self._getters:
            getter = self._getters.popleft()
            if not getter.done():
                getter.set_result(None)
                return


def log_retry(key: Hashable, error: BaseException) -> None:
    # A conflict only means that the cache was behind, which is routine.
    is_conflict = isinstance(error, ApiError) and error.reason == "Conflict"
    level = logging.INFO if is_conflict else logging.WARNING
    traceback = None if isinstance(error, BackendError) else error
    logger.log(level, "%s will be retried: %s", key, error, exc_info=traceback)
