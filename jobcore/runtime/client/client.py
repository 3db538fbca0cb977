"""What a reconciler reads and writes with: reads come from the cache, and writes feed it."""

from __future__ import annotations

import builtins
import logging
import traceback
from collections.abc import (
    Awaitable,
    Callable,
    Iterator,
    MutableMapping,
)
from functools import partial
from typing import Any, Literal, TypeVar

from jobcore.backend import (
    ApiError,
    Backend,
    BackendError,
)
from jobcore.backend_wrapper import BackendWrapper, MissingVerb
from jobcore.clock import Clock
from jobcore.conversion import (
    ResourceOrClass,
    as_json,
    from_json,
    resource_of,
    status_class,
    through,
    with_unknown_fields,
)
from jobcore.model.resources import Resource, whole
from jobcore.model.wire import Json
from jobcore.runtime.api_errors import explain_write_error, may_be_custom, with_hint
from jobcore.runtime.client.reader import CacheReader, ClientConfig
from jobcore.runtime.client.state import HOT_LOOP_RUNS, ReconcileState
from jobcore.runtime.client.strict import as_patch, require_status_stored, unknown_but_harmless
from jobcore.runtime.informer import present
from jobcore.runtime.objects import (
    ObjectKey,
    conditions_with,
    controller_reference,
    copy_json,
    owned_by,
)

T = TypeVar("T")
logger = logging.getLogger(__name__)

