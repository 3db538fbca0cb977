"""The cache of one resource's JSON, which all the reconcilers of a Manager read."""

from collections.abc import Collection
from typing import Any

from jobcore.backend import Backend
from jobcore.model.resources import Resource
from jobcore.model.wire import Json
from jobcore.runtime.cache import Key
from jobcore.runtime.errors import log_error
from jobcore.runtime.informer import Informer
from jobcore.runtime.objects import controller_reference

_BY_CONTROLLER = "controller"


class JsonInformer(Informer[Json]):
    """It also knows each object's controller, and in which order the objects arrived."""

    def __init__(self, backend: Backend, resource: Resource, namespaces: Collection[str]) -> None:
        super().__init__(backend, resource, namespaces=namespaces)
        self.arrivals = 0
        self._arrival_of: dict[Key, int] = {}
        self.add_index(_BY_CONTROLLER, _controller_uid)

    def covers(self, namespace: str) -> bool:
        return self._cache_of(namespace) is not None

    def controlled_by(self, uid: str) -> list[Json]:
        return self.by_index(_BY_CONTROLLER, uid)

    def in_namespace(self, namespace: str | None) -> list[Json]:
        items = self._items()
        return self._hand_out(kept for key, kept in items if namespace in (None, key[0]))

    def had(self, namespace: str, name: str, arrivals: int) -> bool:
        """Whether the object is cached, and already was when `arrivals` was read."""
        return self._arrival_of.get((namespace, name), arrivals) < arrivals

    def _changed(self, key: Key, old: Any, new: Any) -> None:
        if old is None:
            self._arrival_of[key] = self.arrivals
            self.arrivals += 1
        elif new is None:
            del self._arrival_of[key]
        super()._changed(key, old, new)

    def _log_failure(self, what: str, key: Key, error: Exception) -> None:
        kind = self._selection.resource.kind
        log_error(self._backend.clock, error, "%s failed on %s %r", what, kind, key[1])


def _controller_uid(obj: Json) -> list[str]:
    reference = controller_reference(obj)
    return [reference["uid"]] if reference else []
