"""The node's API, when the server is behind a Backend: a write shows at once, and is sent later."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeAlias

from jobcore import NODES, PODS, ApiError, Backend, BackendError, Json, Resource
from jobcore_fake.api.errors import not_found
from jobcore_fake.api.store import edited
from jobcore_fake.node.container import owner_of
from jobcore_fake.node.disruptions import DRAIN_RETRY
from jobcore_fake.remote.local_copy import LocalCopy, address_of, version_of
from jobcore_fake.remote.mirror import Mirror
from jobcore_fake.remote.tasks import Tasks
from jobcore_fake.remote.unseen import Unseen

_Key: TypeAlias = tuple[Resource, str, str]
_Write: TypeAlias = Callable[[], Awaitable[object]]

_BINDINGS = Resource("", "v1", "bindings", "Binding")
_WRITES_AT_ONCE = 32
_RETRY_DELAY = 0.2
_OWNER_DELAY = 0.05  # Watches of two resources keep no order between them.


class Registration(NamedTuple):
    """What nodes need in order to join a cluster: where their logs are, and a way to evict."""

    log_port: int
    evict: Callable[[str, str], Awaitable[object]]


class NodeLink(LocalCopy):
    """Make it before the mirror follows anything.

    With no `registration`, the server hears of no node and no binding: only of pods' statuses.
    """

    def __init__(
        self,
        mirror: Mirror,
        backend: Backend,
        tasks: Tasks,
        registration: Registration | None = None,
    ) -> None:
        super().__init__(mirror.clock)
        self._mirror, self._backend, self._tasks = mirror, backend, tasks
        self._registration = registration
        self._unseen: dict[_Key, Unseen] = {}
        self._new_nodes: dict[_Key, Json] = {}
        self._queues: dict[_Key, deque[_Write]] = {}
        self._turns = asyncio.Semaphore(_WRITES_AT_ONCE)
        mirror.subscribe(None, self._on_mirror)

    @property
    def is_writing(self) -> bool:
        return bool(self._queues)

    def insert(self, resource: Resource, obj: Json) -> Json:
        key = (resource, *address_of(obj))
        self._new_nodes[key] = node = self._with_log_port(obj)
        if self._registration:
            self._enqueue(key, partial(self._backend.create, resource, None, node))
        self._show(key)
        return node

    def overwrite(self, resource: Resource, obj: Json) -> Json:
        key = (resource, *address_of(obj))
        if (old := self.peek(*key)) is None:
            raise not_found(resource, key[2])
        unseen = self._unseen.get(key) or Unseen(old["metadata"].get("uid"))
        if unseen.add(old, self._with_log_port(obj) if resource == NODES else obj):
            self._unseen[key], unseen.reply = unseen, None
            if not unseen.is_queued and (self._registration or resource == PODS):
                unseen.is_queued = True
                self._enqueue(key, partial(self._send, key, unseen))
            self._show(key)
        return self.peek(*key) or obj

    def create(self, resource: Resource, namespace: str, body: Json) -> None:
        async def create() -> None:
            with suppress(ApiError):  # It is an Event, which is best effort.
                await self._backend.create(resource, namespace, body)

        self._enqueue((resource, namespace, ""), create)

    def delete(self, resource: Resource, namespace: str, name: str, options: Json) -> None:
        key = resource, namespace, name
        self._enqueue(key, partial(self._backend.delete, *key, options))

    def evict(self, namespace: str, name: str) -> None:
        """It is tried again for as long as a disruption budget refuses, as in a drain."""
        assert self._registration
        evict = partial(self._registration.evict, namespace, name)
        self._tasks.start(self._insist(evict, DRAIN_RETRY))

    def _on_mirror(self, _: str, resource: Resource, old: Json | None, new: Json | None) -> None:
        key = (resource, *address_of(new or old or {}))
        self._new_nodes.pop(key, None)
        if new is None:
            self._unseen.pop(key, None)
        if old is None and new and resource == PODS and self._awaits_owner(new):
            self.clock.call_later(_OWNER_DELAY, partial(self._show, key))
        else:
            self._show(key)

    def _awaits_owner(self, pod: Json) -> bool:
        """A script may select a pod by the owner of its owner."""
        owner = owner_of(pod) or {}
        return any(
            resource.kind == owner.get("kind")
            and not self.peek(resource, pod["metadata"]["namespace"], owner["name"])
            for resource in self._mirror.followed.values()
        )

    def _show(self, key: _Key) -> None:
        obj = self._mirror.peek(*key) or self._new_nodes.get(key)
        if obj and (unseen := self._unseen.get(key)):
            if unseen.reply and version_of(obj) >= version_of(unseen.reply):
                del self._unseen[key]
            else:
                obj = unseen.applied_to(obj)
        # A Node that this link has made gets its UID from the server, and is still the same Node.
        self._set(*key, edited(obj, uid=key[2]) if obj and key[0] == NODES else obj)

    def _with_log_port(self, node: Json) -> Json:
        if not self._registration:
            return node
        endpoints = {"kubeletEndpoint": {"Port": self._registration.log_port}}
        return node | {"status": node["status"] | {"daemonEndpoints": endpoints}}

    def _enqueue(self, key: _Key, write: _Write) -> None:
        if key not in self._queues:
            self._queues[key] = deque()
            self._tasks.start(self._work_through(key))
        self._queues[key].append(write)

    async def _work_through(self, key: _Key) -> None:
        try:
            while self._queues[key]:
                await self._insist(self._queues[key].popleft())
        finally:
            del self._queues[key]

    async def _insist(self, write: _Write, delay: float = _RETRY_DELAY) -> None:
        """Outlast an outage, and give up if the object has gone or been replaced."""
        while True:
            try:
                async with self._turns:
                    await write()
                return
            except ApiError as error:
                if error.code in (404, 409) or "metadata.uid" in error.message:
                    return
                if error.code != 429 and not error.may_have_applied:
                    raise
            except BackendError:
                pass
            await self.clock.sleep(delay)

    async def _send(self, key: _Key, unseen: Unseen) -> None:
        unseen.is_queued = False
        patch, (resource, namespace, name) = unseen.status_patch(), key
        if resource == NODES:
            change = {"metadata": {"labels": unseen.labels}, "spec": unseen.spec}
            await self._backend.patch(NODES, None, name, change)
            patch["metadata"] = {}
        elif self._registration and not unseen.is_bound and "nodeName" in unseen.spec:
            try:
                await bind(self._backend, namespace, name, unseen.spec["nodeName"], unseen.uid)
            except ApiError as error:
                if error.code != 409:  # It is bound already, or being deleted.
                    raise
            unseen.is_bound = True
        reply = await self._backend.patch(
            resource, namespace or None, name, patch, patch_type="strategic", subresource="status"
        )
        if not unseen.is_queued:
            unseen.reply = reply


async def bind(backend: Backend, namespace: str, pod: str, node: str, uid: str | None) -> Json:
    metadata = {"name": pod} | ({"uid": uid} if uid else {})
    binding = {"metadata": metadata, "target": {"kind": "Node", "name": node}}
    return await backend.create(_BINDINGS, namespace, binding)