# An apply ignores its resourceVersion when it creates the object. With a version that no object
# has, an apply can therefore create but never update.
_IF_ABSENT = {"resourceVersion": str(2**63 - 1)}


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

    def __init__(
        self, config: ClientConfig, key: ObjectKey, obj: Json, state: ReconcileState
    ) -> None:
        super().__init__(config, key.namespace)
        self.backend, self.clock = config.backend, config.backend.clock
        self._key, self._state = key, state
        self._is_whole = not config.informers[key.resource].resource.narrowing.reshapes
        self._conditions_read = (obj.get("status") or {}).get("conditions")
        self._fetched: builtins.list[object] = []
        self._object = obj  # The object being reconciled, as this call last wrote it.
        self._generation = obj["metadata"].get("generation")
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
        found = await self._get(ObjectKey(resource, self._namespace(resource, namespace), name))
        if found is None:
            return None
        self._fetched.append(obj := from_json(resource, found))
        return obj

    def owned(self, resource: ResourceOrClass[T]) -> dict[str, T]:
        """By name, the objects that the one being reconciled controls.

        For a cluster-scoped owner, the key of a namespaced child is "namespace/name".
        """
        resource, children = resource_of(resource), {}
        for child in self._cache_of(resource, self._key.namespace).controlled_by(
            self._object["metadata"]["uid"]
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
            reply = await self._write(key, send)
        except BaseException as error:
            if prefix and key.name and _may_land(error):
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
        reply = await self._apply(resource, self._complete(resource, body), force, adopt)
        return from_json(resource, reply)

    async def _apply(self, resource: Resource, body: Json, force: bool, adopt: bool) -> Json:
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

    async def replace(self, resource: ResourceOrClass[T], obj: T | Json) -> T:
        """Store an object that was read and then changed. A 409 if it has changed meanwhile.

        Fields that its class does not know are kept.
        """
        resource = whole(resource_of(resource))
        new = _as_read(resource, obj)
        key, informer = ObjectKey.of(resource, new), self._config.informers.get(resource)
        if informer and informer.resource.narrowing.reshapes:
            if not any(obj is each for each in self._fetched):
                raise ValueError(
                    f"the cache has only a part of {key}, and the rest would be lost: replace the "
                    "object that client.fetch() returns, or use client.patch()"
                )
            informer = None
        read = (informer and informer.get(key.namespace, key.name)) or {}
        if new is not obj:
            if not read or _if_unchanged(read) != _if_unchanged(new):
                read = await self._whole(key, new)
            known = through(type(obj), read)
            if new.get("status") == known.get("status"):  # Its class's defaults are no change.
                new.pop("status", None)
                known.pop("status", None)
            new = with_unknown_fields(new, known, read)
        reply = await self._put(BackendWrapper(self.backend).replace, key, new, read)
        require_status_stored(as_patch(new, read), read, reply)
        return from_json(resource, reply)

    async def patch(self, resource: ResourceOrClass[T], obj: T | Json, changes: Json) -> T:
        """Merge changes into an object that was read. None removes a field."""
        resource = whole(resource_of(resource))
        read = _as_read(resource, obj)
        key, changes = ObjectKey.of(resource, read), as_json(changes)
        same_object = _if_unchanged(self._object) if key == self._key else {}
        same_object["uid"] = read["metadata"]["uid"]
        body = changes | {"metadata": same_object | (changes.get("metadata") or {})}
        target = resource, key.namespace or None, key.name
        reply = await self._write(key, partial(self.backend.patch, *target, body, strict=True))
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
            reply = await self._send(key, partial(self.backend.delete, *target, options))
        except ApiError as error:
            if error.code != 404:
                raise
            reply = {}
        self._state.written.add(read["metadata"]["resourceVersion"])
        if reply.get("metadata", {}).get("deletionTimestamp"):
            await self._observe(key, reply)
        elif informer := self._config.informers.get(resource):
            informer.discard(key.namespace, key.name, uid)

    async def set_status(self, whole_status: object = None, /, **fields: object) -> None:
        """Set the status of the object being reconciled: from its class, or else field by field.

        Fields that the class does not know are kept. So are the conditions, unless it has other
        ones than were read. Among `fields`, None removes one.

        Nothing is sent if nothing would change. A 409 if the object has changed meanwhile.
        """
        await self._complete_object()
        old = self._object.get("status") or {}
        new = old if whole_status is None else self._status_from(whole_status, old)
        new = {name: value for name, value in (new | fields).items() if value is not None}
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
        await self._complete_object()
        seen = self._object | {"metadata": {"generation": self._generation}}
        now = self.clock.now()
        await self.set_status(
            conditions=conditions_with(seen, type, status, reason, message, now=now)
        )

    def event(self, type: Literal["Normal", "Warning"], reason: str, message: str) -> None:
        """Record an Event about the object being reconciled. It is sent in the background."""
        self._config.events.record(self._object, type, reason, message)

    def _complete(self, resource: Resource, given: object) -> Json:
        """A copy with its type, its namespace and, for an owned resource, its owner."""
        body = as_json(given)
        meta = dict(body.get("metadata") or {})
        if namespace := self._namespace(resource, meta.get("namespace")):
            meta["namespace"] = namespace
        types = {"apiVersion": resource.api_version, "kind": resource.kind}
        body = types | body | {"metadata": meta}
        key = ObjectKey(resource, namespace, meta.get("name") or "")
        return owned_by(body, self._object) if self._is_child(key) else body

    async def _complete_object(self) -> None:
        """A status is written whole, and the cache may have kept only a part of the object."""
        if not self._is_whole:
            self._object, self._is_whole = await self._whole(self._key, self._object), True

    async def _whole(self, key: ObjectKey, read: Json) -> Json:
        """The stored object, under the version that was read, so that a write still conflicts."""
        live = await self.backend.get(key.resource, key.namespace or None, key.name)
        return live | {"metadata": live["metadata"] | _if_unchanged(read)}

    def _status_from(self, status: object, old: Json) -> Json:
        model = self._key.resource.model
        if (expected := model and status_class(model)) is None:
            raise TypeError(f"{self._key.resource} has no class, so give set_status() keywords")
        if not isinstance(status, expected):
            kind = self._key.resource.kind
            raise TypeError(f"the status of a {kind} is a {expected.__name__}, not {status!r}")
        if (given := as_json(status)) == old:
            return old
        new: Json = with_unknown_fields(given, through(expected, old), old)
        conditions, read = given.get("conditions"), {"conditions": self._conditions_read}
        if not conditions or (
            self._conditions_read and conditions == through(expected, read)["conditions"]
        ):
            new = new | {"conditions": old.get("conditions")}
        return new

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
        informer = self._config.informers.get(key.resource)
        if informer is None or informer.resource.narrowing.selects:
            return await self._get(key)
        await informer.refresh(key.namespace or None, key.name)
        return informer.get(key.namespace, key.name)

    async def _get(self, key: ObjectKey) -> Json | None:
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
            await self._observe(key, reply)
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

    async def _observe(self, key: ObjectKey, reply: Json) -> None:
        self._state.written.add(reply["metadata"]["resourceVersion"])
        if key == self._key:
            self._object, self._is_whole = copy_json(reply), True
        informer = self._config.informers.get(key.resource)
        if informer and not informer.resource.narrowing.selects:
            informer.observe(reply)
        elif informer and informer.covers(key.namespace):
            # Only the server can say whether the object now matches the cache's selectors.
            self._state.stale[key := ObjectKey.of(key.resource, reply)] = None
            await informer.refresh(key.namespace or None, key.name)
            del self._state.stale[key]


def _users_frame() -> str:
    frames = reversed(traceback.extract_stack())
    frame = next(each for each in frames if each.filename != __file__)
    return f"{frame.filename}:{frame.lineno}"


def _as_read(resource: Resource, obj: object) -> Json:
    if isinstance(obj, str | None):
        raise TypeError(f"give the {resource.kind} itself, as client.get() finds it, not {obj!r}")
    return as_json(obj)


class _ObjectLogger(logging.LoggerAdapter):  # type: ignore[type-arg]
    def process(self, msg: Any, kwargs: MutableMapping[str, Any]) -> tuple[Any, Any]:
        name = (self.extra or {})["object"]
        return f"{name}: {msg}", {**kwargs, "extra": {"object": name, **kwargs.get("extra", {})}}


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
