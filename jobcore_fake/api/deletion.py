"""What a delete request does: its preconditions, grace period and propagation policy."""

from __future__ import annotations

from attrs import frozen

from jobcore import Json, Resource
from jobcore.model.wire import format_time, parse_time
from jobcore.validation import FieldError
from jobcore.validation.schema import check_types, shape_outlined
from jobcore_fake.api import errors
from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.metadata import FOREGROUND, ORPHAN
from jobcore_fake.api.store import Store, edited

_POLICIES = ("Foreground", "Background", "Orphan")
_LAST_SECOND = 253_402_300_799  # The end of the year 9999. RFC 3339 cannot spell a later time.
_SHAPE = shape_outlined(
    {
        "gracePeriodSeconds": "int64",
        "propagationPolicy": "string",
        "orphanDependents": "boolean",
        "dryRun": ["string"],
        "preconditions": {"uid": "string", "resourceVersion": "string"},
    }
)


@frozen
class DeleteOptions:
    grace: int | None
    policy: str | None
    preconditions: Json
    dry_run: bool

    @classmethod
    def from_json(cls, options: Json | None) -> DeleteOptions:
        options = {} if options is None else options
        if wrong := next(check_types(options, _SHAPE, "DeleteOptions"), None):
            raise errors.bad_request(str(wrong))
        policy, orphan = options.get("propagationPolicy"), options.get("orphanDependents")
        problem = None
        if policy is not None and orphan is not None:
            detail = "orphanDependents and deletionPropagation cannot be both set"
            problem = FieldError.invalid("propagationPolicy", policy, detail)
        elif policy is not None and policy not in _POLICIES:
            problem = FieldError.unsupported("propagationPolicy", policy, (*_POLICIES, "nil"))
        elif set(options.get("dryRun") or ()) - {"All"}:
            problem = FieldError.unsupported("dryRun", options["dryRun"], ("All",))
        if problem:
            raise errors.invalid_options("DeleteOptions", problem)
        if orphan is not None:
            policy = "Orphan" if orphan else "Background"
        grace = options.get("gracePeriodSeconds")
        return cls(
            1 if grace and grace < 0 else grace,
            policy,
            options.get("preconditions") or {},
            bool(options.get("dryRun")),
        )

    def check_preconditions(self, resource: Resource, meta: Json) -> None:
        for key, label, guess in (
            ("uid", "UID", "deleted and then recreated"),
            ("resourceVersion", "ResourceVersion", "modified"),
        ):
            wanted = self.preconditions.get(key)
            if wanted is not None and wanted != meta[key]:
                raise errors.conflict(
                    Resource(resource.group, resource.version, resource.kind, resource.kind),
                    meta["name"],
                    f"the {label} in the precondition ({wanted}) does not match the {label} in "
                    f"record ({meta[key]}). The object might have been {guess}",
                )


def delete(store: Store, kind: Kind, old: Json, options: DeleteOptions, now: float) -> Json:
    meta = old["metadata"]
    options.check_preconditions(kind.resource, meta)
    pending = meta.get("deletionGracePeriodSeconds")
    if pending and (options.grace is None or options.grace >= pending):
        return old

    new = edited(old, finalizers=_finalizers(kind, meta, options.policy))
    if "deletionTimestamp" not in meta:
        new = kind.begin_deletion(new)
    grace = kind.grace_period(old, options.grace)
    if grace is not None or kind.is_held(new):
        new = _marked(kind, new, grace, options.grace, now)
        if new != old and not options.dry_run:
            store.put(kind.table, old, new)
            if kind.table.get(meta.get("namespace", ""), meta["name"]) is not new:
                return new  # A subscriber has already updated or removed the object.
            old = new
        if kind.is_held(new) or new["metadata"].get("deletionGracePeriodSeconds"):
            return new
    gone = new if options.dry_run else store.remove(kind.table, old)
    if kind.replies_with_deleted:
        return gone
    details = errors.details(kind.resource, meta["name"]) | {"uid": meta["uid"]}
    return success() | {"details": details}


def success() -> Json:
    return {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success"}


def _finalizers(kind: Kind, meta: Json, policy: str | None) -> list[str]:
    """The object's finalizers, with the one that tells the garbage collector the policy."""
    current: list[str] = meta.get("finalizers", [])
    if not kind.owns_dependents:
        return current
    if policy is None:
        if ORPHAN in current or FOREGROUND in current:
            return current
        policy = kind.default_propagation
    wanted = {"Orphan": [ORPHAN], "Foreground": [FOREGROUND]}.get(policy, [])
    updated = [name for name in current if name not in (ORPHAN, FOREGROUND)] + wanted
    return current if set(updated) == set(current) else updated


def _marked(kind: Kind, obj: Json, grace: int | None, asked: int | None, now: float) -> Json:
    """The object with its deletionTimestamp set, or brought forward."""
    meta = obj["metadata"]
    if "deletionTimestamp" not in meta:
        obj = edited(obj, deletionTimestamp=_time(now + (grace or 0)))
        if kind.bare_deletion_mark:
            return obj
        generation = meta["generation"] + 1 if "generation" in meta else None
        return edited(obj, deletionGracePeriodSeconds=grace or 0, generation=generation)
    pending = meta.get("deletionGracePeriodSeconds")
    if not pending or asked is None:
        return obj
    deadline = parse_time(meta["deletionTimestamp"]) - pending + asked
    if deadline < now:
        deadline, asked = now, min(asked, 1)
    return edited(obj, deletionTimestamp=_time(deadline), deletionGracePeriodSeconds=asked)


def _time(seconds: float) -> str:
    return format_time(min(seconds, _LAST_SECOND))
