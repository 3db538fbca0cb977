"""Which resources are served: the built-in ones, and those that stored CRDs define."""

from collections.abc import Callable
from functools import partial

from jobcore import Json, Resource
from jobcore_fake.api import errors
from jobcore_fake.api.kinds import BUILTIN_KINDS
from jobcore_fake.api.kinds.custom import CustomKind
from jobcore_fake.api.kinds.definitions import served_versions
from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.kinds.stored import StoredKind
from jobcore_fake.api.schema_table import RESOURCES
from jobcore_fake.api.served import BUILT_IN, CRDS, Served
from jobcore_fake.api.store import Store, Table

_WITH_A_CLASS = {kind.served.resource: kind for kind in BUILTIN_KINDS}
_BUILT_IN: list[tuple[Served, Callable[[Table], Kind]]] = [
    (kind.served, kind)
    if (kind := _WITH_A_CLASS.get(served.resource))
    else (served, partial(StoredKind, served=served))
    for key, served in BUILT_IN.items()
    if "list" in RESOURCES[key]["verbs"]
]
# A client that looks a kind up by its name alone takes the first match.
_BUILT_IN.sort(key=lambda entry: (bool(entry[0].view_of), bool(entry[0].resource.group)))


class Registry:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.kinds: dict[tuple[str, str, str], Kind] = {}
        for served, make in _BUILT_IN:
            self._add(kind := make(store.table(served.view_of or served.resource)))
            if served.view_of:
                kind.table.views[served.resource.api_version] = kind.stored_form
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
