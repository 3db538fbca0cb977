"""Stopping a program on a signal, by cancelling its main task once."""

import asyncio
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def stopped_by(
    *signals: signal.Signals, before: Callable[[], None] | None = None
) -> Iterator[None]:
    """The first of these signals calls `before` and cancels the block, which then ends quietly."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    received = False

    def stop() -> None:
        nonlocal received
        if not received:  # A second cancellation would cut the lease's handover short.
            received = True
            if before:
                before()
            task.cancel()

    for each in signals:
        loop.add_signal_handler(each, stop)
    try:
        yield
    except asyncio.CancelledError:
        if not received or task.uncancel():
            raise
    finally:
        for each in signals:
            loop.remove_signal_handler(each)
