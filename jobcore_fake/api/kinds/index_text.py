"""Cutting the text of an index set, such as "1,3-5", without reading all of it.

A Job's sets grow with each status write. Reading them whole each time would be quadratic.
"""

from bisect import bisect_left


def changed_part(old: str, new: str) -> str:
    """The intervals of `new` that differ from `old`, with one unchanged one on each side."""
    lengths = range(1, min(len(old), len(new)) + 1)
    head = bisect_left(lengths, True, key=lambda n: old[:n] != new[:n])
    tail = bisect_left(lengths[: len(lengths) - head], True, key=lambda n: old[-n:] != new[-n:])
    return _around(new, head, len(new) - tail)


def part_facing(text: str, other: str) -> str:
    """The intervals of `text` that may share an index with `other`. Both must be valid."""

    def position_of(index: int) -> int:
        return bisect_left(range(len(text)), index, key=lambda at: _first_index(text, at))

    least, most = _first_index(other, 0), int(other.rpartition(",")[2].rpartition("-")[2])
    return _around(text, position_of(least), position_of(most))


def _first_index(text: str, position: int) -> int:
    """The first index of the interval that is at this position in the text."""
    start = text.rfind(",", 0, position) + 1
    return int(text[start : _next_comma(text, start)].partition("-")[0])


def _around(text: str, start: int, stop: int) -> str:
    """The intervals between two positions, and one more on each side."""
    before = text.rfind(",", 0, max(text.rfind(",", 0, start), 0))
    return text[before + 1 : _next_comma(text, _next_comma(text, stop) + 1)]


def _next_comma(text: str, position: int) -> int:
    found = text.find(",", position)
    return len(text) if found < 0 else found
