"""Which collection, object or subresource a URL's path names."""

from __future__ import annotations

from urllib.parse import unquote

from attrs import frozen

from jobcore.model.resources import NAMESPACES, Resource
from jobcore_fake.api import ApiServer, Served
from jobcore_fake.api.errors import bad_request, not_served

_UNSUPPORTED = (
    ("", "namespaces", "finalize"),
    ("certificates.k8s.io", "certificatesigningrequests", "approval"),
)


@frozen
class RequestTarget:
    served: Served
    namespace: str | None
    name: str
    subresource: str
    watch: bool
    """Whether the path has the old `/watch/` form."""

    @property
    def resource(self) -> Resource:
        return self.served.resource


def split_path(path: str) -> list[str]:
    return [unquote(part) for part in path.strip("/").split("/")]


def find_target(api: ApiServer, parts: list[str]) -> RequestTarget | None:
    """None for a path above every collection, which is discovery's to answer."""
    match parts:
        case ["api", version, *rest] if rest:
            group = ""
        case ["apis", group, version, *rest] if group and rest:
            pass
        case _:
            return None
    watch = rest[0] == "watch" and len(rest) > 1
    rest = rest[watch:]
    namespace = None
    if (
        rest[0] == NAMESPACES.plural
        and len(rest) > 2
        and (group or rest[2] not in ("finalize", "status"))
    ):
        namespace, rest = rest[1], rest[2:]
    plural, name, subresource = [*rest, "", ""][:3]
    served = api.find(group, version, plural)
    if served is None or "" in rest or namespace == "":
        raise not_served()
    if served.resource.namespaced:
        misplaced = namespace is None and bool(name)
    else:
        misplaced = namespace is not None
    if misplaced or (len(rest) > 3 and subresource != "proxy"):
        raise not_served()
    if (group, plural, subresource) in _UNSUPPORTED:
        raise bad_request(f"jobcore's fake API server does not support {plural}/{subresource}")
    return RequestTarget(served, namespace, name, subresource, watch)
