"""Keys, owner references and conditions, as pure functions of an object's JSON."""

from typing import NamedTuple

import orjson

from jobcore.conversion import as_json
from jobcore.model.resources import Resource
from jobcore.model.wire import Json, format_time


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


def copy_json(obj: Json) -> Json:
    copy: Json = orjson.loads(orjson.dumps(obj))
    return copy


def controller_reference(obj: Json) -> Json | None:
    """The owner reference that names the object's controller, if it has one."""
    references = obj["metadata"].get("ownerReferences") or ()
    return next((each for each in references if each.get("controller")), None)


def owned_by(child: Json | object, owner: Json | object) -> Json:
    """A copy of the child that the owner controls, so that deleting the owner deletes it.

    The child gets the owner's namespace. Raises ValueError if the child has another controller,
    or is in another namespace, where the garbage collector would delete it at once.
    """
    child, owner = as_json(child), as_json(owner)
    meta, owner_meta = dict(child.get("metadata") or {}), owner["metadata"]
    owner_name = f"{owner['kind']} {owner_meta['name']}"
    if not owner_meta.get("uid"):
        raise ValueError(f"{owner_name} has no UID: pass the object that the server returned")
    if namespace := owner_meta.get("namespace"):
        if (meta.get("namespace") or namespace) != namespace:
            raise ValueError(
                f"{owner_name} is in {namespace}, so it cannot own an object in "
                f"{meta['namespace']}: clean that up with a Finalizer"
            )
        meta["namespace"] = namespace
    others = [ref for ref in meta.get("ownerReferences") or () if ref["uid"] != owner_meta["uid"]]
    if rival := controller_reference({"metadata": {"ownerReferences": others}}):
        raise ValueError(f"{owner_name} cannot own what {rival['kind']} {rival['name']} controls")
    reference = {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner_meta["name"],
        "uid": owner_meta["uid"],
        "controller": True,
        "blockOwnerDeletion": True,
    }
    return child | {"metadata": meta | {"ownerReferences": [*others, reference]}}


def find_condition(obj: Json | object, type: str) -> Json | None:
    """The condition of this type in the object's status, whether it is True or not."""
    return next((each for each in _conditions(as_json(obj)) if each.get("type") == type), None)


def conditions_with(
    obj: Json, type: str, status: bool | None, reason: str, message: str = "", *, now: float
) -> list[Json]:
    """The object's conditions, with this one set. A status of None is Unknown.

    `lastTransitionTime` moves only when the status changes, so a repeat changes nothing.
    """
    if not isinstance(status, bool | None):  # The string "False" is true.
        raise TypeError(f"a condition's status is True, False or None, not {status!r}")
    if not reason:
        raise ValueError(f"the condition {type} needs a reason, such as 'AllStepsSucceeded'")
    text, old = "Unknown" if status is None else str(status), find_condition(obj, type)
    since = old.get("lastTransitionTime") if old and old.get("status") == text else None
    new: Json = {"type": type, "status": text, "reason": reason, "message": message}
    new["lastTransitionTime"] = since or format_time(now)
    if generation := obj["metadata"].get("generation"):
        new["observedGeneration"] = generation
    updated = [new if each is old else each for each in _conditions(obj)]
    return updated if old else [*updated, new]


def _conditions(obj: Json) -> list[Json]:
    return (obj.get("status") or {}).get("conditions") or []
