"""One run of a container, from its start to its exit, and the scripted steps that fill one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from jobcore.clock import Timer
from jobcore.model.quantities import parse_quantity
from jobcore.model.wire import Json
from jobcore_fake.node.log import Log
from jobcore_fake.node.node import Node
from jobcore_fake.node.steps import (
    FOREVER,
    Logs,
    NodeDies,
    OutOfMemory,
    Run,
    Scripted,
    StartError,
    Unready,
)

SIGTERM_EXIT = 143
SIGKILL_EXIT = 137
NODE_DEATH = "node"  # The cause that NodeDies passes to `disrupt`. Evicted passes its `by`.
LONGEST_MESSAGE = 4096
_LINES_IN_MESSAGE, _LOG_BYTES_IN_MESSAGE = 80, 2048


class Execution:
    """Whatever plays the container calls `exit`, and sets `on_sigterm` and `on_exit`."""

    __slots__ = (
        "_changed",
        "_exited",
        "_log",
        "_node",
        "_timers",
        "exit_code",
        "finished_at",
        "id",
        "message",
        "on_exit",
        "on_sigterm",
        "ready",
        "reason",
        "spec",
        "started_at",
    )

    def __init__(
        self,
        node: Node,
        spec: Json,
        container_id: str,
        exited: Callable[[], None],
        changed: Callable[[], None],
    ) -> None:
        self._node = node
        self.spec = spec
        self._exited: Callable[[], None] | None = exited
        self._changed: Callable[[], None] | None = changed
        self._timers: tuple[Timer, ...] = ()
        self.id = container_id
        self._log: Log | None = None
        self.started_at = self.finished_at = node.now()
        self.exit_code: int | None = None
        self.ready = True
        self.reason = self.message = ""
        self.on_sigterm: Callable[[], object] | None = None
        self.on_exit: Callable[[], object] | None = None

    @property
    def log(self) -> Log:
        """Made on demand, since most scripted containers say nothing."""
        if self._log is None:
            self._log = Log(self._node.now)
            if self.exit_code is not None:
                self._log.close()
        return self._log

    def after(self, delay: float, action: Callable[[], object]) -> None:
        """Act after a delay, or at once if there is none, unless the container exits first."""
        if self.exit_code is not None:
            return
        if delay == 0:
            action()
        elif delay != FOREVER:
            self._timers += (self._node.clock.call_later(delay, action),)

    def set_ready(self, ready: bool) -> None:
        self.ready = ready
        if self._changed:
            self._changed()

    def terminate(self) -> None:
        handler, self.on_sigterm = self.on_sigterm, None
        if handler:
            handler()

    def exit(self, code: int, reason: str = "", message: str = "") -> None:
        exited, clean_up = self._exited, self.on_exit
        if exited is None:
            return
        self._exited = self._changed = self.on_exit = self.on_sigterm = None
        self.exit_code, self.finished_at = code, self._node.now()
        self.reason = reason or ("Error" if code else "Completed")
        for timer in self._timers:
            timer.cancel()
        self._timers = ()
        if self._log:
            self._log.close()
        self.message = message or (self._message_from_log() if code else "")
        if clean_up:
            clean_up()
        exited()

    def fail_to_start(self, message: str) -> None:
        self.exit(128, "StartError", message)

    def _message_from_log(self) -> str:
        if self.spec.get("terminationMessagePolicy") != "FallbackToLogsOnError":
            return ""
        return self.log.tail(_LINES_IN_MESSAGE)[-_LOG_BYTES_IN_MESSAGE:].decode(errors="replace")


def play(step: Scripted, execution: Execution, disrupt: Callable[[str], None]) -> None:
    """Make the container do as the step says."""
    if isinstance(step, StartError):
        execution.fail_to_start(step.message)
        return
    if isinstance(step, Run) and step.memory and _exceeds_limit(step.memory, execution.spec):
        step = OutOfMemory(min(step.duration, 1), step.logs)
    if step.logs:
        _write_logs(step.logs, execution)
    if isinstance(step, Run):
        message = step.termination_message and _end_of(step.termination_message)
        if step.on_sigterm is not None and step.duration:
            leave = partial(execution.exit, step.on_sigterm, "", message)
            execution.on_sigterm = partial(execution.after, step.shutdown, leave)
        execution.after(step.duration, partial(execution.exit, step.exit_code, "", message))
    elif isinstance(step, Unready):
        execution.on_sigterm = partial(execution.exit, SIGTERM_EXIT)
        execution.set_ready(False)
        execution.after(step.lasts, partial(execution.set_ready, True))
    elif isinstance(step, OutOfMemory):
        execution.after(step.after, partial(execution.exit, SIGKILL_EXIT, "OOMKilled"))
    else:
        execution.on_sigterm = partial(execution.exit, SIGTERM_EXIT)
        by = NODE_DEATH if isinstance(step, NodeDies) else step.by
        execution.after(step.after, partial(disrupt, by))


def _exceeds_limit(memory: str | int, spec: Json) -> bool:
    limit = ((spec.get("resources") or {}).get("limits") or {}).get("memory", 0)
    return 0 < parse_quantity(limit) < parse_quantity(memory)


def _end_of(message: str) -> str:
    return message.encode(errors="backslashreplace")[-LONGEST_MESSAGE:].decode(errors="replace")


def _write_logs(logs: Logs, execution: Execution) -> None:
    for delay, text in logs.items() if isinstance(logs, Mapping) else ((0, logs),):
        data = text.encode(errors="backslashreplace") if isinstance(text, str) else text
        execution.after(delay, partial(execution.log.write, data.removesuffix(b"\n") + b"\n"))
