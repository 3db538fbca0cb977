"""What the server says about itself: version, health, API groups and a little OpenAPI."""

from __future__ import annotations

import re
from collections.abc import Iterator

from jobcore.model.wire import Json
from jobcore_fake.api import ApiServer, Served
from jobcore_fake.api.errors import not_served
from jobcore_fake.api.schema_table import RESOURCES, SUBRESOURCES
from jobcore_fake.api.served import BUILT_IN, key_of
from jobcore_fake.server import openapi
from jobcore_fake.server.messages import HttpResponse

_VERSION = {
    "major": "1",
    "minor": "34",
    "gitVersion": "v1.34.3+jobcore",
    "gitCommit": "",
    "gitTreeState": "",
    "buildDate": "1970-01-01T00:00:00Z",
    "goVersion": "",
    "compiler": "",
    "platform": "jobcore/fake",
}
_VERBS = ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"]
_SUBRESOURCE_VERBS = ["get", "patch", "update"]
_KUBERNETES_VERSION = re.compile(r"v([0-9]{1,9})(?:(beta|alpha)([0-9]{1,9}))?")


def describe(api: ApiServer, parts: list[str], host: str) -> HttpResponse:
    """The answer to a GET of a path that names no collection."""
    by_path: dict[str, list[Served]] = {}
    everything = [*BUILT_IN.values(), *(each for each in api.served() if each.definition)]
    for served in everything:
        by_path.setdefault(_path_of(served), []).append(served)
    groups = _groups(everything)
    match parts:
        case [""]:
            return HttpResponse.of({"paths": sorted(f"/{path}" for path in [*by_path, "version"])})
        case ["version"]:
            return HttpResponse.of(_VERSION)
        case ["healthz" | "livez" | "readyz"]:
            return HttpResponse(200, b"ok", "text/plain")
        case ["api"]:
            addresses = [{"clientCIDR": "0.0.0.0/0", "serverAddress": host}]
            versions = {"versions": ["v1"], "serverAddressByClientCIDRs": addresses}
            return HttpResponse.of({"kind": "APIVersions", **versions})
        case ["apis"]:
            return HttpResponse.of(
                {"kind": "APIGroupList", "apiVersion": "v1", "groups": [*groups.values()]}
            )
        case ["apis", group] if group in groups:
            return HttpResponse.of({"kind": "APIGroup", "apiVersion": "v1", **groups[group]})
        case ["openapi", "v2"]:
            # An empty protobuf message: kubectl falls back to the types that it was built with.
            return HttpResponse(200, b"", "application/octet-stream")
        case ["openapi", "v3"]:
            return HttpResponse.of(
                {"paths": {each[0]: openapi.link(*each) for each in by_path.items()}}
            )
        case ["openapi", "v3", *rest] if (path := "/".join(rest)) in by_path:
            return HttpResponse.of(openapi.document(path, by_path[path], _VERSION["gitVersion"]))
        case _ if members := by_path.get("/".join(parts)):
            return HttpResponse.of(
                {
                    "kind": "APIResourceList",
                    "apiVersion": "v1",
                    "groupVersion": members[0].resource.api_version,
                    "resources": [entry for served in members for entry in _entries(served)],
                }
            )
    raise not_served()


def _path_of(served: Served) -> str:
    return f"{'apis' if served.resource.group else 'api'}/{served.resource.api_version}"


def _groups(everything: list[Served]) -> dict[str, Json]:
    versions: dict[str, set[str]] = {}
    for served in everything:
        if served.resource.group:
            versions.setdefault(served.resource.group, set()).add(served.resource.version)
    groups = {}
    for name, names in versions.items():
        ranked = [{"groupVersion": f"{name}/{v}", "version": v} for v in sorted(names, key=_rank)]
        groups[name] = {"name": name, "versions": ranked, "preferredVersion": ranked[0]}
    return groups


def _rank(version: str) -> tuple[int, int, int, str]:
    """Stable before beta before alpha before any other name, and the newest first."""
    if not (match := _KUBERNETES_VERSION.fullmatch(version)):
        return 3, 0, 0, version
    return (None, "beta", "alpha").index(match[2]), -int(match[1]), -int(match[3] or 0), version


def _entries(served: Served) -> Iterator[Json]:
    resource, key = served.resource, key_of(served.resource)
    scope = {"singularName": "", "namespaced": resource.namespaced}
    if served.definition is None:
        entry = {"name": resource.plural} | RESOURCES[key]
        subresources = {
            name: SUBRESOURCES[f"{key}/{name}"] for name in entry.pop("subresources", ())
        }
    else:
        names = {"shortNames": list(served.short_names), "categories": list(served.categories)}
        entry = scope | {"name": resource.plural, "kind": resource.kind, "verbs": _VERBS}
        entry |= {"singularName": served.singular} | {k: v for k, v in names.items() if v}
        subresources = {"status": {"kind": resource.kind}} if served.has_status else {}
        if (served.definition.get("subresources") or {}).get("scale"):
            subresources["scale"] = {"group": "autoscaling", "version": "v1", "kind": "Scale"}
    yield entry
    for name, listed in subresources.items():
        yield scope | {"name": f"{resource.plural}/{name}", "verbs": _SUBRESOURCE_VERBS} | listed
