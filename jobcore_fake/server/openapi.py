"""OpenAPI v3 documents: enough for kubectl to explain fields, and to leave checks to the server."""

from __future__ import annotations

from zlib import crc32

from jobcore.model.wire import Json
from jobcore.validation.schema import Shape
from jobcore_fake.api import Served
from jobcore_fake.api.schema import shape_of
from jobcore_fake.server.bodies import APPLY

_SCALAR_TYPES = {"int32": "integer", "int64": "integer", "boolean": "boolean", "any": "object"}


def link(path: str, members: list[Served]) -> Json:
    """A document's entry in the index. Clients cache it by its hash."""
    return {"serverRelativeURL": f"/openapi/v3/{path}?hash={crc32(repr(members).encode()):X}"}


def document(path: str, members: list[Served], version: str) -> Json:
    paths: Json = {}
    schemas: Json = {}
    for served in members:
        resource = served.resource
        scope = "/namespaces/{namespace}" if resource.namespaced else ""
        kind = {"group": resource.group, "version": resource.version, "kind": resource.kind}
        paths[f"/{path}{scope}/{resource.plural}/{{name}}"] = {
            "patch": {
                "x-kubernetes-group-version-kind": kind,
                "parameters": [
                    {"name": name, "in": "query", "schema": {"type": "string"}}
                    for name in ("dryRun", "fieldManager", "fieldValidation")
                ],
                # List only apply: for a strategic patch, kubectl would need merge keys from this
                # document.
                "requestBody": {"content": {APPLY: {}}},
                "responses": {"200": {"description": "OK"}},
            }
        }
        if served.definition:
            schema = served.definition["schema"]["openAPIV3Schema"]
        else:
            schema = _object(shape_of(resource), schemas)
        schemas[resource.kind] = schema | {"x-kubernetes-group-version-kind": [kind]}
    info = {"title": "Kubernetes", "version": version}
    return {"openapi": "3.0.0", "info": info, "paths": paths, "components": {"schemas": schemas}}


def _object(struct: Shape, schemas: Json) -> Json:
    fields = (struct.fields or {}).items()
    return {"type": "object", "properties": {name: _type(each, schemas) for name, each in fields}}


def _type(shape: Shape, schemas: Json) -> Json:
    """Adds to `schemas` the structs that it refers to."""
    if shape.items:
        return {"type": "array", "items": _type(shape.items, schemas)}
    if shape.values:
        return {"type": "object", "additionalProperties": _type(shape.values, schemas)}
    if shape.fields is None:
        return {"type": _SCALAR_TYPES.get(shape.name, "string")}
    if shape.name not in schemas:
        schemas[shape.name] = _object(shape, schemas)
    return {"$ref": f"#/components/schemas/{shape.name}"}
