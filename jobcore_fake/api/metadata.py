"""The rules for the metadata of every kind."""

from collections.abc import Callable
from itertools import filterfalse

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.labels import check_labels
from jobcore.validation.names import Problems, invalid, qualified_name
from jobcore_fake.api.validation.fields import check_annotations

ORPHAN = "orphan"
FOREGROUND = "foregroundDeletion"
_STANDARD_FINALIZERS = ("kubernetes", ORPHAN, FOREGROUND)
_KEPT_IF_EMPTY = {"deletionGracePeriodSeconds": 0, "managedFields": []}
_SET_BY_SERVER = ("generation", "creationTimestamp", "deletionTimestamp")


def without_empty(metadata: Json) -> Json:
    """A copy that the caller may change, less the fields that a server would leave out."""
    kept = metadata.copy()
    kept.pop("selfLink", None)
    for key in filterfalse(metadata.get, metadata):
        if metadata[key] != _KEPT_IF_EMPTY.get(key, ...):
            kept.pop(key, None)
    return kept


def inherit(metadata: Json, old: Json) -> None:
    """Carry over what an update may leave out, or has no say in."""
    metadata.pop("generation", None)
    metadata.setdefault("uid", old["uid"])
    metadata["resourceVersion"] = old["resourceVersion"]
    for key in _SET_BY_SERVER:
        if key in old:
            metadata[key] = old[key]
    if "deletionGracePeriodSeconds" in old:
        metadata.setdefault("deletionGracePeriodSeconds", old["deletionGracePeriodSeconds"])


def check_name(metadata: Json, checked: Json, grammar: Callable[[str], Problems]) -> Errors:
    """`checked` is from an earlier, valid object. Its generateName is not checked again."""
    if (prefix := metadata.get("generateName")) and prefix != checked.get("generateName"):
        # A prefix may end in a dash, which the random suffix will follow.
        masked = prefix[:-2] + "a" if len(prefix) > 1 and prefix.endswith("-") else prefix
        yield from invalid("metadata.generateName", prefix, grammar(masked))
    if "name" not in metadata:
        yield FieldError.required("metadata.name", "name or generateName is required")
    elif problems := grammar(metadata["name"]):
        yield from invalid("metadata.name", metadata["name"], problems)


def check_content(metadata: Json, old: Json, *, strict: bool) -> Errors:
    """Labels, annotations, owners and finalizers. What `old` has too was checked before."""
    if (labels := metadata.get("labels")) and labels != old.get("labels"):
        yield from check_labels(labels, "metadata.labels")
    if (annotations := metadata.get("annotations")) and annotations != old.get("annotations"):
        yield from check_annotations(annotations, "metadata.annotations")
    if (owners := metadata.get("ownerReferences")) and owners != old.get("ownerReferences"):
        yield from _check_owners(owners)
    if (finalizers := metadata.get("finalizers")) and finalizers != old.get("finalizers"):
        yield from _check_finalizers(finalizers, old, strict=strict)


def check_identity(metadata: Json, old: Json) -> Errors:
    for key in ("uid", "deletionTimestamp", "deletionGracePeriodSeconds"):
        if metadata.get(key) != old.get(key):
            yield FieldError.invalid(f"metadata.{key}", metadata.get(key), "field is immutable")


def _check_owners(owners: list[Json]) -> Errors:
    path, controllers = "metadata.ownerReferences", []
    for owner in owners:
        for key in ("apiVersion", "kind", "name", "uid"):
            if not owner.get(key):
                detail = "version " * (key == "apiVersion") + "must not be empty"
                yield FieldError.invalid(f"{path}.{key}", "", detail)
        if owner.get("controller"):
            controllers.append(f"{owner.get('kind', '')}/{owner.get('name', '')}")
    for extra in controllers[1:]:
        detail = (
            'Only one reference can have Controller set to true. Found "true" in references for '
            f"{controllers[0]} and {extra}"
        )
        yield FieldError.invalid(path, owners, detail)


def _check_finalizers(finalizers: list[str], old: Json, *, strict: bool) -> Errors:
    path = "metadata.finalizers"
    added = sorted(set(finalizers).difference(old.get("finalizers", ())))
    if added and "deletionTimestamp" in old:
        quoted = ", ".join(f'"{name}"' for name in added)
        yield FieldError.forbidden(
            path,
            "no new finalizers can be added if the object is being deleted, found new finalizers "
            f"[]string{{{quoted}}}",
        )
    for position, name in enumerate(finalizers):
        if problems := qualified_name(name):
            yield from invalid(path, name, problems)
        if strict and "/" not in name and name not in _STANDARD_FINALIZERS:
            detail = "name is neither a standard finalizer name nor is it fully qualified"
            yield FieldError.invalid(f"{path}[{position}]", name, detail)
    if ORPHAN in finalizers and FOREGROUND in finalizers:
        detail = f"finalizer {ORPHAN} and {FOREGROUND} cannot be both set"
        yield FieldError.invalid(path, finalizers, detail)
