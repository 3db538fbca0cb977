"""Listening to the log for reconcilers' errors, as an error tracker such as Sentry would."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from jobcore import Clock

_logger = logging.getLogger("jobcore.runtime.errors")
_handlers: list[logging.Handler] = []


@contextmanager
def listening_for_errors(clock: Clock, on_error: Callable[[Exception], object]) -> Iterator[None]:
    """Pass on each error that is logged by a reconciler which runs on this clock."""
    _handlers.append(handler := _ErrorHandler(clock, on_error))
    try:
        yield
    finally:
        _handlers.remove(handler)


class _ErrorHandler(logging.Handler):
    def __init__(self, clock: Clock, on_error: Callable[[Exception], object]) -> None:
        super().__init__()
        self._clock, self._on_error = clock, on_error

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        if isinstance(error, Exception) and self._is_ours(getattr(record, "clock", None)):
            self._on_error(error)

    def _is_ours(self, clock: object) -> bool:
        from jobcore_fake.faults.process_clock import ProcessClock  # Chaos imports the cluster.

        if isinstance(clock, ProcessClock):
            # A crash cancels a process's tasks in any order. Until its own turn comes, a task may
            # take another's cancellation for an error.
            return not clock.over and self._is_ours(clock._clock)
        return clock is self._clock


def _is_enabled_for(level: int) -> bool:
    return bool(_handlers and level >= logging.ERROR) or _is_enabled_by_user(level)


def _handle(record: logging.LogRecord) -> None:
    for handler in [*_handlers]:  # A copy, since each SyncFakeCluster has a thread of its own.
        handler.handle(record)
    if _is_enabled_by_user(record.levelno):
        type(_logger).handle(_logger, record)


def _is_enabled_by_user(level: int) -> bool:
    return type(_logger).isEnabledFor(_logger, level)


# With addHandler, a test that quietens the log would pass in silence: setLevel, logging.disable and
# dictConfig all cut a handler off. These handlers come before the logger's settings, which still
# decide what the user's own handlers get.
vars(_logger).update(isEnabledFor=_is_enabled_for, handle=_handle)
