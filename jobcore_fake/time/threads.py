"""Asking the operating system whether a client may still be at work."""

from __future__ import annotations

import os
import threading
from contextlib import suppress
from pathlib import Path

_AT_WORK = (b"R", b"D")  # Running or waiting for a core, and waiting for a disk.


def other_threads_are_at_work() -> bool:
    """Whether another thread of this process, or of a descendant, is not asleep. Linux only.

    On a busy machine, a client that says nothing may only be waiting for a core.
    """
    this_thread, processes = str(threading.get_native_id()), ["self"]
    while processes:
        for thread in _threads_of(processes.pop()):
            with suppress(OSError):  # The thread has ended.
                state = (thread / "stat").read_bytes().rpartition(b") ")[2][:1]
                if state in _AT_WORK and thread.name != this_thread:
                    return True
                processes += (thread / "children").read_text().split()
    return False


def _threads_of(process: str) -> list[Path]:
    folder = Path("/proc", process, "task")
    try:
        return [folder / name for name in os.listdir(folder)]
    except OSError:
        return []
