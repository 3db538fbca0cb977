"""The API server's verbs. Each finds the kind and the object, and leaves the rules to others."""

from __future__ import annotations

import builtins
from collections.abc import AsyncGenerator, Callable
from typing import Literal, Unpack
from uuid import NAMESPACE_URL, uuid5

from jobcore import NAMESPACES, PODS, Clock, Json, Resource
from jobcore.model.wire import PatchType, format_time
from jobcore_fake.api import errors, managed_fields
from jobcore_fake.api.deletion import DeleteOptions, delete, success
from jobcore_fake.api.disruption import check_eviction
from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.kinds.namespaces import INITIAL_NAMESPACES
from jobcore_fake.api.kinds.pods import EVICTED, with_condition
from jobcore_fake.api.logs import LogOptions, LogSource, choose_container, no_logs
from jobcore_fake.api.managed_fields.paths import Unmergeable
from jobcore_fake.api.paging import Pager, parse_version
from jobcore_fake.api.patches import check_patch_type, patched
from jobcore_fake.api.registry import Registry
from jobcore_fake.api.request_log import RequestLog
from jobcore_fake.api.selectors import parse_filter
from jobcore_fake.api.served import DISRUPTION_BUDGETS, Served
from jobcore_fake.api.store import Store, Subscriber, edited
from jobcore_fake.api.watch import Watch
from jobcore_fake.api.writes import (
    Admission,
    ObjectWriter,
    WriteOptions,
    check_applied,
    check_target,
    decode,
)

_Subresource = Literal["status", "scale"] | None
# Who is taken to have written what the cluster's own parts write.
_OWN_MANAGERS = {
    "pods": "kubelet",
    "nodes": "kubelet",
    "customresourcedefinitions": "kube-apiserver",
}


