"""The output of one run of a container, and the ways to read it."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from typing import NamedTuple

from jobcore.clock import Clock
from jobcore.model.wire import format_time, parse_time
from jobcore_fake.api import LogOptions

_LONGEST_RECORD = 16 * 1024  # The container runtime passes on a longer line in pieces.
_KEPT_BYTES = 10 * 1024 * 1024  # The kubelet rotates a log at this size.
_RECORD_OVERHEAD = 40  # What a real log file spends on each record.


class _Record(NamedTuple):
    time: float
    data: bytes
    starts_line: bool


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
        *lines, self._partial = (self._partial + data).split(b"\n")
        pieces = [line + b"\n" for line in lines]
        if len(self._partial) >= _LONGEST_RECORD:
            pieces.append(self._partial)
            self._partial = b""
        self._append(pieces)

    def close(self) -> None:
        self._closed = True
        if self._partial or self._readers:
            self._append([self._partial] if self._partial else [])
            self._partial = b""

    def text(self) -> str:
        return b"".join(record.data for record in self._records).decode(errors="replace")

    async def read(self, options: LogOptions) -> AsyncGenerator[bytes, None]:
        since = parse_time(options.since_time) if options.since_time else 0.0
        allowance = options.limit_bytes
        position = self._dropped + self._start_of_tail(options.tail_lines)
        self._readers.append(changed := asyncio.Event())
        try:
            while True:
                changed.clear()
                last = self._closed or not options.follow
                records = self._records[max(position - self._dropped, 0) :]
                position = self._dropped + len(self._records)
                chunk = b"".join(
                    _stamp(time) + data if options.timestamps and starts_line else data
                    for time, data, starts_line in records
                    if time >= since
                )[:allowance]
                if chunk:
                    yield chunk
                if allowance is not None:
                    allowance -= len(chunk)
                if last or allowance == 0:
                    return
                await changed.wait()
        finally:
            self._readers.remove(changed)

    def _append(self, pieces: list[bytes]) -> None:
        records, now = self._records, self._clock.now()
        for data in pieces:
            records.append(_Record(now, data, not records or records[-1].data.endswith(b"\n")))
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

    def _start_of_tail(self, lines: int | None) -> int:
        if lines is None:
            return 0
        position = len(self._records)
        while position and lines > 0:
            position -= 1
            lines -= self._records[position].starts_line
        return position


def _stamp(time: float) -> bytes:
    seconds, microseconds = divmod(round(time * 1e6), 1_000_000)
    return f"{format_time(seconds)[:-1]}.{microseconds:06}000Z ".encode()
