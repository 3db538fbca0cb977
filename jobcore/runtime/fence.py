"""A Backend that asks before every write whether it may still write."""

import builtins
from collections.abc import Awaitable, Callable
from typing import Any

from jobcore.backend import Backend, forward_capabilities
from jobcore.model.resources import Resource
from jobcore.model.wire import Json


class FencedBackend:
    def __init__(self, backend: Backend, check: Callable[[], None]) -> None:
        self._backend = backend
        self._check = check
        self.clock = backend.clock
        self.list, self.watch = backend.list, backend.watch
        self.get, self.logs = backend.get, backend.logs
        forward_capabilities(
            backend, self, apply=self._fenced("apply"), replace=self._fenced("replace")
        )

    def _fenced(self, method: str) -> Callable[..., Awaitable[Json]]:
        async def write(*arguments: Any, **options: Any) -> Json:
            self._check()
            reply: Json = await getattr(self._backend, method)(*arguments, **options)
            return reply

        return write

    async def create(
        self, resource: Resource, namespace: str | None, body: Json, **options: Any
    ) -> Json:
        self._check()
        return await self._backend.create(resource, namespace, body, **options)

    async def patch(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json | builtins.list[Json],
        **options: Any,
    ) -> Json:
        self._check()
        return await self._backend.patch(resource, namespace, name, body, **options)

    async def update_status(
        self, resource: Resource, namespace: str | None, name: str, body: Json, **options: Any
    ) -> Json:
        self._check()
        return await self._backend.update_status(resource, namespace, name, body, **options)

    async def delete(
        self, resource: Resource, namespace: str | None, name: str, options: Json | None = None
    ) -> Json:
        self._check()
        return await self._backend.delete(resource, namespace, name, options)
