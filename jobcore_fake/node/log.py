"""The output of one run of a container, and the ways to read it."""

from __future__ import annotations

import asyncio
import io
from collections.abc import AsyncGenerator, Callable
from typing import NamedTuple

from jobcore.model.wire import format_time, parse_time
from jobcore_fake.api import LogOptions

_LONGEST_LINE = 16 * 1024  # The container runtime splits a longer line.
_KEPT_BYTES = 10 * 1024 * 1024  # The kubelet rotates a log at this size.
_RECORD_OVERHEAD = 40  # Bytes charged for each write, which bounds a flood of short writes too.


class _Record(NamedTuple):
    """What one write completed: any number of lines, which are split only for a reader.

    Clients take a timestamp that they have seen for a line that they have seen, so each line has
    its own: a microsecond after the one before, at least.
    """

    first_stamp: int  # In microseconds since the epoch.
    data: bytes
    starts_line: bool

    def render(self, since: int, timestamps: bool) -> bytes:
        if since <= self.first_stamp and not timestamps:
            return self.data
        shown = []
        for stamp, line in enumerate(io.BytesIO(self.data), self.first_stamp):
            if stamp >= since:
                starts_line = self.starts_line or stamp > self.first_stamp
                shown.append(_format_stamp(stamp) + line if timestamps and starts_line else line)
        return b"".join(shown)


def _format_stamp(stamp: int) -> bytes:
    seconds, microseconds = divmod(stamp, 1_000_000)
    return f"{format_time(seconds)[:-1]}.{microseconds:06}000Z ".encode()


class Log:
    __slots__ = (
        "_closed",
        "_dropped",
        "_next_stamp",
        "_now",
        "_partial",
        "_readers",
        "_records",
        "_size",
    )

    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._records: list[_Record] = []
        self._readers: list[asyncio.Event] = []
        self._partial = b""
        self._size = self._dropped = self._next_stamp = 0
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
        return self._whole().decode(errors="replace")

    def tail(self, lines: int) -> bytes:
        return _last_lines(self._whole(), lines)

    async def read(self, options: LogOptions) -> AsyncGenerator[bytes, None]:
        since = round(parse_time(options.since_time) * 1e6) if options.since_time else 0
        allowance, tail, position = options.limit_bytes, options.tail_lines, 0
        self._readers.append(changed := asyncio.Event())
        try:
            while True:
                changed.clear()
                last = self._closed or not options.follow
                chunk = b"".join(
                    record.render(since, options.timestamps)
                    for record in self._records[max(position - self._dropped, 0) :]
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

    def _whole(self) -> bytes:
        return b"".join(record.data for record in self._records)

    def _append(self, data: bytes) -> None:
        if data:
            starts_line = not self._records or self._records[-1].data.endswith(b"\n")
            stamp = max(round(self._now() * 1e6), self._next_stamp)
            self._next_stamp = stamp + data.count(b"\n", 0, -1) + 1
            self._records.append(_Record(stamp, data, starts_line))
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
