"""One run of a container, from its start to its exit, and the scripted steps that fill one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from jobcore.clock import Clock, Timer
from jobcore_fake.node.log import Log
from jobcore_fake.node.steps import (
    FOREVER,
    Logs,
    OutOfMemory,
    Run,
    Scripted,
    StartError,
)

SIGTERM_EXIT = 143
SIGKILL_EXIT = 137


class Execution:
    """Whatever plays the container calls `exit`, and sets `on_sigterm` and `on_exit`."""

    __slots__ = (
        "_clock",
        "_exited",
        "_timers",
        "exit_code",
        "finished_at",
        "id",
        "log",
        "message",
        "on_exit",
        "on_sigterm",
        "reason",
        "started_at",
    )

    def __init__(self, clock: Clock, container_id: str, exited: Callable[[], None]) -> None:
        self._clock = clock
        self._exited: Callable[[], None] | None = exited
        self._timers: list[Timer] = []
        self.id = container_id
        self.log = Log(clock)
        self.started_at = self.finished_at = clock.now()
        self.exit_code: int | None = None
        self.reason = self.message = ""
        self.on_sigterm: Callable[[], object] | None = None
        self.on_exit: Callable[[], object] | None = None

    def after(self, delay: float, action: Callable[[], object]) -> None:
        """Act after a delay, or at once if there is none, unless the container exits first."""
        if self.exit_code is not None:
            return
        if delay == 0:
            action()
        elif delay != FOREVER:
            self._timers.append(self._clock.call_later(delay, action))

    def terminate(self) -> None:
        handler, self.on_sigterm = self.on_sigterm, None
        if handler:
            handler()

    def exit(self, code: int, reason: str = "", message: str = "") -> None:
        exited, clean_up = self._exited, self.on_exit
        if exited is None:
            return
        self._exited = self.on_exit = self.on_sigterm = None
        self.exit_code, self.finished_at = code, self._clock.now()
        self.reason, self.message = reason or ("Error" if code else "Completed"), message
        while self._timers:
            self._timers.pop().cancel()
        self.log.close()
        if clean_up:
            clean_up()
        exited()

    def fail_to_start(self, message: str) -> None:
        self.exit(128, "StartError", message)


def play(step: Scripted, execution: Execution, evict: Callable[[str], None]) -> None:
    if isinstance(step, StartError):
        execution.fail_to_start(step.message)
        return
    if step.logs:
        _write_logs(step.logs, execution)
    if isinstance(step, Run):
        if step.on_sigterm is not None and step.duration:
            leave = partial(execution.exit, step.on_sigterm)
            execution.on_sigterm = partial(execution.after, step.shutdown, leave)
        execution.after(step.duration, partial(execution.exit, step.exit_code))
    elif isinstance(step, OutOfMemory):
        execution.after(step.after, partial(execution.exit, SIGKILL_EXIT, "OOMKilled"))
    else:
        execution.on_sigterm = partial(execution.exit, SIGTERM_EXIT)
        execution.after(step.after, partial(evict, step.by))


def _write_logs(logs: Logs, execution: Execution) -> None:
    for delay, text in logs.items() if isinstance(logs, Mapping) else ((0, logs),):
        data = text.encode(errors="backslashreplace") if isinstance(text, str) else text
        execution.after(delay, partial(execution.log.write, data.removesuffix(b"\n") + b"\n"))
