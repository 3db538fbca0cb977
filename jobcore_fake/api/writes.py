"""The steps of a create or an update, in the real server's order: decode, prepare, check, store."""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from typing import Any, Literal, TypeAlias, TypedDict

import orjson

from jobcore import NAMESPACES, PODS, ApiError, Clock, Json, Resource
from jobcore.model.wire import format_time
from jobcore.validation import FieldError
from jobcore_fake.api import errors, managed_fields, metadata
from jobcore_fake.api.custom_schema.nodes import identity
from jobcore_fake.api.kinds.custom import CustomKind
from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.schema import as_go_stores
from jobcore_fake.api.store import Store, edited

Admission: TypeAlias = Callable[[Resource, Json], None]

_NAME_LETTERS = "bcdfghjklmnpqrstvwxz2456789"
_DEFAULT_MANAGER = "jobcore"  # As KubernetesBackend's User-Agent gives.
# Working out managedFields would double the cost of a Job, and of a new cluster. These get them
# only if the request that creates them names a manager, as each over HTTP does, or else at their
# first apply.
_MANAGED_ON_DEMAND = ("pods", "jobs", "events", "leases", "namespaces", "customresourcedefinitions")
_FIELD_VALIDATIONS = ("", "Ignore", "Strict", "Warn")


class WriteOptions(TypedDict, total=False):
    dry_run: bool
    field_validation: Literal["Ignore", "Warn", "Strict"] | None
    """What to do about unknown fields. Leave it out only for a body from trusted code: the types
    of its metadata and status then go unchecked."""
    warnings: list[str]
    """The server's warnings are appended here."""
    manager: str
    """Who writes, for managedFields. An apply must say."""
    applied: bool
    """Whether the object is the outcome of an apply, and so has its managedFields already."""


