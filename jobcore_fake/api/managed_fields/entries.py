"""The entries of metadata.managedFields, to and from JSON."""

from typing import Any, NamedTuple, TypeAlias

from jobcore import Json
from jobcore_fake.api.managed_fields.paths import Paths, from_fields_v1, to_fields_v1

_MOST_UPDATE_ENTRIES = 10
_OLDEST_UPDATES = "ancient-changes"


class EntryKey(NamedTuple):
    """Whose entry it is. One manager has an entry for each of these."""

    operation: str
    manager: str
    update_version: str  # An applier has one entry, whichever version it last used.
    subresource: str


class OwnedFields(NamedTuple):
    paths: Paths
    api_version: str
    time: str | None


Entries: TypeAlias = dict[EntryKey, OwnedFields]


def parse(stored: Any) -> Entries:
    """Empty if any entry is malformed, as a client's may be."""
    entries: Entries = {}
    try:
        for each in stored or ():
            operation, version = each["operation"], each["apiVersion"]
            if operation not in ("Apply", "Update") or each["fieldsType"] != "FieldsV1":
                return {}
            key = EntryKey(
                operation,
                each.get("manager", ""),
                version if operation == "Update" else "",
                each.get("subresource", ""),
            )
            paths = from_fields_v1(each.get("fieldsV1", {}))
            entries[key] = OwnedFields(paths, version, each.get("time"))
    except (KeyError, TypeError, ValueError):
        return {}
    return entries


def dump(entries: Entries) -> list[Json]:
    def order(key: EntryKey) -> tuple[str, ...]:
        entry = entries[key]
        return key.operation, entry.time or "", key.manager, entry.api_version, key.subresource

    return [_to_json(key, entries[key]) for key in sorted(entries, key=order)]


def capped(entries: Entries) -> Entries:
    """Past ten Update entries, the oldest are merged into one for each apiVersion."""
    updates = [key for key in entries if key.operation == "Update"]
    if len(updates) <= _MOST_UPDATE_ENTRIES:
        return entries
    entries, surplus = dict(entries), len(updates) - _MOST_UPDATE_ENTRIES
    oldest_of: dict[str, EntryKey] = {}
    for key in sorted(updates, key=lambda key: (entries[key].time or "", key)):
        bucket = EntryKey("Update", _OLDEST_UPDATES, key.update_version, "")
        oldest = oldest_of.setdefault(key.update_version, key)
        if surplus and key not in (oldest, bucket):
            earlier = entries[bucket] if bucket in entries else entries.pop(oldest)
            entry = entries.pop(key)
            entries[bucket] = entry._replace(paths=entry.paths | earlier.paths)
            surplus -= 1
    return entries


def _to_json(key: EntryKey, entry: OwnedFields) -> Json:
    fields = {
        "manager": key.manager,
        "operation": key.operation,
        "apiVersion": entry.api_version,
        "time": entry.time,
        "fieldsType": "FieldsV1",
        "fieldsV1": to_fields_v1(entry.paths),
        "subresource": key.subresource,
    }
    return {name: value for name, value in fields.items() if value}
