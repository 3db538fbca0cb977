"""The columns that `kubectl get` shows for each resource."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import orjson

from jobcore.model.resources import EVENTS
from jobcore.model.wire import Json
from jobcore_fake.api import Served
from jobcore_fake.api.kinds.autoscalers import as_v2_autoscaler
from jobcore_fake.api.kinds.events import as_core_event
from jobcore_fake.server.tables.ages import age
from jobcore_fake.server.tables.built_in import BUILT_IN
from jobcore_fake.server.tables.columns import CREATED, NAME, Column, value_at
from jobcore_fake.server.tables.jsonpath import first_match
from jobcore_fake.server.tables.stored import STORED
from jobcore_fake.server.tables.workloads import WORKLOADS

_BY_KIND = STORED | WORKLOADS
_DEFAULT = (NAME, Column("Created At", value_at(CREATED), type="date"))


def columns_of(served: Served) -> Sequence[Column]:
    if served.definition is None:
        resource = served.view_of or served.resource
        return BUILT_IN.get(resource) or _BY_KIND.get(resource.kind, _DEFAULT)
    declared = served.definition.get("additionalPrinterColumns")
    return [
        NAME,
        *map(_custom, declared or [{"name": "Age", "type": "date", "jsonPath": CREATED}]),
    ]


def cells_of(served: Served, columns: Sequence[Column], obj: Json, now: float) -> list[object]:
    if served.view_of:
        obj = as_core_event(obj) if served.view_of == EVENTS else as_v2_autoscaler(obj)
    return [column.cell(obj, now) for column in columns]


def _custom(declared: Json) -> Column:
    kind, path = declared.get("type", "string"), declared.get("jsonPath", "")
    return Column(
        declared.get("name", ""),
        lambda obj, now: _as_type(kind, first_match(path, obj), now),
        declared.get("priority", 0),
        kind,
        declared.get("format", ""),
        declared.get("description", ""),
    )


def _as_type(kind: str, value: Any, now: float) -> object:
    match kind, value:
        case ("string", str()) | ("boolean", bool()) | (_, None):
            return value
        case "string", _:
            return orjson.dumps(value).decode()
        case "date", str():
            return age(value, now)
        case "integer" | "number", int() | float() if not isinstance(value, bool):
            return int(value) if kind == "integer" else value
    return None
