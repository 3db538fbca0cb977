"""A controller's process, which can crash or be paused, and is restarted as a pod would be."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeAlias

from jobcore import Backend, BackendError
from jobcore_fake.faults.backend import FaultyBackend
from jobcore_fake.faults.injector import FaultInjector, FaultTarget
from jobcore_fake.faults.process_clock import ProcessClock
from jobcore_fake.faults.values import Fault, Injection, require_seconds

Main: TypeAlias = Callable[[Backend], Awaitable[object]]

_RESTART_SECONDS = 1.0
# Leader election runs on background timers, which leave a cluster looking idle. After a crash, a
# timer of this length keeps time moving until the dead leader's Lease has expired.
_ELECTION_SECONDS = 60


class Process:
    """Made by `Chaos.start`. `starts` counts how often its function has been called."""

    def __init__(self, injector: FaultInjector, backend: Backend, main: Main, name: str) -> None:
        self.name = name
        self.starts = 0
        self._injector = injector
        self._backend = backend
        self._clock = injector.api.clock
        self._main = main
        self._own_clock = self._new_clock()
        self._running: asyncio.Future[object] | None = None
        self._down_for: float | None = None
        self._election = self._clock.call_later(0, lambda: None)
        self._supervisor = asyncio.create_task(self._supervise(), name=name)

    def crash(self, seconds: float = _RESTART_SECONDS) -> None:
        """Kill the process before it can make another request, and restart it `seconds` later."""
        if self._supervisor.done():
            raise RuntimeError(f"cannot inject a crash: {self.name} has ended")
        self._record("crash_before", seconds)
        self._crash(seconds)

    def pause(self, seconds: float) -> None:
        """Freeze the process's requests, watches and timers, as SIGSTOP would."""
        if self._own_clock.over:
            raise RuntimeError(f"cannot inject pause: {self.name} is not running")
        self._record("pause", seconds)
        self._own_clock.pause(seconds)

    def _new_clock(self) -> ProcessClock:
        return ProcessClock(self._clock, self._injector.schedule.seed)

    def _record(self, fault: Fault, seconds: float) -> None:
        require_seconds("seconds", seconds)
        injection = Injection(self._clock.monotonic(), fault, self.name, seconds=seconds)
        self._injector.schedule.record(injection)

    def _crash(self, seconds: float) -> None:
        self._down_for = seconds
        self._own_clock.end()
        if self._running:
            self._running.cancel()

    async def _supervise(self) -> None:
        try:
            while (down_for := self._down_for or await self._run_once()) is not None:
                self._election.cancel()
                self._election = self._clock.call_later(down_for + _ELECTION_SECONDS, lambda: None)
                await self._clock.sleep(down_for)
                self._own_clock, self._down_for = self._new_clock(), None
        finally:
            self._election.cancel()
            self._crash(0)
            if self._running:
                await asyncio.wait([self._running])

    async def _run_once(self) -> float | None:
        """Run the function once. Returns the seconds until its restart, or None if it is done."""
        client = FaultTarget(self.name, self._own_clock, self._crash, restarted=self.starts > 0)
        backend = FaultyBackend(self._backend, self._injector, client)
        self.starts += 1
        self._running = running = asyncio.ensure_future(self._main(backend))
        await asyncio.wait([running])
        self._own_clock.end()
        error = None if running.cancelled() else running.exception()
        if error and self._down_for is None and not _is_from_backend(error):
            raise error
        return self._down_for or (_RESTART_SECONDS if error else None)


def _is_from_backend(error: BaseException) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return all(map(_is_from_backend, error.exceptions))
    return isinstance(error, BackendError)
