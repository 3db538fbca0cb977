"""What a reconciler reads and writes with: reads come from the cache, and writes feed it."""

from __future__ import annotations

import builtins
import logging
import traceback
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterator, Mapping
from functools import partial
from typing import Literal

from attrs import Factory, frozen

from jobcore.backend import (
    ApiError,
    Backend,
    BackendError,
)
from jobcore.backend_wrapper import BackendWrapper, MissingVerb
from jobcore.clock import Clock
from jobcore.model.resources import Resource
from jobcore.model.wire import Json
from jobcore.runtime.api_errors import explain_write_error, may_be_custom, with_hint
from jobcore.runtime.client.state import HOT_LOOP_RUNS, ReconcileState
from jobcore.runtime.client.strict import as_patch, require_status_stored, unknown_but_harmless
from jobcore.runtime.events import EventRecorder
from jobcore.runtime.informer import SharedInformer
from jobcore.runtime.objects import (
    ObjectKey,
    conditions_with,
    controller_reference,
    copy_json,
    owned_by,
)

logger = logging.getLogger(__name__)

# An apply ignores its resourceVersion when it creates the object. With a version that no object
# has, an apply can therefore create but never update.
_IF_ABSENT = {"resourceVersion": str(2**63 - 1)}


@frozen
class ClientConfig:
    """What the clients of one Reconciler share."""

    name: str
    backend: Backend
    events: EventRecorder
    informers: Mapping[Resource, SharedInformer]
    owns: Collection[Resource]
    indexes: Mapping[Resource, Collection[str]]
    dropped: set[tuple[Resource, str]] = Factory(set)  # Unknown fields, each warned of once.


