"""Who owns a field after a write, and when an apply conflicts.

An update takes the fields that it changes from whoever had them. An apply owns exactly the fields
that it names, shares those that already have its value, and is refused if it would change another
manager's. A field that an applier stops naming is removed, unless somebody else owns it.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from jobcore import ApiError, Json
from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.managed_fields import entries, walks
from jobcore_fake.api.managed_fields.entries import Entries, EntryKey, OwnedFields
from jobcore_fake.api.managed_fields.layout import Layout, blank_of, layout_of
from jobcore_fake.api.managed_fields.paths import Path, Paths, Unmergeable, spelt
from jobcore_fake.api.store import edited

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_NO_OWNER = "before-first-apply"
_IDENTITY = ("name", "namespace", "creationTimestamp", "selfLink", "uid", "generation")
_NEVER_OWNED = {
    *[("f:apiVersion",), ("f:kind",), ("f:metadata",)],
    *(("f:metadata", f"f:{name}") for name in (*_IDENTITY, "managedFields", "resourceVersion")),
}


class FieldManager(NamedTuple):
    """Who writes, through which subresource, and when."""

    name: str
    subresource: str
    time: str


def record_update(
    kind: Kind, old: Json | None, sent: Json, new: Json, by: FieldManager
) -> list[Json]:
    """The managedFields for `new`. `sent` is the request's object, and `new` what became of it."""
    stored = old["metadata"].get("managedFields") if old else None
    given = stored if by.subresource else sent["metadata"].get("managedFields")
    if given is not stored and given in ([], [{}]):  # This is how a client clears them.
        owners: Entries = {}
    else:
        owners = entries.parse(given) or entries.parse(stored)
    if owners or old is None:  # An object that has no entries gets none until it is applied.
        try:
            walks.check_mergeable(old, layout_of(kind), may_repeat_keys=True)
            requested = _as_requested(kind, sent, new, by)
        except Unmergeable:  # As in a status that this write ignores. A server then drops them all.
            return []
        owners = _after_update(kind, owners, old or blank_of(kind), requested, by)
    return entries.dump(owners)


def apply(kind: Kind, old: Json | None, applied: Json, by: FieldManager, *, force: bool) -> Json:
    """The merged object, with its managedFields. Raises ApiError 409, or Unmergeable."""
    layout, live = layout_of(kind), old or blank_of(kind)
    walks.check_mergeable(applied, layout)
    walks.check_mergeable(live, layout, may_repeat_keys=True)
    owners = entries.parse(old["metadata"].get("managedFields")) if old else {}
    if old and not owners:
        owners = _after_update(kind, {}, blank_of(kind), old, by._replace(name=_NO_OWNER))
    key = EntryKey("Apply", by.name, "", by.subresource)
    earlier = owners.pop(key, None)
    named = _ownable(kind, walks.fields_of(applied, layout), by)
    if by.subresource == "scale" and not (earlier or any(named & e.paths for e in owners.values())):
        # A Scale shows only the owners of its one field, so it seems never to have been applied.
        version = kind.resource.api_version
        owners[EntryKey("Update", _NO_OWNER, version, "scale")] = OwnedFields(named, version, None)
    new: Json = walks.merged(live, applied, layout)
    if earlier:
        owned = named.union(*(entry.paths for entry in owners.values()))
        new = _without_abandoned(new, layout, earlier.paths, owned)
    changes = walks.compare(live, new, layout)
    written = _ownable(kind, changes.written, by)
    if by.subresource == "scale" and _only_value(applied["spec"]) == 0:
        written |= named  # A Scale leaves out a 0, and so an applied 0 is always a change.
    if not force:
        allowed = _applied_client_side(live, layout) if by.name == "kubectl" else frozenset()
        _refuse_conflicts(owners, written - allowed)
    owners = _less(owners, written | _ownable(kind, changes.removed, by))
    if named:
        time = by.time if new != live else earlier and earlier.time
        owners[key] = OwnedFields(named, kind.resource.api_version, time)
    if by.name == "kubectl":
        new = _with_last_applied_kept_true(new, applied)
    return edited(new, managedFields=entries.dump(owners))


def settled(old: Json, new: Json) -> Json:
    """`old`, if the write changes nothing but the times in managedFields."""

    def timeless(obj: Json) -> Entries:
        owners = entries.parse(obj["metadata"].get("managedFields")).items()
        return {key: entry._replace(time=None) for key, entry in owners}

    is_same = _unmanaged(old) == _unmanaged(new) and timeless(old) == timeless(new)
    return old if is_same else new


def _after_update(kind: Kind, owners: Entries, old: Json, new: Json, by: FieldManager) -> Entries:
    old, new = (_unmanaged(each) for each in (old, new))
    changes = walks.compare(old, new, layout_of(kind))
    written = _ownable(kind, changes.written, by)
    owners = _less(owners, written | _ownable(kind, changes.removed, by))
    if written:
        version = kind.resource.api_version
        key = EntryKey("Update", by.name, version, by.subresource)
        earlier = owners[key].paths if key in owners else frozenset()
        owners[key] = OwnedFields(earlier | written, version, by.time)
    return entries.capped(owners)


