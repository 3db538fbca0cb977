"""Copying the log of one container run to its file, over as many connections as that takes."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress

from jobcore.backend import ApiError, Backend, BackendError, TransportError
from jobcore.clock import Timer
from jobcore.model.resources import PODS
from jobcore.waiting.logs.cursor import Cursor, PlaceMissing
from jobcore.waiting.logs.files import LogFile
from jobcore.waiting.seen_pod import SeenPod

_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 5.0
_LONGEST_SILENCE = 10.0  # Of a log that should be ending, before it is opened again.
_REFUSALS = 3  # How often a node must answer without a finished run's log to be believed.
_POLLS_AT_ONCE = 16
_LOOKUPS_AT_ONCE = 8

_GONE = "the log was removed before it was read to its end"
_ROTATED = "the node rotated some lines away before they were read"


class Connections:
    """The limits on open requests. Runs that find no free stream take turns at short reads."""

    def __init__(self, backend: Backend, namespace: str, streams: int) -> None:
        self.backend = backend
        self.namespace = namespace
        self.streams = asyncio.Semaphore(streams)
        self.polls = asyncio.Semaphore(_POLLS_AT_ONCE)
        self._lookups = asyncio.Semaphore(_LOOKUPS_AT_ONCE)

    async def look_up(self, pod: str) -> SeenPod:
        async with self._lookups:
            return SeenPod.from_json(await self.backend.get(PODS, self.namespace, pod))


class _Refused(BackendError):
    """The node answered, but not with the log."""


class _CutShort(BackendError):
    """The connection closed in good order, but too soon."""


class _Superseded(BackendError):
    """The connection may carry the log of a later run, or of a later pod of the same name."""


class Copier:
    """Copies one run's log. `update` tells it of each change to the pod while `run` is at work."""

    def __init__(
        self, connections: Connections, pod: SeenPod, container: str, restart: int, file: LogFile
    ) -> None:
        self._connections = connections
        self._clock = connections.backend.clock
        self._pod = pod
        self._container = container
        self._restart = restart
        self._cursor = Cursor()
        self._pod_changed = asyncio.Event()
        self._on_end: Callable[[], None] | None = None
        self._restarted = False  # On the node, even if the pod's status does not say so yet.
        self._read_to_end = False
        self._failure = ""
        self.file = file
        self.ended = False

    def update(self, pod: SeenPod, *, ended: bool) -> None:
        self._pod = pod
        self._pod_changed.set()
        if ended and not self.ended:
            self.ended = True
            if self._on_end:
                self._on_end()

    @property
    def error(self) -> str:
        """Why the file may lack some output, were the copy to stop now."""
        if self._read_to_end and self.ended:
            return _ROTATED if self._cursor.skipped else ""
        if self._failure:
            return self._failure
        return "the wait ended before the log did" if self._which_log() else _GONE

    async def run(self) -> None:
        try:
            await self._copy_until_done()
            if self._read_to_end:
                self.file.finish()
        except OSError as error:
            self._read_to_end = False
            self._failure = (
                f"cannot write to {error.filename or 'the log folder'}: {error.strerror or error}"
            )

    async def _copy_until_done(self) -> None:
        """A connection can end early without an error, so two in a row must agree on the end."""
        pause, refusals, end = _FIRST_PAUSE, 0, None
        while self._which_log() and refusals < _REFUSALS:
            self._pod_changed.clear()
            size, ended = self.file.size, self.ended
            try:
                await self._copy_in_turn()
            except BackendError as error:
                code = error.code if isinstance(error, ApiError) else None
                self._failure, end = _GONE if code == 404 else str(error), None
                if code == 403:
                    return
                refusals += ended and (code in (400, 404) or isinstance(error, _Refused))
            else:
                self._failure = ""
                if ended and self.file.size == end:
                    return
                end = self.file.size if self._read_to_end else None
                if ended:
                    continue
            if self.file.size > size:
                pause, refusals = _FIRST_PAUSE, 0
            await self._pause(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)

    async def _pause(self, pause: float) -> None:
        """Wait for the pod to change, or for the time of the next read."""
        if self._connections.streams.locked() and not (self.ended or self._pod.summary.deleted):
            pause = _LONGEST_PAUSE
        with suppress(TimeoutError):
            async with self._clock.timeout(pause, background=not self.ended):
                await self._pod_changed.wait()

    def _which_log(self) -> str | None:
        return self._pod.log_of(self._container, self._restart)

    async def _copy_in_turn(self) -> None:
        """Wait for a free connection, then read from whichever of the two logs holds this run."""
        follow = not self.ended and not self._connections.streams.locked()
        async with self._connections.streams if follow else self._connections.polls:
            if self._which_log() == "current" and not self._restarted:
                with suppress(PlaceMissing):
                    await self._copy(follow=follow)
                    return
                # After an outage the node can be a restart ahead of the pod's status.
                with suppress(PlaceMissing, ApiError, _Refused, _CutShort):
                    await self._copy(previous=True)
                if self._cursor.caught_up:
                    self._restarted = True
            if log := self._which_log():
                previous = self._restarted or log == "previous"
                try:
                    await self._copy(previous=previous, follow=follow, may_skip=True)
                except PlaceMissing:
                    raise _Refused(_GONE) from None

    async def _copy(
        self, *, previous: bool = False, follow: bool = False, may_skip: bool = False
    ) -> None:
        """Read one connection to its end."""
        reaches_end, asked_for = follow or previous or self.ended, self._which_log()
        chunks = self._connections.backend.logs(
            self._connections.namespace,
            self._pod.summary.name,
            self._container,
            follow=follow and not previous,
            previous=previous,
            timestamps=True,
            since_time=self._cursor.reconnect(may_skip=may_skip),
        )
        async with aclosing(chunks), self._break_on_silence(follow) as expect_more:
            chunk = await anext(chunks, None)
            await self._check_same_run(asked_for)
            while chunk is not None:
                if output := self._cursor.feed(chunk):
                    self._read_to_end = False
                    self.file.append(output)
                expect_more()
                chunk = await anext(chunks, None)
        if self._cursor.cut_short:
            self._read_to_end = False
            raise _CutShort("the log was cut short")
        if self._cursor.complaint:
            raise _Refused(self._cursor.complaint)
        if not self._cursor.caught_up:
            raise PlaceMissing
        self._read_to_end = reaches_end

    async def _check_same_run(self, asked_for: str | None) -> None:
        """A log does not say whose it is, and the watch may be behind a restart or a new pod."""
        try:
            live = await self._connections.look_up(self._pod.summary.name)
        except BackendError:
            return  # If the pod has gone, this connection is the last chance.
        same_pod = live.summary.uid == self._pod.summary.uid
        if not same_pod or live.log_of(self._container, self._restart) != asked_for:
            raise _Superseded(_GONE)

    @asynccontextmanager
    async def _break_on_silence(self, follow: bool) -> AsyncIterator[Callable[[], None]]:
        """Break a connection that falls silent, unless it follows a live run, which may be."""
        timer: Timer | None = None

        def expect_more() -> None:
            nonlocal timer
            if timer:
                timer.cancel()
            if (self.ended or not follow) and not limit.expired():
                timer = self._clock.call_later(_LONGEST_SILENCE, lambda: limit.reschedule(0))

        try:
            async with asyncio.timeout(None) as limit:
                self._on_end = expect_more
                expect_more()
                yield expect_more
        except TimeoutError:
            raise TransportError("the log stopped arriving") from None
        finally:
            self._on_end = None
            if timer:
                timer.cancel()
