"""The requests of one call, and what their replies and failures mean for the caches."""

import logging
import traceback
from collections.abc import Awaitable, Callable
from functools import partial
from os.path import dirname

from jobcore.backend import ApiError, BackendError
from jobcore.backend_wrapper import MissingVerb
from jobcore.model.wire import Json
from jobcore.runtime.api_errors import explain_write_error
from jobcore.runtime.client.reader import ClientConfig
from jobcore.runtime.client.state import HOT_LOOP_RUNS, ReconcileState
from jobcore.runtime.client.strict import unknown_but_harmless
from jobcore.runtime.objects import ObjectKey, copy_json

logger = logging.getLogger(__name__)


class Writer:
    """`object` is the object being reconciled, as this call has last read or written it."""

    def __init__(
        self, config: ClientConfig, key: ObjectKey, obj: Json, state: ReconcileState
    ) -> None:
        self.config, self.key, self.object, self.state = config, key, obj, state
        self._is_whole = not config.informers[key.resource].resource.narrowing.reshapes

    def is_child(self, key: ObjectKey) -> bool:
        return key.resource in self.config.owns and key != self.key

    async def whole_object(self) -> Json:
        """A status is written whole, and the cache may have kept only a part of the object."""
        if not self._is_whole:
            self.object, self._is_whole = await self.get_as_read(self.key, self.object), True
        return self.object

    async def get(self, key: ObjectKey) -> Json | None:
        try:
            return await self.config.backend.get(key.resource, key.namespace or None, key.name)
        except ApiError as error:
            if error.code != 404:
                raise
            return None

    async def get_as_read(self, key: ObjectKey, read: Json) -> Json:
        """The stored object, under the version that was read, so that a write still conflicts."""
        live = await self.config.backend.get(key.resource, key.namespace or None, key.name)
        return live | {"metadata": live["metadata"] | if_unchanged(read)}

    async def refresh(self, key: ObjectKey) -> Json | None:
        self.state.stale.pop(key, None)
        informer = self.config.informers.get(key.resource)
        if informer is None or informer.resource.narrowing.selects:
            return await self.get(key)
        await informer.refresh(key.namespace or None, key.name)
        return informer.get(key.namespace, key.name)

    async def put(
        self, put: Callable[..., Awaitable[Json]], key: ObjectKey, body: Json, read: Json
    ) -> Json:
        """PUT a whole object. Unknown fields are refused only if the caller changed them."""
        send = partial(put, key.resource, key.namespace or None, key.name, body)
        try:
            return await self.write(key, partial(send, strict=True))
        except ApiError as error:
            if not (unknown := unknown_but_harmless(error, body, read)):
                raise
        for path in unknown:
            if (key.resource, path) not in self.config.dropped:
                self.config.dropped.add((key.resource, path))
                logger.warning("%s has no field %s, so the server drops it", key.resource, path)
        return await self.write(key, send)

    async def write(self, key: ObjectKey, send: Callable[[], Awaitable[Json]]) -> Json:
        reply = await self.send(key, send)
        if reply.get("metadata", {}).get("resourceVersion"):  # A TokenReview or the like has none.
            await self.observe(key, reply)
        return reply

    async def send(self, key: ObjectKey, send: Callable[[], Awaitable[Json]]) -> Json:
        if self.state.self_caused_runs == HOT_LOOP_RUNS - 1:
            self.state.last_write = f"{key}, from {_users_frame()}"
        try:
            return await send()
        except MissingVerb as error:  # No retry would help, so it must not pass for a refusal.
            raise TypeError(f"{error}: add the method, or use create() and patch()") from None
        except BaseException as error:
            if _may_be_behind(error) and key.name:
                self.state.stale[key] = None
            if not isinstance(error, ApiError):
                raise
            owner = self.key.resource if self.is_child(key) else None
            raise explain_write_error(error, key, owner) from None

    async def observe(self, key: ObjectKey, reply: Json) -> None:
        self.state.written.add(reply["metadata"]["resourceVersion"])
        if key == self.key:
            self.object, self._is_whole = copy_json(reply), True
        informer = self.config.informers.get(key.resource)
        if informer and not informer.resource.narrowing.selects:
            informer.observe(reply)
        elif informer and informer.covers(key.namespace):
            # Only the server can say whether the object now matches the cache's selectors.
            self.state.stale[key := ObjectKey.of(key.resource, reply)] = None
            await informer.refresh(key.namespace or None, key.name)
            del self.state.stale[key]


def _users_frame() -> str:
    frames, here = reversed(traceback.extract_stack()), dirname(__file__)
    frame = next(each for each in frames if dirname(each.filename) != here)
    return f"{frame.filename}:{frame.lineno}"


def if_unchanged(obj: Json) -> Json:
    # Without the UID, an apply would bring a deleted object back. Without the version, the reply
    # could include someone else's change. The next write would then use the reply's version, and
    # overwrite a change that the reconcile function never saw.
    return {field: obj["metadata"][field] for field in ("uid", "resourceVersion")}


def _may_be_behind(error: BaseException) -> bool:
    return may_land(error) or (isinstance(error, ApiError) and error.code in (404, 409, 422))


def may_land(error: BaseException) -> bool:
    # A request that was interrupted, as by the caller's own timeout, may still be carried out.
    return not isinstance(error, BackendError) or error.may_have_applied
