"""Names in place of the server's random ones, so that a repeated create is refused."""

from collections.abc import Iterator
from hashlib import sha256
from itertools import count

# The API server's own alphabet and lengths for generateName.
_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
_SUFFIX_LENGTH, _LONGEST_PREFIX = 5, 58


def generated_names(prefix: str, owner_uid: str) -> Iterator[str]:
    """The same endless series in every process, and another for each owner."""
    for number in count():
        digest = sha256(f"{owner_uid} {prefix} {number}".encode(errors="replace")).digest()
        suffix = "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in digest[:_SUFFIX_LENGTH])
        yield prefix[:_LONGEST_PREFIX] + suffix
