"""Reading the files that hold credentials."""

from collections.abc import Callable
from typing import TypeVar

from jobcore.files import FileError, read_text
from jobcore_k8s.errors import ConfigError

T = TypeVar("T")

LARGEST_CREDENTIAL = 4 * 2**20  # Many times a bundle of every public certificate authority.


def read_file(read: Callable[[str, int], T], path: str, limit: int = LARGEST_CREDENTIAL) -> T:
    """Call `read_text` or `read_bytes`, and raise their error as a ConfigError."""
    try:
        return read(path, limit)
    except FileError as error:
        raise ConfigError(str(error)) from None


def read_token(path: str) -> str:
    token = read_file(read_text, path).strip()
    if not token:
        raise ConfigError(f"the token file {path} is empty")
    if not token.isprintable():
        raise ConfigError(f"the token file {path} has a control character or several lines")
    return token
