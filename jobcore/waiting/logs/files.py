"""The folder that logs are saved in: safe names, and files that never overwrite other text."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from urllib.parse import quote

_BLOCK = 1 << 16
_LONGEST_NAME_PART = 100  # Two parts and the rest fit in the 255 bytes that file systems allow.


class LogFolder:
    """Raises OSError at once if the folder cannot be made or written to."""

    def __init__(self, path: Path) -> None:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
        self._path = path
        self._taken: set[str] = set()

    def file_for(self, pod: str, container: str, restart: int) -> LogFile:
        return LogFile(self._free_paths(f"{_name_part(pod)}.{_name_part(container)}.{restart}"))

    def _free_paths(self, stem: str) -> Iterator[Path]:
        for copy in count(1):
            name = f"{stem}.log" if copy == 1 else f"{stem}-{copy}.log"
            path = self._path / name
            special = os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path))
            if name not in self._taken and not special:
                self._taken.add(name)
                yield path


class LogFile:
    """One run's output. The file is open only during a write.

    A file left by an earlier wait is continued for as long as it holds the same bytes. At the first
    difference it is left as it is, and this log moves to the next name.
    """

    def __init__(self, paths: Iterator[Path]) -> None:
        self._paths = paths
        self.path: Path | None = None
        self.size = 0

    def append(self, data: bytes) -> None:
        path = self.path or next(self._paths)
        with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b") as file:
            self.path = path
            file.seek(self.size)
            existing = file.read(len(data))
            if data.startswith(existing):
                file.write(data[len(existing) :])
                self.size += len(data)
                return
        self._move_from(path)
        self.append(data)

    def finish(self) -> None:
        """The output is whole: make the file hold exactly that, even if it is nothing."""
        self.append(b"")
        while self.path and self.path.stat().st_size > self.size:
            self._move_from(self.path)
            self.append(b"")

    def _move_from(self, path: Path) -> None:
        remaining, self.path, self.size = self.size, None, 0
        with path.open("rb") as file:
            while block := file.read(min(remaining, _BLOCK)):
                self.append(block)
                remaining -= len(block)


def _name_part(name: str) -> str:
    """A name that Kubernetes allows passes unchanged, unless it is very long."""
    return quote(name, safe="", errors="replace")[:_LONGEST_NAME_PART]
