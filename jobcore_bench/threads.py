"""Noticing work that a virtual clock cannot see, so that time is not skipped meanwhile."""

import asyncio
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_IDLE_FUNCTIONS = ("wait", "select", "_worker")  # Where the standard library parks a thread.


@contextmanager
def watching_threads() -> Iterator[Callable[[], bool]]:
    """Gives a test of whether an executor, or a thread that starts in the block, has work."""
    loop, older_threads = asyncio.get_running_loop(), set(threading.enumerate())
    run_in_executor = loop.run_in_executor
    calls: set[asyncio.Future[Any]] = set()

    def tracked(*arguments: Any) -> asyncio.Future[Any]:
        calls.add(call := run_in_executor(*arguments))
        call.add_done_callback(calls.discard)
        return call

    def is_busy() -> bool:
        idents = {thread.ident for thread in threading.enumerate() if thread not in older_threads}
        return bool(calls) or any(
            ident in idents and frame.f_code.co_name not in _IDLE_FUNCTIONS
            for ident, frame in sys._current_frames().items()
        )

    vars(loop)["run_in_executor"] = tracked
    try:
        yield is_busy
    finally:
        del vars(loop)["run_in_executor"]
