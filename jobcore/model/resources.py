"""The API resources that jobcore names, and the ways to type and narrow one."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from attrs import evolve, field, frozen

from jobcore.model.wire import Json

if TYPE_CHECKING:
    import typing_extensions

    T = typing_extensions.TypeVar("T", default=Any)
else:
    T = TypeVar("T")
M = TypeVar("M")


@frozen(cache_hash=True)
class Narrowing:
    """The arguments of `Resource.narrowed`."""

    labels: str = ""
    fields: str = ""
    namespaces: tuple[str, ...] = ()
    metadata_only: bool = False
    transform: Callable[[Json], Json] | None = None
    keeps: Callable[[Json], bool] | None = None
    """A Backend's list may leave out an item for which this is false. It may be given only the
    item's `spec.managedBy`, `status.phase`, namespace, labels, annotations, finalizers, owners and
    `deletionTimestamp`."""

    @property
    def selects(self) -> bool:
        return bool(self.labels or self.fields)

    @property
    def reshapes(self) -> bool:
        return self.metadata_only or self.transform is not None


NOT_NARROWED = Narrowing()


@frozen(cache_hash=True)
class Resource(Generic[T]):
    """A collection in the Kubernetes API. The core group is the empty string.

    A typed or narrowed resource equals the one that it was made from.
    """

    group: str
    version: str
    plural: str
    kind: str
    namespaced: bool = True
    model: type[T] | None = field(default=None, kw_only=True, eq=False, repr=False)
    """The class in which a reconciler gets its objects. None is for JSON."""
    narrowing: Narrowing = field(default=NOT_NARROWED, kw_only=True, eq=False, repr=False)
    """A Backend may answer with only the metadata if `narrowing.metadata_only` is true."""

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    def typed(self, model: type[M]) -> Resource[M]:
        """The same resource, read as a model of kubernetes-asyncio's, such as V1Deployment."""
        if self.narrowing.metadata_only:
            raise TypeError(f"metadata alone cannot be read as a {model.__name__}")
        untyped: Resource[Any] = self
        return evolve(untyped, model=model)

    def narrowed(
        self,
        *,
        labels: str = "",
        fields: str = "",
        namespaces: Collection[str] = (),
        metadata_only: bool = False,
        transform: Callable[[Json], Json] | None = None,
    ) -> Self:
        """A part of the resource, for a Reconciler to cache in place of the whole.

        `labels` and `fields` are selectors, and `namespaces` replaces the Manager's. With
        `metadata_only`, the server sends nothing else. `transform` is given a copy of each object's
        JSON, and returns what to keep.
        """
        if metadata_only and self.model:
            raise TypeError(f"metadata alone cannot be read as a {self.model.__name__}")
        if not (isinstance(labels, str) and isinstance(fields, str)):
            raise TypeError("labels and fields are selectors, such as 'app=web'")
        places = (namespaces,) if isinstance(namespaces, str) else tuple(sorted(namespaces))
        return evolve(self, narrowing=Narrowing(labels, fields, places, metadata_only, transform))

    def __str__(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural


def whole(resource: Resource[M]) -> Resource[M]:
    """The resource that a narrowed one is a part of."""
    is_whole = resource.narrowing is NOT_NARROWED
    return resource if is_whole else evolve(resource, narrowing=NOT_NARROWED)


def _built_in(api_version: str, plural: str, kind: str, namespaced: bool = True) -> Resource[Json]:
    group, _, version = api_version.rpartition("/")
    return Resource(group, version, plural, kind, namespaced)


JOBS = _built_in("batch/v1", "jobs", "Job")
BATCH_JOBS: Resource[Json] = Resource("jobcore.dev", "v1", "batchjobs", "BatchJob")
CRON_JOBS = _built_in("batch/v1", "cronjobs", "CronJob")
PODS = _built_in("v1", "pods", "Pod")
EVENTS = _built_in("v1", "events", "Event")
NAMESPACES = _built_in("v1", "namespaces", "Namespace", namespaced=False)
NODES = _built_in("v1", "nodes", "Node", namespaced=False)
CONFIG_MAPS = _built_in("v1", "configmaps", "ConfigMap")
SECRETS = _built_in("v1", "secrets", "Secret")
SERVICES = _built_in("v1", "services", "Service")
SERVICE_ACCOUNTS = _built_in("v1", "serviceaccounts", "ServiceAccount")
VOLUME_CLAIMS = _built_in("v1", "persistentvolumeclaims", "PersistentVolumeClaim")
DEPLOYMENTS = _built_in("apps/v1", "deployments", "Deployment")
STATEFUL_SETS = _built_in("apps/v1", "statefulsets", "StatefulSet")
DAEMON_SETS = _built_in("apps/v1", "daemonsets", "DaemonSet")
INGRESSES = _built_in("networking.k8s.io/v1", "ingresses", "Ingress")
LEASES = _built_in("coordination.k8s.io/v1", "leases", "Lease")
