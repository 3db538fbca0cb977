"""Which changes wake a reconciler, and for which of its objects."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

from attrs import field, frozen

from jobcore.model.resources import Resource
from jobcore.model.wire import Json

Predicate: TypeAlias = Callable[[Json | None, Json | None], bool]
Names: TypeAlias = Callable[[Json], Iterable[str | tuple[str, str]]]


class ObjectKey(NamedTuple):
    """The namespace is empty if the resource has none."""

    resource: Resource
    namespace: str
    name: str

    @classmethod
    def of(cls, resource: Resource, obj: Json) -> "ObjectKey":
        return cls(resource, obj["metadata"].get("namespace", ""), obj["metadata"]["name"])

    def __str__(self) -> str:
        return f"{self.resource.kind} {self.namespace}{'/' if self.namespace else ''}{self.name}"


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


def keys_from(names: Names, obj: Json, resource: Resource) -> list[ObjectKey]:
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
