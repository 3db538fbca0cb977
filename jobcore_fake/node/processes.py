"""A container's command as a local process, under a supervisor of its own."""

from __future__ import annotations

import asyncio
import json
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import cast

from jobcore.clock import Clock
from jobcore_fake.node.container import Container
from jobcore_fake.node.execution import SIGKILL_EXIT, Execution
from jobcore_fake.node.sandbox import Sandbox, WriteAccount
from jobcore_fake.node.steps import Exec
from jobcore_fake.time.clock import VirtualClock
from jobcore_fake.time.errors import SpinError

_SUPERVISOR = (sys.executable, "-I", "-S", str(Path(__file__).with_name("supervisor.py")))
_READ_PAUSE = 0.002


class Processes:
    """The real processes. A pod's containers may need each other, so they share one slot."""

    def __init__(self, clock: Clock, write_account: WriteAccount) -> None:
        self.write_account = write_account
        self._tasks: set[asyncio.Task[None]] = set()
        self._awaited: set[_SupervisedCommand] = set()
        self._throttle = _Throttle(clock)
        self._pods: Counter[str] = Counter()
        self._queue: dict[str, list[tuple[int, Callable[[], None]]]] = {}  # By pod UID.

    @property
    def busy(self) -> bool:
        """Whether a running process is expected to end. An endless one counts once stopping."""
        return bool(self._awaited)

    def has_room(self, pod_uid: str, concurrency: int) -> bool:
        return pod_uid in self._pods or len(self._pods) < concurrency

    def call_when_room(self, pod_uid: str, concurrency: int, retry: Callable[[], None]) -> None:
        self._queue.setdefault(pod_uid, []).append((concurrency, retry))

    def start(self, step: Exec, container: Container, execution: Execution, endless: bool) -> None:
        if not container.spec.get("command"):
            execution.fail_to_start("the container has no command, and its image is not used")
            return
        try:
            sandbox = Sandbox(container, self.write_account)
        except OSError as error:
            execution.fail_to_start(f"cannot prepare the container's files: {error}")
            return
        process = _SupervisedCommand(step, container, sandbox, execution, self._throttle)
        pod_uid = container.pod["metadata"]["uid"]
        takes_slot = container.pod["spec"]["restartPolicy"] != "Always"  # It would never be freed.

        def terminate() -> None:
            self._awaited.add(process)
            process.terminate()

        def kill() -> None:
            self._awaited.add(process)
            process.kill()

        async def run() -> None:
            try:
                await process.run()
            finally:
                sandbox.remove()
                self._awaited.discard(process)
                if takes_slot:
                    self._release(pod_uid)

        execution.on_sigterm, execution.on_exit = terminate, kill
        if not endless:
            self._awaited.add(process)
        if takes_slot:
            self._pods[pod_uid] += 1
        self._tasks.add(task := asyncio.create_task(run(), name=f"container {container.name}"))
        task.add_done_callback(self._tasks.discard)

    async def aclose(self) -> None:
        """Wait for the processes to go, once their executions have been ended."""
        self._queue.clear()
        if self._tasks:
            await asyncio.wait(self._tasks)
        await self._throttle.aclose()

    def _release(self, pod_uid: str) -> None:
        self._pods[pod_uid] -= 1
        if not self._pods[pod_uid]:
            del self._pods[pod_uid]
        while self._queue:
            first, retries = next(iter(self._queue.items()))
            if not all(self.has_room(first, concurrency) for concurrency, _ in retries):
                break
            del self._queue[first]
            for _, retry in retries:
                retry()


class _Throttle:
    """Pauses between reads of output. A flood would keep the loop busy and stop virtual time."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._paused: list[asyncio.ReadTransport] = []
        self._rest: asyncio.Task[None] | None = None

    def pause(self, pipe: asyncio.ReadTransport) -> None:
        pipe.pause_reading()
        self._paused.append(pipe)
        if self._rest:
            self._rest.cancel()
        self._rest = asyncio.create_task(self._resume_after_rest())

    async def aclose(self) -> None:
        if self._rest and self._rest.cancel():
            await asyncio.wait([self._rest])

    async def _resume_after_rest(self) -> None:
        if isinstance(self._clock, VirtualClock):
            with suppress(SpinError):
                await self._clock.settle()  # Wait until the readers of the output have handled it.
        await asyncio.sleep(_READ_PAUSE)
        while self._paused:
            self._paused.pop().resume_reading()


class _SupervisedCommand(asyncio.SubprocessProtocol):
    def __init__(
        self,
        step: Exec,
        container: Container,
        sandbox: Sandbox,
        execution: Execution,
        throttle: _Throttle,
    ) -> None:
        self._sandbox = sandbox
        self._execution = execution
        self._throttle = throttle
        self._echo = step.echo and partial(step.echo, container)
        self._unsent = json.dumps(sandbox.request()).encode() + b"\n"
        self._input: asyncio.WriteTransport | None = None
        self._complaint = b""
        self._gone = asyncio.Event()

    def terminate(self) -> None:
        if self._input is None:
            self._unsent += b"T"
        elif not self._input.is_closing():
            self._input.write(b"T")

    def kill(self) -> None:
        self._unsent = b""
        if self._input:
            self._input.close()

    async def run(self) -> None:
        try:
            # A new session keeps Ctrl-C from the command. We stop the command ourselves.
            transport, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: self, *_SUPERVISOR, start_new_session=True
            )
        except (OSError, NotImplementedError) as error:
            self._execution.fail_to_start(f"cannot start a process here: {error!r}")
            return
        self._input = cast("asyncio.WriteTransport", transport.get_pipe_transport(0))
        try:
            if self._unsent:
                self._input.write(self._unsent)
                await self._gone.wait()
        finally:
            # Closing the transport first would kill the supervisor and free its children.
            self.kill()
            await self._gone.wait()
            transport.close()
        code = transport.get_returncode()
        if self._complaint:
            self._execution.fail_to_start(self._complaint.decode(errors="replace").strip())
        else:
            code = SIGKILL_EXIT if code is None or code < 0 else code
            self._execution.exit(code, message=self._sandbox.termination_message())

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        pipes = cast("asyncio.SubprocessTransport", transport)
        self._output = cast("asyncio.ReadTransport", pipes.get_pipe_transport(1))

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 1:
            self._execution.log.write(data)
            try:
                if self._echo:
                    self._echo(data)
            finally:
                self._throttle.pause(self._output)
        else:
            self._complaint += data

    def connection_lost(self, exc: Exception | None) -> None:
        self._gone.set()
