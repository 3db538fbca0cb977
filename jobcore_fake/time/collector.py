"""Python's garbage collector, while the fake runs."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


@contextmanager
def collecting_less_often() -> Iterator[None]:
    """Nearly all that the fake allocates is stored, so a collection finds little to free.

    The setting is the whole process's, so it is put back, unless someone has changed it since.
    """
    before = gc.get_threshold()
    if not 0 < before[0] < _ALLOCATIONS_BETWEEN_COLLECTIONS:
        yield
        return
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        if gc.get_threshold()[0] == _ALLOCATIONS_BETWEEN_COLLECTIONS:
            gc.set_threshold(before[0])
