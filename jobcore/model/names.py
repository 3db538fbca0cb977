"""Pod names, derived so that repeating a create can never make a second pod.

Pods in clusters carry these names: the derivation is a stored format and must not change.
"""

from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"  # Kubernetes' own, which spells no words.
_PAIRS = [first + second for first in _ALPHABET for second in _ALPHABET]
_SUFFIXES = 27**5
_LONGEST_NAME = 63


class Slot(NamedTuple):
    """A pod's place in its Job. Ordinals count from 0, within the index if there is one."""

    index: int | None  # type: ignore[assignment]  # Hides tuple.index.
    ordinal: int


@lru_cache(maxsize=1024)  # Every event of a pod checks its name.
def pod_name(job_name: str, job_uid: str, index: int | None, ordinal: int) -> str:
    # Modulo a power of 3, this polynomial is a permutation: no two ordinals share a suffix.
    square, linear, constant = _coefficients(job_uid)
    number = ((square * ordinal + linear) * ordinal + constant) % _SUFFIXES
    suffix = _ALPHABET[number // 27**4] + _PAIRS[number // 27**2 % 27**2] + _PAIRS[number % 27**2]
    tail = f"-{suffix}" if index is None else f"-{index}-{suffix}"
    return job_name[: _LONGEST_NAME - len(tail)].rstrip(".") + tail


@lru_cache(maxsize=256)
def _coefficients(job_uid: str) -> tuple[int, int, int]:
    digest = sha256(job_uid.encode()).digest()
    square, linear, constant = (int.from_bytes(digest[at : at + 4]) for at in (0, 4, 8))
    return 3 * square % _SUFFIXES, (3 * linear + 1) % _SUFFIXES, constant % _SUFFIXES
