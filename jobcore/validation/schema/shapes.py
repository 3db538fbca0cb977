"""The type of a JSON value, and the types of Kubernetes' own kinds.

In `table.py` a type is a scalar's name, a struct's name, `{}T` for a map, `[]T` for a list that a
strategic patch replaces, `[key]T` for one that it merges by that key, or `[*]T` for a set.
"""

from __future__ import annotations

from functools import cache
from typing import TypeAlias

from attrs import evolve, field, frozen

from jobcore.model.resources import BATCH_JOBS, JOBS, Resource
from jobcore.validation.schema.scalars import SCALARS, Scalar
from jobcore.validation.schema.table import KINDS, STRUCTS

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


def shape_of(resource: Resource) -> Shape:
    """The shape of a resource's objects. That of an unknown kind allows anything."""
    if (resource.api_version, resource.kind) == (BATCH_JOBS.api_version, BATCH_JOBS.kind):
        return _batch_job()
    return shape_named(KINDS.get(f"{resource.api_version} {resource.kind}", ANYTHING.name))


@cache
def shape_named(notation: str) -> Shape:
    """The shape of a type as the table spells it, such as `JobSpec` or `[]string`."""
    if notation.startswith("["):
        key, _, item = notation[1:].partition("]")
        merge_key = key.strip("*") or None
        return Shape(notation, items=shape_named(item), merges=bool(key), merge_key=merge_key)
    if notation.startswith("{}"):
        return Shape(notation, values=shape_named(notation[2:]))
    if notation in SCALARS:
        return Shape(notation, scalar=SCALARS[notation])
    if notation == ANYTHING.name:
        return ANYTHING
    return Shape(notation, {name: shape_named(kind) for name, kind in STRUCTS[notation].items()})


def shape_outlined(outline: Outline) -> Shape:
    """A shape that the table lacks: `[item]` is a list, `{"*": value}` a map, a dict a struct."""
    if isinstance(outline, str):
        return shape_named(outline)
    if isinstance(outline, list):
        return Shape("list", items=shape_outlined(outline[0]))
    if "*" in outline:
        return Shape("map", values=shape_outlined(outline["*"]))
    return Shape("named", {name: shape_outlined(each) for name, each in outline.items()})


@cache
def _batch_job() -> Shape:
    job = shape_of(JOBS)
    status = _with_field(job.child("status"), "ledger", shape_named("string"))
    return _with_field(job, "status", status)


def _with_field(struct: Shape, name: str, shape: Shape) -> Shape:
    return evolve(struct, fields=(struct.fields or {}) | {name: shape})
