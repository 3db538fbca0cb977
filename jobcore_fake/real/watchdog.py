"""Interrupting a test that waits, in code of its own, for what real time will not bring."""

import asyncio
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from jobcore_fake.real.cluster import RealCluster
from jobcore_fake.real.errors import NeedsFake

_SIGNAL = signal.SIGURG  # It is ignored by default, and pytest-timeout has taken SIGALRM.
_BLOCKED = (
    "the cluster's event loop is blocked, and so its node runs no pod. Call a synchronous client "
    "through asyncio.to_thread, or use the jobcore_sync_cluster fixture"
)


@contextmanager
def interrupting(
    cluster: RealCluster, interrupt: Callable[[Exception], object], called_off: threading.Event
) -> Iterator[None]:
    """Call `interrupt` on the main thread, in the middle of whatever call blocks it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    errors: list[Exception] = []

    async def check() -> None:
        cluster._driver.check_absent_test()

    def watch() -> None:
        # It goes on after an interruption, which another task of the event loop may have caught.
        while not called_off.wait(1):
            asked = asyncio.run_coroutine_threadsafe(check(), cluster.loop)
            for _ in range(int(10 * cluster._longest_wait)):
                if asked.done() or called_off.wait(0.1):
                    break
            else:
                errors.append(RuntimeError(_BLOCKED))
            with suppress(TimeoutError):
                if isinstance(error := asked.exception(0), NeedsFake):
                    errors.append(error)
            if errors and not called_off.is_set():
                signal.pthread_kill(threading.main_thread().ident or 0, _SIGNAL)

    previous = signal.signal(_SIGNAL, lambda *_: errors and interrupt(errors.pop()))
    thread = threading.Thread(target=watch, name="jobcore watchdog", daemon=True)
    thread.start()
    try:
        yield
    finally:
        called_off.set()
        thread.join()
        signal.signal(_SIGNAL, previous)
