"""The behaviour of a plain kind, which each real one amends."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from attrs import evolve

from jobcore import PODS, Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.names import Problems, dns_subdomain
from jobcore.validation.schema import Shape
from jobcore_fake.api.schema import check_schema, prune, shape_of
from jobcore_fake.api.selectors import FieldLabels
from jobcore_fake.api.served import Served
from jobcore_fake.api.store import Table


def selectable(*paths: str) -> FieldLabels:
    """String fields that a selector names by their own paths, with those of every kind."""
    return {path: (path, "") for path in ("metadata.name", "metadata.namespace", *paths)}


def path_segment(name: str) -> Problems:
    """The loosest grammar for a name: anything that can stand in a URL."""
    if name in (".", ".."):
        return (f"may not be '{name}'",)
    return tuple(f"may not contain '{sign}'" for sign in "/%" if sign in name)


def check_unchanged(new: Json, old: Json, path: str, fields: Iterable[str]) -> Errors:
    for field in fields:
        if new.get(field) != old.get(field):
            at = f"{path}.{field}" if path else field
            yield FieldError.invalid(at, new.get(field), "field is immutable")


class Kind:
    served: Served
    builtin = True
    standard_finalizers_only = True
    """Whether a finalizer needs a domain, unless it is one of Kubernetes' own."""
    counts_generations = False
    creates_on_update = False
    status_on_create = False
    needs_version = False
    """Whether an update must carry a resourceVersion."""
    owns_dependents = True
    default_propagation = "Background"
    bare_deletion_mark = False
    """Whether a delete sets only deletionTimestamp, with no grace period or new generation."""
    replies_with_deleted = False
    """Whether a completed delete is answered with the object, and not with a Status."""
    field_labels = selectable()
    unmanaged_fields: tuple[str, ...] = ()
    """What `prepare` fills in that a real server adds after defaulting, so that no field manager
    owns it. Each is a path such as "spec.selector"."""
    kept_by_status: tuple[str, ...] = ()
    """The fields of the metadata that a status write cannot change."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.resource = self.served.resource
        self.type_meta: Json = {"kind": self.resource.kind, "apiVersion": self.resource.api_version}

    @cached_property
    def shape(self) -> Shape:
        """Says how lists merge. Of a kind with no built-in schema, only the metadata is known."""
        shape = shape_of(self.resource)
        if self.builtin and shape.fields:
            return shape
        return evolve(shape, fields={"metadata": shape_of(PODS).child("metadata")})

    def is_known_good(self, body: Json, old: Json | None) -> bool:
        """Whether a body from trusted code can do without `decode`."""
        if old is None or "spec" not in old:
            return False
        return body.get("spec") is old["spec"] and isinstance(body.get("metadata"), dict)

    def decode(self, body: Json) -> tuple[Json, list[FieldError]]:
        """The pruned body, and an error for each unknown field and each wrong type."""
        pruned = prune(self.resource, body)
        return pruned, [] if pruned is body else check_schema(self.resource, body)

    def admit(self) -> None:
        """Raises ApiError if no object of this kind may be created now."""

    def prepare(self, obj: Json, old: Json | None) -> None:
        """Fill in defaults. Only the top level and metadata of `obj` may be changed in place."""

    def as_requested(self, sent: Json, prepared: Json) -> Json:
        """The request with its defaults and no more, where `unmanaged_fields` cannot say it."""
        return prepared

    def prepare_status(self, obj: Json, status: Json | None, old: Json) -> Json:
        """What a status write stores. `obj` is the old object with the request's metadata."""
        obj["status"] = status or {}
        return obj

    def check_name(self, name: str) -> Problems:
        return dns_subdomain(name)

    def check(self, obj: Json, old: Json | None) -> Iterable[FieldError]:
        return ()

    def check_status(self, obj: Json, old: Json) -> Iterable[FieldError]:
        return ()

    def desired_state(self, obj: Json) -> object:
        """The part whose changes `metadata.generation` counts."""
        return obj.get("spec")

    def present(self, obj: Json) -> Json:
        """A stored object as this version of the resource shows it."""
        return obj

    def stored_form(self, obj: Json) -> Json:
        """The reverse of `present`, for a resource that is a view of another."""
        return obj

    def begin_deletion(self, obj: Json) -> Json:
        """The object after its first delete request, or ApiError if it may not be deleted."""
        return obj

    def grace_period(self, obj: Json, asked: int | None) -> int | None:
        """Seconds that the object gets to end in, or None if this kind gets no notice."""
        return None

    def is_held(self, obj: Json) -> bool:
        """Whether something must still be done before the object may be removed."""
        return "finalizers" in obj["metadata"]
