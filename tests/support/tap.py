"""A backend that a test can reach into at exact moments."""

import asyncio
from collections import defaultdict
from contextlib import aclosing

from jobcore import BackendWrapper
from jobcore_fake import FakeBackend


class Tap(BackendWrapper):
    """`before(verb, resource, body)` and `after(...)` see each request. They may raise or wait."""

    def __init__(self, api):
        super().__init__(FakeBackend(api))
        self.requests = []
        self.before = self.after = None
        self._flowing = defaultdict(self._open_gate)

    def hold_watch(self, resource):
        self._flowing[resource].clear()

    def resume_watch(self, resource):
        self._flowing[resource].set()

    def times(self, verb, resource):
        return [at for at, *request in self.requests if request == [verb, resource]]

    async def request(self, call):
        verb, resource = call.verb, call.resource
        if resource is None:
            return await super().request(call)
        # A list of one item only asks for the server's resourceVersion.
        asked = "version" if call.options.get("limit") == 1 else verb
        self.requests.append((self.clock.monotonic(), asked, resource))
        body = {"list": call.options, "get": call.name}.get(verb, call.body)
        await self._call(self.before, verb, resource, body)
        reply = await super().request(call)
        await self._call(self.after, verb, resource, reply)
        return reply

    def stream(self, call):
        return self._watch(call) if call.verb == "watch" else super().stream(call)

    async def _watch(self, call):
        self.requests.append((self.clock.monotonic(), "watch", call.resource))
        await self._call(self.before, "watch", call.resource, call.options)
        async with aclosing(super().stream(call)) as events:
            async for event in events:
                await self._flowing[call.resource].wait()
                yield event

    @staticmethod
    async def _call(hook, *arguments):
        if hook and asyncio.iscoroutine(result := hook(*arguments)):
            await result

    @staticmethod
    def _open_gate():
        gate = asyncio.Event()
        gate.set()
        return gate


def failing(verb, resource, error, times=None):
    """A hook that raises on matching requests: on all, or on so many."""
    left = [times]

    def hook(seen_verb, seen_resource, _):
        if (seen_verb, seen_resource) == (verb, resource) and left[0] != 0:
            left[0] = left[0] and left[0] - 1
            raise error

    return hook
