"""A column of a Table, and the ways to fill its cells that many kinds share."""

from __future__ import annotations

from collections.abc import Callable

from attrs import frozen

from jobcore.model.selector import Selector
from jobcore.model.wire import Json
from jobcore_fake.server.tables.ages import age
from jobcore_fake.server.tables.jsonpath import all_matches, first_match

Cell = Callable[[Json, float], object]
"""A cell's value, from the object and the time."""

WIDE = 1
NONE = "<none>"
CREATED = ".metadata.creationTimestamp"


@frozen
class Column:
    name: str
    cell: Cell
    priority: int = 0
    type: str = "string"
    format: str = ""
    description: str = ""

    @property
    def definition(self) -> Json:
        names = ("name", "type", "format", "description", "priority")
        return {name: getattr(self, name) for name in names}


def value_at(path: str, otherwise: str = "") -> Cell:
    return lambda obj, _: first_match(path, obj) or otherwise


def count_at(path: str) -> Cell:
    return lambda obj, _: first_match(path, obj) or 0


def flag_at(path: str) -> Cell:
    return lambda obj, _: bool(first_match(path, obj))


def joined(path: str, otherwise: str = "") -> Cell:
    return lambda obj, _: ",".join(map(str, all_matches(path, obj))) or otherwise


def labels_at(path: str) -> Cell:
    return lambda obj, _: _selector({"matchLabels": first_match(path, obj)})


def selector_at(path: str) -> Cell:
    return lambda obj, _: _selector(first_match(path, obj) or {})


def _selector(selector: Json) -> str:
    terms = Selector.from_json(selector)
    return str(Selector(dict(sorted(terms.labels.items())), terms.requirements)) or NONE


def age_of(*paths: str) -> Cell:
    """The age of the first of these timestamps that is set."""
    return lambda obj, now: age(next(filter(None, (first_match(p, obj) for p in paths)), None), now)


def size_of(*keys: str) -> Cell:
    return lambda obj, _: sum(len(obj.get(key, ())) for key in keys)


NAME = Column("Name", value_at(".metadata.name"), format="name")
AGE = Column("Age", age_of(CREATED))
