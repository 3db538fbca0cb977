"""Objects that are kept here, and really live elsewhere."""

from collections.abc import Callable

from jobcore import Clock, Json, Resource
from jobcore_fake.api.store import Store, Subscriber, edited


class LocalCopy:
    """Its methods are as `ApiServer` describes them."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self._store = Store(history=0)

    def peek(self, resource: Resource, namespace: str | None, name: str) -> Json | None:
        return self._store.table(resource).get(namespace or "" if resource.namespaced else "", name)

    def objects(self, resource: Resource, namespace: str | None = None) -> list[Json]:
        namespaces = self._store.table(resource).namespaces
        groups = [namespaces.get(namespace, {})] if namespace else [*namespaces.values()]
        return [obj for group in groups for obj in [*group.values()]]

    def subscribe(self, resource: Resource | None, callback: Subscriber) -> Callable[[], None]:
        return self._store.subscribe(resource, callback)

    def _set(self, resource: Resource, namespace: str, name: str, new: Json | None) -> None:
        table = self._store.table(resource)
        old = table.get(namespace, name)
        if old and (new is None or new["metadata"].get("uid") != old["metadata"].get("uid")):
            self._store.remove(table, old)
            old = None
        if new:
            self._store.version = version_of(new) - 1  # The store stamps the next version.
            self._store.put(table, old, edited(new))


def version_of(obj: Json) -> int:
    return int(obj["metadata"].get("resourceVersion", 0))


def address_of(obj: Json) -> tuple[str, str]:
    return obj["metadata"].get("namespace", ""), obj["metadata"]["name"]
