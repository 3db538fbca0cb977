"""The garbage collector: it carries a deletion from an owner to its dependents."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from jobcore import ApiError, Json, Resource
from jobcore_fake.api import ApiServer
from jobcore_fake.api.metadata import FOREGROUND, ORPHAN
from jobcore_fake.api.served import BUILT_IN
from jobcore_fake.api.store import edited

_NO_OWNERS: list[Json] = []
_ALWAYS_LOOKED_UP = (
    *("ConfigMap", "CustomResourceDefinition", "Event", "Job", "Lease", "Namespace", "Pod"),
    *("ResourceQuota", "Secret"),
)
# Tests name owners of these kinds, such as their operator's Deployment, that they never create.
_PRESUMED_ALIVE = frozenset(
    each.resource for each in BUILT_IN.values() if each.resource.kind not in _ALWAYS_LOOKED_UP
)


class _Place(NamedTuple):
    resource: Resource
    namespace: str | None
    name: str


class GarbageCollector:
    """The store may be ahead of a callback, so each decision reads the objects anew."""

    def __init__(self, api: ApiServer, caveat: Callable[[str], object]) -> None:
        self._api = api
        self._caveat = caveat
        # By the owner's UID and then the dependent's. Blockers hold up a foreground deletion.
        self._dependents: dict[str, dict[str, _Place]] = {}
        self._blockers: dict[str, dict[str, _Place]] = {}
        self._waiting: dict[str, _Place] = {}
        # Owners found alive, by UID and namespace: their next dependents need no look-up.
        self._living: set[tuple[str, str | None]] = set()
        self._resources: dict[tuple[str, str], Resource] = {}
        self._once_stored: set[str] = set()  # The UIDs of the objects in `_PRESUMED_ALIVE`.
        api.subscribe(None, self._on_write)

    def _on_write(self, _: str, resource: Resource, old: Json | None, new: Json | None) -> None:
        before = old["metadata"].get("ownerReferences", _NO_OWNERS) if old else _NO_OWNERS
        after = new["metadata"].get("ownerReferences", _NO_OWNERS) if new else _NO_OWNERS
        meta = (new or old or {})["metadata"]
        if old is None and resource in _PRESUMED_ALIVE:
            self._once_stored.add(meta["uid"])
        if new and before == after and "deletionTimestamp" not in meta:
            return
        uid, place = meta["uid"], _Place(resource, meta.get("namespace"), meta["name"])
        self._living.discard((uid, place.namespace))
        if before != after:
            self._index(uid, place, before, after)
            for owner in after:
                if (owner["uid"], place.namespace) not in self._living:
                    self._collect(uid, place)
                    break
            for owner in before:
                self._release_if_unblocked(owner["uid"])
        if new is None:
            self._waiting.pop(uid, None)
            self._collect_dependents(uid)
        elif "deletionTimestamp" not in meta:
            return
        elif _is_finalizing(new, ORPHAN):
            self._orphan_dependents(uid, place)
        elif _is_finalizing(new, FOREGROUND) and uid not in self._waiting:
            self._waiting[uid] = place
            self._collect_dependents(uid)
            self._release_if_unblocked(uid)

    def _index(self, uid: str, place: _Place, before: list[Json], after: list[Json]) -> None:
        for index in (self._dependents, self._blockers):
            for owner in before:
                index.get(owner["uid"], {}).pop(uid, None)
                if not index.get(owner["uid"], True):
                    del index[owner["uid"]]
        for owner in after:
            self._dependents.setdefault(owner["uid"], {})[uid] = place
            if owner.get("blockOwnerDeletion"):
                self._blockers.setdefault(owner["uid"], {})[uid] = place

    def _collect_dependents(self, owner_uid: str) -> None:
        for uid, place in self._dependents.get(owner_uid, {}).items():
            self._collect(uid, place)

    def _collect(self, uid: str, place: _Place) -> None:
        """Delete an object if its owners have all gone or are waiting for it."""
        obj = self._read(uid, place)
        if obj is None or "deletionTimestamp" in obj["metadata"]:
            return
        references = obj["metadata"].get("ownerReferences", [])
        solid, awaited = [], False
        for reference in references:
            resource = self._resource_of(reference)
            if resource is None or (resource.namespaced and not place.namespace):
                solid.append(reference)  # An owner that cannot be looked up counts as alive.
            elif resource in _PRESUMED_ALIVE and reference["uid"] not in self._once_stored:
                solid.append(reference)
                self._caveat(
                    f'{resource.kind} "{reference["name"]}" is an owner that never existed. '
                    "A cluster would delete its dependents"
                )
            elif owner := self._read(
                reference["uid"], _Place(resource, place.namespace, reference["name"])
            ):
                if _is_finalizing(owner, FOREGROUND):
                    awaited = True
                else:
                    solid.append(reference)
                    if resource.namespaced:
                        self._living.add((reference["uid"], place.namespace))
        if len(solid) == len(references):
            return
        if solid:
            self._api.overwrite(place.resource, edited(obj, ownerReferences=solid))
            return
        finalizers = obj["metadata"].get("finalizers", ())
        if FOREGROUND in finalizers or (awaited and uid in self._dependents):
            policy = "Foreground"
        else:
            policy = "Orphan" if ORPHAN in finalizers else "Background"
        with suppress(ApiError):  # Such as a namespace that may not be deleted.
            self._api.delete(*place, {"propagationPolicy": policy})

    def _orphan_dependents(self, owner_uid: str, owner_place: _Place) -> None:
        for uid, place in self._dependents.get(owner_uid, {}).items():
            if obj := self._read(uid, place):
                references = obj["metadata"].get("ownerReferences", ())
                others = [each for each in references if each["uid"] != owner_uid]
                self._api.overwrite(place.resource, edited(obj, ownerReferences=others))
        self._drop_finalizer(owner_uid, owner_place, ORPHAN)

    def _release_if_unblocked(self, uid: str) -> None:
        if uid in self._waiting and uid not in self._blockers:
            self._drop_finalizer(uid, self._waiting.pop(uid), FOREGROUND)

    def _drop_finalizer(self, uid: str, place: _Place, finalizer: str) -> None:
        if obj := self._read(uid, place):
            others = [name for name in obj["metadata"].get("finalizers", ()) if name != finalizer]
            self._api.overwrite(place.resource, edited(obj, finalizers=others))

    def _read(self, uid: str, place: _Place) -> Json | None:
        try:
            obj = self._api.peek(*place)
        except ApiError:
            return None  # The object's CRD has been deleted.
        return obj if obj and obj["metadata"]["uid"] == uid else None

    def _resource_of(self, reference: Json) -> Resource | None:
        key = reference["apiVersion"], reference["kind"]
        if key not in self._resources:
            served = (each.resource for each in self._api.served())
            self._resources |= {(each.api_version, each.kind): each for each in served}
        return self._resources.get(key)


def _is_finalizing(obj: Json, finalizer: str) -> bool:
    meta = obj["metadata"]
    return "deletionTimestamp" in meta and finalizer in meta.get("finalizers", ())
