"""The tree of field types in fields.json, which tools/derive_schema.py writes.

A type there is a scalar's name, a struct's name, `{}T` for a map, `[]T` for a list that a
strategic patch replaces, `[key]T` for one that it merges by that key, or `[*]T` for a set.
"""

from __future__ import annotations

from functools import cache
from importlib.resources import files

import orjson
from attrs import evolve, field, frozen

from jobcore import BATCH_JOBS, JOBS, Resource
from jobcore_fake.schema.scalars import SCALARS, Scalar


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
    return _kinds().get(f"{resource.api_version} {resource.kind}", ANYTHING)


@cache
def _kinds() -> dict[str, Shape]:
    data = orjson.loads(files(__package__).joinpath("fields.json").read_bytes())

    @cache
    def shape(notation: str) -> Shape:
        if notation.startswith("["):
            key, _, item = notation[1:].partition("]")
            merge_key = key.strip("*") or None
            return Shape(notation, items=shape(item), merges=bool(key), merge_key=merge_key)
        if notation.startswith("{}"):
            return Shape(notation, values=shape(notation[2:]))
        if notation in SCALARS:
            return Shape(notation, scalar=SCALARS[notation])
        if notation == ANYTHING.name:
            return ANYTHING
        fields = data["structs"][notation]
        return Shape(notation, fields={name: shape(kind) for name, kind in fields.items()})

    kinds = {kind: shape(struct) for kind, struct in data["kinds"].items()}
    job = kinds[f"{JOBS.api_version} {JOBS.kind}"]
    status = _with_field(job.child("status"), "ledger", shape("string"))
    kinds[f"{BATCH_JOBS.api_version} {BATCH_JOBS.kind}"] = _with_field(job, "status", status)
    return kinds


def _with_field(struct: Shape, name: str, shape: Shape) -> Shape:
    return evolve(struct, fields=(struct.fields or {}) | {name: shape})
