"""POST, PUT, PATCH and DELETE requests."""

from __future__ import annotations

from typing import Any, Literal

from jobcore.model.resources import JOBS, NAMESPACES
from jobcore.model.wire import Json
from jobcore_fake.api import ApiServer
from jobcore_fake.api.errors import bad_request, not_allowed, not_served
from jobcore_fake.api.scale import ScaleOf, scale_paths
from jobcore_fake.server.bodies import APPLY, read_object, read_patch
from jobcore_fake.server.formats import ReplyFormat
from jobcore_fake.server.messages import HttpRequest, HttpResponse
from jobcore_fake.server.paths import RequestTarget
from jobcore_fake.server.query import Query, delete_options, write_options

_OPTIONS = {"POST": "CreateOptions", "PUT": "UpdateOptions", "PATCH": "PatchOptions"}
_CREATED = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "code": 201}
_ORPHANING = (
    "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background "
    "to remove them or set propagationPolicy=Orphan to suppress this warning"
)


def write(
    api: ApiServer, request: HttpRequest, target: RequestTarget, query: Query, form: ReplyFormat
) -> HttpResponse:
    if target.watch or (target.resource.namespaced and target.namespace is None):
        raise not_allowed()
    match request.method, bool(target.name), target.subresource:
        case ("POST", False, "") | ("PUT" | "PATCH", True, "" | "status" | "scale"):
            return _store(api, request, target, query, form)
        case "POST", True, "eviction" | "binding":
            _act_on_pod(api, request, target, query)
            return HttpResponse.of(_CREATED, 201)
        case "DELETE", True, "":
            return _delete(api, request, target, query, form)
        case "DELETE", False, "" if target.resource != NAMESPACES:
            deleted = api.delete_collection(
                target.resource,
                target.namespace,
                _delete_options(request, query),
                label_selector=query.text("labelSelector"),
                field_selector=query.text("fieldSelector"),
            )
            return HttpResponse.of(form.many(deleted))
    raise not_allowed()


def _store(
    api: ApiServer, request: HttpRequest, target: RequestTarget, query: Query, form: ReplyFormat
) -> HttpResponse:
    applying = request.method == "PATCH" and request.content_type == APPLY
    options = write_options(query, _OPTIONS[request.method], apply=applying)
    warnings: list[str] = []
    how: dict[str, Any] = {
        "dry_run": options.dry_run,
        "field_validation": options.field_validation,
        "warnings": warnings,
        "manager": options.manager or request.client.partition("/")[0][:128],
    }
    if target.subresource == "scale":
        return HttpResponse.of(_scale(api, request, target, query, how), 200, warnings)
    where = target.resource, target.namespace, target.name
    part: Literal["status"] | None = "status" if target.subresource else None
    created = request.method == "POST"
    kind = None if target.served.definition else target.resource.kind
    if created:
        obj = api.create(target.resource, target.namespace, read_object(request, kind), **how)
    elif request.method == "PUT":
        created = api.peek(*where) is None  # A PUT can create a Lease or an Event.
        obj = api.update(*where, read_object(request, kind), subresource=part, **how)
    elif applying:
        body = read_object(request)
        obj, created = api.apply(*where, body, force=query.flag("force"), subresource=part, **how)
    else:
        patch_type, patch = read_patch(request)
        obj = api.patch(*where, patch, patch_type=patch_type, subresource=part, **how)
    return HttpResponse.of(form.one(obj), 201 if created else 200, warnings)


def scale_of(api: ApiServer, target: RequestTarget) -> ScaleOf:
    if (paths := scale_paths(target.served)) is None:
        raise not_served()
    return ScaleOf(api, target.resource, target.namespace, target.name, paths)


def _scale(
    api: ApiServer, request: HttpRequest, target: RequestTarget, query: Query, how: dict[str, Any]
) -> Json:
    scale = scale_of(api, target)
    if request.method == "PUT":
        return scale.update(read_object(request, "Scale"), **how)
    if request.content_type == APPLY:
        return scale.apply(read_object(request), force=query.flag("force"), **how)
    patch_type, patch = read_patch(request)
    return scale.patch(patch, patch_type, **how)


def _delete(
    api: ApiServer, request: HttpRequest, target: RequestTarget, query: Query, form: ReplyFormat
) -> HttpResponse:
    options = _delete_options(request, query)
    result = api.delete(target.resource, target.namespace, target.name, options)
    chose = any(options.get(key) is not None for key in ("propagationPolicy", "orphanDependents"))
    warnings = [_ORPHANING] if target.resource == JOBS and not chose else []
    return HttpResponse.of(form.one(result), 200, warnings)


def _delete_options(request: HttpRequest, query: Query) -> Json:
    return read_object(request, "DeleteOptions") if request.body else delete_options(query)


def _act_on_pod(api: ApiServer, request: HttpRequest, target: RequestTarget, query: Query) -> None:
    dry_run = write_options(query, "CreateOptions").dry_run
    kind = target.subresource.title()
    body, namespace, name = read_object(request, kind), target.namespace or "", target.name
    match target.subresource, body:
        case "binding", {"metadata": {"name": target.name}, "target": {"name": str(node)}} if node:
            if dry_run:
                api.get(target.resource, namespace, name)
            else:
                api.bind(namespace, name, node)
        case "binding", {"metadata": {"name": target.name}}:
            raise bad_request("a Binding needs target.name")
        case "eviction", {"metadata": {"name": target.name}}:
            options = body.get("deleteOptions") or {}
            if not isinstance(options, dict):
                raise bad_request("an Eviction's deleteOptions must be an object")
            api.evict(namespace, name, options | ({"dryRun": ["All"]} if dry_run else {}))
        case _:
            raise bad_request(f"name in URL does not match name in {kind} object")