class ObjectWriter:
    def __init__(self, store: Store, clock: Clock, seed: int) -> None:
        self.admission: list[Admission] = []
        self.update_admission: list[Admission] = []
        self._store = store
        self._clock = clock
        self._random = Random(seed)
        self._namespaces = store.table(NAMESPACES)
        # Objects that are created in a row tend to repeat labels, owners and finalizers.
        self._last_valid: dict[Kind, Json] = {}

    def create(self, kind: Kind, namespace: str, body: object, options: WriteOptions) -> Json:
        if kind.resource.namespaced and not namespace:
            raise errors.not_allowed()
        obj = decode(kind, body, None, options)
        meta = obj["metadata"]
        _place(meta, namespace)
        if namespace:
            self._require_active(namespace, kind.resource, meta)
        kind.admit()
        if "name" not in meta and "generateName" in meta:
            meta["name"] = self._free_name(kind, namespace, meta["generateName"])
        meta.pop("deletionTimestamp", None)
        meta.pop("deletionGracePeriodSeconds", None)
        meta["uid"] = self._new_uid()
        meta["creationTimestamp"] = format_time(self._clock.now())
        if kind.counts_generations:
            meta["generation"] = 1
        is_managed = "manager" in options or "managedFields" in meta or not _is_on_demand(kind)
        sent = edited(obj) if is_managed else None
        if kind.served.has_status and not kind.status_on_create:
            obj.pop("status", None)
        kind.prepare(obj, None)
        checked = self._last_valid.get(kind, {})
        if problems := [
            *metadata.check_name(meta, checked, kind.check_name),
            *metadata.check_content(meta, checked, strict=kind.standard_finalizers_only),
            *kind.check(obj, None),
        ]:
            raise errors.invalid(kind.resource, meta.get("name", ""), problems)
        self._last_valid[kind] = meta
        if sent and not options.get("applied"):
            obj = self._with_managed_fields(kind, None, sent, obj, None, options)
        for admit in self.admission:
            admit(kind.resource, obj)
        if "resourceVersion" in meta:
            raise errors.internal("resourceVersion should not be set on objects to be created")
        if existing := kind.table.get(namespace, meta["name"]):
            deleting = "deletionTimestamp" in existing["metadata"]
            raise errors.already_exists(kind.resource, meta["name"], deleting=deleting)
        return (
            _unstored(kind, obj)
            if options.get("dry_run")
            else self._store.put(kind.table, None, obj)
        )

    def update(
        self, kind: Kind, old: Json, obj: Json, subresource: str | None, options: WriteOptions
    ) -> Json:
        """Replace a stored object with a decoded one, or only its status."""
        meta, old_meta = obj["metadata"], old["metadata"]
        name = old_meta["name"]
        check_target(meta, old_meta.get("namespace", ""), name)
        if "resourceVersion" not in meta and kind.needs_version:
            detail = "must be specified for an update"
            missing = FieldError.invalid("metadata.resourceVersion", 0, detail)
            by_plural = Resource(kind.resource.group, "", "", kind.resource.plural)
            raise errors.invalid(by_plural, name, [missing])
        if meta.get("resourceVersion", old_meta["resourceVersion"]) != old_meta["resourceVersion"]:
            raise errors.conflict(kind.resource, name)
        metadata.inherit(meta, old_meta)
        sent = edited(obj) if "managedFields" in old_meta or "managedFields" in meta else None
        if status := subresource == "status":
            is_null = not kind.builtin and obj.get("status", ...) is None  # As an apply leaves it.
            for field in kind.kept_by_status:
                meta.pop(field, None)
                meta |= {field: old_meta[field]} if field in old_meta else {}
            obj = kind.prepare_status(old | {"metadata": meta}, obj.get("status"), old)
            obj |= {"status": None} if is_null else {}
            if kind.resource == PODS and options.get("field_validation") is not None:
                # Only what comes from outside needs the fields that Go fills in, such as `ready`.
                obj["status"] = as_go_stores(PODS, {"status": obj["status"]})["status"]
            meta = obj["metadata"]
        else:
            if kind.served.has_status:
                obj.pop("status", None)
                obj |= {"status": old["status"]} if "status" in old else {}
            kind.prepare(obj, old)
            if kind.counts_generations:
                wanted, before = kind.desired_state(obj), kind.desired_state(old)
                if wanted is not before and wanted != before:
                    meta["generation"] += 1
        problems = list(kind.check_status(obj, old) if status else kind.check(obj, old))
        if meta != old_meta:
            problems[:0] = (
                *metadata.check_content(meta, old_meta, strict=kind.standard_finalizers_only),
                *metadata.check_identity(meta, old_meta),
            )
        if problems:
            raise errors.invalid(kind.resource, name, problems)
        for admit in () if status else self.update_admission:
            admit(kind.resource, obj)
        if sent:
            obj = self._with_managed_fields(kind, old, sent, obj, subresource, options)
        return _unstored(kind, obj) if options.get("dry_run") else self.commit(kind, old, obj)

    def overwrite(self, kind: Kind, old: Json, new: Json, manager: str) -> Json:
        """Store a change by one of the cluster's own parts, which would take two writes."""
        if "managedFields" in old["metadata"]:
            new = edited(new, managedFields=old["metadata"]["managedFields"])
            for part in (None, "status") if kind.served.has_status else (None,):
                base = edited(old, managedFields=new["metadata"].get("managedFields"))
                new = self._with_managed_fields(
                    kind, base, base | new, new, part, {"manager": manager}
                )
        return self.commit(kind, old, new)

    def field_manager(
        self, subresource: str | None, options: WriteOptions
    ) -> managed_fields.FieldManager:
        name = options.get("manager", _DEFAULT_MANAGER)
        return managed_fields.FieldManager(name, subresource or "", format_time(self._clock.now()))

    def _with_managed_fields(
        self,
        kind: Kind,
        old: Json | None,
        sent: Json,
        new: Json,
        subresource: str | None,
        options: WriteOptions,
    ) -> Json:
        if options.get("applied"):
            entries = sent["metadata"].get("managedFields")
        else:
            manager = self.field_manager(subresource, options)
            entries = managed_fields.record_update(kind, old, sent, new, manager)
        new = edited(new, managedFields=entries)
        # A server looks for a change before it drops the part that this write ignores.
        ignored = "spec" if subresource == "status" else "status"
        if old and (not options.get("applied") or sent.get(ignored) == old.get(ignored)):
            return managed_fields.settled(old, new)
        return new

    def commit(self, kind: Kind, old: Json, new: Json) -> Json:
        """Store an update, unless it changes nothing or lets a waiting deletion finish."""
        # To Python, 1 equals True. A built-in kind has no field that can be either.
        if new == old and (kind.builtin or identity(new) == identity(old)):
            return old
        old_meta = old["metadata"]
        if (
            "deletionTimestamp" in old_meta
            and not old_meta.get("deletionGracePeriodSeconds")
            and not kind.is_held(new)
        ):
            # The update is never stored: watchers see the old object go, finalizer and all.
            self._store.remove(kind.table, old)
            return new
        return self._store.put(kind.table, old, new)

    def _require_active(self, namespace: str, resource: Resource, meta: Json) -> None:
        home = self._namespaces.get("", namespace)
        if home is None:
            raise errors.not_found(NAMESPACES, namespace)
        if "deletionTimestamp" in home["metadata"]:
            raise errors.forbidden(
                resource,
                meta.get("name") or meta.get("generateName", ""),
                f"unable to create new content in namespace {namespace} because it is being "
                "terminated",
                {
                    "reason": "NamespaceTerminating",
                    "message": f"namespace {namespace} is being terminated",
                    "field": "metadata.namespace",
                },
            )

    def _free_name(self, kind: Kind, namespace: str, prefix: str) -> str:
        while True:
            name = prefix[:58] + "".join(self._random.choices(_NAME_LETTERS, k=5))
            if not kind.table.get(namespace, name):
                return name

    def _new_uid(self) -> str:
        text = self._random.getrandbits(120).to_bytes(15).hex()
        return f"{text[:8]}-{text[8:12]}-4{text[12:15]}-a{text[15:18]}-{text[18:]}"


