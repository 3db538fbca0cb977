"""How `jobcore wait` shows progress: redrawn in place on a terminal, else a line per change."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TextIO

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from jobcore.cli import printable
from jobcore.model.wire import format_duration
from jobcore.waiting import JobSummary, PodSummary, Progress
from jobcore_k8s.commands.wait_report import job_line, pod_line, waiting_line

_PODS_SHOWN = 12
_COLOURS = {"Failed": "red", "Pending": "yellow", "Succeeded": "green"}
_SHOWN_FIRST = {"Failed": 0, "Pending": 1, "Running": 2}


@contextmanager
def show_progress(stream: TextIO) -> Iterator[Callable[[Progress], None]]:
    """A callback for `wait_for_job`. Warnings, and trouble with a watch, go to standard error."""
    console = Console(file=stream, markup=False, emoji=False, highlight=False)
    with ExitStack() as stack:
        view: _Lines | _Screen
        if stream.isatty() and console.is_interactive:
            view = _Screen()
            stack.enter_context(
                Live(view, console=console, transient=True, redirect_stderr=sys.stderr.isatty())
            )
        else:
            view = _Lines(stream)
        stack.enter_context(_watch_trouble_shown())

        def show(progress: Progress) -> None:
            if progress.warning:
                _warn(progress.warning)
            else:
                view.show(progress)

        yield show


class _Lines:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._started = time.monotonic()
        self._said: dict[str, str] = {}

    def show(self, progress: Progress) -> None:
        if progress.pod:
            self._say(progress.pod.uid, pod_line(progress.pod))
        else:
            self._say("job", job_line(progress.job))
            self._say("waiting", progress.job.waiting and waiting_line(progress.job))

    def _say(self, subject: str, line: str) -> None:
        if line and line != self._said.get(subject):
            print(f"{_since(self._started):>7}  {line}", file=self._stream, flush=True)
        self._said[subject] = line


class _Screen:
    """Rich draws this from a thread of its own. Only Text is used, which holds no markup."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._job: JobSummary | None = None
        self._pods: dict[str, PodSummary] = {}

    def show(self, progress: Progress) -> None:
        self._job = progress.job
        if progress.pod:
            self._pods[progress.pod.uid] = progress.pod

    def __rich__(self) -> RenderableType:
        job = self._job
        if job is None:
            return Text()
        parts: list[RenderableType] = [
            Text(f"{_since(self._started)}  {job_line(job)}", "bold"),
            ProgressBar(total=job.completions, completed=job.succeeded, width=40),
            Text(),  # The bar does not end its own line.
        ]
        if job.waiting:
            parts.append(Text(waiting_line(job), "yellow"))
        pods = sorted(self._pods.copy().values(), key=lambda pod: _SHOWN_FIRST.get(pod.phase, 3))
        for pod in pods[:_PODS_SHOWN]:
            parts.append(Text(pod_line(pod), _COLOURS.get(pod.phase, ""), no_wrap=True))
        if len(pods) > _PODS_SHOWN:
            parts.append(Text(f"and {len(pods) - _PODS_SHOWN} more pods", "dim"))
        return Group(*parts)


class _WarnOnce(logging.Handler):
    """Shows a warning only once, since an outage makes every retry log the same words."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if message not in self._said:
            self._said.add(message)
            _warn(f"{message}; still waiting")


@contextmanager
def _watch_trouble_shown() -> Iterator[None]:
    logger, handler = logging.getLogger("jobcore.runtime"), _WarnOnce()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def _warn(message: str) -> None:
    print(f"jobcore wait: {printable(message)}", file=sys.stderr, flush=True)


def _since(started: float) -> str:
    return format_duration(int(time.monotonic() - started))
