"""Custom resources: one served version of a CRD."""

from collections.abc import Iterable

from attrs import evolve

from jobcore import PODS, Json
from jobcore.validation import FieldError
from jobcore_fake.api.errors import forbidden
from jobcore_fake.api.kinds.kind import Kind, selectable
from jobcore_fake.api.kinds.structural import check_value, conform
from jobcore_fake.api.schema import check_schema, prune
from jobcore_fake.api.served import Served
from jobcore_fake.api.store import Table


def decode_metadata(body: Json) -> tuple[Json, list[FieldError]]:
    """Decode the one part of a body that all kinds share, and leave the rest as it is."""
    shared = {"metadata": body.get("metadata") or {}}
    return body | prune(PODS, shared), check_schema(PODS, shared)


class CustomKind(Kind):
    builtin = False
    standard_finalizers_only = False
    counts_generations = True
    needs_version = True

    def __init__(self, table: Table, served: Served, terminating: bool) -> None:
        self.served = served
        super().__init__(table)
        version = served.definition or {}
        self._schema: Json = version["schema"]["openAPIV3Schema"]
        self._terminating = terminating
        self.field_labels = selectable(
            *(each["jsonPath"].lstrip(".") for each in version.get("selectableFields") or ())
        )

    def is_known_good(self, body: Json, old: Json | None) -> bool:
        return False  # Even our own controller's status must be pruned as the schema says.

    def decode(self, body: Json) -> tuple[Json, list[FieldError]]:
        body, found = decode_metadata(body)
        return conform(body, self._schema, "", found), found

    def admit(self) -> None:
        if self._terminating:
            why = "create not allowed while custom resource definition is terminating"
            raise forbidden(self.resource, "", why)

    def prepare_status(self, obj: Json, status: Json | None, old: Json) -> Json:
        obj["metadata"] = dict(old["metadata"])
        obj.pop("status", None)
        return obj if status is None else obj | {"status": status}

    def check(self, obj: Json, old: Json | None) -> Iterable[FieldError]:
        return check_value(obj, old, self._schema, "")

    def check_status(self, obj: Json, old: Json) -> Iterable[FieldError]:
        # In the error's text, though not in its path, the real server leaves out "status.".
        errors = self.check(obj, old)
        return (evolve(error, detail=error.detail.removeprefix("status.")) for error in errors)

    def desired_state(self, obj: Json) -> object:
        return obj | {"metadata": None}

    def present(self, obj: Json) -> Json:
        return obj if obj["apiVersion"] == self.type_meta["apiVersion"] else obj | self.type_meta
