"""The OpenAPI schema of a class, in the subset that a CRD may use."""

from __future__ import annotations

import ast
import inspect
import textwrap
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from datetime import date, datetime
from enum import EnumType
from itertools import pairwise
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple, NoReturn, get_args, get_origin

import attrs

from jobcore.model.wire import Json
from jobcore.typed.converter import encode_value
from jobcore.typed.fields import (
    LISTS,
    ClassField,
    Schema,
    alternatives,
    fields_of,
    is_model,
    schemas_in,
)
from jobcore.typed.standard import StatusCondition

_FREE_FORM: Json = {"x-kubernetes-preserve-unknown-fields": True}
_SIMPLE: dict[Any, Json] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    bytes: {"type": "string", "format": "byte"},
    date: {"type": "string", "format": "date"},
    datetime: {"type": "string", "format": "date-time"},
    Any: _FREE_FORM,
}
_LENGTH_OF = {"string": "Length", "array": "Items", "object": "Properties"}


class Position(NamedTuple):
    """Where in an object a type stands. `columns` collects the printer columns."""

    name: str
    json_path: str
    columns: list[Json]
    enclosing: tuple[type, ...] = ()

    def refuse(self, why: str) -> NoReturn:
        raise TypeError(f"{self.name}: {why}")


def schema_of(annotation: Any, at: Position) -> Json:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        schema = schema_of(arguments[0], at)
        for each in schemas_in(annotation):
            schema = with_keywords(schema, each, at)
        return schema
    if annotation in _SIMPLE:
        return dict(_SIMPLE[annotation])
    if len(members := alternatives(annotation)) == 1:
        return schema_of(members.pop(), at)
    if members == {int, str}:
        return {"x-kubernetes-int-or-string": True}
    if origin is Literal or isinstance(annotation, EnumType):
        return _of_choices([*map(encode_value, arguments or annotation)], at)
    if origin in LISTS and arguments and arguments[1:] == ((...,) if origin is tuple else ()):
        return _of_list(origin, arguments[0], at)
    if origin in (dict, Mapping) and arguments[:1] == (str,):
        if arguments[1] is Any:
            return {"type": "object", **_FREE_FORM}
        return {"type": "object", "additionalProperties": _of_item(arguments[1], at)}
    if isinstance(annotation, type) and (attrs.has(annotation) or is_model(annotation)):
        return _of_class(annotation, at)
    if hasattr(annotation, "__supertype__"):  # A NewType.
        return schema_of(annotation.__supertype__, at)
    name = annotation.__name__ if isinstance(annotation, type) else annotation
    if is_dataclass(annotation):
        at.refuse(f"{name} is a dataclass: declare it with attrs' @define")
    raise TypeError(f"{at.name}: Kubernetes cannot express the type {name}")


def with_keywords(schema: Json, given: Schema, at: Position) -> Json:
    kind = schema.get("type", "")
    for what, is_given, types in (
        ("a minimum or maximum", (given.minimum, given.maximum) != (None, None), "integer number"),
        ("a length", (given.min_length, given.max_length) != (None, None), " ".join(_LENGTH_OF)),
        ("a pattern", given.pattern, "string"),
        ("keys", given.keys, "array"),
        ("a column", given.column, "string integer number boolean"),
    ):
        if is_given and kind not in types.split():
            at.refuse(f"a field of the type {kind or 'any'} cannot have {what}")
    if given.column:
        shown_as = "date" if schema.get("format") == "date-time" else kind
        at.columns.append({"name": given.column, "type": shown_as, "jsonPath": at.json_path})
    rules = [{"rule": rule, "message": message} for rule, message in given.rules.items()]
    keywords = {
        "minimum": given.minimum,
        "maximum": given.maximum,
        f"min{_LENGTH_OF.get(kind)}": given.min_length,
        f"max{_LENGTH_OF.get(kind)}": given.max_length,
        "pattern": given.pattern,
        "format": given.format,
        "x-kubernetes-list-type": "map" if given.keys else None,
        "x-kubernetes-list-map-keys": [*given.keys] or None,
        "x-kubernetes-validations": rules or None,
    }
    return schema | {name: value for name, value in keywords.items() if value is not None}


def _of_choices(values: list[Any], at: Position) -> Json:
    types = {type(each) for each in values}
    if types not in ({str}, {int}, {bool}):
        at.refuse(f"Kubernetes cannot express a choice among {values}")
    return _SIMPLE[types.pop()] | {"enum": values}


def _of_item(annotation: Any, at: Position) -> Json:
    if alternatives(annotation) and NoneType in get_args(annotation):
        at.refuse("the items of a list or a dict cannot be None")
    return schema_of(annotation, at._replace(json_path=f"{at.json_path}[*]"))


def _of_list(origin: Any, item: Any, at: Position) -> Json:
    schema = {"type": "array", "items": (items := _of_item(item, at))}
    if origin in (set, frozenset):
        if items.get("type") in ("object", "array", None):
            at.refuse("Kubernetes can express a set only of strings or numbers")
        return schema | {"x-kubernetes-list-type": "set"}
    return with_keywords(schema, Schema(keys=["type"]), at) if item is StatusCondition else schema


def _of_class(cls: type, at: Position) -> Json:
    if cls in at.enclosing:
        at.refuse(f"Kubernetes cannot express {cls.__name__}, which contains itself")
    properties, required = {}, []
    descriptions = {} if is_model(cls) else _attribute_docstrings(cls)
    for field in fields_of(cls):
        inner = Position(
            f"{cls.__name__}.{field.attribute}",
            f"{at.json_path}.{field.json_name}",
            at.columns,
            (*at.enclosing, cls),
        )
        if field.json_name in properties:
            inner.refuse(f"another field is also called {field.json_name} in JSON")
        if attrs.has(cls) and not attrs.fields_dict(cls)[field.attribute].init:
            inner.refuse("a field with init=False cannot be read: make it a property")
        schema = properties[field.json_name] = schema_of(field.type, inner) | _default(field, inner)
        if text := descriptions.get(field.attribute):
            schema["description"] = text
        if field.default is attrs.NOTHING:
            required.append(field.json_name)
    schema = {"type": "object", "properties": properties}
    return schema | ({"required": required} if required else {}) | described(cls)


def described(cls: type) -> Json:
    text = None if is_model(cls) else vars(cls).get("__doc__")
    return {"description": inspect.cleandoc(text)} if text else {}


def _default(field: ClassField, at: Position) -> Json:
    inner = get_args(field.type)[0] if get_origin(field.type) is Annotated else field.type
    default = field.default
    if alternatives(inner) and NoneType in get_args(inner) and default is not None:
        at.refuse("Kubernetes stores None as an absent field, so give it the default None")
    if isinstance(default, attrs.Factory):  # type: ignore[arg-type]
        # Any other factory may give another value each time, and an empty list needs no default.
        return {"default": {}} if attrs.has(default.factory) else {}
    if not isinstance(default, Hashable) or is_model(type(default)):
        at.refuse("every object would share this default, and could change it: use a Factory")
    return {} if default in (attrs.NOTHING, None) else {"default": encode_value(default)}


def _attribute_docstrings(cls: type) -> dict[str, str]:
    found = {}
    for base in filter(attrs.has, reversed(cls.__mro__)):
        with suppress(OSError, TypeError):  # A class that was typed at a prompt has no source.
            definition: Any = ast.parse(textwrap.dedent(inspect.getsource(base))).body[0]
            for statements in pairwise(definition.body):
                match statements:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[name] = inspect.cleandoc(text)
    return found
