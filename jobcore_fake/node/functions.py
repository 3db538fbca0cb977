"""A Python function as a container: what it prints is the log, and what it returns the exit."""

from __future__ import annotations

import asyncio
import inspect
import io
import sys
import threading
import traceback
import types
from collections.abc import Awaitable, Callable, Generator, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

from jobcore_fake.node.container import Container
from jobcore_fake.node.execution import SIGTERM_EXIT, Execution, play
from jobcore_fake.node.log import Log
from jobcore_fake.node.steps import Function, Scripted


class Functions:
    """Calls functions, and keeps the tasks of the async ones."""

    def __init__(self, report: Callable[[BaseException], None]) -> None:
        self._report = report
        self.tasks: dict[asyncio.Task[None], None] = {}

    def start(
        self,
        function: Function,
        container: Container,
        execution: Execution,
        disrupt: Callable[[str], None],
    ) -> None:
        def finish(result: object) -> None:
            if isinstance(result, Scripted):
                play(result, execution, disrupt)
            elif result is None or (isinstance(result, int) and not isinstance(result, bool)):
                execution.exit((result or 0) % 256)
            else:
                allowed = "None, an exit code, or a step such as Run"
                self._report(TypeError(f"a container's function returns {allowed}, not {result!r}"))
                execution.exit(1)

        async def follow(awaitable: Awaitable[object]) -> None:
            # A task that is cancelled before its first turn would never run its handlers.
            unseen_sigterm = execution.on_sigterm is None
            execution.on_sigterm = execution.on_exit = task.cancel
            if unseen_sigterm:
                asyncio.get_running_loop().call_soon(task.cancel)
            try:
                result = await _printing_to(execution.log, awaitable)
            except BaseException as error:
                result = self._exit_code(error, execution.log)
            execution.on_sigterm = execution.on_exit = None
            finish(result)

        try:
            with _output_to(execution.log):
                result = function(container)
        except BaseException as error:
            result = self._exit_code(error, execution.log)
        if not inspect.isawaitable(result):
            finish(result)
            return
        execution.on_sigterm = lambda: None
        task = asyncio.create_task(follow(result), name=f"container {container.name}")
        self.tasks[task] = None
        task.add_done_callback(self.tasks.pop)

    async def aclose(self) -> None:
        # Cancel repeatedly: a function may catch a cancellation, as a process may catch a signal.
        for _ in range(100):
            if not self.tasks:
                return
            await asyncio.wait(self.tasks, timeout=0.01)
            for task in self.tasks:
                task.cancel()

    def _exit_code(self, error: BaseException, log: Log) -> int:
        """End as the interpreter would if this were its main program."""
        if isinstance(error, asyncio.CancelledError):
            return SIGTERM_EXIT
        if isinstance(error, SystemExit):
            if error.code is None or isinstance(error.code, int):
                return int(error.code or 0)
            text = f"{error.code}\n"
        else:
            text = "".join(traceback.format_exception(error))
            if not isinstance(error, Exception):  # Such as Ctrl-C, or pytest.fail.
                self._report(error)
        log.write(text.encode(errors="backslashreplace"))
        return 1


class _Output(io.TextIOBase):
    """Stands in for a standard stream. Other threads still reach the real one."""

    def __init__(self, log: Log, stream: TextIO) -> None:
        self._log, self._stream, self._thread = log, stream, threading.get_ident()

    def write(self, text: str) -> int:
        if threading.get_ident() != self._thread:
            return self._stream.write(text)
        self._log.write(text.encode(errors="backslashreplace"))
        return len(text)


@contextmanager
def _output_to(log: Log) -> Iterator[None]:
    with redirect_stdout(_Output(log, sys.stdout)), redirect_stderr(_Output(log, sys.stderr)):
        yield


@types.coroutine
def _printing_to(log: Log, awaitable: Awaitable[object]) -> Generator[Any, None, object]:
    """Await, with the standard streams redirected only while the awaitable itself runs."""
    turns = awaitable.__await__()
    thrown: BaseException | None = None
    while True:
        try:
            with _output_to(log):
                awaited = turns.throw(thrown) if thrown else turns.send(None)
        except StopIteration as stop:
            return stop.value
        try:
            thrown = None
            yield awaited
        except BaseException as error:
            thrown = error
