"""Stopping a program on a signal, by cancelling its main task once."""

import asyncio
import signal
from collections.abc import Iterator
from contextlib import contextmanager


class StopSignal:
    """Inside `handled()`, the first signal cancels the task, and the block ends quietly."""

    def __init__(self, *signals: signal.Signals) -> None:
        task = asyncio.current_task()
        assert task
        self._task, self._signals = task, signals
        self._received = self._pending = False

    @contextmanager
    def handled(self) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        for each in self._signals:
            loop.add_signal_handler(each, self._receive)
        try:
            with self.absorbed():
                yield
        finally:
            for each in self._signals:
                loop.remove_signal_handler(each)

    @contextmanager
    def absorbed(self) -> Iterator[None]:
        """End only this inner block, so that those around it are left as after a normal end."""
        try:
            yield
        except asyncio.CancelledError:
            if not self._pending:
                raise
            self._pending = False
            if self._task.uncancel():
                raise

    def _receive(self) -> None:
        if not self._received:  # A second cancellation would cut the lease's handover short.
            self._received = self._pending = True
            self._task.cancel()
