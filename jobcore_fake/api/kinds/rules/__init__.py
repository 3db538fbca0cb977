"""The checks on an object that has been through Go's round trip, struct by struct.

The schema gives required fields and enumerations. Each module's RULES adds the rest.
"""

from collections.abc import Iterator
from typing import Any

from attrs import evolve

from jobcore import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.labels import check_selector
from jobcore.validation.schema import Shape
from jobcore_fake.api.kinds.rules import (
    access,
    extensions,
    limits,
    networking,
    scaling,
    scheduling,
    statuses,
    storage,
)
from jobcore_fake.api.kinds.rules.common import Rules
from jobcore_fake.api.schema_table import ENUMS, REQUIRED

_RULES: Rules = {
    "LabelSelector": [check_selector],
    **access.RULES,
    **extensions.RULES,
    **limits.RULES,
    **networking.RULES,
    **scaling.RULES,
    **scheduling.RULES,
    **storage.RULES,
}
# The schema is not applied inside these, for they have checks of their own or none.
_OPAQUE = ("LabelSelector", "NodeSelector", "ObjectMeta", "PodTemplateSpec", "Toleration")
# What the schema says of these fields, the server does not enforce, or words otherwise.
_OVERRULED = {
    *("CSINodeSpec.drivers", "EndpointSlice.endpoints", "LimitRangeSpec.limits"),
    *("LimitRangeItem.type", "ResourceQuotaSpec.scopes", "RoleRef.kind", "PolicyRule.verbs"),
    *("ScopedResourceSelectorRequirement.operator", "ScopedResourceSelectorRequirement.scopeName"),
    *("rbac.v1.Subject.kind", "storage.v1.TokenRequest.audience"),
}


def check_object(shape: Shape, obj: Json) -> Errors:
    """All but its metadata and status."""
    for name, struct, path in _structs(shape, obj | {"status": None}, ""):
        errors = [] if name in _OPAQUE else list(_check_by_schema(name, struct, path))
        errors += (error for rule in _RULES.get(name, ()) for error in rule(struct, path))
        yield from (evolve(error, field=error.field.removeprefix(".")) for error in errors)


def check_object_status(shape: Shape, obj: Json) -> Errors:
    """The server enforces little of the schema in a status."""
    for name, struct, path in _structs(shape.child("status"), obj["status"], "status"):
        for rule in statuses.RULES.get(name, ()):
            yield from rule(struct, path)


def _structs(shape: Shape, value: Any, path: str) -> Iterator[tuple[str, Json, str]]:
    if value is None:
        return
    if shape.items:
        for position, item in enumerate(value):
            yield from _structs(shape.items, item, f"{path}[{position}]")
    elif shape.fields is not None:
        yield shape.name, value, path
        for field, child in () if shape.name in _OPAQUE else value.items():
            yield from _structs(shape.child(field), child, f"{path}.{field}")


def _check_by_schema(name: str, struct: Json, path: str) -> Errors:
    required = REQUIRED.get(name, ())
    for field in dict.fromkeys((*required, *struct)):
        value, at = struct.get(field), f"{path}.{field}"
        if f"{name}.{field}" in _OVERRULED:
            continue
        if field in required and value in ("", None):
            yield FieldError.required(at)
        elif choices := ENUMS.get(f"{name}.{field}"):
            for position, item in enumerate(value if isinstance(value, list) else [value]):
                if item not in choices:
                    place = f"{at}[{position}]" if isinstance(value, list) else at
                    yield FieldError.unsupported(place, item, choices)
