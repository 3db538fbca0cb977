"""The one way to put something between a Backend and its user."""

from __future__ import annotations

import builtins
from collections.abc import AsyncGenerator, Mapping
from typing import Any, NamedTuple

from jobcore.backend import Backend, BackendError, WatchEvent
from jobcore.clock import Clock
from jobcore.model.resources import PODS, Resource
from jobcore.model.wire import Json

_WRITES = frozenset({"create", "patch", "apply", "replace", "update_status", "delete"})


class MissingVerb(BackendError):
    """A BackendWrapper was asked for an optional method that its inner Backend lacks."""

    @property
    def may_have_applied(self) -> bool:
        return False


class Call(NamedTuple):
    """One call of a Backend's method, which `verb` names. What the verb does not take is empty.

    The `body` of a delete is its DeleteOptions. `options` are the keyword arguments.
    """

    verb: str
    resource: Resource | None = None
    namespace: str | None = None
    name: str = ""
    body: Any = None
    options: Mapping[str, Any] = {}

    @property
    def is_write(self) -> bool:
        return self.verb in _WRITES


class BackendWrapper:
    """A Backend that passes each call on to `inner`. Override `request` or `stream` to step in.

    A wrapper always has the optional methods: `apply`, `replace`, `server_time` and `version`.
    Calling one that `inner` lacks raises MissingVerb. `inner` gets only the keywords that the
    caller gave.
    """

    def __init__(self, inner: Backend, *, clock: Clock | None = None) -> None:
        self.inner = inner
        self.clock = clock or inner.clock

    async def request(self, call: Call) -> Any:
        """Every call but a watch or a log comes through here."""
        verb, resource, namespace, name, body, options = call
        method = getattr(self.inner, verb, None)
        if method is None:
            raise MissingVerb(f"{type(self.inner).__name__} has no {verb}()")
        match verb:
            case "server_time" | "version":
                return await method()
            case "list":
                return await method(resource, namespace, **options)
            case "get":
                return await method(resource, namespace, name)
            case "create":
                return await method(resource, namespace, body, **options)
            case _:
                return await method(resource, namespace, name, body, **options)

    def stream(self, call: Call) -> AsyncGenerator[Any, None]:
        """Every watch and log comes through here."""
        if call.resource and call.verb == "watch":
            return self.inner.watch(call.resource, call.namespace, **call.options)
        options = dict(call.options)
        return self.inner.logs(call.namespace or "", call.name, options.pop("container"), **options)

    async def _json(self, *call: Any) -> Json:
        reply: Json = await self.request(Call(*call))
        return reply

    async def list(self, resource: Resource, namespace: str | None = None, **options: Any) -> Json:
        return await self._json("list", resource, namespace, "", None, options)

    def watch(
        self, resource: Resource, namespace: str | None = None, **options: Any
    ) -> AsyncGenerator[WatchEvent, None]:
        return self.stream(Call("watch", resource, namespace, options=options))

    async def get(self, resource: Resource, namespace: str | None, name: str) -> Json:
        return await self._json("get", resource, namespace, name)

    async def create(
        self, resource: Resource, namespace: str | None, body: Json, **options: Any
    ) -> Json:
        return await self._json("create", resource, namespace, "", body, options)

    async def patch(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json | builtins.list[Json],
        **options: Any,
    ) -> Json:
        return await self._json("patch", resource, namespace, name, body, options)

    async def apply(
        self, resource: Resource, namespace: str | None, name: str, body: Json, **options: Any
    ) -> Json:
        """Create the object, or make the body's fields the ones that `field_manager` sets in it.

        The body needs `apiVersion` and `kind`. Changing another manager's field is a 409, unless
        `force` takes the field over. `subresource` and `strict` are as in `patch`.
        """
        return await self._json("apply", resource, namespace, name, body, options)

    async def replace(
        self, resource: Resource, namespace: str | None, name: str, body: Json, **options: Any
    ) -> Json:
        """PUT the whole object. Its `metadata.resourceVersion` is a precondition (409)."""
        return await self._json("replace", resource, namespace, name, body, options)

    async def update_status(
        self, resource: Resource, namespace: str | None, name: str, body: Json, **options: Any
    ) -> Json:
        return await self._json("update_status", resource, namespace, name, body, options)

    async def delete(
        self, resource: Resource, namespace: str | None, name: str, options: Json | None = None
    ) -> Json:
        return await self._json("delete", resource, namespace, name, options)

    def logs(
        self, namespace: str, pod: str, container: str, **options: Any
    ) -> AsyncGenerator[bytes, None]:
        options["container"] = container
        return self.stream(Call("logs", PODS, namespace, pod, options=options))

    async def server_time(self) -> float:
        """Seconds since the epoch by the API server's clock, which may differ from `clock`."""
        return float(await self.request(Call("server_time")))

    async def version(self) -> Json:
        """The server's reply to /version."""
        return await self._json("version")
