"""Stopping a program on a signal, by cancelling its main task once."""

import asyncio
import signal
from collections.abc import Iterator
from contextlib import contextmanager

_STOP = "stopped by a signal"


@contextmanager
def stopped_by(*signals: signal.Signals) -> Iterator[list[signal.Signals]]:
    """The first of these signals cancels the block, which then ends quietly.

    That signal is added to the list that the block is given.
    """
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    received: list[signal.Signals] = []

    def stop(cause: signal.Signals) -> None:
        if not received:  # A second cancellation would cut the lease's handover short.
            received.append(cause)
            task.cancel(_STOP)

    for each in signals:
        loop.add_signal_handler(each, stop, each)
    try:
        yield received
    except asyncio.CancelledError:
        if not received or task.uncancel():
            raise
    finally:
        for each in signals:
            loop.remove_signal_handler(each)


def is_stop_signal(error: asyncio.CancelledError) -> bool:
    """Whether `stopped_by` is what cancelled the task."""
    return error.args == (_STOP,)
