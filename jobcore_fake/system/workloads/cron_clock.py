"""The clock on which CronJobs wait for their next runs.

A CronJob always has a next run, which must not keep the cluster from being idle. Its timer is
therefore a background one, except while a test waits for something that a run may bring about.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from attrs import define

from jobcore import Clock, Timer
from jobcore_fake.system.workloads.watchdogs import ClockWithoutWatchdogs


@define(eq=False)
class _NextRun:
    due: float
    pending: dict[_NextRun, None]
    timer: Timer | None = None
    marker: Timer | None = None
    """A foreground timer at the same time, which does nothing but make a wait go on."""

    def cancel(self) -> None:
        self.pending.pop(self, None)
        for timer in filter(None, (self.timer, self.marker)):
            timer.cancel()


class CronClock(ClockWithoutWatchdogs):
    def __init__(self, clock: Clock) -> None:
        super().__init__(clock)
        self._pending: dict[_NextRun, None] = {}
        self._waits: list[Callable[[], object]] = []

    def call_later(
        self, delay: float, callback: Callable[[], object], *, background: bool = False
    ) -> Timer:
        def fire() -> None:
            run.cancel()
            callback()
            for on_run in self._waits:
                on_run()

        run = _NextRun(self.monotonic() + delay, self._pending)
        run.timer = super().call_later(delay, fire, background=True)
        self._pending[run] = None
        self._mark(run)
        return run

    @contextmanager
    def in_foreground(self, on_run: Callable[[], object]) -> Iterator[None]:
        """Let a wait go on to the next runs. `on_run` is called at each, and may raise."""
        self._waits.append(on_run)
        for run in self._pending:
            self._mark(run)
        try:
            yield
        finally:
            self._waits.remove(on_run)
            for run in self._pending:
                self._mark(run)

    def _mark(self, run: _NextRun) -> None:
        if run.marker:
            run.marker.cancel()
        if self._waits:
            run.marker = super().call_later(run.due - self.monotonic(), lambda: None)
