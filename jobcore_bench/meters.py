"""The instruments: on the controller's queue, on its requests, and on the CPU."""

from __future__ import annotations

import asyncio
import multiprocessing
import os
import time
import types
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Hashable, Sequence
from contextlib import aclosing, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from jobcore import Action, Backend, BackendWrapper, Call, Clock, Job, Timer, WatchEvent

T = TypeVar("T")

_RECONCILING: ContextVar[Hashable] = ContextVar("reconciling", default=None)
_CPU_AT_START: ContextVar[float | None] = ContextVar("cpu_at_start", default=None)
_MOST_TURNS = 10


def process_cpu() -> float:
    """Seconds used by all threads, by child processes that have ended, and by a process pool."""
    workers = multiprocessing.active_children()  # First, since it collects those that have ended.
    times = os.times()
    seconds = time.process_time() + times.children_user + times.children_system
    for worker in workers:
        with suppress(OSError):  # Only Linux has this file.
            fields = Path(f"/proc/{worker.pid}/stat").read_bytes().rpartition(b")")[2].split()
            seconds += sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return seconds


class QueueTimes:
    """How long each key waited, and how long each reconcile took. It serves as `Metrics`."""

    def __init__(self, now: Callable[[], float]) -> None:
        self.waits: list[float] = []
        self.reconciles: list[float] = []
        self._now = now
        self._added: dict[Hashable, float] = {}
        self._started: dict[Hashable, float] = {}

    @property
    def under_way(self) -> set[Hashable]:
        return set(self._started)

    def queue(self, name: str) -> QueueTimes:
        return self

    def added(self, key: Hashable) -> None:
        self._added.setdefault(key, self._now())

    def started(self, key: Hashable) -> None:
        _RECONCILING.set(key)
        _CPU_AT_START.set(time.thread_time())
        now = self._started[key] = self._now()
        self.waits.append(now - self._added.pop(key, now))

    def finished(self, key: Hashable) -> None:
        self.reconciles.append(self._now() - self._started.pop(key))

    def retried(self, key: Hashable) -> None: ...
    def synced(self, job: Job, actions: Sequence[Action], seconds: float, ok: bool) -> None: ...
    def job_changed(self, old: Job, new: Job) -> None: ...
    def pod_created(self, job: Job, ok: bool) -> None: ...


class CpuMeter:
    """The CPU time of some coroutines and callbacks, among the others on their event loop."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._is_counting = False

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        if self._is_counting:  # A virtual clock fires its timers inside a timed coroutine.
            return function(*arguments)
        self._is_counting, start = True, time.thread_time()
        try:
            return function(*arguments)
        finally:
            self.seconds += time.thread_time() - start
            self._is_counting = False

    async def timed(self, work: Coroutine[Any, Any, T]) -> T:
        return await self._stepped(work)

    @types.coroutine
    def _stepped(self, work: Coroutine[Any, Any, T]) -> Generator[Any, None, T]:
        """What `await work` does, with the clock read around each stretch that it runs."""
        error: BaseException | None = None
        while True:
            try:
                awaited = self.call(work.throw, error) if error else self.call(work.send, None)
            except StopIteration as stop:
                return stop.value  # type: ignore[no-any-return]
            try:
                error = yield awaited
            except BaseException as thrown:
                error = thrown


class MeteredClock(Clock):
    """The CPU time of its timers' callbacks is counted on `meter`."""

    def __init__(self, inner: Clock, meter: CpuMeter) -> None:
        self._inner, self._meter = inner, meter

    def now(self) -> float:
        return self._inner.now()

    def monotonic(self) -> float:
        return self._inner.monotonic()

    def call_later(
        self, delay: float, callback: Callable[[], object], *, background: bool = False
    ) -> Timer:
        metered = partial(self._meter.call, callback)
        return self._inner.call_later(delay, metered, background=background)


async def _let_fake_catch_up() -> None:
    """Give the fake a turn of the loop for each millisecond that this reconcile has computed.

    A real cluster works on meanwhile, and the next reconcile sees all its changes at once. The fake
    shares the controller's thread, and would deal them out over several costly reconciles.
    """
    if (start := _CPU_AT_START.get()) is not None:
        _CPU_AT_START.set(None)
        for _ in range(min(int(1000 * (time.thread_time() - start)), _MOST_TURNS)):
            await asyncio.sleep(0)


class MeteredBackend(BackendWrapper):
    """The controller's Backend. It counts writes, and adds `latency` to each round trip.

    With a `meter`, the CPU time that `inner` takes is counted there. `lets_fake_catch_up` is
    for a controller that may block the event loop.
    """

    def __init__(
        self, inner: Backend, latency: float, meter: CpuMeter | None, *, lets_fake_catch_up: bool
    ) -> None:
        super().__init__(inner)
        self.writes = 0
        # The requests that are waiting out the latency, each with the key whose reconcile sent it.
        self.delayed: dict[object, Hashable] = {}
        self._one_way, self._meter = latency / 2, meter
        self._lets_fake_catch_up = lets_fake_catch_up

    async def request(self, call: Call) -> Any:
        if call.resource is None:  # Asking for the server's time or version is no part of the work.
            return await super().request(call)
        self.writes += call.is_write
        if self._lets_fake_catch_up:
            await _let_fake_catch_up()
        if not self._one_way:
            return await self._timed(super().request(call))
        await self._travel()
        reply = await self._timed(super().request(call))
        await self._travel()
        return reply

    async def _travel(self) -> None:
        self.delayed[request := object()] = _RECONCILING.get()
        try:
            await self.clock.sleep(self._one_way)
        finally:
            del self.delayed[request]

    def _timed(self, work: Coroutine[Any, Any, T]) -> Coroutine[Any, Any, T]:
        return self._meter.timed(work) if self._meter else work

    def stream(self, call: Call) -> AsyncGenerator[Any, None]:
        events = super().stream(call)
        is_metered = call.verb == "watch" and (self._meter or self._one_way)
        return self._relayed(events) if is_metered else events

    async def _relayed(
        self, events: AsyncGenerator[WatchEvent, None]
    ) -> AsyncGenerator[WatchEvent, None]:
        """A task of its own reads ahead, so that events are delayed together and not in turn."""
        under_way: asyncio.Queue[tuple[float, WatchEvent] | None] = asyncio.Queue()

        async def read() -> None:
            async with aclosing(events):
                async for event in events:
                    under_way.put_nowait((self.clock.monotonic() + self._one_way, event))

        reader = asyncio.create_task(self._timed(reading := read()))
        reader.add_done_callback(lambda _: under_way.put_nowait(None))
        try:
            while sent := await under_way.get():
                if self._one_way and (delay := sent[0] - self.clock.monotonic()) > 0:
                    await self.clock.sleep(delay)
                yield sent[1]
            await reader
        finally:
            reader.cancel()
            await asyncio.gather(reader, return_exceptions=True)
            reading.close()
