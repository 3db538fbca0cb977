"""Sets of whole numbers held as ranges, in the text form of status.completedIndexes."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain

from attrs import frozen

_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")


@frozen(repr=False)
class IndexSet:
    """An immutable set whose cost follows its number of ranges, not its size."""

    # Start, stop, start, stop...: a number is a member if an odd count of edges is at or below it.
    _edges: tuple[int, ...] = ()

    @classmethod
    def of(cls, numbers: Iterable[int]) -> IndexSet:
        return cls._merge((number, number + 1) for number in numbers)

    @classmethod
    def parse(cls, text: str) -> IndexSet:
        """Read "1,3-5". Raises ValueError unless the numbers rise strictly."""
        edges: list[int] = []
        for part in text.split(",") if text else ():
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
        for low, high in self.between(start, stop).ranges():
            yield from range(start, low)
            start = high
        yield from range(start, stop)

    def __or__(self, other: IndexSet) -> IndexSet:
        if not (self and other):
            return self or other
        return self._merge(self.ranges() + other.ranges())

    def __contains__(self, number: int) -> bool:
        return bisect_right(self._edges, number) & 1 == 1

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(range(start, stop) for start, stop in self.ranges())

    def __len__(self) -> int:
        return sum(self._edges[1::2]) - sum(self._edges[::2]) if self._edges else 0

    def __bool__(self) -> bool:
        return bool(self._edges)

    def __str__(self) -> str:
        return ",".join(_format_range(start, stop - 1) for start, stop in self.ranges())

    def __repr__(self) -> str:
        return f"IndexSet.parse({str(self)!r})"


def _format_range(first: int, last: int) -> str:
    if first == last:
        return str(first)
    # Kubernetes writes a run of two as "0,1".
    return f"{first}{',' if last == first + 1 else '-'}{last}"


NO_INDEXES = IndexSet()
