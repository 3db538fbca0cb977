"""What a reconciler reads and writes with: reads come from the cache, and writes feed it."""

from __future__ import annotations

import builtins
import logging
from collections.abc import Iterator, MutableMapping
from functools import partial
from typing import Any, Literal, TypeVar

from jobcore.backend import ApiError, Backend
from jobcore.backend_wrapper import BackendWrapper
from jobcore.clock import Clock
from jobcore.conversion import (
    ResourceOrClass,
    as_json,
    from_json,
    resource_of,
    through,
    with_unknown_fields,
)
from jobcore.model.resources import Resource, whole
from jobcore.model.wire import Json
from jobcore.runtime.client.apply import guarded_apply
from jobcore.runtime.client.reader import CacheReader
from jobcore.runtime.client.status import status_from, store_status
from jobcore.runtime.client.strict import as_patch, require_status_stored
from jobcore.runtime.client.writer import Writer, if_unchanged, may_land
from jobcore.runtime.informer import present
from jobcore.runtime.objects import (
    ObjectKey,
    conditions_with,
    owned_by,
)

T = TypeVar("T")


class Client(CacheReader):
    """A Reconciler passes one to each call of its function, for that call alone.

    Reads cost no request, return copies, and show this process's earlier writes. After a write
    that failed, the object is read from the server before the next call. Let errors propagate.
    A write with a field that the server does not know is refused, and not stored without it.

    Objects come out as their resource's class, if it has one, and may go in as JSON, as a
    CustomResource or as a model of kubernetes-asyncio's.
    """

    backend: Backend
    """For anything else, such as logs. Writes through it do not feed the cache."""
    clock: Clock
    """Use it for the time and for sleeping, so that tests run on virtual time."""

    def __init__(self, writer: Writer) -> None:
        config, obj = writer.config, writer.object
        super().__init__(config, writer.key.namespace)
        self.backend, self.clock = config.backend, config.backend.clock
        self._writer, self._key, self._state = writer, writer.key, writer.state
        self._conditions_read = (obj.get("status") or {}).get("conditions")
        self._generation = obj["metadata"].get("generation")
        self._fetched: builtins.list[object] = []
        self._arrivals = {resource: each.arrivals for resource, each in config.informers.items()}
        self._free_names: dict[ObjectKey, Iterator[str]] = {}

    @property
    def log(self) -> logging.LoggerAdapter[logging.Logger]:
        """A logger whose lines start with the name of the object being reconciled."""
        return _ObjectLogger(
            logging.getLogger(f"jobcore.reconcilers.{self._config.name}"),
            {"object": str(self._key)},
        )

    async def fetch(
        self, resource: ResourceOrClass[T], name: str, namespace: str | None = None
    ) -> T | None:
        """The whole object as the server has it now, or None. It need not be cached."""
        resource = whole(resource_of(resource))
        key = ObjectKey(resource, self._namespace(resource, namespace), name)
        if (found := await self._writer.get(key)) is None:
            return None
        self._fetched.append(obj := from_json(resource, found))
        return obj

    def owned(self, resource: ResourceOrClass[T]) -> dict[str, T]:
        """By name, the objects that the one being reconciled controls.

        For a cluster-scoped owner, the key of a namespaced child is "namespace/name".
        """
        resource, children = resource_of(resource), {}
        for child in self._cache_of(resource, self._key.namespace).controlled_by(
            self._writer.object["metadata"]["uid"]
        ):
            _, namespace, name = ObjectKey.of(resource, child)
            if namespace == self._key.namespace:
                children[name] = present(resource, child)
            elif not self._key.namespace:
                children[f"{namespace}/{name}"] = present(resource, child)
        return children

    async def create(self, resource: ResourceOrClass[T], body: T | Json) -> T:
        """Create an object, which the one being reconciled controls if `owns` has the resource.

        With `generateName`, the name is picked here so that a repeat, after a timeout or a crash,
        picks it again and is refused. The name of a deleted child may therefore be used again.
        """
        resource = whole(resource_of(resource))
        sent = self._complete(resource, body)
        meta = sent["metadata"]
        prefix = "" if meta.get("name") else meta.get("generateName")
        if prefix and resource in self._config.informers:
            meta["name"] = self._free_name(ObjectKey(resource, meta.get("namespace", ""), prefix))
        key = ObjectKey(resource, meta.get("namespace", ""), meta.get("name") or "")
        try:
            send = partial(self.backend.create, resource, key.namespace or None, sent, strict=True)
            reply = await self._writer.write(key, send)
        except BaseException as error:
            if prefix and key.name and may_land(error):
                self._state.unanswered[key] = prefix
            raise
        self._state.unanswered.pop(key, None)
        return from_json(resource, reply)

    async def apply(
        self,
        resource: ResourceOrClass[T],
        body: T | Json,
        *,
        force: bool = True,
        adopt: bool = False,
    ) -> T:
        """Create or update an object by server-side apply, under the Reconciler's name.

        If `owns` has the resource, the object becomes a child, and an existing object that is not
        already a child is a 409. `adopt` takes over an object that has no controller, which is then
        deleted with its new owner. Without `force`, changing another manager's field is a 409 too.
        """
        resource = whole(resource_of(resource))
        sent, informer = self._complete(resource, body), self._config.informers.get(resource)
        meta = sent["metadata"]
        key = ObjectKey(resource, meta.get("namespace", ""), meta.get("name") or "")
        if informer and informer.resource.narrowing.reshapes and meta.get("resourceVersion"):
            self._require_fetched(key, body)  # An apply removes the fields that it leaves out.
        if key == self._key and not isinstance(body, dict) and "status" in sent:
            # An instance always has a status, which is no write unless the caller has changed it.
            read = await self._writer.whole_object()
            as_read, blank = through(type(body), read), through(type(body), read | {"status": {}})
            if sent["status"] in (as_read.get("status"), blank.get("status")):
                del sent["status"]
        reply = await guarded_apply(self._writer, resource, sent, force=force, adopt=adopt)
        return from_json(resource, reply)

    async def replace(self, resource: ResourceOrClass[T], obj: T | Json) -> T:
        """Store an object that was read and then changed. A 409 if it has changed meanwhile.

        Fields that its class does not know are kept.
        """
        resource = whole(resource_of(resource))
        new = _as_read(resource, obj)
        key, informer = ObjectKey.of(resource, new), self._config.informers.get(resource)
        if informer and informer.resource.narrowing.reshapes:
            self._require_fetched(key, obj)
            informer = None
        read = (informer and informer.get(key.namespace, key.name)) or {}
        if new is not obj:
            if not read or if_unchanged(read) != if_unchanged(new):
                read = await self._writer.get_as_read(key, new)
            known = through(type(obj), read)
            if new.get("status") == known.get("status"):  # Its class's defaults are no change.
                new.pop("status", None)
                known.pop("status", None)
            new = with_unknown_fields(new, known, read)
        reply = await self._writer.put(BackendWrapper(self.backend).replace, key, new, read)
        require_status_stored(as_patch(new, read), read, reply)
        return from_json(resource, reply)

    async def patch(self, resource: ResourceOrClass[T], obj: T | Json, changes: Json) -> T:
        """Merge changes into an object that was read. None removes a field."""
        resource = whole(resource_of(resource))
        read = _as_read(resource, obj)
        key, changes = ObjectKey.of(resource, read), as_json(changes)
        same_object = if_unchanged(self._writer.object) if key == self._key else {}
        same_object["uid"] = read["metadata"]["uid"]
        body = changes | {"metadata": same_object | (changes.get("metadata") or {})}
        target = resource, key.namespace or None, key.name
        reply = await self._writer.write(
            key, partial(self.backend.patch, *target, body, strict=True)
        )
        require_status_stored(changes, {}, reply)
        return from_json(resource, reply)

    async def delete(
        self, resource: ResourceOrClass[T], obj: T | Json, *, foreground: bool = False
    ) -> None:
        """Delete an object that was read, with its dependents. It may already be gone.

        With `foreground`, the object stays, marked as deleted, until its dependents have gone.
        """
        resource = whole(resource_of(resource))
        read = _as_read(resource, obj)
        key, uid = ObjectKey.of(resource, read), read["metadata"]["uid"]
        # Without a policy, a Job would leave its pods behind.
        policy = "Foreground" if foreground else "Background"
        options = {"propagationPolicy": policy, "preconditions": {"uid": uid}}
        target = resource, key.namespace or None, key.name
        try:
            reply = await self._writer.send(key, partial(self.backend.delete, *target, options))
        except ApiError as error:
            if error.code != 404:
                raise
            reply = {}
        self._state.written.add(read["metadata"]["resourceVersion"])
        if reply.get("metadata", {}).get("deletionTimestamp"):
            await self._writer.observe(key, reply)
        elif informer := self._config.informers.get(resource):
            informer.discard(key.namespace, key.name, uid)

    async def set_status(self, whole_status: object = None, /, **fields: object) -> None:
        """Set the status of the object being reconciled: from its class, or else field by field.

        Fields that the class does not know are kept. So are the conditions, unless it has other
        ones than were read. Among `fields`, None removes one.

        Nothing is sent if nothing would change. A 409 if the object has changed meanwhile.
        """
        new = old = (await self._writer.whole_object()).get("status") or {}
        if whole_status is not None:
            new = status_from(self._key.resource, whole_status, old, self._conditions_read)
        new = {name: value for name, value in (new | fields).items() if value is not None}
        if new != old:
            await store_status(self._writer, new)

    async def set_condition(
        self, type: str, status: bool | None, reason: str, message: str = ""
    ) -> None:
        """Set one condition of the object being reconciled. A status of None is Unknown.

        The condition gets the object's generation as `observedGeneration`. Its
        `lastTransitionTime` moves only when its status changes, so a repeat sends nothing.
        """
        seen = await self._writer.whole_object() | {"metadata": {"generation": self._generation}}
        now = self.clock.now()
        await self.set_status(
            conditions=conditions_with(seen, type, status, reason, message, now=now)
        )

    def event(self, type: Literal["Normal", "Warning"], reason: str, message: str) -> None:
        """Record an Event about the object being reconciled. It is sent in the background."""
        self._config.events.record(self._writer.object, type, reason, message)

    def _complete(self, resource: Resource, given: object) -> Json:
        """A copy with its type, its namespace and, for an owned resource, its owner."""
        body = as_json(given)
        meta = dict(body.get("metadata") or {})
        if namespace := self._namespace(resource, meta.get("namespace")):
            meta["namespace"] = namespace
        types = {"apiVersion": resource.api_version, "kind": resource.kind}
        body = types | body | {"metadata": meta}
        key = ObjectKey(resource, namespace, meta.get("name") or "")
        return owned_by(body, self._writer.object) if self._writer.is_child(key) else body

    def _require_fetched(self, key: ObjectKey, obj: object) -> None:
        if not any(obj is each for each in self._fetched):
            raise ValueError(
                f"the cache has only a part of {key}, and the rest would be lost: write the "
                "object that client.fetch() returns, or use client.patch()"
            )

    def _free_name(self, prefix: ObjectKey) -> str:
        if prefix not in self._free_names:
            informer = self._config.informer_of(prefix.resource)
            arrivals, uid = self._arrivals[prefix.resource], self._writer.object["metadata"]["uid"]
            # A child that arrived during this call does not count as taking its name. It may be
            # the late result of the very create that the caller is now repeating.
            self._free_names[prefix] = (
                name
                for name in self._state.generated_names(prefix, uid)
                if not informer.arrived_before(prefix.namespace, name, arrivals)
            )
        return next(self._free_names[prefix])


def _as_read(resource: Resource, obj: object) -> Json:
    if isinstance(obj, str | None):
        raise TypeError(f"give the {resource.kind} itself, as client.get() finds it, not {obj!r}")
    return as_json(obj)


class _ObjectLogger(logging.LoggerAdapter):  # type: ignore[type-arg]
    def process(self, msg: Any, kwargs: MutableMapping[str, Any]) -> tuple[Any, Any]:
        name = (self.extra or {})["object"]
        return f"{name}: {msg}", {**kwargs, "extra": {"object": name, **kwargs.get("extra", {})}}
