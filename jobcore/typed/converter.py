"""cattrs, set up for Kubernetes' JSON: camelCase, no nulls, and no value taken for another type."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from enum import Enum, EnumType
from types import NoneType, SimpleNamespace
from typing import Any, TypeVar, get_args, get_origin

import attrs
from cattrs import ClassValidationError, Converter, IterableValidationError, override
from cattrs.cols import list_structure_factory
from cattrs.gen import make_dict_structure_fn_from_attrs

from jobcore.conversion import Misfit
from jobcore.model.wire import Json
from jobcore.typed.fields import LISTS, alternatives, fields_of, is_model
from jobcore.typed.standard import ObjectMeta

T = TypeVar("T")

# A server leaves out some fields that the models' own checks require.
_UNCHECKED = SimpleNamespace(client_side_validation=False)
_PLAIN = (str, int, bool, float, NoneType)
_converter = Converter()


def decode(cls: type[T], obj: Json) -> T:
    if hasattr(cls, "_parts"):
        obj = {"spec": {}, "status": {}} | obj
    try:
        return _converter.structure(obj, cls)
    except (ClassValidationError, TypeError, ValueError) as error:
        causes = "; ".join(_causes(error, ""))
        name = obj.get("metadata", {}).get("name")
        raise Misfit(f"{name} does not fit the class {cls.__name__}: {causes}") from None


def encode(obj: object) -> Json:
    cls = type(obj)
    if not (attrs.has(cls) or is_model(cls)):
        raise TypeError(f"give an object, as a dict or as an instance of its class, not {obj!r}")
    fields: Json = encode_value(obj)
    if resource := getattr(cls, "resource", None):
        if not fields.get("status"):
            fields.pop("status", None)
        return {"apiVersion": resource.api_version, "kind": resource.kind} | fields
    return fields


def encode_value(value: Any) -> Any:
    """By the value's own type, since a field of a model or an `Any` may hold a dict or a class."""
    cls: Any = type(value)
    if cls in _PLAIN:
        return value
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {key: encode_value(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [*map(encode_value, value)]
    if is_model(cls) or attrs.has(type(value)):
        found = ((each.json_name, getattr(value, each.attribute)) for each in fields_of(cls))
        is_kept = bool if cls is ObjectMeta else lambda each: each is not None
        return {name: encode_value(each) for name, each in found if is_kept(each)}
    if isinstance(value, set | frozenset):
        return sorted(map(encode_value, value))
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise ValueError(f"the time {value} has no zone: give it a tzinfo, such as UTC")
        return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bytes):
        return b64encode(value).decode()
    raise TypeError(f"a {cls.__name__} cannot be sent to Kubernetes: {value!r:.80}")


def _causes(error: BaseException, path: str) -> Iterator[str]:
    if isinstance(error, ClassValidationError):
        names = {each.attribute: each.json_name for each in fields_of(error.cl)}
        of_fields, others = error.group_exceptions()
        for cause, note in of_fields:
            yield from _causes(cause, f"{path}.{names[note.name]}")
    elif isinstance(error, IterableValidationError):
        of_items, others = error.group_exceptions()
        for cause, item in of_items:
            yield from _causes(cause, f"{path}[{item.index}]")
    else:
        others = []
        yield f"{path.lstrip('.')}: {'is missing' if isinstance(error, KeyError) else error}"
    for cause in others:
        yield from _causes(cause, path)


def _expecting(what: str, *types: type, then: Callable[[Any], Any] | None = None) -> Any:
    def structure(value: Any, cls: Any) -> Any:
        if type(value) not in types:
            raise TypeError(f"must be {what}, not {type(value).__name__}")
        if then:
            return then(value)
        return cls(value) if isinstance(cls, EnumType) else value  # Such an Enum is a str too.

    return structure


def _time(text: str) -> datetime:
    time = datetime.fromisoformat(text.upper())  # A server also takes a lower-case z.
    if time.tzinfo is None:
        raise ValueError("must be a time with a zone")
    try:
        return time.astimezone(UTC)
    except OverflowError:
        raise ValueError("is out of range") from None


def _for_attrs(cls: Any) -> Any:
    fields = fields_of(cls)
    typed = [each.evolve(type=f.type) for each, f in zip(attrs.fields(cls), fields, strict=True)]
    renames: Any = {each.attribute: override(rename=each.json_name) for each in fields}
    structure = make_dict_structure_fn_from_attrs(typed, cls, _converter, **renames)
    return _expecting("an object", dict, then=lambda value: structure(value, cls))


def _for_model(cls: Any) -> Any:
    """A model is of a built-in kind, whose strings and numbers the server has checked."""
    by_name = {each.json_name: each for each in fields_of(cls)}
    times = {name for name, each in by_name.items() if alternatives(each.type) & {datetime, date}}

    def structure(obj: Json) -> Any:
        arguments = {}
        for name, value in obj.items():
            if field := by_name.get(name):
                is_plain = isinstance(value, str | int) and name not in times
                arguments[field.attribute] = (
                    value if is_plain else _converter.structure(value, field.type)
                )
        return cls(**arguments, local_vars_configuration=_UNCHECKED)

    return _expecting("an object", dict, then=structure)


def _for_list(annotation: Any) -> Any:
    """cattrs would take a string for a list of its letters."""
    origin = get_origin(annotation)
    items = list_structure_factory(list[get_args(annotation)[0]], _converter)  # type: ignore[misc, arg-type]
    container = list if origin is Sequence else origin
    return _expecting("a list", list, then=lambda value: container(items(value, annotation)))


for _type, _hook in {
    str: _expecting("a string", str),
    int: _expecting("an integer", int),
    float: _expecting("a number", int, float, then=float),
    NoneType: lambda *_: None,  # A kind with no status.
    bool: _expecting("true or false", bool),
    bytes: _expecting("base64 text", str, then=b64decode),
    datetime: _expecting("a time", str, then=_time),
    date: _expecting("a date", str, then=date.fromisoformat),
}.items():
    _converter.register_structure_hook(_type, _hook)
_converter.register_structure_hook_factory(
    lambda each: isinstance(each, type) and attrs.has(each), _for_attrs
)
_converter.register_structure_hook_factory(is_model, _for_model)
_converter.register_structure_hook_factory(lambda each: get_origin(each) in LISTS, _for_list)
_converter.register_structure_hook_func(
    lambda each: alternatives(each) == {int, str}, _expecting("an integer or a string", int, str)
)
