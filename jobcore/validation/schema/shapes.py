"""The type of a JSON value, and the types that a Job is made of.

In `table.py` a type is a scalar's name, a struct's name, `{}T` for a map, `[]T` for a list that a
strategic patch replaces, `[key]T` for one that it merges by that key, or `[*]T` for a set.
"""

from __future__ import annotations

from functools import cache
from typing import TypeAlias

from attrs import field, frozen

from jobcore.validation.schema.scalars import SCALARS, Scalar
from jobcore.validation.schema.table import STRUCTS

Outline: TypeAlias = "str | list[Outline] | dict[str, Outline]"


@frozen(eq=False)
class Shape:
    """A JSON value's type: a struct, a list, a map, a scalar or, with none of those, anything."""

    name: str
    fields: dict[str, Shape] | None = field(default=None, repr=False)
    items: Shape | None = None
    values: Shape | None = None
    scalar: Scalar | None = None
    merges: bool = False
    """Whether a strategic patch merges this list: by `merge_key`, or else as a set."""
    merge_key: str | None = None

    def child(self, key: str) -> Shape:
        """The shape of a field or of a map's value. An unknown field may be anything."""
        if self.fields is not None:
            return self.fields.get(key, ANYTHING)
        return self.values or ANYTHING


ANYTHING = Shape("any")


class TypeTable:
    """Named structs and scalars. Their shapes are built when they are first asked for."""

    def __init__(self, structs: dict[str, dict[str, str]], scalars: dict[str, Scalar]) -> None:
        self.structs = structs
        self.scalars = scalars
        self.shape = cache(self._build)

    def _build(self, notation: str) -> Shape:
        if notation.startswith("["):
            key, _, item = notation[1:].partition("]")
            merge_key = key.strip("*") or None
            return Shape(notation, items=self.shape(item), merges=bool(key), merge_key=merge_key)
        if notation.startswith("{}"):
            return Shape(notation, values=self.shape(notation[2:]))
        if notation in self.scalars:
            return Shape(notation, scalar=self.scalars[notation])
        if notation == ANYTHING.name:
            return ANYTHING
        fields = self.structs[notation]
        return Shape(notation, {name: self.shape(kind) for name, kind in fields.items()})


JOB_TYPES = TypeTable(STRUCTS, SCALARS)


def shape_outlined(outline: Outline) -> Shape:
    """A shape that the table lacks: `[item]` is a list, `{"*": value}` a map, a dict a struct."""
    if isinstance(outline, str):
        return JOB_TYPES.shape(outline)
    if isinstance(outline, list):
        return Shape("list", items=shape_outlined(outline[0]))
    if "*" in outline:
        return Shape("map", values=shape_outlined(outline["*"]))
    return Shape("named", {name: shape_outlined(each) for name, each in outline.items()})
