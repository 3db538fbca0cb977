"""Sets of whole numbers held as ranges, in the text form of status.completedIndexes."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain

from attrs import field, frozen

_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")

# A long text that we write comes straight back, in the reply. Parsing it again for every write
# would make a Job with scattered indexes cost the square of its size.
_LATELY_WRITTEN: dict[str, IndexSet] = {}
_LONG_TEXT, _TEXTS_REMEMBERED = 100, 32


@frozen(repr=False)
class IndexSet:
    """An immutable set of whole numbers, whose cost follows its number of ranges, not its size.

    It has `in`, `len`, iteration and `|`. `str()` gives the form of status.completedIndexes.
    """

    # Start, stop, start, stop...: a number is a member if an odd count of edges is at or below it.
    _edges: tuple[int, ...] = ()
    # Both follow from the edges. A union takes them over, and does not work them out again.
    _size: int = field(eq=False, kw_only=True)
    _texts: tuple[str, ...] = field(eq=False, kw_only=True)  # One for each range.

    @_size.default
    def _count_members(self) -> int:
        return sum(self._edges[1::2]) - sum(self._edges[::2])

    @_texts.default
    def _format_ranges(self) -> tuple[str, ...]:
        return tuple(map(_format_range, self._edges[::2], self._edges[1::2]))

    @classmethod
    def of(cls, numbers: Iterable[int]) -> IndexSet:
        """The set of these numbers."""
        return cls._merge((number, number + 1) for number in numbers)

    @classmethod
    def parse(cls, text: str) -> IndexSet:
        """Read "1,3-5". Raises ValueError unless the numbers rise strictly."""
        if not text:
            return NO_INDEXES
        if known := _LATELY_WRITTEN.get(text):
            return known
        edges: list[int] = []
        for part in text.split(","):
            match = _RANGE.fullmatch(part)
            if not match:
                raise ValueError(f"{part[:40]!r} is neither a number nor a range such as 3-5")
            start, stop = int(match[1]), int(match[2] or match[1]) + 1
            if (edges and start < edges[-1]) or (match[2] and stop <= start + 1):
                raise ValueError(f"the numbers do not rise at {part!r}")
            if edges and start == edges[-1]:
                edges[-1] = stop
            else:
                edges += start, stop
        return cls(tuple(edges))

    @classmethod
    def _merge(cls, ranges: Iterable[tuple[int, int]]) -> IndexSet:
        edges: list[int] = []
        for start, stop in sorted(ranges):
            if edges and start <= edges[-1]:
                edges[-1] = max(edges[-1], stop)
            else:
                edges += start, stop
        return cls(tuple(edges))

    @property
    def stop(self) -> int:
        """One more than the highest member, or 0."""
        return self._edges[-1] if self._edges else 0

    @property
    def range_count(self) -> int:
        """How many runs of members there are."""
        return len(self._texts)

    def ranges(self) -> list[tuple[int, int]]:
        """Each run of members as (start, stop), with stop excluded."""
        return list(zip(self._edges[::2], self._edges[1::2], strict=True))

    def between(self, start: int, stop: int) -> IndexSet:
        """The members from start up to, but not including, stop."""
        if not self._edges or (start <= self._edges[0] and self._edges[-1] <= stop):
            return self
        clipped = ((max(low, start), min(high, stop)) for low, high in self.ranges())
        return self._merge((low, high) for low, high in clipped if low < high)

    def gaps(self, start: int, stop: int) -> Iterator[int]:
        """The numbers from start up to stop that are not members, lowest first."""
        edges = iter(self.between(start, stop)._edges)
        for low, high in zip(edges, edges, strict=True):
            yield from range(start, low)
            start = high
        yield from range(start, stop)

    def __or__(self, other: IndexSet) -> IndexSet:
        if not (self and other):
            return self or other
        large, small = (self, other) if len(self._edges) >= len(other._edges) else (other, self)
        edges, texts, size = list(large._edges), list(large._texts), large._size
        for start, stop in small.ranges():
            # The ranges that this one overlaps or touches give way to their union.
            first, end = bisect_left(edges, start) // 2, (bisect_right(edges, stop) + 1) // 2
            if met := edges[2 * first : 2 * end]:
                start, stop = min(start, met[0]), max(stop, met[-1])
            size += stop - start - sum(met[1::2]) + sum(met[::2])
            edges[2 * first : 2 * end] = start, stop
            texts[first:end] = [_format_range(start, stop)]
        return IndexSet(tuple(edges), size=size, texts=tuple(texts))

    def __contains__(self, number: int) -> bool:
        return bisect_right(self._edges, number) & 1 == 1

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(range(start, stop) for start, stop in self.ranges())

    def __len__(self) -> int:
        return self._size

    def __bool__(self) -> bool:
        return bool(self._edges)

    def __str__(self) -> str:
        text = ",".join(self._texts)
        if len(text) > _LONG_TEXT:
            if len(_LATELY_WRITTEN) >= _TEXTS_REMEMBERED:
                _LATELY_WRITTEN.clear()
            _LATELY_WRITTEN[text] = self
        return text

    def __repr__(self) -> str:
        return f"IndexSet.parse({str(self)!r})"


def _format_range(first: int, stop: int) -> str:
    last = stop - 1
    if first == last:
        return str(first)
    # Kubernetes writes a run of two as "0,1".
    return f"{first}{',' if last == first + 1 else '-'}{last}"


NO_INDEXES = IndexSet()
