"""What the node and a cluster's own methods need of an API server, which may be a real one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, Protocol

from jobcore import Clock, Json, Resource
from jobcore_fake.api.served import Served
from jobcore_fake.api.store import Subscriber


class Objects(Protocol):
    """Stored objects, to be read at once. Each method is as `ApiServer` describes it."""

    @property
    def clock(self) -> Clock: ...
    def peek(self, resource: Resource, namespace: str | None, name: str) -> Json | None: ...
    def objects(self, resource: Resource, namespace: str | None = None) -> list[Json]: ...
    def subscribe(self, resource: Resource | None, callback: Subscriber) -> Callable[[], None]: ...


class NodeApi(Objects, Protocol):
    """A write of a pod or a Node can be read back at once. The others may take effect later."""

    def insert(self, resource: Resource, obj: Json) -> Json: ...
    def overwrite(self, resource: Resource, obj: Json) -> Json: ...
    def create(self, resource: Resource, namespace: str, body: Json) -> object: ...
    def delete(self, resource: Resource, namespace: str, name: str, options: Json) -> object: ...
    def evict(self, namespace: str, name: str) -> object: ...


class ClusterApi(Objects, Protocol):
    def served(self) -> list[Served]: ...
    def find(self, group: str, version: str, plural: str) -> Served | None: ...
    def get(self, resource: Resource, namespace: str | None, name: str) -> Json: ...
    def evict(self, namespace: str, name: str) -> Json: ...
    def bind(self, namespace: str, name: str, node: str) -> Json: ...

    def create(
        self,
        resource: Resource,
        namespace: str | None,
        body: Json,
        *,
        field_validation: Literal["Strict"] | None = None,
    ) -> Json: ...

    def patch(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json,
        *,
        subresource: Literal["status"] | None = None,
        field_validation: Literal["Strict"] | None = None,
    ) -> Json: ...

    def delete(
        self, resource: Resource, namespace: str | None, name: str, options: Json
    ) -> Json: ...
