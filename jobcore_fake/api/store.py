"""Versioned storage: the objects, their recent history, and who is told of each write.

It knows no Kubernetes rule. A stored object is never changed, so versions share their parts.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple, TypeAlias

from jobcore import Json, Resource

ChangeType: TypeAlias = Literal["ADDED", "MODIFIED", "DELETED"]
Subscriber: TypeAlias = Callable[[ChangeType, Resource, Json | None, Json | None], object]


class Change(NamedTuple):
    version: int
    namespace: str
    name: str
    old: Json | None
    new: Json | None


def edited(obj: Json, **metadata: object) -> Json:
    """A copy of an object with other metadata. An empty list or None removes a field."""
    merged = obj["metadata"] | metadata
    for key, value in metadata.items():
        if value is None or value == []:
            del merged[key]
    return {**obj, "metadata": merged}


class Table:
    """The objects of one resource. Those without a namespace are under the empty string."""

    def __init__(self, resource: Resource, store: Store | None = None) -> None:
        self.store = store or Store(history=0)
        self.resource = resource
        self.views: dict[str, Callable[[Json], Json]] = {}
        """By apiVersion, how an object that is written in another form becomes a stored one."""
        self.namespaces: dict[str, dict[str, Json]] = {}
        self.history: deque[Change] = deque()
        self.oldest_version = 0
        """Every change after this version is still in the history."""
        self.watches: dict[Callable[[Change], None], Callable[[], None]] = {}
        """For each open watch, how to give it a change and how to end it."""
        self.subscribers: tuple[Subscriber, ...] = ()

    def get(self, namespace: str, name: str) -> Json | None:
        objects = self.namespaces.get(namespace)
        return objects.get(name) if objects else None

    def changes_after(self, version: int) -> list[Change]:
        changes = []
        for change in reversed(self.history):
            if change.version <= version:
                break
            changes.append(change)
        return changes[::-1]

    def as_of(self, version: int, namespace: str) -> dict[str, Json]:
        """The objects by "namespace/name" at a version that the history still reaches."""
        objects = {
            f"{each}/{name}": obj
            for each in ([namespace] if namespace else self.namespaces)
            for name, obj in self.namespaces.get(each, {}).items()
        }
        for change in reversed(self.changes_after(version)):
            if namespace in ("", change.namespace):
                key = f"{change.namespace}/{change.name}"
                if change.old is None:
                    del objects[key]
                else:
                    objects[key] = change.old
        return objects

    def close_watches(self) -> None:
        for close in list(self.watches.values()):
            close()


class Store:
    def __init__(self, history: int) -> None:
        self.version = 0
        self.tables: dict[str, Table] = {}
        self._history = history
        self._subscriptions: dict[object, tuple[str | None, Subscriber]] = {}
        self._undelivered: deque[tuple[Table, Json | None, Json | None]] = deque()
        self._delivering = False

    def table(self, resource: Resource) -> Table:
        """Every version of a resource shares one table."""
        name = str(resource)
        if name not in self.tables:
            table = self.tables[name] = Table(resource, self)
            table.subscribers = self._subscribers_of(name)
        return self.tables[name]

    def subscribe(self, resource: Resource | None, callback: Subscriber) -> Callable[[], None]:
        name = str(resource) if resource else None

        def unsubscribe() -> None:
            if self._subscriptions.pop(unsubscribe, None):
                for table in self._tables_named(name):
                    at = table.subscribers.index(callback)
                    table.subscribers = table.subscribers[:at] + table.subscribers[at + 1 :]

        self._subscriptions[unsubscribe] = (name, callback)
        for table in self._tables_named(name):
            table.subscribers += (callback,)
        return unsubscribe

    def put(self, table: Table, old: Json | None, new: Json) -> Json:
        """Store an object, stamping its metadata (which nobody else may hold) with its version."""
        self.version += 1
        metadata = new["metadata"]
        metadata["resourceVersion"] = str(self.version)
        namespace, name = metadata.get("namespace", ""), metadata["name"]
        stored = new
        if table.views and (convert := table.views.get(new["apiVersion"])):
            old, stored = table.get(namespace, name), convert(new)
        table.namespaces.setdefault(namespace, {})[name] = stored
        self._publish(table, Change(self.version, namespace, name, old, stored))
        return new

    def remove(self, table: Table, old: Json) -> Json:
        """Returns the object under the version of its removal."""
        version = self.version = self.version + 1
        namespace, name = old["metadata"].get("namespace", ""), old["metadata"]["name"]
        stored = table.namespaces[namespace].pop(name)
        if not table.namespaces[namespace]:
            del table.namespaces[namespace]
        self._publish(table, Change(version, namespace, name, stored if table.views else old, None))
        return edited(old, resourceVersion=str(version))

    def compact(self) -> None:
        for table in self.tables.values():
            table.history.clear()
            table.oldest_version = self.version

    def _tables_named(self, name: str | None) -> Iterable[Table]:
        if name is None:
            return self.tables.values()
        return [self.tables[name]] if name in self.tables else []

    def _subscribers_of(self, name: str) -> tuple[Subscriber, ...]:
        return tuple(
            [callback for of, callback in self._subscriptions.values() if of in (None, name)]
        )

    def _publish(self, table: Table, change: Change) -> None:
        table.history.append(change)
        if len(table.history) > self._history:
            table.oldest_version = table.history.popleft().version
        for offer in table.watches:
            offer(change)
        # A subscriber may write. That write waits here, so that all see one order.
        self._undelivered.append((table, change.old, change.new))
        if self._delivering:
            return
        self._delivering = True
        try:
            while self._undelivered:
                table, old, new = self._undelivered.popleft()
                kind: ChangeType = "ADDED" if old is None else "MODIFIED" if new else "DELETED"
                resource = table.resource
                for callback in table.subscribers:
                    callback(kind, resource, old, new)
        finally:
            self._delivering = False