def _unstored(kind: Kind, obj: Json) -> Json:
    """The reply to a dry run: the object as it would be read back."""
    return kind.present(kind.stored_form(obj))


def _is_on_demand(kind: Kind) -> bool:
    return kind.builtin and kind.resource.plural in _MANAGED_ON_DEMAND


def decode(
    kind: Kind, body: object, old: Json | None, options: WriteOptions, *, patched: bool = False
) -> Json:
    """A well-typed object, of which the top level and the metadata are ours to change."""
    if not isinstance(body, dict):
        raise _undecodable(kind, body, "the body must be a JSON object", patched=patched)
    for key, expected in kind.type_meta.items():
        # Only for a built-in kind does the server infer these from the URL.
        if (given := body.get(key) or "") != expected and (given or not kind.builtin):
            problem = f"the {key} in the data ({given}) does not match the expected ({expected})"
            raise _undecodable(kind, body, problem, patched=patched)
    validation = options.get("field_validation")
    if options.get("applied") and isinstance(kind, CustomKind):
        body = kind.decode_merged(body)
    elif validation is not None or not kind.is_known_good(body, old):
        if (validation or "") not in _FIELD_VALIDATIONS:
            unsupported = FieldError.unsupported("fieldValidation", validation, _FIELD_VALIDATIONS)
            verb = "Patch" if patched else "Update" if old else "Create"
            raise errors.invalid_options(f"{verb}Options", unsupported)
        untouched = _untouched(kind, body, old)
        pruned, found = kind.decode(body | {field: {} for field in untouched})
        if wrong := [str(error) for error in found if error.type != "Unknown"]:
            raise _undecodable(kind, body, ", ".join(wrong), patched=patched)
        unknown = sorted(f'unknown field "{error.field}"' for error in found)
        if unknown and validation == "Strict":
            problem = f"strict decoding error: {', '.join(unknown)}"
            raise _undecodable(kind, body, problem, patched=patched)
        if validation != "Ignore" and "warnings" in options:
            options["warnings"].extend(unknown)
        body = pruned | untouched
    return {**body, **kind.type_meta, "metadata": metadata.without_empty(body.get("metadata", {}))}


def _untouched(kind: Kind, body: Json, old: Json | None) -> Json:
    """The large parts that a patch has left alone. They were decoded when they were stored."""
    if not (old and kind.builtin and kind.is_known_good(body, old)):
        return {}
    parts = ("spec", "status")
    return {part: old[part] for part in parts if part in old and body.get(part) is old[part]}


def _undecodable(kind: Kind, body: object, problem: str, *, patched: bool) -> ApiError:
    if patched:
        # The real server quotes the whole patched object, however long.
        quoted = orjson.dumps(orjson.dumps(body, default=str).decode()).decode()
        nameless = Resource("", "", "", "")
        return errors.invalid(
            nameless, "", [FieldError("patch", "Invalid", f"{quoted}: {problem}")]
        )
    name, version = kind.resource.kind, kind.resource.version
    return errors.bad_request(
        f'{name} in version "{version}" cannot be handled as a {name}: {problem}'
    )


def check_applied(kind: Kind, body: Any, namespace: str, name: str, options: WriteOptions) -> None:
    """An applied object has no unknown field or wrong type, whatever the fieldValidation."""
    if not options.get("manager"):
        missing = FieldError.required("fieldManager", "is required for apply patch")
        raise errors.invalid_options("PatchOptions", missing)
    if not isinstance(body, dict) or any(body.get(k) != v for k, v in kind.type_meta.items()):
        expected = "apiVersion {apiVersion} and kind {kind}".format(**kind.type_meta)
        raise errors.bad_request(f"an apply patch must be an object with {expected}")
    if isinstance(meta := body.get("metadata"), dict) and meta.get("managedFields") is not None:
        raise errors.bad_request("metadata.managedFields must be nil")
    if misfits := kind.decode(body)[1]:
        misfit = misfits[0]
        why = (
            f"{misfit.field}: field not declared in schema" if misfit.type == "Unknown" else misfit
        )
        raise errors.untyped_apply(kind.resource, body, f".{why}")
    check_target({"name": name} | metadata.without_empty(meta or {}), namespace, name)


def check_target(meta: Json, namespace: str, name: str) -> None:
    """The body must be about the object that the request names."""
    _place(meta, namespace)
    if meta.get("name") != name:
        raise errors.bad_request(
            f"the name of the object ({meta.get('name', '')}) does not match the name on the URL "
            f"({name})"
        )


def _place(meta: Json, namespace: str) -> None:
    if not namespace:
        meta.pop("namespace", None)
    elif meta.setdefault("namespace", namespace) != namespace:
        raise errors.bad_request(
            "the namespace of the provided object does not match the namespace sent on the request"
        )
