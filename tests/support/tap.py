"""A backend that a test can reach into at exact moments."""

import asyncio
from collections import defaultdict
from contextlib import aclosing

from jobcore_fake import FakeBackend


class Tap(FakeBackend):
    """`before(verb, resource, body)` and `after(...)` see each request. They may raise or wait."""

    def __init__(self, api):
        super().__init__(api)
        self.requests = []
        self.before = self.after = None
        self._flowing = defaultdict(self._open_gate)
        for verb in ("list", "get", "create", "patch", "update_status", "delete"):
            setattr(self, verb, self._tapped(verb, getattr(self, verb)))

    def hold_watch(self, resource):
        self._flowing[resource].clear()

    def resume_watch(self, resource):
        self._flowing[resource].set()

    def times(self, verb, resource):
        return [at for at, *request in self.requests if request == [verb, resource]]

    async def watch(self, resource, *arguments, **options):
        self.requests.append((self.clock.monotonic(), "watch", resource))
        await self._call(self.before, "watch", resource, options)
        async with aclosing(super().watch(resource, *arguments, **options)) as events:
            async for event in events:
                await self._flowing[resource].wait()
                yield event

    def _tapped(self, verb, request):
        async def tapped(resource, *arguments, **options):
            # A list of one item only asks for the server's resourceVersion.
            asked = "version" if options.get("limit") == 1 else verb
            self.requests.append((self.clock.monotonic(), asked, resource))
            body = options if verb == "list" else arguments[-1]
            await self._call(self.before, verb, resource, body)
            reply = await request(resource, *arguments, **options)
            await self._call(self.after, verb, resource, reply)
            return reply

        return tapped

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
