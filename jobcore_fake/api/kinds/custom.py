"""Custom resources: one served version of a CRD."""

from collections.abc import Iterable
from typing import Any

from attrs import field, frozen

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore_fake.api.custom_schema.embedded import decode_metadata
from jobcore_fake.api.custom_schema.nodes import identity
from jobcore_fake.api.custom_schema.objects import check_object, check_status
from jobcore_fake.api.custom_schema.pruning import prune_object, with_defaults
from jobcore_fake.api.errors import forbidden
from jobcore_fake.api.kinds.kind import Kind, selectable
from jobcore_fake.api.served import Served
from jobcore_fake.api.store import Table
from jobcore_fake.api.validation.fields import LARGEST_INT32


@frozen(kw_only=True)
class ServedVersion(Served):
    schemas: dict[str, Json] = field(hash=False, repr=False)
    """The schema of each version of the CRD, served or not, by apiVersion."""
    storage: str = field(repr=False)
    """The apiVersion in which objects are now stored."""
    warning: str | None = None
    """What each reply warns of, if the version is deprecated."""


class CustomKind(Kind):
    """A write is pruned and defaulted by the schema of its own version, and then pruned by that of
    the storage version. A read is pruned and defaulted by the present schema of the version in
    which the object was stored, and then pruned by that of its own version.
    """

    builtin = False
    standard_finalizers_only = False
    counts_generations = True
    needs_version = True

    def __init__(self, table: Table, served: ServedVersion, terminating: bool) -> None:
        self.served = served
        super().__init__(table)
        version = served.definition or {}
        self._schemas, self._storage = served.schemas, served.storage
        self._schema = self._schemas[self.resource.api_version]
        self._has_one_schema = all(each == self._schema for each in self._schemas.values())
        self._defaults_status = "default" in self._schema.get("properties", {}).get("status", ())
        self._defined_at = table.store.version
        self._scale: Json = version.get("subresources", {}).get("scale", {})
        self._terminating = terminating
        self.field_labels = selectable(
            *(each["jsonPath"].lstrip(".") for each in version.get("selectableFields") or ())
        )
        table.views[self.resource.api_version] = self._store_and_read_back

    def is_known_good(self, body: Json, old: Json | None) -> bool:
        return False  # Even our own controller's status must be pruned as the schema says.

    def decode(self, body: Json) -> tuple[Json, list[FieldError]]:
        body, found = decode_metadata(body)
        return _defaulted(prune_object(body, self._schema, found), self._schema), found

    def decode_merged(self, merged: Json) -> Json:
        """The outcome of an apply keeps its nulls, for which the server then refuses it."""
        return _defaulted(decode_metadata(merged)[0], self._schema)

    def admit(self) -> None:
        if self._terminating:
            why = "create not allowed while custom resource definition is terminating"
            raise forbidden(self.resource, "", why)

    def prepare_status(self, obj: Json, status: Json | None, old: Json) -> Json:
        obj["metadata"] = dict(old["metadata"])
        obj.pop("status", None)
        return obj if status is None else obj | {"status": status}

    def check(self, obj: Json, old: Json | None) -> Iterable[FieldError]:
        yield from check_object(obj, old, self._schema)
        yield from _check_replicas(obj, self._scale.get("specReplicasPath"))
        yield from _check_replicas(obj, self._scale.get("statusReplicasPath"))

    def check_status(self, obj: Json, old: Json) -> Iterable[FieldError]:
        yield from check_status(obj, old, self._schema)
        yield from _check_replicas(obj, self._scale.get("statusReplicasPath"))

    def desired_state(self, obj: Json) -> object:
        return identity(obj | {"metadata": None})

    def stored_form(self, obj: Json) -> Json:
        if not self._has_one_schema:
            obj = prune_object(obj, self._schemas[self._storage], [])
        return obj if obj["apiVersion"] == self._storage else obj | {"apiVersion": self._storage}

    def present(self, obj: Json) -> Json:
        if not self._is_in_shape(obj):
            # A version may leave the CRD once status.storedVersions no longer lists it.
            stored_by = self._schemas.get(obj["apiVersion"], self._schema)
            obj = _defaulted(prune_object(obj, stored_by, []), stored_by)
            if stored_by is not self._schema:
                obj = prune_object(obj, self._schema, [])
        return obj if obj["apiVersion"] == self.type_meta["apiVersion"] else obj | self.type_meta

    def _is_in_shape(self, obj: Json) -> bool:
        """Whether the write that stored an object did all that a read would do."""
        return (
            self._has_one_schema
            and ("status" in obj or not self._defaults_status)
            and int(obj["metadata"].get("resourceVersion", 0)) > self._defined_at
        )

    def _store_and_read_back(self, written: Json) -> Json:
        """Returns what to store. `written` is the reply, and becomes what a read would give."""
        stored = self.stored_form(written)
        if self._is_in_shape(stored):
            return stored
        stored = stored.copy()
        reply = self.present(stored)
        written.clear()
        written.update(reply)
        return stored


def _defaulted(obj: Json, schema: Json) -> Json:
    defaulted: Json = with_defaults(obj, schema)
    return defaulted | {"metadata": obj["metadata"]}


def _check_replicas(obj: Json, path: str | None) -> Errors:
    """A field that the scale subresource reads."""
    if not path:
        return
    value: Any = obj
    for step in path.split(".")[1:]:
        value = value.get(step) if isinstance(value, dict) else None
    if value is None:
        return
    if type(value) is not int:
        kind = "string" if isinstance(value, str) else type(value).__name__
        detail = f"{path} accessor error: {value} is of the type {kind}, expected int64"
        yield FieldError.invalid(path, 0, detail)
    elif value < 0:
        yield FieldError.invalid(path, value, "should be a non-negative integer")
    elif value > LARGEST_INT32:
        yield FieldError.invalid(path, value, f"should be less than or equal to {LARGEST_INT32}")
