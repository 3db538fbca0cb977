"""A real API server, in the form in which a cluster's methods use the fake's."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Literal, NoReturn
from urllib.parse import quote

from jobcore import EVENTS, JOBS, NAMESPACES, PODS, SERVICE_ACCOUNTS, Backend, Json, Resource
from jobcore_fake.api import CRDS, Served
from jobcore_fake.api.errors import not_found
from jobcore_fake.api.kinds.definitions import condition_status, served_versions
from jobcore_fake.api.served import BUILT_IN, key_of
from jobcore_fake.node.annotation import refuse_bad_script
from jobcore_fake.real.system import ADMISSION_DELAY
from jobcore_fake.remote import Mirror, Tasks
from jobcore_fake.remote.node_link import bind
from jobcore_k8s import KubernetesBackend

_FOLLOWED = (
    *(CRDS, EVENTS, JOBS, NAMESPACES, PODS, SERVICE_ACCOUNTS),
    *(
        served.resource
        for served in BUILT_IN.values()
        if served.resource.group in ("apps", "node.k8s.io", "scheduling.k8s.io")
        or served.resource.kind in ("ConfigMap", "CronJob", "Node", "ResourceQuota", "Secret")
        or served.resource.kind in ("PersistentVolumeClaim", "Ingress", "Service", "StorageClass")
    ),
)
_LONGEST_ECHO = 10


class RealApi(Mirror):
    """Reads come from watches. A write blocks until they show it: call it off the cluster's loop.

    `preferred` are the versions in which to follow custom resources.
    """

    def __init__(
        self,
        server: KubernetesBackend,
        backend: Backend,
        tasks: Tasks,
        preferred: set[Resource],
        refuse: Callable[[str], NoReturn],
    ) -> None:
        super().__init__(backend, tasks)
        self._server, self._preferred, self._refuse = server, preferred, refuse
        self._loop = asyncio.get_running_loop()
        self._is_started = False
        self.on_new_kind: Callable[[], object] = lambda: None

    async def start(self) -> None:
        await asyncio.gather(*map(self.follow, _FOLLOWED))
        await asyncio.gather(*map(self._follow_custom, self.objects(CRDS)))
        self._is_started = True
        self.subscribe(CRDS, self._on_definition)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        self._refuse(f"api.{name}")

    def peek(self, resource: Resource, namespace: str | None, name: str) -> Json | None:
        if str(resource) not in self.followed and key_of(resource) in BUILT_IN and self._is_started:
            self._refuse(f"a look at {resource} that needs no request: use the cluster's backend")
        return super().peek(resource, namespace, name)

    def served(self) -> list[Served]:
        listed = (crd for crd in self.objects(CRDS) if crd["metadata"]["name"] in self.followed)
        return [*BUILT_IN.values(), *(each for crd in listed for each in served_versions(crd))]

    def find(self, group: str, version: str, plural: str) -> Served | None:
        for served in self.served():
            resource = served.resource
            if (resource.plural, resource.group, resource.version) == (plural, group, version):
                return served
        return None

    def get(self, resource: Resource, namespace: str | None, name: str) -> Json:
        if str(resource) not in self.followed:
            return self._call(self._backend.get(resource, namespace, name))
        if found := self.peek(resource, namespace, name):
            return found
        raise not_found(resource, name)

    def create(
        self,
        resource: Resource,
        namespace: str | None,
        body: Json,
        *,
        field_validation: Literal["Strict"] | None = None,
    ) -> Json:
        if isinstance(body.get("metadata"), dict):
            refuse_bad_script(resource, body)
        create = self._backend.create(resource, namespace, body, strict=bool(field_validation))
        return self._call(self._until_in_effect(resource, create))

    def patch(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json,
        *,
        subresource: Literal["status"] | None = None,
        field_validation: Literal["Strict"] | None = None,
    ) -> Json:
        patch = self._backend.patch(
            resource, namespace, name, body, subresource=subresource, strict=bool(field_validation)
        )
        return self._call(self._until_in_effect(resource, patch))

    def delete(self, resource: Resource, namespace: str | None, name: str, options: Json) -> Json:
        delete = self._backend.delete(resource, namespace, name, options)
        return self._call(self._until_in_effect(resource, delete, is_deletion=True))

    def evict(self, namespace: str, name: str) -> Json:
        return self._call(self.send_eviction(namespace, name))

    def bind(self, namespace: str, name: str, node: str) -> Json:
        return self._call(bind(self._backend, namespace, name, node, None))

    async def send_eviction(self, namespace: str, name: str) -> Json:
        path = f"/api/v1/namespaces/{quote(namespace, '')}/pods/{quote(name, '')}/eviction"
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        return await self._server.raw("POST", path, eviction)

    def _call(self, request: Coroutine[Any, Any, Json]) -> Json:
        if asyncio._get_running_loop() is self._loop:
            request.close()
            self._refuse("an api that answers at once: use the cluster's backend")
        return asyncio.run_coroutine_threadsafe(request, self._loop).result()

    async def _until_in_effect(
        self, resource: Resource, write: Coroutine[Any, Any, Json], *, is_deletion: bool = False
    ) -> Json:
        reply = await write
        if resource.group == "admissionregistration.k8s.io":
            await asyncio.sleep(ADMISSION_DELAY)
        deadline = self._loop.time() + _LONGEST_ECHO
        while not (is_deletion or self._shows(resource, reply)) and self._loop.time() < deadline:
            await asyncio.sleep(0.005)
        return reply

    def _shows(self, resource: Resource, obj: Json) -> bool:
        name = obj["metadata"]["name"]
        if "deletionTimestamp" in obj["metadata"] or str(resource) not in self.followed:
            return True
        if resource == CRDS:
            return name in self.followed
        if resource == NAMESPACES:  # Until then, it refuses pods.
            return self.peek(SERVICE_ACCOUNTS, name, "default") is not None
        return self.has_seen(resource, obj)

    def _on_definition(self, _: str, __: Resource, old: Json | None, new: Json | None) -> None:
        if old and new is None:
            self.unfollow(old["metadata"]["name"])
        elif new and _is_established(new) and not (old and _is_established(old)):
            self._tasks.start(self._follow_custom(new)).add_done_callback(
                lambda task: task.cancelled() or self.on_new_kind()
            )

    async def _follow_custom(self, definition: Json) -> None:
        versions = [each.resource for each in served_versions(definition)]
        if versions := [each for each in versions if each in self._preferred] or versions:
            await self.follow(versions[0])


def _is_established(definition: Json) -> bool:
    return condition_status(definition, "Established") == "True"