class Client:
    """A Reconciler passes one to each call of its function, for that call alone.

    Reads cost no request, return copies, and show this process's earlier writes. After a write
    that failed, the object is read from the server before the next call. Let errors propagate.
    A write with a field that the server does not know is refused, and not stored without it.
    """

    backend: Backend
    """For anything else, such as a live read. Writes through it do not feed the cache."""
    clock: Clock
    """Use it for the time and for sleeping, so that tests run on virtual time."""

    def __init__(
        self, config: ClientConfig, key: ObjectKey, obj: Json, state: ReconcileState
    ) -> None:
        self.backend, self.clock = config.backend, config.backend.clock
        self._config, self._key, self._state = config, key, state
        self._object = obj  # The object being reconciled, as this call last wrote it.
        self._generation = obj["metadata"].get("generation")
        self._arrivals = {resource: each.arrivals for resource, each in config.informers.items()}
        self._free_names: dict[ObjectKey, Iterator[str]] = {}

    def get(self, resource: Resource, name: str, namespace: str | None = None) -> Json | None:
        """The object, or None. The namespace defaults to that of the object being reconciled."""
        namespace = self._namespace(resource, namespace)
        return self._informer(resource, namespace).get(namespace, name)

    def list(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        labels: Mapping[str, str] | None = None,
    ) -> builtins.list[Json]:
        """The objects in a namespace, or in all, that have these labels."""
        namespace = namespace if resource.namespaced else None
        found = self._informer(resource, namespace).in_namespace(namespace)
        wanted = (labels or {}).items()
        return [obj for obj in found if wanted <= (obj["metadata"].get("labels") or {}).items()]

    def owned(self, resource: Resource) -> dict[str, Json]:
        """By name, the objects that the one being reconciled controls.

        For a cluster-scoped owner, the key of a namespaced child is "namespace/name".
        """
        children: dict[str, Json] = {}
        for child in self._informer(resource).controlled_by(self._object["metadata"]["uid"]):
            _, namespace, name = ObjectKey.of(resource, child)
            if namespace == self._key.namespace:
                children[name] = child
            elif not self._key.namespace:
                children[f"{namespace}/{name}"] = child
        return children

    def by_index(self, resource: Resource, index: str, key: Hashable) -> builtins.list[Json]:
        """The objects that one of the Reconciler's `indexes` has under this key."""
        if index not in self._config.indexes.get(resource, ()):
            raise LookupError(
                f"{resource} has no index {index!r}: declare it in the Reconciler, "
                f"with indexes={{resource: {{{index!r}: function}}}}"
            )
        return self._informer(resource).by_index(f"{self._config.name} index {index}", key)

    async def create(self, resource: Resource, body: Json) -> Json:
        """Create an object, which the one being reconciled controls if `owns` has the resource.

        With `generateName`, the name is picked here so that a repeat, after a timeout or a crash,
        picks it again and is refused. The name of a deleted child may therefore be used again.
        """
        body = self._complete(resource, body)
        meta = body["metadata"]
        prefix = "" if meta.get("name") else meta.get("generateName")
        if prefix and resource in self._config.informers:
            meta["name"] = self._free_name(ObjectKey(resource, meta.get("namespace", ""), prefix))
        key = ObjectKey(resource, meta.get("namespace", ""), meta.get("name") or "")
        try:
            send = partial(self.backend.create, resource, key.namespace or None, body, strict=True)
            reply = await self._write(key, send)
        except BaseException as error:
            if prefix and key.name and _may_land(error):
                self._state.unanswered[key] = prefix
            raise
        self._state.unanswered.pop(key, None)
        return reply

    async def apply(
        self, resource: Resource, body: Json, *, force: bool = True, adopt: bool = False
    ) -> Json:
        """Create or update an object by server-side apply, under the Reconciler's name.

        If `owns` has the resource, the object becomes a child, and an existing object that is not
        already a child is a 409. `adopt` takes over an object that has no controller, which is then
        deleted with its new owner. Without `force`, changing another manager's field is a 409 too.
        """
        body = self._complete(resource, body)
        owner = controller_reference(body)
        makes_child = bool(owner and owner.get("uid") == self._object["metadata"]["uid"])
        if adopt and not makes_child:
            raise ValueError(f"to adopt a {resource.kind}, add {resource} to the Reconciler's owns")
        if not body["metadata"].get("name"):
            raise ValueError("apply() needs a metadata.name: use create() for a generateName")
        key = ObjectKey.of(resource, body)
        backend = BackendWrapper(self.backend)
        apply = partial(backend.apply, field_manager=self._config.name, force=force, strict=True)

        async def send(metadata: Json) -> Json:
            target = resource, key.namespace or None, key.name
            return await self._write(key, partial(apply, *target, body | {"metadata": metadata}))

        if key == self._key:
            read = self._object
            reply = await send(body["metadata"] | _if_unchanged(read))
            require_status_stored(body, read, reply)
            return reply
        if not makes_child:
            return await send(body["metadata"])
        if resource in self._config.informers:
            cached = self._informer(resource, key.namespace).get(key.namespace, key.name)
            try:
                return await send(
                    self._ownership_precondition(key, cached, adopt) | body["metadata"]
                )
            except ApiError as error:
                # A child's status changes often, so a cache that is behind need not fail the call.
                if error.reason != "Conflict":
                    raise
        return await send(
            self._ownership_precondition(key, await self._read_live(key), adopt) | body["metadata"]
        )

    async def replace(self, resource: Resource, obj: Json) -> Json:
        """Store an object that was read and then changed. A 409 if it has changed meanwhile."""
        key, informer = _key_of_read(resource, obj), self._config.informers.get(resource)
        read = (informer and informer.get(key.namespace, key.name)) or {}
        reply = await self._put(BackendWrapper(self.backend).replace, key, obj, read)
        require_status_stored(as_patch(obj, read), read, reply)
        return reply

    async def patch(self, resource: Resource, obj: Json, changes: Json) -> Json:
        """Merge changes into an object that was read. None removes a field."""
        key = _key_of_read(resource, obj)
        same_object = _if_unchanged(self._object) if key == self._key else {}
        same_object["uid"] = obj["metadata"]["uid"]
        body = changes | {"metadata": same_object | (changes.get("metadata") or {})}
        target = resource, key.namespace or None, key.name
        reply = await self._write(key, partial(self.backend.patch, *target, body, strict=True))
        require_status_stored(changes, {}, reply)
        return reply

    async def delete(self, resource: Resource, obj: Json) -> None:
        """Delete an object that was read, with its dependents. It may already be gone."""
        key, uid = _key_of_read(resource, obj), obj["metadata"]["uid"]
        # Without a policy, a Job would leave its pods behind.
        options = {"propagationPolicy": "Background", "preconditions": {"uid": uid}}
        target = resource, key.namespace or None, key.name
        try:
            reply = await self._send(key, partial(self.backend.delete, *target, options))
        except ApiError as error:
            if error.code != 404:
                raise
            reply = {}
        self._state.written.add(obj["metadata"]["resourceVersion"])
        if reply.get("metadata", {}).get("deletionTimestamp"):
            self._observe(key, reply)
        elif informer := self._config.informers.get(resource):
            informer.discard(key.namespace, key.name, uid)

    async def set_status(self, **fields: object) -> None:
        """Set fields in the status of the object being reconciled. None removes one.

        Nothing is sent if nothing would change. A 409 if the object has changed meanwhile.
        """
        old = self._object.get("status") or {}
        new = {name: value for name, value in (old | fields).items() if value is not None}
        if new == old:
            return
        resource, namespace, name = self._key
        read = self._object
        try:
            await self._put(self.backend.update_status, self._key, read | {"status": new}, read)
        except ApiError as error:
            live = error.code == 404 and await self._informer(resource).refresh(
                namespace or None, name
            )
            if not live or live["metadata"]["uid"] != read["metadata"]["uid"]:
                raise
            hint = f"give the CRD of {resource} `subresources: {{status: {{}}}}`"
            if not may_be_custom(resource):
                hint = f"a {resource.kind} has no status, so keep the state in an annotation"
            raise with_hint(error, hint) from None

    async def set_condition(
        self, type: str, status: bool | None, reason: str, message: str = ""
    ) -> None:
        """Set one condition of the object being reconciled. A status of None is Unknown.

        The condition gets the object's generation as `observedGeneration`. Its
        `lastTransitionTime` moves only when its status changes, so a repeat sends nothing.
        """
        seen = self._object | {"metadata": {"generation": self._generation}}
        now = self.clock.now()
        await self.set_status(
            conditions=conditions_with(seen, type, status, reason, message, now=now)
        )

    def event(self, type: Literal["Normal", "Warning"], reason: str, message: str) -> None:
        """Record an Event about the object being reconciled. It is sent in the background."""
        self._config.events.record(self._object, type, reason, message)

    def _informer(self, resource: Resource, namespace: str | None = None) -> SharedInformer:
        informer = self._config.informers.get(resource)
        if informer is None:
            raise LookupError(
                f"{resource} is not cached: add it to the Reconciler's owns, watches or reads"
            )
        if namespace and not informer.covers(namespace):
            raise LookupError(f"{namespace} is not cached: add it to the Manager's namespaces")
        return informer

    def _namespace(self, resource: Resource, given: str | None) -> str:
        if not resource.namespaced:
            return ""
        if not (namespace := given or self._key.namespace):
            raise ValueError(f"{self._key} has no namespace, so name one for the {resource.kind}")
        return namespace

    def _complete(self, resource: Resource, body: Json) -> Json:
        """A copy with its type, its namespace and, for an owned resource, its owner."""
        meta = dict(body.get("metadata") or {})
        if namespace := self._namespace(resource, meta.get("namespace")):
            meta["namespace"] = namespace
        types = {"apiVersion": resource.api_version, "kind": resource.kind}
        body = types | body | {"metadata": meta}
        key = ObjectKey(resource, namespace, meta.get("name") or "")
        return owned_by(body, self._object) if self._is_child(key) else body

    def _is_child(self, key: ObjectKey) -> bool:
        return key.resource in self._config.owns and key != self._key

    def _free_name(self, prefix: ObjectKey) -> str:
        if prefix not in self._free_names:
            informer, arrivals = self._informer(prefix.resource), self._arrivals[prefix.resource]
            # A child that arrived during this call does not count as taking its name. It may be
            # the late result of the very create that the caller is now repeating.
            self._free_names[prefix] = (
                name
                for name in self._state.generated_names(prefix, self._object["metadata"]["uid"])
                if not informer.arrived_before(prefix.namespace, name, arrivals)
            )
        return next(self._free_names[prefix])

    async def _read_live(self, key: ObjectKey) -> Json | None:
        self._state.stale.pop(key, None)
        if informer := self._config.informers.get(key.resource):
            await informer.refresh(key.namespace or None, key.name)
            return informer.get(key.namespace, key.name)
        try:
            return await self.backend.get(key.resource, key.namespace or None, key.name)
        except ApiError as error:
            if error.code != 404:
                raise
            return None

    def _ownership_precondition(self, key: ObjectKey, existing: Json | None, adopt: bool) -> Json:
        """Raise unless we may own the object. Return a precondition, since the read may be old."""
        if existing is None:
            return _IF_ABSENT
        holder = controller_reference(existing)
        if holder is None and not adopt:
            why = f"{self._key} does not own it: use another name, or pass adopt=True"
        elif holder and holder["uid"] != self._object["metadata"]["uid"]:
            why = f"another {holder['kind']}, {holder['name']}, controls it"
        else:
            return _if_unchanged(existing)
        raise ApiError(409, "AlreadyExists", f"{key} exists, and {why}")

    async def _put(
        self, put: Callable[..., Awaitable[Json]], key: ObjectKey, body: Json, read: Json
    ) -> Json:
        """PUT a whole object. Unknown fields are refused only if the caller changed them."""
        send = partial(put, key.resource, key.namespace or None, key.name, body)
        try:
            return await self._write(key, partial(send, strict=True))
        except ApiError as error:
            if not (unknown := unknown_but_harmless(error, body, read)):
                raise
        for path in unknown:
            if (key.resource, path) not in self._config.dropped:
                self._config.dropped.add((key.resource, path))
                logger.warning("%s has no field %s, so the server drops it", key.resource, path)
        return await self._write(key, send)

    async def _write(self, key: ObjectKey, send: Callable[[], Awaitable[Json]]) -> Json:
        reply = await self._send(key, send)
        if reply.get("metadata", {}).get("resourceVersion"):  # A TokenReview or the like has none.
            self._observe(key, reply)
        return reply

    async def _send(self, key: ObjectKey, send: Callable[[], Awaitable[Json]]) -> Json:
        if self._state.self_caused_runs == HOT_LOOP_RUNS - 1:
            self._state.last_write = f"{key}, from {_users_frame()}"
        try:
            return await send()
        except MissingVerb as error:  # No retry would help, so it must not pass for a refusal.
            raise TypeError(f"{error}: add the method, or use create() and patch()") from None
        except BaseException as error:
            if _may_be_behind(error) and key.name:
                self._state.stale[key] = None
            if not isinstance(error, ApiError):
                raise
            owner = self._key.resource if self._is_child(key) else None
            raise explain_write_error(error, key, owner) from None

    def _observe(self, key: ObjectKey, reply: Json) -> None:
        self._state.written.add(reply["metadata"]["resourceVersion"])
        if key == self._key:
            self._object = copy_json(reply)
        if informer := self._config.informers.get(key.resource):
            informer.observe(reply)


def _users_frame() -> str:
    frames = reversed(traceback.extract_stack())
    frame = next(each for each in frames if each.filename != __file__)
    return f"{frame.filename}:{frame.lineno}"


def _key_of_read(resource: Resource, obj: Json) -> ObjectKey:
    if not isinstance(obj, Mapping):
        raise TypeError(f"give the {resource.kind} itself, as client.get() finds it, not {obj!r}")
    return ObjectKey.of(resource, obj)


def _if_unchanged(obj: Json) -> Json:
    # Without the UID, an apply would bring a deleted object back. Without the version, the reply
    # could include someone else's change. The next write would then use the reply's version, and
    # overwrite a change that the reconcile function never saw.
    return {field: obj["metadata"][field] for field in ("uid", "resourceVersion")}


def _may_be_behind(error: BaseException) -> bool:
    return _may_land(error) or (isinstance(error, ApiError) and error.code in (404, 409, 422))


def _may_land(error: BaseException) -> bool:
    # A request that was interrupted, as by the caller's own timeout, may still be carried out.
    return not isinstance(error, BackendError) or error.may_have_applied
