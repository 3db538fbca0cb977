"""A reply that goes on: a watch, or a followed log."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable
from contextlib import AbstractContextManager, aclosing, nullcontext, suppress

from jobcore.backend import TransportError

_BUFFER = 1024 * 1024
_log = logging.getLogger(__name__)


class StreamedBody:
    """Chunks from a source, gathered so that a reader on another thread gets many at a time.

    `timeout` is in real seconds. `waiting` is entered whenever the reader has caught up and
    wants more, which is what lets time skip ahead.
    """

    def __init__(
        self,
        source: AsyncGenerator[bytes, None],
        *,
        timeout: float | None = None,
        waiting: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        self._waiting = waiting
        self._buffer = bytearray()
        self._break: TransportError | None = None
        self._filled, self._drained = asyncio.Event(), asyncio.Event()
        self.task = asyncio.create_task(self._fill(source, timeout), name="jobcore stream")
        self.task.add_done_callback(lambda _: self._filled.set())

    async def read(self) -> bytes:
        """Everything that has come since the last read.

        At the end that is empty, or else a TransportError if the connection is to break.
        """
        if not self._buffer and not self.task.done():
            self._filled.clear()
            with self._waiting():
                await self._filled.wait()
        if self._break and not self._buffer:
            raise self._break
        chunk = bytes(self._buffer)
        self._buffer.clear()
        self._drained.set()
        return chunk

    def close(self) -> None:
        self.task.cancel()

    async def _fill(self, source: AsyncGenerator[bytes, None], timeout: float | None) -> None:
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout), aclosing(source):
                    async for chunk in source:
                        await self._put(chunk)
        except TransportError as error:
            self._break = error
        except Exception:
            _log.exception("a stream of the fake API server failed")

    async def _put(self, chunk: bytes) -> None:
        if chunk:
            self._buffer += chunk
            self._filled.set()
        if len(self._buffer) > _BUFFER:
            self._drained.clear()
            await self._drained.wait()
