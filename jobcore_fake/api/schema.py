"""The fields of every built-in kind: finding and dropping the unknown ones, and filling in others.

schema_table.py is derived from a real server. Beside the types in STRUCTS, it has:

- RESOURCES and SUBRESOURCES: what discovery says, by "apiVersion plural[/subresource]".
- KINDS: the struct of each kind.
- DEFAULTS: a struct's defaults. `{}`, `""`, 0 or false marks a field that Go never leaves out.
- OMITTED_ZEROS: the fields that Go leaves out when they are `""`, 0 or false.
- NEVER_OMITTED: what Go writes for an unset time, quantity or port that is not a pointer.
- REQUIRED: the fields that a struct must have. ENUMS: the values that "Struct.field" may have.
- LIST_KEYS and ATOMIC: how server-side apply merges "Struct.field", or a whole struct.
"""

import binascii
import re
from functools import cache
from itertools import islice

from attrs import evolve

from jobcore.model.resources import BATCH_JOBS, JOBS, Resource
from jobcore.model.wire import Json
from jobcore.validation.errors import FieldError
from jobcore.validation.schema import JOB_TYPES, Shape, check_types, decoded, unknown_fields
from jobcore.validation.schema.decoding import is_clean
from jobcore.validation.schema.scalars import Scalar, is_time
from jobcore.validation.schema.shapes import ANYTHING, TypeTable
from jobcore.validation.schema.spelling import advice, join
from jobcore_fake.api.round_trip import round_trip
from jobcore_fake.api.schema_table import KINDS, STRUCTS

_MOST_OF_A_TYPE = 100
_MICROSECONDS = re.compile(r"\.[0-9]{6}[Z+-]")


def _is_base64(value: object) -> bool:
    if not isinstance(value, str):
        return False
    try:
        binascii.a2b_base64(value.replace("\n", "").replace("\r", ""), strict_mode=True)
    except ValueError:
        return False
    return True


_SCALARS = {
    "micro-time": Scalar(
        lambda value: is_time(value) and _MICROSECONDS.search(str(value)) is not None,
        "a time such as 2026-01-02T15:04:05.000000Z",
        None,
    ),
    "byte": Scalar(_is_base64, "base64 text", ""),
}
_TYPES = TypeTable(JOB_TYPES.structs | STRUCTS, JOB_TYPES.scalars | _SCALARS)


def shape_of(resource: Resource) -> Shape:
    """The shape of a resource's objects. That of an unknown kind allows anything."""
    if (resource.api_version, resource.kind) == (BATCH_JOBS.api_version, BATCH_JOBS.kind):
        return _batch_job()
    return _TYPES.shape(KINDS.get(f"{resource.api_version} {resource.kind}", ANYTHING.name))


def check_schema(resource: Resource, obj: Json) -> list[FieldError]:
    """Wrong types ("TypeInvalid"), then unknown fields ("Unknown"), up to 100 of each.

    Null passes for any type, as it does on a server. A Secret's values are never quoted.
    """
    root = shape_of(resource)
    if is_clean(root, obj, null_fields=True):
        return []
    wrong = check_types(decoded(root, obj), root, "", quote=resource.kind != "Secret")
    unknown = (
        FieldError(join(path, key), "Unknown", advice(root, path, owner, key))
        for path, owner, key in unknown_fields(obj, root, "")
    )
    return [*islice(wrong, _MOST_OF_A_TYPE), *islice(unknown, _MOST_OF_A_TYPE)]


def prune(resource: Resource, obj: Json) -> Json:
    """The object without unknown or null fields. It is not changed, and parts may be shared."""
    pruned: Json = decoded(shape_of(resource), obj)
    return pruned


def as_go_stores(resource: Resource, obj: Json) -> Json:
    """A copy of a well-typed object, with its defaults and without the empty fields that Go omits.

    The copy has the same `metadata` dict. The defaults of pod specs and workloads are not included.
    """
    stored: Json = round_trip(shape_of(resource), obj | {"metadata": {}})
    return stored | {"metadata": obj["metadata"]} if "metadata" in obj else stored


@cache
def _batch_job() -> Shape:
    job = shape_of(JOBS)
    status = _with_field(job.child("status"), "ledger", _TYPES.shape("string"))
    return _with_field(job, "status", status)


def _with_field(struct: Shape, name: str, shape: Shape) -> Shape:
    return evolve(struct, fields=(struct.fields or {}) | {name: shape})
