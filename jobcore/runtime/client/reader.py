"""Reading a reconciler's caches."""

from __future__ import annotations

import builtins
import logging
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import TypeVar

from attrs import Factory, frozen

from jobcore.backend import Backend
from jobcore.conversion import Misfit, ResourceOrClass, resource_of
from jobcore.model.resources import Resource
from jobcore.model.wire import Json
from jobcore.runtime.events import EventRecorder
from jobcore.runtime.informer import SharedInformer, present

T = TypeVar("T")
logger = logging.getLogger(__name__)

_REMEMBERED_MISFITS = 10_000


@frozen
class ClientConfig:
    """What the clients of one Reconciler share."""

    name: str
    backend: Backend
    events: EventRecorder
    informers: Mapping[Resource, SharedInformer]
    owns: Collection[Resource]
    indexes: Mapping[Resource, Collection[str]]
    misfits: dict[str, str] = Factory(dict)  # By UID, the last version that was reported.
    dropped: set[tuple[Resource, str]] = Factory(set)  # Unknown fields, each warned of once.

    def informer_of(self, resource: Resource, namespace: str | None = None) -> SharedInformer:
        informer = self.informers.get(resource)
        if informer is None:
            raise LookupError(
                f"{resource} is not cached: add it to the Reconciler's owns, watches or reads"
            )
        if namespace and not informer.covers(namespace):
            whose = "resource's" if informer.resource.narrowing.namespaces else "Manager's"
            raise LookupError(f"{namespace} is not cached: add it to the {whose} namespaces")
        return informer

    def report_misfit(self, obj: Json, error: Misfit) -> None:
        uid, version = obj["metadata"]["uid"], obj["metadata"]["resourceVersion"]
        if self.misfits.get(uid) != version:
            if len(self.misfits) >= _REMEMBERED_MISFITS:
                self.misfits.clear()
            self.misfits[uid] = version
            logger.warning("Skipping a %s: %s", obj["kind"], error)
            self.events.record(obj, "Warning", "InvalidObject", str(error))


class CacheReader:
    """The reads of a Client, which a `Watched` gives to its `find` function.

    They cost no request, and return copies, as the resource's class if it has one. A read that the
    cache cannot answer raises LookupError. `list` and `by_index` skip an object that does not fit
    its class, and record an Event on it. Other reads of that object raise Misfit.
    """

    def __init__(self, config: ClientConfig, namespace: str) -> None:
        self._config, self._home = config, namespace

    def get(
        self, resource: ResourceOrClass[T], name: str, namespace: str | None = None
    ) -> T | None:
        """The object, or None. The namespace defaults to that of the object at hand."""
        resource = resource_of(resource)
        namespace = self._namespace(resource, namespace)
        if found := self._cache_of(resource, namespace).get(namespace, name):
            return present(resource, found)
        narrowing = resource.narrowing
        if narrowing.labels or narrowing.fields not in ("", f"metadata.name={name}"):
            raise LookupError(
                f"the {resource.kind} {name} is not among those that are cached, but may exist "
                "outside their selector: use client.fetch(), or client.list()"
            )
        return None

    def list(
        self,
        resource: ResourceOrClass[T],
        namespace: str | None = None,
        *,
        labels: Mapping[str, str] | None = None,
    ) -> builtins.list[T]:
        """The objects in a namespace, or in all, that have these labels."""
        resource = resource_of(resource)
        if labels and resource.narrowing.transform:
            raise LookupError(
                f"the transform of {resource} may have dropped its labels: narrow the cache with "
                "labels=, or filter the whole list"
            )
        namespace = namespace if resource.namespaced else None
        found = self._cache_of(resource, namespace).in_namespace(namespace)
        wanted = (labels or {}).items()
        matching = (obj for obj in found if wanted <= (obj["metadata"].get("labels") or {}).items())
        return self._fitting(resource, matching)

    def by_index(self, resource: ResourceOrClass[T], index: str, key: Hashable) -> builtins.list[T]:
        """The objects that one of the Reconciler's `indexes` has under this key."""
        resource = resource_of(resource)
        if index not in self._config.indexes.get(resource, ()):
            raise LookupError(
                f"{resource} has no index {index!r}: declare it in the Reconciler, "
                f"with indexes={{resource: {{{index!r}: function}}}}"
            )
        found = self._cache_of(resource).by_index(f"{self._config.name} index {index}", key)
        return self._fitting(resource, found)

    def _fitting(self, resource: Resource[T], objects: Iterable[Json]) -> builtins.list[T]:
        fitting = []
        for obj in objects:
            try:
                fitting.append(present(resource, obj))
            except Misfit as error:
                self._config.report_misfit(obj, error)
        return fitting

    def _cache_of(self, resource: Resource, namespace: str | None = None) -> SharedInformer:
        """For a read, which must ask for just the part of the resource that is cached."""
        informer = self._config.informer_of(resource, namespace)
        cached = informer.resource.narrowing
        if resource.narrowing is not cached and resource.narrowing != cached:
            raise LookupError(
                f"the cache of {resource} is narrowed in another way than this read: give the "
                "resource that the Reconciler was given, or use client.fetch()"
            )
        return informer

    def _namespace(self, resource: Resource, given: str | None) -> str:
        if not resource.namespaced:
            return ""
        if not (namespace := given or self._home):
            raise ValueError(
                f"the object at hand has no namespace, so name one for the {resource.kind}"
            )
        return namespace