class ApiServer:
    """A synchronous API server. Its verbs mirror Backend's, and raise ApiError.

    Nothing is copied: never change an object that was passed in or handed out. UIDs and generated
    names follow from `seed`. Watches and lists can go back `history` writes of their resource.
    """

    def __init__(self, clock: Clock, seed: int = 0, *, history: int = 2000) -> None:
        self.clock = clock
        self.log_source: LogSource = no_logs
        self.requests = RequestLog()
        """What came over HTTP. Calls of the methods below are not logged."""
        self._store = Store(history)
        self._registry = Registry(self._store)
        self._writer = ObjectWriter(self._store, clock, seed)
        self._pager = Pager(self._store)
        for name in INITIAL_NAMESPACES:
            self.create(NAMESPACES, None, {"metadata": {"name": name}})

    def served(self) -> builtins.list[Served]:
        return [kind.served for kind in self._registry.kinds.values()]

    def find(self, group: str, version: str, plural: str) -> Served | None:
        kind = self._registry.kinds.get((group, version, plural))
        return kind.served if kind else None

    def get(self, resource: Resource, namespace: str | None, name: str) -> Json:
        return self._stored(resource, namespace, name)[1]

    def list(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        label_selector: str = "",
        field_selector: str = "",
        limit: int | None = None,
        continue_token: str | None = None,
        resource_version: str | None = None,
    ) -> Json:
        """With `resource_version`, the objects exactly as they were then."""
        kind, scope = self._scope(resource, namespace)
        return self._pager.page(
            kind, scope, label_selector, field_selector, limit, continue_token, resource_version
        )

    def watch(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        resource_version: str | None = None,
        label_selector: str = "",
        field_selector: str = "",
        timeout: float | None = None,
        bookmarks: bool = True,
    ) -> Watch:
        """With no version, or "0", it starts with an ADDED event for each object that exists."""
        kind, scope = self._scope(resource, namespace)
        return Watch(
            self._store,
            self.clock,
            kind,
            scope,
            parse_filter(label_selector, field_selector, kind.field_labels),
            after=parse_version(resource_version),
            timeout=timeout,
            bookmarks=bookmarks,
        )

    def create(
        self, resource: Resource, namespace: str | None, body: Json, **options: Unpack[WriteOptions]
    ) -> Json:
        kind, scope = self._scope(resource, namespace)
        return self._writer.create(kind, scope, body, options)

    def update(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json,
        *,
        subresource: _Subresource = None,
        **options: Unpack[WriteOptions],
    ) -> Json:
        kind, scope = self._scope(resource, namespace, subresource)
        old = kind.table.get(scope, name)
        obj = decode(kind, body, old, options)
        check_target(obj["metadata"], scope, name)
        if old is None and not kind.creates_on_update:
            raise errors.not_found(kind.resource, name)
        stored_uid = old["metadata"]["uid"] if old else ""
        if (uid := obj["metadata"].get("uid", stored_uid)) != stored_uid:
            why = (
                f"Precondition failed: UID in precondition: {uid}, UID in object meta: {stored_uid}"
            )
            raise errors.conflict(kind.resource, name, why)
        if old is None:
            return self._writer.create(kind, scope, edited(obj, resourceVersion=None), options)
        return self._writer.update(kind, kind.present(old), obj, subresource, options)

    def update_status(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json,
        **options: Unpack[WriteOptions],
    ) -> Json:
        return self.update(resource, namespace, name, body, subresource="status", **options)

    def patch(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json | builtins.list[Json],
        *,
        patch_type: PatchType = "merge",
        subresource: _Subresource = None,
        **options: Unpack[WriteOptions],
    ) -> Json:
        check_patch_type(self._registry[resource], patch_type)
        kind, old = self._stored(resource, namespace, name, subresource)
        # A field that is stored, and has since left its CRD, is not the patch's mistake.
        may_be_outdated = not kind.builtin and options.get("field_validation") == "Strict"
        base = kind.decode(old)[0] if may_be_outdated else old
        obj = decode(kind, patched(kind, base, body, patch_type), old, options, patched=True)
        return self._writer.update(kind, old, obj, subresource, options)

    def apply(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        body: Json,
        *,
        force: bool = False,
        subresource: _Subresource = None,
        **options: Unpack[WriteOptions],
    ) -> tuple[Json, bool]:
        """Server-side apply: the object, and whether it is new."""
        kind, scope = self._scope(resource, namespace, subresource)
        old = (
            self.get(resource, namespace, name)
            if subresource
            else self.peek(resource, namespace, name)
        )
        check_applied(kind, body, scope, name, options)
        manager = self._writer.field_manager(subresource, options)
        try:
            merged = managed_fields.apply(kind, old, body, manager, force=force)
        except Unmergeable as error:
            raise errors.untyped_apply(kind.resource, body, str(error)) from None
        options |= {"applied": True, "field_validation": "Ignore"}
        if old:
            obj = decode(kind, merged, old, options)
            return self._writer.update(kind, old, obj, subresource, options), False
        check_target(dict(merged.get("metadata") or {}), scope, name)
        if uid := merged["metadata"].get("uid"):
            why = f"the provided object specified uid {uid}, and no existing object was found"
            raise errors.conflict(kind.resource, name, f"uid mismatch: {why}")
        return self._writer.create(kind, scope, edited(merged, resourceVersion=None), options), True

    def delete(
        self, resource: Resource, namespace: str | None, name: str, options: Json | None = None
    ) -> Json:
        """`options` is a DeleteOptions, whose `dryRun` is honoured."""
        parsed = DeleteOptions.from_json(options)
        kind, old = self._stored(resource, namespace, name)
        return delete(self._store, kind, old, parsed, self.clock.now())

    def delete_collection(
        self,
        resource: Resource,
        namespace: str | None,
        options: Json | None = None,
        *,
        label_selector: str = "",
        field_selector: str = "",
    ) -> Json:
        """Returns the list of what was selected, as it was before."""
        parsed = DeleteOptions.from_json(options)
        kind, scope = self._scope(resource, namespace)
        if kind.resource == NAMESPACES or (kind.resource.namespaced and not scope):
            raise errors.not_allowed()
        selected = self._pager.page(kind, scope, label_selector, field_selector, None, None, None)
        for item in selected["items"]:
            # Deleting one object may have collected another.
            if old := kind.table.get(scope, item["metadata"]["name"]):
                delete(self._store, kind, old, parsed, self.clock.now())
        return selected

    def evict(self, namespace: str, name: str, options: Json | None = None) -> Json:
        """The eviction subresource. A PodDisruptionBudget may refuse it, with 429."""
        parsed = DeleteOptions.from_json(options)
        pod = self.get(PODS, namespace, name)
        parsed.check_preconditions(PODS, pod["metadata"])
        check_eviction(pod, self.objects(DISRUPTION_BUDGETS, namespace))
        if not parsed.dry_run:
            self.overwrite(PODS, with_condition(pod, EVICTED, format_time(self.clock.now())))
            self.delete(PODS, namespace, name, (options or {}) | {"preconditions": None})
        return success() | {"code": 201}

    def bind(self, namespace: str, name: str, node: str) -> Json:
        """Assign a pod to a node, as a scheduler does. Returns the pod."""
        pod = self.get(PODS, namespace, name)
        why = None
        if "deletionTimestamp" in pod["metadata"]:
            why = "is being deleted, cannot be assigned to a host"
        elif "nodeName" in pod["spec"]:
            why = f'is already assigned to node "{pod["spec"]["nodeName"]}"'
        if why:
            raise errors.conflict(Resource("", "v1", "pods/binding", ""), name, f"pod {name} {why}")
        scheduled = {"type": "PodScheduled", "status": "True"}
        pod = with_condition(pod, scheduled, format_time(self.clock.now()))
        return self.overwrite(PODS, pod | {"spec": pod["spec"] | {"nodeName": node}})

    def logs(
        self, namespace: str, pod: str, container: str = "", options: LogOptions | None = None
    ) -> AsyncGenerator[bytes, None]:
        """A container's log from `log_source`. An unscheduled pod's is empty."""
        found = self.get(PODS, namespace, pod)
        source = self.log_source if "nodeName" in found["spec"] else no_logs
        return source(found, choose_container(found, container), options or LogOptions())

    # The rest is for the cluster's own parts and for tests, and has no counterpart in HTTP.

    @property
    def resource_version(self) -> int:
        """The version of the latest write."""
        return self._store.version

    def peek(self, resource: Resource, namespace: str | None, name: str) -> Json | None:
        """Like `get`, but None if there is no such object."""
        kind, scope = self._scope(resource, namespace)
        obj = kind.table.get(scope, name)
        return obj and kind.present(obj)

    def objects(self, resource: Resource, namespace: str | None = None) -> builtins.list[Json]:
        """The stored objects, each namespace's in order of creation."""
        kind, scope = self._scope(resource, namespace)
        namespaces = kind.table.namespaces
        groups = [namespaces.get(scope, {})] if scope else namespaces.values()
        return [kind.present(obj) for group in groups for obj in group.values()]

    def count(self, resource: Resource, namespace: str | None = None) -> int:
        kind, scope = self._scope(resource, namespace)
        namespaces = kind.table.namespaces
        return len(namespaces.get(scope, ())) if scope else sum(map(len, namespaces.values()))

    def insert(self, resource: Resource, obj: Json) -> Json:
        """Store a new object with no defaults and no checks, and without drawing on the seed."""
        kind, meta = self._registry[resource], obj["metadata"]
        uid = str(uuid5(NAMESPACE_URL, f"{resource}/{meta['name']}/{self._store.version}"))
        meta = meta | {"uid": uid, "creationTimestamp": format_time(self.clock.now())}
        return self._store.put(kind.table, None, kind.type_meta | obj | {"metadata": meta})

    def overwrite(self, resource: Resource, obj: Json) -> Json:
        """Replace a stored object, spec and status alike, with no defaults and no checks."""
        meta = obj["metadata"]
        kind, old = self._stored(resource, meta.get("namespace"), meta["name"])
        meta = meta | {"resourceVersion": old["metadata"]["resourceVersion"]}
        manager = _OWN_MANAGERS.get(kind.resource.plural, "kube-controller-manager")
        return self._writer.overwrite(kind, old, obj | {"metadata": meta}, manager)

    def touch(self, resource: Resource, namespace: str | None, name: str) -> Json:
        """Give an object a new resourceVersion, and change nothing else."""
        kind, old = self._stored(resource, namespace, name)
        return self._store.put(kind.table, old, edited(old))

    def subscribe(self, resource: Resource | None, callback: Subscriber) -> Callable[[], None]:
        """Call `callback(type, resource, old, new)` after each write. Returns how to stop.

        `old` is None for ADDED, and `new` for DELETED. A callback may write: every subscriber
        hears of that write after the current one, so the store can be ahead of a callback.
        """
        return self._store.subscribe(resource, callback)

    def add_admission(self, check: Admission, *, updates: bool = False) -> None:
        """Call `check(resource, obj)` before each valid create. It refuses by raising ApiError.

        With `updates`, also before each valid update that is not of a status.
        """
        if updates:
            self._writer.update_admission.append(check)
        self._writer.admission.append(check)

    def compact(self) -> None:
        """Forget all history, so that every older version is answered with 410."""
        self._store.compact()

    def close_watches(self) -> None:
        for table in self._store.tables.values():
            table.close_watches()

    def _scope(
        self, resource: Resource, namespace: str | None, subresource: _Subresource = None
    ) -> tuple[Kind, str]:
        kind = self._registry[resource]
        if subresource == "status" and not kind.served.has_status:
            raise errors.not_served()
        return kind, (namespace or "") if kind.resource.namespaced else ""

    def _stored(
        self, resource: Resource, namespace: str | None, name: str, subresource: _Subresource = None
    ) -> tuple[Kind, Json]:
        kind, scope = self._scope(resource, namespace, subresource)
        obj = kind.table.get(scope, name)
        if obj is None:
            raise errors.not_found(kind.resource, name)
        return kind, kind.present(obj)
