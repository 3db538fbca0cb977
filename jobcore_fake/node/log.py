"""The output of one run of a container, and the ways to read it."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from typing import NamedTuple

from jobcore.clock import Clock
from jobcore.model.wire import format_time, parse_time
from jobcore_fake.api import LogOptions

_LONGEST_LINE = 16 * 1024  # The container runtime passes on a longer one in pieces.
_KEPT_BYTES = 10 * 1024 * 1024  # The kubelet rotates a log at this size.
_RECORD_OVERHEAD = 40  # Counted, so that a flood of short writes is bounded too.


class _Record(NamedTuple):
    """What one write completed: any number of lines, which are split only for a reader."""

    time: float
    data: bytes
    starts_line: bool

    def stamped(self) -> bytes:
        seconds, microseconds = divmod(round(self.time * 1e6), 1_000_000)
        stamp = f"{format_time(seconds)[:-1]}.{microseconds:06}000Z ".encode()
        body = self.data[:-1].replace(b"\n", b"\n" + stamp) + self.data[-1:]
        return stamp + body if self.starts_line else body


class Log:
    __slots__ = ("_clock", "_closed", "_dropped", "_partial", "_readers", "_records", "_size")

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._records: list[_Record] = []
        self._readers: list[asyncio.Event] = []
        self._partial = b""
        self._size = self._dropped = 0
        self._closed = False

    def write(self, data: bytes) -> None:
        if self._closed:
            return
        data = self._partial + data
        end = data.rfind(b"\n") + 1
        if len(data) - end >= _LONGEST_LINE:
            end = len(data)
        self._partial = data[end:]
        self._append(data[:end])

    def close(self) -> None:
        self._closed = True
        self._append(self._partial)

    def text(self) -> str:
        return b"".join(record.data for record in self._records).decode(errors="replace")

    async def read(self, options: LogOptions) -> AsyncGenerator[bytes, None]:
        since = parse_time(options.since_time) if options.since_time else 0.0
        allowance, tail, position = options.limit_bytes, options.tail_lines, 0
        self._readers.append(changed := asyncio.Event())
        try:
            while True:
                changed.clear()
                last = self._closed or not options.follow
                chunk = b"".join(
                    record.stamped() if options.timestamps else record.data
                    for record in self._records[max(position - self._dropped, 0) :]
                    if record.time >= since
                )
                position = self._dropped + len(self._records)
                if tail is not None:
                    chunk, tail = _last_lines(chunk, tail), None
                if chunk := chunk[:allowance]:
                    yield chunk
                if allowance is not None:
                    allowance -= len(chunk)
                if last or allowance == 0:
                    return
                await changed.wait()
        finally:
            self._readers.remove(changed)

    def _append(self, data: bytes) -> None:
        if data:
            starts_line = not self._records or self._records[-1].data.endswith(b"\n")
            self._records.append(_Record(self._clock.now(), data, starts_line))
            self._size += len(data) + _RECORD_OVERHEAD
        if self._size > _KEPT_BYTES:
            self._rotate()
        for reader in self._readers:
            reader.set()

    def _rotate(self) -> None:
        count = 0
        while self._size > _KEPT_BYTES // 2 and count < len(self._records) - 1:
            self._size -= len(self._records[count].data) + _RECORD_OVERHEAD
            count += 1
        del self._records[:count]
        self._dropped += count


def _last_lines(text: bytes, count: int) -> bytes:
    start = len(text)
    while start and count > 0:
        start, count = text.rfind(b"\n", 0, start - 1) + 1, count - 1
    return text[start:]
