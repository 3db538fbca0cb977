"""What an API server holds, as far as its watches have shown."""

import asyncio
from functools import partial

from jobcore import Backend, Json, Resource
from jobcore.runtime import Informer
from jobcore_fake.remote.local_copy import LocalCopy, address_of, version_of
from jobcore_fake.remote.tasks import Tasks


class Mirror(LocalCopy):
    """It has the resources that it was told to `follow`, in one namespace or in all."""

    def __init__(self, backend: Backend, tasks: Tasks, namespace: str | None = None) -> None:
        super().__init__(backend.clock)
        self._backend, self._tasks, self._namespace = backend, tasks, namespace
        self._watches: dict[Resource, asyncio.Task[None]] = {}
        self._versions: dict[str, int] = {}
        self.followed: dict[str, Resource] = {}
        """The resources that have been listed, by a name that all their versions share."""

    async def follow(self, resource: Resource) -> None:
        """Returns once its objects are here."""
        listed = asyncio.Event()

        async def watch() -> None:
            type_meta = {"apiVersion": resource.api_version, "kind": resource.kind}
            async with Informer[Json](
                self._backend,
                resource,
                namespaces=[self._namespace] if self._namespace else (),
                parse=type_meta.__or__,
                on_change=partial(self.on_change, resource),
            ):
                self.followed[str(resource)] = resource
                listed.set()
                await asyncio.Future()

        if resource not in self._watches:
            self._watches[resource] = self._tasks.start(watch())
            self._watches[resource].add_done_callback(lambda _: listed.set())
            await listed.wait()

    def unfollow(self, name: str) -> None:
        for resource in [each for each in self._watches if str(each) == name]:
            self._watches.pop(resource).cancel()
            for obj in self.objects(resource):
                self.on_change(resource, obj, None)
            self.followed.pop(name, None)

    def has_seen(self, resource: Resource, obj: Json) -> bool:
        """Whether the watch has come as far as this reply to a write."""
        return self._versions.get(str(resource), 0) >= version_of(obj)

    def on_change(self, resource: Resource, old: Json | None, new: Json | None) -> None:
        """A caller that has its own watch of a resource calls this, in place of `follow`."""
        obj, name = new or old or {}, str(resource)
        self._versions[name] = max(self._versions.get(name, 0), version_of(obj))
        try:
            self._set(resource, *address_of(obj), new)
        except Exception as error:  # The informer would only log a subscriber's error.
            self._tasks.on_error(error)
