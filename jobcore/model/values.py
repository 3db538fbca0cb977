"""A quick `evolve`, for the frozen values that every sync builds several of.

Those are declared `@frozen(slots=False)`, since attrs fills a `__dict__` faster than
frozen slots. A pod keeps its slots: a cache holds very many.
"""

from typing import TYPE_CHECKING

__all__ = ["evolve"]

if TYPE_CHECKING:
    from attrs import evolve  # So that mypy checks the names and types of the changes.
else:

    def evolve(value, /, **changes):
        """As `attrs.evolve`, for a class with no slots, converters or validators."""
        copy = object.__new__(type(value))
        copy.__dict__.update(value.__dict__, **changes)
        return copy
