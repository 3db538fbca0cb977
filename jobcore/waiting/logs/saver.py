"""Saving the logs of all of a Job's pods: one copier for each container run."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from attrs import evolve

from jobcore.runtime.service import Service
from jobcore.waiting.logs.copier import Connections, Copier
from jobcore.waiting.logs.files import LogFolder
from jobcore.waiting.seen_pod import UNKNOWN_CONTAINER, SeenPod
from jobcore.waiting.summaries import PodSummary

_GRACE_PERIOD = 30.0  # Kubernetes' default: a deleted pod may write for this long.

_Run = tuple[str, str, int]  # Pod UID, container, restart.


class LogSaver(Service):
    """Leaving it ends every copy. `on_problem(pod, error)` hears of a log that cannot be saved."""

    def __init__(
        self,
        connections: Connections,
        folder: LogFolder,
        on_problem: Callable[[str, str], None],
        on_crash: Callable[[Exception], None],
    ) -> None:
        self._connections = connections
        self._folder = folder
        self._on_problem = on_problem
        self._on_crash = on_crash
        self._copiers: dict[_Run, Copier] = {}
        self._tasks: dict[_Run, asyncio.Task[None]] = {}
        self._saved: dict[_Run, tuple[Path | None, str]] = {}
        self._idle = asyncio.Event()
        self._idle.set()

    def update(self, pod: SeenPod) -> None:
        over = pod.gone or pod.summary.phase in ("Succeeded", "Failed")
        for run in pod.summary.runs:
            key = pod.summary.uid, run.container, run.restart
            if key not in self._copiers:
                if key in self._saved or run.reason == UNKNOWN_CONTAINER:
                    continue
                file = self._folder.file_for(pod.summary.name, run.container, run.restart)
                copier = Copier(self._connections, pod, run.container, run.restart, file)
                self._copiers[key] = copier
                self._tasks[key] = asyncio.create_task(self._copy(key, pod.summary.name))
                self._idle.clear()
            self._copiers[key].update(pod, ended=run.ended or over)

    async def drain(self) -> None:
        """Wait for the copies to end, for as long as those of finished runs get anywhere.

        Output from a run that is still going does not count: it might never stop.
        """
        before = None
        while (progress := self._progress()) != before:
            before = progress
            try:
                async with self._connections.backend.clock.timeout(_GRACE_PERIOD):
                    await self._idle.wait()
            except TimeoutError:
                continue
            return

    def with_logs(self, pod: PodSummary) -> PodSummary:
        """The pod with what became of each log, once the saver has been left."""
        runs = []
        for run in pod.runs:
            log, error = self._saved.get((pod.uid, run.container, run.restart), (None, ""))
            runs.append(evolve(run, log=log, log_error=error))
        return evolve(pod, runs=tuple(runs))

    def _progress(self) -> tuple[int, int]:
        ended = (copier for copier in self._copiers.values() if copier.ended)
        return len(self._saved), sum(copier.file.size for copier in ended)

    async def _copy(self, key: _Run, pod: str) -> None:
        try:
            await self._copiers[key].run()
        except Exception as error:
            self._on_crash(error)
        if problem := self._retire(key):
            self._on_problem(pod, problem)

    def _retire(self, key: _Run) -> str:
        copier = self._copiers.pop(key)
        del self._tasks[key]
        self._saved[key] = copier.file.path, copier.error
        if not self._copiers:
            self._idle.set()
        return copier.error

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            for task in self._tasks.values():
                task.cancel()
            await asyncio.gather(*self._tasks.values(), return_exceptions=True)
            for key in [*self._copiers]:
                self._retire(key)
