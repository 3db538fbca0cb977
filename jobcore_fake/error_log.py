"""Hearing the errors that reconcilers log, so that they fail the test.

A handler added with addHandler would let a test that quietens the log pass in silence: setLevel,
logging.disable and dictConfig all cut a handler off. So this module overrides two methods of that
one logger. The logger's settings still decide what the user's own handlers get.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from jobcore import Backend, BackendWrapper, Clock

_logger = logging.getLogger("jobcore.runtime.errors")
_listeners: list[tuple[Clock, Callable[[Exception], object]]] = []


@contextmanager
def listening_for_errors(clock: Clock, on_error: Callable[[Exception], object]) -> Iterator[None]:
    """Pass on each error of a reconciler whose Backend, or one inside it, has this clock."""
    _listeners.append(listener := (clock, on_error))
    try:
        yield
    finally:
        _listeners.remove(listener)


def _clocks_behind(backend: Backend) -> list[Clock]:
    """There are none for a process that has crashed.

    A crash cancels a process's tasks in any order. Until its own turn comes, a task may take
    another's cancellation for an error.
    """
    from jobcore_fake.faults.process_clock import ProcessClock  # Chaos imports the cluster.

    clocks = [backend.clock]
    while isinstance(backend, BackendWrapper):
        backend = backend.inner
        clocks.append(backend.clock)
    of_processes = [clock for clock in clocks if isinstance(clock, ProcessClock)]
    if any(clock.over for clock in of_processes):
        return []
    return [*clocks, *(clock.inner for clock in of_processes)]


def _handle(record: logging.LogRecord) -> None:
    error, backend = record.exc_info and record.exc_info[1], getattr(record, "backend", None)
    if isinstance(error, Exception) and backend:
        clocks = _clocks_behind(backend)
        for clock, on_error in [*_listeners]:  # A copy: each SyncFakeCluster has its own thread.
            if clock in clocks:
                on_error(error)
    if _is_enabled_by_user(record.levelno):
        type(_logger).handle(_logger, record)


def _is_enabled_for(level: int) -> bool:
    return bool(_listeners and level >= logging.ERROR) or _is_enabled_by_user(level)


def _is_enabled_by_user(level: int) -> bool:
    return type(_logger).isEnabledFor(_logger, level)


vars(_logger).update(isEnabledFor=_is_enabled_for, handle=_handle)
