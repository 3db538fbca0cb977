"""The fields of a class, whether it is attrs' or a client library's, as Kubernetes names them."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin, get_type_hints

import attrs

LISTS: tuple[Any, ...] = (list, Sequence, tuple, set, frozenset)
_SCALARS: dict[str, Any] = {"str": str, "int": int, "float": float, "bool": bool, "object": Any}
_SCALARS |= {"datetime": datetime, "date": date}


@attrs.frozen(kw_only=True, eq=False)
class Schema:
    """What a type cannot say of a field, as in `Annotated[int, Schema(minimum=0)]`.

    The API server enforces these. `min_length` and `max_length` count a string's characters, or a
    list's or a dict's entries. `keys` makes a list a map by those fields of its items. `rules`
    gives each CEL rule its message. `column` is the title under which `kubectl get` shows the
    field, and `name` is its name in JSON, where that is not the attribute's in camelCase.
    """

    minimum: float | None = None
    maximum: float | None = None
    min_length: int | None = None
    max_length: int | None = None
    pattern: str | None = None
    format: str | None = None
    keys: Sequence[str] = ()
    rules: Mapping[str, str] = attrs.Factory(dict)
    column: str | None = None
    name: str | None = None


class ClassField(NamedTuple):
    attribute: str
    json_name: str
    type: Any
    default: Any
    """attrs.NOTHING if it is required."""


def is_model(cls: Any) -> bool:
    """Whether OpenAPI Generator wrote it, as it did kubernetes-asyncio's."""
    return isinstance(cls, type) and hasattr(cls, "openapi_types") and hasattr(cls, "attribute_map")


@cache
def fields_of(cls: Any) -> list[ClassField]:
    if is_model(cls):
        models = sys.modules[cls.__module__.rpartition(".")[0]]
        return [
            ClassField(name, cls.attribute_map[name], _parsed(text, models) | None, None)
            for name, text in cls.openapi_types.items()
        ]
    try:
        types = get_type_hints(cls, include_extras=True)
    except NameError as error:
        raise TypeError(f"{cls.__name__}: {error}. Define it at the top of its module") from None
    types |= getattr(cls, "_parts", {})
    return [
        ClassField(each.name, _json_name(each.name, kind), kind, each.default)
        for each in attrs.fields(cls)
        for kind in [types.get(each.name, each.type or Any)]
    ]


def alternatives(annotation: Any) -> set[Any]:
    """The members of a union, without None. Empty for any other type."""
    is_union = get_origin(annotation) in (Union, UnionType)
    return {*get_args(annotation)} - {NoneType} if is_union else set()


def schemas_in(annotation: Any) -> list[Schema]:
    extras = get_args(annotation)[1:] if get_origin(annotation) is Annotated else ()
    return [each for each in extras if isinstance(each, Schema)]


def _json_name(attribute: str, annotation: Any) -> str:
    stated = (
        schema.name for each in (annotation, *get_args(annotation)) for schema in schemas_in(each)
    )
    camel_case = re.sub(r"_(.)", lambda found: found[1].upper(), attribute.strip("_"))
    return next(filter(None, stated), camel_case)


def _parsed(text: str, models: object) -> Any:
    if inner := re.fullmatch(r"list\[(.*)]", text):
        return list[_parsed(inner[1], models)]  # type: ignore[misc]
    if inner := re.fullmatch(r"dict[(\[]str, (.*)[)\]]", text):
        return dict[str, _parsed(inner[1], models)]  # type: ignore[misc]
    return _SCALARS.get(text) or getattr(models, text)
