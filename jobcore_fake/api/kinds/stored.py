"""The kinds that are stored and checked, and that no controller acts on: what a chart brings.

To add one, add a line to `STORED_KINDS`, and name the kind in the tool that derives the schema.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from attrs import frozen

from jobcore import Json, Resource
from jobcore.validation import FieldError
from jobcore.validation.names import Problems, dns_subdomain
from jobcore_fake.api.kinds import claims, cron_jobs, rbac, services
from jobcore_fake.api.kinds.kind import Kind, path_segment
from jobcore_fake.api.served import CLAIMS, CRON_JOBS, NODES, SERVICES, Served
from jobcore_fake.api.store import Table


@frozen
class Stored:
    """`default` and `check` are given the object, and the stored one if this is an update."""

    resource: Resource
    short_name: str = ""
    in_all: bool = False
    """Whether `kubectl get all` lists it."""
    has_status: bool = False
    generations: bool = False
    status_on_create: bool = False
    replies_with_deleted: bool = False
    name: Callable[[str], Problems] = dns_subdomain
    default: Callable[[Json, Json | None], None] = lambda obj, old: None
    check: Callable[[Json, Json | None], Iterable[FieldError]] = lambda obj, old: ()


def _rbac(plural: str, kind: str, *, binding: bool = False) -> Stored:
    namespaced = not kind.startswith("Cluster")
    return Stored(
        Resource(rbac.GROUP, "v1", plural, kind, namespaced=namespaced),
        name=path_segment,
        default=rbac.default_binding if binding else rbac.default_role,
        check=rbac.check_binding if binding else rbac.check_role,
    )


def _with_spec(api_version: str, plural: str, kind: str, short: str, *, in_all: bool) -> Stored:
    resource = Resource(*api_version.partition("/")[::2], plural, kind)
    return Stored(resource, short, in_all, has_status=True, generations=True)


STORED_KINDS = (
    Stored(NODES, "no", has_status=True, status_on_create=True),
    Stored(
        Resource("", "v1", "serviceaccounts", "ServiceAccount"), "sa", replies_with_deleted=True
    ),
    Stored(
        SERVICES,
        "svc",
        in_all=True,
        has_status=True,
        replies_with_deleted=True,
        name=services.check_name,
        default=services.default,
        check=services.check,
    ),
    Stored(
        CLAIMS,
        "pvc",
        has_status=True,
        replies_with_deleted=True,
        default=claims.default,
        check=claims.check,
    ),
    Stored(
        CRON_JOBS,
        "cj",
        in_all=True,
        has_status=True,
        generations=True,
        default=cron_jobs.default,
        check=cron_jobs.check,
    ),
    _rbac("roles", "Role"),
    _rbac("clusterroles", "ClusterRole"),
    _rbac("rolebindings", "RoleBinding", binding=True),
    _rbac("clusterrolebindings", "ClusterRoleBinding", binding=True),
    _with_spec("apps/v1", "daemonsets", "DaemonSet", "ds", in_all=True),
    _with_spec("apps/v1", "deployments", "Deployment", "deploy", in_all=True),
    _with_spec("apps/v1", "statefulsets", "StatefulSet", "sts", in_all=True),
    _with_spec(
        "autoscaling/v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler", "hpa", in_all=True
    ),
    _with_spec("networking.k8s.io/v1", "ingresses", "Ingress", "ing", in_all=False),
    _with_spec("policy/v1", "poddisruptionbudgets", "PodDisruptionBudget", "pdb", in_all=False),
    Stored(
        Resource("networking.k8s.io", "v1", "networkpolicies", "NetworkPolicy"),
        "netpol",
        generations=True,
    ),
    Stored(
        Resource("scheduling.k8s.io", "v1", "priorityclasses", "PriorityClass", namespaced=False),
        "pc",
    ),
)


class StoredKind(Kind):
    def __init__(self, table: Table, entry: Stored) -> None:
        self.served = Served(
            entry.resource,
            entry.resource.kind.lower(),
            (entry.short_name,) if entry.short_name else (),
            ("all",) if entry.in_all else (),
            entry.has_status,
            stored_only=True,
        )
        super().__init__(table)
        self.counts_generations = entry.generations
        self.status_on_create = entry.status_on_create
        self.replies_with_deleted = entry.replies_with_deleted
        self._entry = entry

    def prepare(self, obj: Json, old: Json | None) -> None:
        if self.served.has_status:
            obj.setdefault("spec", {})
            obj.setdefault("status", {})
        self._entry.default(obj, old)

    def check_name(self, name: str) -> Problems:
        return self._entry.name(name)

    def check(self, obj: Json, old: Json | None) -> Iterable[FieldError]:
        return self._entry.check(obj, old)
