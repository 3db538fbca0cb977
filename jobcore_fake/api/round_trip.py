"""A value as it is after Go has decoded it into its struct, defaulted it, and written it again."""

import math
from collections.abc import Callable
from datetime import UTC, datetime
from fractions import Fraction
from functools import cache
from typing import Any

from jobcore.model.quantities import canonical_quantity, format_quantity, parse_quantity
from jobcore.model.wire import Json
from jobcore.validation.schema import Shape
from jobcore_fake.api.schema_table import DEFAULTS, NEVER_OMITTED, OMITTED_ZEROS
from jobcore_fake.api.server_defaults import GATED_FIELDS, SERVER_DEFAULTS

# Lists and pointers that lack `omitempty`, which neither OpenAPI nor protobuf shows.
_WRITTEN_AS_NULL = {
    "AzureFilePersistentVolumeSource": ("secretNamespace",),
    "CSINodeDriver": ("topologyKeys",),
    "CSINodeSpec": ("drivers",),
    "ClusterRole": ("rules",),
    "ContainerImage": ("names",),
    "DeviceClaim": ("requests",),
    "EndpointSlice": ("endpoints", "ports"),
    "LimitRangeSpec": ("limits",),
    "ResourcePolicyRule": ("namespaces",),
    "ResourceSliceSpec": ("devices",),
    "Role": ("rules",),
    "TypedLocalObjectReference": ("apiGroup",),
    "TypedObjectReference": ("apiGroup",),
    "autoscaling.v2.HorizontalPodAutoscalerStatus": ("currentMetrics",),
}


def round_trip(shape: Shape, value: Any) -> Any:
    """`value` must have the right types, and is not changed."""
    if shape.fields is not None:
        return _struct(shape, value)
    if shape.items:
        return [round_trip(shape.items, item) for item in value]
    if shape.values:
        if shape.values.name == "quantity":
            return {name: _in_thousandths(amount) for name, amount in value.items()}
        return {key: round_trip(shape.values, child) for key, child in value.items()}
    spell = _SPELLINGS.get(shape.name)
    return spell(value) if spell else value


def _struct(shape: Shape, value: Json) -> Json:
    omitted, always = _rules(shape)
    given = {
        field: child
        for field, child in value.items()
        if child is not None and (child or field not in omitted)
    }
    for field in GATED_FIELDS.get(shape.name, ()):
        given.pop(field, None)
    defaults = SERVER_DEFAULTS.get(shape.name, {})
    filled = always | (defaults(given) if callable(defaults) else defaults | given)
    return {
        field: None if child is None else round_trip(shape.child(field), child)
        for field, child in filled.items()
    }


@cache
def _rules(struct: Shape) -> tuple[frozenset[str], Json]:
    """The fields that count as absent when they are empty, and the values of absent fields."""
    omitted = frozenset(OMITTED_ZEROS.get(struct.name, ()))
    defaults = DEFAULTS.get(struct.name, {})
    always = {field: value for field, value in defaults.items() if value or field not in omitted}
    always |= NEVER_OMITTED.get(struct.name, {})
    always |= dict.fromkeys(_WRITTEN_AS_NULL.get(struct.name, ()))
    fields = (struct.fields or {}).items()
    collections = (
        name for name, each in fields if each.items or each.values or each.name == "byte"
    )
    return omitted.union(collections, (name for name in defaults if defaults[name] == "")), always


def _in_thousandths(amount: str | float) -> str:
    return format_quantity(Fraction(math.ceil(parse_quantity(amount) * 1000), 1000), like=amount)


def _in_utc(precision: str) -> Callable[[str], str]:
    def spell(text: str) -> str:
        try:
            moment = datetime.fromisoformat(text).astimezone(UTC)
        except OverflowError:
            return text
        return moment.isoformat(timespec=precision).replace("+00:00", "Z")

    return spell


_SPELLINGS: dict[str, Callable[[Any], str]] = {
    "micro-time": _in_utc("microseconds"),
    "quantity": canonical_quantity,
    "time": _in_utc("seconds"),
}
