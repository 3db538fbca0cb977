"""Event handlers and predicates: which changes enqueue which of a reconciler's objects."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from attrs import field, frozen

from jobcore.conversion import Misfit, ResourceOrClass, any_resource, resource_of
from jobcore.model.resources import Resource, whole
from jobcore.model.wire import Json
from jobcore.runtime.client import CacheReader, ClientConfig
from jobcore.runtime.informer import present
from jobcore.runtime.objects import ObjectKey, controller_reference

Predicate: TypeAlias = Callable[[Json | None, Json | None], bool]
Names: TypeAlias = Iterable[str | tuple[str, str]] | str | None
_MapFunc: TypeAlias = Callable[[Json], Iterable[ObjectKey]]
W = TypeVar("W")
# Only through a function type does mypy infer a lambda's argument from the enclosing Reconciler.
if TYPE_CHECKING:
    import typing_extensions

    NamedBy = typing_extensions.TypeVar(
        "NamedBy", bound=Callable[[Any], Names], default=Callable[[Any], Names], covariant=True
    )
else:
    NamedBy = TypeVar("NamedBy")


@frozen
class Owned:
    """An entry of `owns` with a predicate: only the changes that pass `when` wake the owner."""

    resource: Resource = field(converter=any_resource)
    when: Predicate | None = field(default=None, kw_only=True)


class Watched(Generic[NamedBy]):
    """An entry of `watches`: a resource that matters to a reconciler which does not own it.

    Give one of three functions. `keys(watched)` names the reconciler's objects that a watched
    object concerns, and `find(watched, cache)` does the same with a CacheReader. `named_by(own)`
    names the watched objects that one of the reconciler's depends on. Each returns names in its
    argument's namespace, or (namespace, name) pairs. Only the changes that pass `when` count.
    """

    def __init__(
        self,
        resource: ResourceOrClass[W],
        keys: Callable[[W], Names] | None = None,
        *,
        find: Callable[[W, CacheReader], Names] | None = None,
        named_by: NamedBy | None = None,
        when: Predicate | None = None,
    ) -> None:
        self.resource: Resource = resource_of(resource)
        if [keys, find, named_by].count(None) != 2:
            raise TypeError(
                f"Watched({self.resource}) needs either keys=, find= or named_by=. "
                "To read a resource without being woken by it, put it in reads="
            )
        self._find: Callable[[Any, CacheReader], Names] | None = (
            (lambda obj, _: keys(obj)) if keys else find
        )
        self._named_by, self._when = named_by, when


class EventHandlers:
    """Adds one Reconciler's handlers to the informers. They call `enqueue(key, changed_object)`."""

    def __init__(
        self, config: ClientConfig, resource: Resource, enqueue: Callable[[ObjectKey, Json], None]
    ) -> None:
        self._config, self._informers, self._enqueue = config, config.informers, enqueue
        self._typed, self._resource = resource, whole(resource)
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
        resource, find = watched.resource, watched._find

        def concerned(obj: Json) -> list[ObjectKey]:
            assert find
            cache = CacheReader(self._config, obj["metadata"].get("namespace", ""))
            names = unless_misfit(resource, lambda given: find(given, cache), obj)
            return _keys_from(names, obj, self._resource)

        keys = self._dependents_on(resource, watched._named_by) if watched._named_by else concerned
        self._add(resource, watched._when, keys)

    def _owner_of(self, child: Json) -> list[ObjectKey]:
        resource, owner = self._resource, controller_reference(child)
        if not owner:
            return []
        group = owner["apiVersion"].rpartition("/")[0]  # The reference may name any version.
        if (group, owner["kind"]) != (resource.group, resource.kind):
            return []
        namespace = child["metadata"].get("namespace", "") if resource.namespaced else ""
        return [ObjectKey(resource, namespace, owner["name"])]

    def _dependents_on(self, watched: Resource, named_by: Callable[[Any], Names]) -> _MapFunc:
        self._reverse_indexes += 1
        index = f"{self._config.name} watch {self._reverse_indexes}"
        own = self._informers[self._resource]
        own.add_index(
            index, lambda obj: _keys_from(unless_misfit(self._typed, named_by, obj), obj, watched)
        )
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


def unless_misfit(resource: Resource, function: Callable[[Any], Any], obj: Json) -> Any:
    """What a user's function gives for a cached object, or nothing if that does not fit."""
    try:
        given = present(resource, obj)
    except Misfit:
        return ()
    return function(given)


def _keys_from(names: Names, obj: Json, resource: Resource) -> list[ObjectKey]:
    """The keys, in `resource`, of the names that a user's function gave for an object."""
    found, home = names or (), obj["metadata"].get("namespace", "")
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
