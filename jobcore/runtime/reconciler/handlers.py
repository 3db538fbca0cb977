"""Event handlers and predicates: which changes enqueue which of a reconciler's objects."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from attrs import field, frozen

from jobcore.model.resources import Resource
from jobcore.model.wire import Json
from jobcore.runtime.informer import SharedInformer
from jobcore.runtime.objects import ObjectKey, controller_reference

Predicate: TypeAlias = Callable[[Json | None, Json | None], bool]
Names: TypeAlias = Callable[[Json], Iterable[str | tuple[str, str]]]
_MapFunc: TypeAlias = Callable[[Json], Iterable[ObjectKey]]


@frozen
class Owned:
    """An entry of `owns` with a predicate: only the changes that pass `when` wake the owner."""

    resource: Resource
    when: Predicate | None = field(default=None, kw_only=True)


@frozen
class Watched:
    """An entry of `watches`: a resource that matters to a reconciler which does not own it.

    Give one of two functions. `keys(watched)` names the reconciler's objects that a watched object
    concerns. `named_by(own)` names the watched objects that one of the reconciler's depends on.
    Either returns names in its argument's namespace, or (namespace, name) pairs. Only the changes
    that pass `when` count.
    """

    resource: Resource
    keys: Names | None = None
    named_by: Names | None = field(default=None, kw_only=True)
    when: Predicate | None = field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if (self.keys is None) == (self.named_by is None):
            raise TypeError(
                f"Watched({self.resource}) needs either keys= or named_by=. "
                "To read a resource without being woken by it, put it in reads="
            )


class EventHandlers:
    """Adds one Reconciler's handlers to the informers. They call `enqueue(key, changed_object)`."""

    def __init__(
        self,
        name: str,
        resource: Resource,
        informers: Mapping[Resource, SharedInformer],
        enqueue: Callable[[ObjectKey, Json], None],
    ) -> None:
        self._name, self._resource = name, resource
        self._informers, self._enqueue = informers, enqueue
        self._reverse_indexes = 0

    def enqueue_for_object(self, when: Predicate | None, finalizer: str | None) -> None:
        def passes(old: Json | None, new: Json | None) -> bool:
            # No predicate may hide a deletion. The runner must drop its state of an object that is
            # gone, and must clean up after an object that waits for our finalizer.
            if new is None or when is None:
                return True
            meta = new["metadata"]
            held = meta.get("deletionTimestamp") and finalizer in (meta.get("finalizers") or ())
            return bool(held) or when(old, new)

        self._add(self._resource, passes, lambda obj: [ObjectKey.of(self._resource, obj)])

    def enqueue_for_owner(self, owned: Owned) -> None:
        self._add(owned.resource, owned.when, self._owner_of)

    def enqueue_for_watched(self, watched: Watched) -> None:
        if names := watched.keys:
            self._add(
                watched.resource, watched.when, lambda obj: _keys_from(names, obj, self._resource)
            )
        elif watched.named_by:
            dependents = self._dependents_on(watched.resource, watched.named_by)
            self._add(watched.resource, watched.when, dependents)

    def _owner_of(self, child: Json) -> list[ObjectKey]:
        resource, owner = self._resource, controller_reference(child)
        if not owner:
            return []
        group = owner["apiVersion"].rpartition("/")[0]  # The reference may name any version.
        if (group, owner["kind"]) != (resource.group, resource.kind):
            return []
        namespace = child["metadata"].get("namespace", "") if resource.namespaced else ""
        return [ObjectKey(resource, namespace, owner["name"])]

    def _dependents_on(self, watched: Resource, named_by: Names) -> _MapFunc:
        self._reverse_indexes += 1
        index = f"{self._name} watch {self._reverse_indexes}"
        own = self._informers[self._resource]
        own.add_index(index, lambda obj: _keys_from(named_by, obj, watched))
        return lambda obj: [
            ObjectKey.of(self._resource, each)
            for each in own.by_index(index, ObjectKey.of(watched, obj))
        ]

    def _add(self, resource: Resource, when: Predicate | None, keys: _MapFunc) -> None:
        def on_change(old: Json | None, new: Json | None) -> None:
            latest = new or old
            if latest and (when is None or when(old, new)):
                # Both versions, since a child that gets a new owner concerns its former owner too.
                for obj in filter(None, (old, new)):
                    for key in keys(obj):
                        self._enqueue(key, latest)

        self._informers[resource].add_handler(on_change)


def _keys_from(names: Names, obj: Json, resource: Resource) -> list[ObjectKey]:
    """The keys, in `resource`, that a user's function gives for an object."""
    found, home = names(obj) or (), obj["metadata"].get("namespace", "")
    keys = []
    for each in [found] if isinstance(found, str) else found:
        namespace, name = (home, each) if isinstance(each, str) else each
        if resource.namespaced and not namespace:
            raise ValueError(f"{resource} is namespaced: give (namespace, name), not {each!r}")
        keys.append(ObjectKey(resource, namespace if resource.namespaced else "", name))
    return keys


def ignore_status(old: Json | None, new: Json | None) -> bool:
    """A predicate that passes every change except one to the status alone."""
    return old is None or new is None or _without_status(old) != _without_status(new)


def generation_changed(old: Json | None, new: Json | None) -> bool:
    """A predicate that passes creation, deletion and changes to the spec.

    A resource that counts no generations, such as a ConfigMap, always passes.
    """
    if old is None or new is None or "generation" not in new["metadata"]:
        return True
    return any(old["metadata"].get(key) != new["metadata"][key] for key in ("uid", "generation"))


def _without_status(obj: Json) -> Json:
    meta = obj["metadata"] | {"resourceVersion": None, "managedFields": None}
    return obj | {"metadata": meta, "status": None}
