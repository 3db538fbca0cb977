"""The base class of a user's kind."""

from __future__ import annotations

import copy
import inspect
import re
from collections.abc import Mapping, Sequence
from types import NoneType
from typing import Any, ClassVar, Generic, Self, TypeVar, get_args, get_origin

import attrs

from jobcore.model.resources import Resource
from jobcore.model.wire import Json
from jobcore.typed.converter import decode, encode
from jobcore.typed.fields import Schema, fields_of
from jobcore.typed.open_api import Position, described, schema_of, with_keywords
from jobcore.typed.standard import ObjectMeta, StatusCondition

SpecT = TypeVar("SpecT")
StatusT = TypeVar("StatusT")
T = TypeVar("T")

_AGE = {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}


class _OwnResource:
    def __get__(self, _: object, owner: type[T]) -> Resource[T]:
        raise AttributeError(f"{owner.__name__} names no api_version")


@attrs.define(slots=False)
class CustomResource(Generic[SpecT, StatusT]):
    """Subclass it with the attrs classes of a spec and a status, or None for no status:

        class WebApp(CustomResource[Spec, Status], api_version="example.com/v1"): ...

    The class's name is the kind. Its other keywords are `plural` (by default the regular English
    one), `namespaced`, `short_names`, `name_pattern`, which each object's name must match, `rules`,
    which gives each CEL rule on the whole object its message, and `conditions`, the types of the
    conditions that `kubectl get` shows. A type that Kubernetes cannot express is a TypeError that
    names the field.

    The class can stand wherever a Reconciler or its client takes a resource.
    """

    metadata: ObjectMeta
    spec: SpecT
    status: StatusT = attrs.field(default=attrs.Factory(lambda self: self._blank(), True))

    resource: ClassVar[_OwnResource] = _OwnResource()
    """Its `jobcore.Resource`, for a Backend or to narrow."""
    _parts: ClassVar[dict[str, Any]]
    _definition: ClassVar[Json]

    def __init_subclass__(
        cls,
        *,
        api_version: str = "",
        plural: str = "",
        namespaced: bool = True,
        short_names: Sequence[str] = (),
        name_pattern: str = "",
        rules: Mapping[str, str] | None = None,
        conditions: Sequence[str] = (),
    ) -> None:
        super().__init_subclass__()
        if attrs.has(cls) and "__attrs_attrs__" in vars(cls):
            raise TypeError(f"{cls.__name__} needs no @define: its fields go in its spec")
        for name, annotation in inspect.get_annotations(cls).items():
            if "ClassVar" not in str(annotation):
                raise TypeError(f"{cls.__name__}.{name} would not be stored: put it in the spec")
        for name, words in (("short_names", short_names), ("conditions", conditions)):
            if isinstance(words, str):
                raise TypeError(f"{name} takes a list: write {name}=[{words!r}]")
        group, _, version = api_version.partition("/")
        bases = [each for each in cls.__orig_bases__ if get_origin(each) is CustomResource]  # type: ignore[attr-defined]
        if not ("." in group and version and bases):
            raise TypeError(
                f"write class {cls.__name__}(CustomResource[Spec, Status], "
                'api_version="example.com/v1")'
            )
        cls._parts = dict(zip(("spec", "status"), get_args(bases[0]), strict=True))
        plural = plural or _plural_of(cls.__name__.lower())
        resource = Resource(group, version, plural, cls.__name__, namespaced, model=cls)
        cls.resource = resource  # type: ignore[assignment]
        cls._definition = _definition(
            resource, cls._parts, short_names, name_pattern, rules or {}, conditions
        )

    @classmethod
    def crd(cls) -> Json:
        """Its CustomResourceDefinition."""
        return copy.deepcopy(cls._definition)

    @classmethod
    def from_json(cls, obj: Json) -> Self:
        """Raises Misfit."""
        return decode(cls, obj)

    def to_json(self) -> Json:
        """With only the fields that the class knows."""
        return encode(self)

    def _blank(self) -> Any:
        return self._parts["status"]()


def _plural_of(word: str) -> str:
    if re.search("[^aeiou]y$", word):
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith(("s", "x", "z", "ch", "sh")) else f"{word}s"


def _definition(
    resource: Resource[Any],
    parts: dict[str, Any],
    short_names: Sequence[str],
    name_pattern: str,
    rules: Mapping[str, str],
    conditions: Sequence[str],
) -> Json:
    kind, status = resource.kind, parts["status"]
    columns = [
        {
            "name": each,
            "type": "string",
            "jsonPath": f'.status.conditions[?(@.type=="{each}")].status',
        }
        for each in conditions
    ]
    properties = {
        name: schema_of(part, Position(f"{kind}.{name}", f".{name}", columns))
        for name, part in parts.items()
        if name == "spec" or part is not NoneType
    }
    for name, schema in properties.items():
        if schema.get("type") != "object" or "properties" not in schema:
            raise TypeError(f"{kind}.{name} must be an attrs class")
    if needed := properties.get("status", {}).get("required"):
        raise TypeError(f"{kind}.status.{needed[0]} needs a default: a new object has no status")
    if conditions and not _has_conditions(status):
        raise TypeError(f"{kind}.status needs the field conditions: list[StatusCondition]")
    if name_pattern:
        own_name = {"name": {"type": "string", "pattern": name_pattern}}
        properties["metadata"] = {"type": "object", "properties": own_name}
    schema = {"type": "object", "properties": properties, **described(resource.model or object)}
    if "required" in properties["spec"]:
        schema["required"] = ["spec"]
    else:
        properties["spec"]["default"] = {}
    version = {
        "name": resource.version,
        "served": True,
        "storage": True,
        "schema": {
            "openAPIV3Schema": with_keywords(schema, Schema(rules=rules), Position(kind, "", []))
        },
        "additionalPrinterColumns": [*columns, _AGE],
        **({"subresources": {"status": {}}} if "status" in properties else {}),
    }
    names: Json = {"kind": kind, "plural": resource.plural, "singular": kind.lower()}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": str(resource)},
        "spec": {
            "group": resource.group,
            "scope": "Namespaced" if resource.namespaced else "Cluster",
            "names": names | ({"shortNames": [*short_names]} if short_names else {}),
            "versions": [version],
        },
    }


def _has_conditions(status: Any) -> bool:
    fields = fields_of(status) if attrs.has(status) else ()
    return any(
        each.json_name == "conditions" and StatusCondition in get_args(each.type) for each in fields
    )
