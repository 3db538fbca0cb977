"""The handlers that turn a change in a cache into keys in a reconciler's queue."""

from collections.abc import Callable, Iterable

from jobcore.model.resources import Resource
from jobcore.model.wire import Json
from jobcore.runtime.objects import controller_reference
from jobcore.runtime.runner import Runner
from jobcore.runtime.triggers import Names, ObjectKey, Owned, Predicate, Watched, keys_from

_Keys = Callable[[Json], Iterable[ObjectKey]]


class Wakers:
    def __init__(self, resource: Resource, runner: Runner) -> None:
        self._resource = resource
        self._runner = runner
        self._informers = runner.reach.informers
        self._reverse_indexes = 0

    def on_own_changes(self, when: Predicate | None, finalizer: str | None) -> None:
        def counts(old: Json | None, new: Json | None) -> bool:
            # No predicate may hide a deletion: it frees memory, or waits for our finalizer.
            if new is None or when is None:
                return True
            meta = new["metadata"]
            held = meta.get("deletionTimestamp") and finalizer in (meta.get("finalizers") or ())
            return bool(held) or when(old, new)

        self._handle(self._resource, counts, lambda obj: [ObjectKey.of(self._resource, obj)])

    def on_owned(self, owned: Owned) -> None:
        self._handle(owned.resource, owned.when, self._owner_of)

    def on_watched(self, watched: Watched) -> None:
        if names := watched.keys:
            self._handle(
                watched.resource, watched.when, lambda obj: keys_from(names, obj, self._resource)
            )
        elif watched.named_by:
            dependents = self._dependents_on(watched.resource, watched.named_by)
            self._handle(watched.resource, watched.when, dependents)

    def _owner_of(self, child: Json) -> list[ObjectKey]:
        resource, owner = self._resource, controller_reference(child)
        if not owner:
            return []
        group = owner["apiVersion"].rpartition("/")[0]  # It may name any version of the resource.
        if (group, owner["kind"]) != (resource.group, resource.kind):
            return []
        namespace = child["metadata"].get("namespace", "") if resource.namespaced else ""
        return [ObjectKey(resource, namespace, owner["name"])]

    def _dependents_on(self, watched: Resource, named_by: Names) -> _Keys:
        self._reverse_indexes += 1
        index = f"{self._runner.reach.name} watch {self._reverse_indexes}"
        own = self._informers[self._resource]
        own.add_index(index, lambda obj: keys_from(named_by, obj, watched))
        return lambda obj: [
            ObjectKey.of(self._resource, each)
            for each in own.by_index(index, ObjectKey.of(watched, obj))
        ]

    def _handle(self, resource: Resource, when: Predicate | None, keys: _Keys) -> None:
        def changed(old: Json | None, new: Json | None) -> None:
            latest = new or old
            if latest and (when is None or when(old, new)):
                # Both sides, since an object that changes hands concerns its former owner too.
                for obj in filter(None, (old, new)):
                    for key in keys(obj):
                        self._runner.wake(key, latest)

        self._informers[resource].add_handler(changed)
