"""Finding cached values by something other than their names."""

from collections.abc import Hashable, Iterable
from typing import Generic

from jobcore.runtime.cache import Key, T


class Index(Generic[T]):
    """Files each value under any number of terms."""

    def __init__(self) -> None:
        self._groups: dict[Hashable, dict[Key, T]] = {}
        self._terms: dict[Key, tuple[Hashable, ...]] = {}

    def find(self, term: Hashable) -> Iterable[T]:
        group = self._groups.get(term)
        return group.values() if group else ()

    def file(self, key: Key, value: T, terms: tuple[Hashable, ...]) -> None:
        """Under a term that it already has, the value keeps its place."""
        if self._terms.get(key) != terms:
            self.remove(key, but_for=terms)
            self._terms[key] = terms
        for term in terms:
            self._groups.setdefault(term, {})[key] = value

    def remove(self, key: Key, but_for: tuple[Hashable, ...] = ()) -> None:
        for term in self._terms.pop(key, ()):
            if term not in but_for:
                del self._groups[term][key]
                if not self._groups[term]:
                    del self._groups[term]
