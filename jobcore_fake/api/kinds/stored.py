"""Every built-in kind as the schema describes it, and how each differs in ways that it does not."""

from __future__ import annotations

from collections.abc import Iterable

from jobcore import Json
from jobcore.validation import FieldError
from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.schema import as_go_stores
from jobcore_fake.api.served import Served
from jobcore_fake.api.store import Table


class StoredKind(Kind):
    """A subclass sets `served`, and adds what needs more than the object itself."""

    def __init__(self, table: Table, served: Served | None = None) -> None:
        self.served = served or self.served
        super().__init__(table)
        self.counts_generations = self.resource.group in (
            "apps",
            "batch",
            "policy",
        ) or self.resource.kind in ("Ingress", "NetworkPolicy")
        self.status_on_create = self.resource.kind == "Node"
        self.replies_with_deleted = self.resource.kind in (
            "Service",
            "ServiceAccount",
            "PersistentVolumeClaim",
        )

    def prepare(self, obj: Json, old: Json | None) -> None:
        stored = as_go_stores(self.resource, obj)
        obj.clear()
        obj.update(stored)

    def prepare_status(self, obj: Json, status: Json | None, old: Json) -> Json:
        return as_go_stores(self.resource, obj | {"status": status})

    def check(self, obj: Json, old: Json | None) -> Iterable[FieldError]:
        return ()
