"""The Backend that one run of a process is given: every call goes through the injector."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from jobcore import Backend
from jobcore.backend_wrapper import BackendWrapper, Call
from jobcore_fake.faults.injector import FaultInjector, FaultTarget


class FaultyBackend(BackendWrapper):
    def __init__(self, inner: Backend, injector: FaultInjector, client: FaultTarget) -> None:
        super().__init__(inner, clock=client.clock)
        self._injector = injector
        self._client = client

    async def request(self, call: Call) -> Any:
        if call.resource is None:  # The server's version and time meet no faults.
            return await super().request(call)
        return await self._injector.request(self._client, call, super().request)

    async def stream(self, call: Call) -> AsyncGenerator[Any, None]:
        items = await self._injector.request(self._client, call, self._open_stream)
        async with aclosing(self._injector.stream(self._client, call, items)) as faulty_items:
            async for item in faulty_items:
                yield item

    async def _open_stream(self, call: Call) -> AsyncGenerator[Any, None]:
        items = super().stream(call)
        if call.verb == "watch" or call.options.get("follow"):
            return items
        # A log that is not followed is a single reply, which is read before a `slow_read` delay.
        return _replay([chunk async for chunk in items])


async def _replay(chunks: list[bytes]) -> AsyncGenerator[bytes, None]:
    for chunk in chunks:
        yield chunk
