"""A place in a container's log that outlasts connections. Nothing here does I/O.

A log is read with a timestamp before each line, and can be reopened only at a whole second.
Timestamps repeat, and fall a little where standard output and standard error meet. So the place is
the first line with the newest timestamp, and the number of bytes read from there on.
"""

import re
from functools import lru_cache

from jobcore.model.wire import format_time, parse_time

_STAMP = re.compile(rb"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d) ")
_LONGEST_STAMP = len("2006-01-02T15:04:05.999999999+07:00 ")
_LONGEST_COMPLAINT = 500
_SECOND = 10**9
_DISORDER = _SECOND // 4  # How much older than the place a line after it may be.


class PlaceMissing(Exception):
    """The log goes on from later than the place: it was rotated, or is another run's."""


class Cursor:
    """Turns the chunks of successive connections into the container's output, each byte once."""

    def __init__(self) -> None:
        self._newest: int | None = None
        self._read_from_newest = 0
        self._oldest_from_newest = 0
        self.skipped = False
        self.reconnect()

    def reconnect(self, *, may_skip: bool = False) -> str | None:
        """Start on a new connection, and return the sinceTime to open it with."""
        self._may_skip = may_skip
        self._seeking = self._newest is not None
        self._repeated = self._read_from_newest
        self._heard = False
        self._head = b""
        self._in_line = False
        self._stamped = True
        self._unstamped = b""
        if self._newest is None:
            return None
        return format_time(max(0, self._oldest_from_newest - _DISORDER) // _SECOND)

    @property
    def caught_up(self) -> bool:
        """Whether this connection has repeated all that was read before it."""
        return not self._seeking and not self._repeated

    @property
    def cut_short(self) -> bool:
        """Whether this connection, were it to end now, has provably not sent the whole log."""
        return self._head[:1].isdigit() or (self._heard and not self.caught_up)

    @property
    def complaint(self) -> str:
        """Closing text with no timestamp, which is how a kubelet fails once it has sent 200."""
        return (self._unstamped + self._head).decode(errors="replace").strip()

    def feed(self, chunk: bytes) -> bytes:
        """The output in this chunk that no earlier chunk held, without its timestamps."""
        data, self._head = self._head + chunk, b""
        fresh: list[bytes] = []
        start = 0
        while start < len(data):
            stop = data.find(b"\n", start) + 1 or len(data)
            line_ends = data[stop - 1 : stop] == b"\n"
            if not self._in_line:
                if stamp := _STAMP.match(data, start):
                    self._begin_line(_nanoseconds(*stamp.groups()))
                    start = stamp.end()
                elif not line_ends and stop - start < _LONGEST_STAMP:
                    self._head = data[start:]
                    break
                self._stamped = bool(stamp)
            if self._stamped:
                fresh.append(self._unseen(data[start:stop]))
            else:
                # Or the tail of a long line that began before sinceTime, if a stamped line follows.
                self._unstamped = (self._unstamped + data[start:stop])[:_LONGEST_COMPLAINT]
            self._in_line = not line_ends
            start = stop
        return b"".join(fresh)

    def _begin_line(self, time: int) -> None:
        self._heard, self._unstamped = True, b""
        if self._newest is None or time > self._newest:
            if not self.caught_up:
                if not self._may_skip:
                    raise PlaceMissing
                self.skipped = True
            self._newest = self._oldest_from_newest = time
            self._read_from_newest = self._repeated = 0
        if time == self._newest:
            self._seeking = False
        elif not self._seeking:
            self._oldest_from_newest = min(self._oldest_from_newest, time)

    def _unseen(self, text: bytes) -> bytes:
        if self._seeking:
            return b""
        unseen = text[self._repeated :]
        self._repeated -= len(text) - len(unseen)
        self._read_from_newest += len(unseen)
        return unseen


def _nanoseconds(whole: bytes, fraction: bytes | None, zone: bytes) -> int:
    return _seconds(whole + zone) * _SECOND + int((fraction or b"").ljust(9, b"0"))


@lru_cache(maxsize=64)
def _seconds(stamp: bytes) -> int:
    return int(parse_time(stamp.decode()))
