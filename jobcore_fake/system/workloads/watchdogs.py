"""The clock of the cluster's own controllers, whose reconciles need no time limit."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from jobcore import Clock, Timer


class ClockWithoutWatchdogs(Clock):
    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def now(self) -> float:
        return self._clock.now()

    def monotonic(self) -> float:
        return self._clock.monotonic()

    def call_later(
        self, delay: float, callback: Callable[[], object], *, background: bool = False
    ) -> Timer:
        return self._clock.call_later(delay, callback, background=background)

    def timeout(self, delay: float, *, background: bool = False) -> Any:
        return nullcontext() if background else super().timeout(delay)
