"""Reading a file that a user names: up to a limit, and with an error that says what is wrong."""

import errno
import sys
from contextlib import nullcontext
from os import PathLike

from yaml.reader import Reader, ReaderError

from jobcore.cli import printable


class FileError(OSError):
    """The message names the file and the cause."""

    def __str__(self) -> str:
        return printable(f"cannot read {self.filename}: {self.strerror}")


def read_bytes(path: str | PathLike[str] | None, limit: int) -> bytes:
    """None is standard input. Reading stops at the limit, since a device may have no end."""
    try:
        if path is None and not sys.stdin:
            return b""
        with nullcontext(sys.stdin.buffer) if path is None else open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise _error(path, error.errno, error.strerror) from None
    except ValueError:
        raise _error(path, errno.EINVAL, "no file can have that name") from None
    if len(data) > limit:
        size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
        raise _error(path, errno.EFBIG, f"larger than the limit of {size}")
    return data


def read_text(path: str | PathLike[str] | None, limit: int) -> str:
    try:
        return decode(read_bytes(path, limit))
    except ValueError as error:
        raise _error(path, errno.EILSEQ, str(error)) from None


def decode(data: bytes) -> str:
    """UTF-8, or UTF-16 with a byte order mark. Raises ValueError, with the line, for the rest."""
    try:
        return str(_TextReader(data).buffer).removeprefix("\ufeff").removesuffix("\0")
    except ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise ValueError(
            f"line {line}: byte {data[error.position]:#04x} is not "
            f"{error.encoding.upper()} text; save the file as UTF-8"
        ) from None


class _TextReader(Reader):
    def check_printable(self, data: str) -> None:
        """Left to whoever parses the text, who can name the line."""


def _error(path: str | PathLike[str] | None, code: int | None, cause: str | None) -> FileError:
    return FileError(code, cause, "standard input" if path is None else str(path) or "''")
