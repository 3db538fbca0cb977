"""Namespace deletion: everything inside goes, and then the namespace."""

from collections.abc import Callable

from jobcore import NAMESPACES, Json, Resource
from jobcore_fake.api import ApiServer

_DELAY = 5.0  # The real controller waits this long for every API server to refuse new content.


class NamespaceController:
    def __init__(self, api: ApiServer) -> None:
        self._api = api
        self._emptying: dict[str, Callable[[], None]] = {}
        api.subscribe(NAMESPACES, self._on_namespace)

    def _on_namespace(self, _: str, __: Resource, old: Json | None, new: Json | None) -> None:
        if old and new and "deletionTimestamp" in new["metadata"].keys() - old["metadata"].keys():
            self._api.clock.call_later(_DELAY, lambda: self._empty(new["metadata"]["name"]))

    def _empty(self, name: str) -> None:
        def on_write(change: str, *_: object) -> None:
            if change == "DELETED":
                self._finish_if_empty(name)

        for resource in self._namespaced():
            self._api.delete_collection(resource, name, {"propagationPolicy": "Background"})
        self._emptying[name] = self._api.subscribe(None, on_write)
        self._finish_if_empty(name)

    def _finish_if_empty(self, name: str) -> None:
        if name not in self._emptying:
            return
        if any(self._api.count(resource, name) for resource in self._namespaced()):
            return
        self._emptying.pop(name)()
        if namespace := self._api.peek(NAMESPACES, None, name):
            others = [each for each in namespace["spec"]["finalizers"] if each != "kubernetes"]
            spec = {"finalizers": others} if others else {}
            self._api.overwrite(NAMESPACES, namespace | {"spec": spec})

    def _namespaced(self) -> list[Resource]:
        served = self._api.served()
        return [each.resource for each in served if each.resource.namespaced and not each.view_of]
