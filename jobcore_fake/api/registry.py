"""Which resources are served: the built-in ones, and those that stored CRDs define."""

from jobcore import Json, Resource
from jobcore_fake.api import errors
from jobcore_fake.api.kinds import BUILTIN_KINDS
from jobcore_fake.api.kinds.custom import CustomKind
from jobcore_fake.api.kinds.definitions import served_versions
from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.kinds.stored import STORED_KINDS, StoredKind
from jobcore_fake.api.served import CRDS
from jobcore_fake.api.store import Store


class Registry:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.kinds: dict[tuple[str, str, str], Kind] = {}
        for entry in STORED_KINDS:
            self._add(StoredKind(store.table(entry.resource), entry))
        for kind in BUILTIN_KINDS:
            self._add(kind(store.table(kind.served.resource)))
        store.subscribe(CRDS, self._on_definition)

    def __getitem__(self, resource: Resource) -> Kind:
        kind = self.kinds.get((resource.group, resource.version, resource.plural))
        if kind is None:
            raise errors.not_served()
        return kind

    def _add(self, kind: Kind) -> None:
        resource = kind.resource
        self.kinds[resource.group, resource.version, resource.plural] = kind

    def _on_definition(self, _: str, __: Resource, old: Json | None, new: Json | None) -> None:
        for served in served_versions(old) if old else ():
            resource = served.resource
            del self.kinds[resource.group, resource.version, resource.plural]
            if new is None:
                self._store.table(resource).close_watches()
        if new is None:
            return
        for served in served_versions(new):
            table = self._store.table(served.resource)
            table.resource = served.resource
            self._add(CustomKind(table, served, "deletionTimestamp" in new["metadata"]))