def _only_value(nested: Any) -> Any:
    return _only_value(*nested.values()) if isinstance(nested, dict) else nested


def _unmanaged(obj: Json) -> Json:
    return edited(obj, managedFields=None) if "metadata" in obj else obj


def _ownable(kind: Kind, paths: Iterable[Path], by: FieldManager) -> Paths:
    """A write to an object owns nothing of its status, and a write to its status no spec."""
    ignored: list[Path] = [("f:metadata", "f:managedFields")]
    if by.subresource == "status":
        ignored += [("f:spec",), *(("f:metadata", f"f:{name}") for name in kind.kept_by_status)]
    elif kind.served.has_status:
        ignored += [("f:status",)]
    return frozenset(
        path
        for path in paths
        if path and path[:1] not in ignored and path[:2] not in ignored and path not in _NEVER_OWNED
    )


def _less(owners: Entries, lost: Paths) -> Entries:
    left = {key: entry._replace(paths=entry.paths - lost) for key, entry in owners.items()}
    return {key: entry for key, entry in left.items() if entry.paths}


def _without_abandoned(obj: Json, layout: Layout, applied_before: Paths, owned: Paths) -> Json:
    """Remove what the applier named before, and what lies inside that, if nobody owns it now."""
    before, owned = (walks.with_enclosing_fields(each, layout) for each in (applied_before, owned))
    result: Json = walks.without(obj, before - owned - _NEVER_OWNED, layout)
    return result


def _as_requested(kind: Kind, sent: Json, new: Json, by: FieldManager) -> Json:
    """The object as a server compares it: with its defaults, and before anything else is done."""
    walks.check_mergeable(sent, layout_of(kind), may_repeat_keys=True)
    if not kind.builtin:
        return sent
    if by.subresource == "status":
        return new | {"metadata": sent["metadata"]}
    for path in kind.unmanaged_fields:
        new = _as_sent(new, sent, path.split("."))
    return kind.as_requested(sent, new)


def _as_sent(value: Any, sent: Any, path: list[str]) -> Any:
    """The value, with whatever is at this path as it was in the request."""
    key, *rest = path
    if not isinstance(value, dict) or key not in value:
        return value
    given = sent.get(key) if isinstance(sent, dict) else None
    if rest:
        return value | {key: _as_sent(value[key], given, rest)}
    others = {name: each for name, each in value.items() if name != key}
    return others | {key: given} if given is not None else others


def _refuse_conflicts(owners: Entries, written: Paths) -> None:
    conflicts = {
        _describe(key): sorted(map(spelt, contested))
        for key in sorted(owners, key=lambda key: (key.manager, key))
        if (contested := owners[key].paths & written)
    }
    causes = [
        {"reason": "FieldManagerConflict", "message": f"conflict with {owner}", "field": field}
        for owner, fields in conflicts.items()
        for field in fields
    ]
    if len(causes) == 1:
        summary = "1 conflict: {message}: {field}".format(**causes[0])
    else:
        lists = ("\n- ".join([f"conflicts with {owner}:", *f]) for owner, f in conflicts.items())
        summary = f"{len(causes)} conflicts: " + "\n".join(lists)
    if causes:
        raise ApiError(409, "Conflict", f"Apply failed with {summary}", {"causes": causes})


def _describe(key: EntryKey) -> str:
    subresource = key.subresource and f' with subresource "{key.subresource}"'
    return f'"{key.manager}"{subresource}{key.update_version and " using "}{key.update_version}'


def _applied_client_side(live: Json, layout: Layout) -> Paths:
    """The fields that are as `kubectl apply` left them. Its server-side form may take them."""
    with suppress(KeyError, orjson.JSONDecodeError, Unmergeable):
        last = orjson.loads(live["metadata"]["annotations"][_LAST_APPLIED])
        if isinstance(last, dict) and last.get("apiVersion") == live["apiVersion"]:
            walks.check_mergeable(last, layout)
            changes = walks.compare(last, live, layout)
            return frozenset(walks.fields_of(last, layout)) - changes.written - changes.removed
    return frozenset()


def _with_last_applied_kept_true(obj: Json, applied: Json) -> Json:
    """So that the user can go back to client-side apply."""
    annotations = obj["metadata"].get("annotations") or {}
    if not annotations.get(_LAST_APPLIED):
        return obj
    if _LAST_APPLIED in (own := applied["metadata"].get("annotations") or {}):
        others = {key: text for key, text in own.items() if key != _LAST_APPLIED}
        applied = applied | {"metadata": applied["metadata"] | {"annotations": others}}
    text = orjson.dumps(applied, option=orjson.OPT_SORT_KEYS).decode() + "\n"
    return edited(obj, annotations=annotations | {_LAST_APPLIED: text})
