"""The form in which objects are sent, as the Accept header asks: whole, a Table, or metadata."""

from __future__ import annotations

from attrs import frozen

from jobcore.backend import ApiError
from jobcore.clock import Clock
from jobcore.model.wire import Json
from jobcore_fake.api import Served
from jobcore_fake.api.errors import bad_request
from jobcore_fake.server.messages import JSON, HttpRequest
from jobcore_fake.server.query import Query
from jobcore_fake.server.tables import cells_of, columns_of

_FORMS = ("Table", "PartialObjectMetadata", "PartialObjectMetadataList")


@frozen
class ReplyFormat:
    served: Served
    clock: Clock
    form: str = ""
    """One of `_FORMS`, or empty for whole objects."""
    meta_version: str = ""
    row_object: str = ""

    @classmethod
    def negotiate(
        cls, request: HttpRequest, query: Query, served: Served, clock: Clock
    ) -> ReplyFormat:
        for offer in (request.headers.get("accept") or JSON).split(","):
            media_type, *rest = (part.strip() for part in offer.split(";"))
            if media_type not in (JSON, "application/*", "*/*"):
                continue
            parameters = dict(part.partition("=")[::2] for part in rest)
            form, version = parameters.get("as"), parameters.get("v")
            if form is None:
                return cls(served, clock)
            if form in _FORMS and version in ("v1", "v1beta1"):
                row_object = query.text("includeObject") or "Metadata"
                if row_object not in ("None", "Metadata", "Object"):
                    raise bad_request("includeObject must be None, Metadata or Object")
                return cls(served, clock, form, f"meta.k8s.io/{version}", row_object)
        raise ApiError(406, "NotAcceptable", f"jobcore's fake API server answers only in {JSON}")

    def one(self, obj: Json) -> Json:
        if not self.form or obj.get("kind") == "Status":
            return obj
        if self.form == "Table":
            return self._table([obj], {"resourceVersion": obj["metadata"].get("resourceVersion")})
        return self._metadata(obj)

    def many(self, page: Json) -> Json:
        items, metadata = page["items"], page["metadata"]
        if self.form == "Table":
            return self._table(items, metadata)
        resource = self.served.resource
        if self.form:
            kind, api_version = "PartialObjectMetadataList", self.meta_version
            items = [self._metadata(item) for item in items]
        else:
            kind, api_version = self.served.list_kind, resource.api_version
            if self.served.definition is None:  # Only custom resources repeat their kind in a list.
                items = [_without_kind(item) for item in items]
        return {"kind": kind, "apiVersion": api_version, "metadata": metadata, "items": items}

    def bookmark(self, metadata: Json) -> Json:
        resource = self.served.resource
        if self.form == "Table":
            return self._table([], {"resourceVersion": metadata["resourceVersion"]})
        marker = {"kind": resource.kind, "apiVersion": resource.api_version, "metadata": metadata}
        return self.one(marker)

    def _metadata(self, obj: Json) -> Json:
        kind = "PartialObjectMetadata"
        return {"kind": kind, "apiVersion": self.meta_version, "metadata": obj["metadata"]}

    def _table(self, items: list[Json], metadata: Json) -> Json:
        columns, now = columns_of(self.served), self.clock.now()
        rows = [
            {"cells": cells_of(self.served, columns, item, now), "object": self._in_row(item)}
            for item in items
        ]
        return {
            "kind": "Table",
            "apiVersion": self.meta_version,
            "metadata": metadata,
            "columnDefinitions": [column.definition for column in columns],
            "rows": rows,
        }

    def _in_row(self, obj: Json) -> Json | None:
        if self.row_object == "None":
            return None
        return obj if self.row_object == "Object" else self._metadata(obj)


def _without_kind(obj: Json) -> Json:
    return {key: value for key, value in obj.items() if key not in ("kind", "apiVersion")}
