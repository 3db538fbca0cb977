"""The upkeep of CRDs: a new one is established, and a deleted one takes its objects with it."""

from collections.abc import Callable

from jobcore import Json, Resource
from jobcore.model.wire import format_time
from jobcore_fake.api import CRDS, ApiServer
from jobcore_fake.api.kinds.definitions import CLEANUP, served_versions
from jobcore_fake.api.store import edited

_ESTABLISHED = (
    ("NamesAccepted", "NoConflicts", "no conflicts found"),
    ("Established", "InitialNamesAccepted", "the initial names have been accepted"),
)


class DefinitionController:
    def __init__(self, api: ApiServer) -> None:
        self._api = api
        self._emptying: dict[str, Callable[[], None]] = {}
        api.subscribe(CRDS, self._on_definition)

    def _on_definition(self, _: str, __: Resource, old: Json | None, new: Json | None) -> None:
        name = (new or old or {})["metadata"]["name"]
        definition = self._api.peek(CRDS, None, name)
        if definition is None:
            if stop := self._emptying.pop(name, None):
                stop()
        elif "deletionTimestamp" not in definition["metadata"]:
            self._establish(definition)
        elif name not in self._emptying:
            self._empty(name, [each.resource for each in served_versions(definition)][:1])

    def _establish(self, definition: Json) -> None:
        now, status = format_time(self._api.clock.now()), definition["status"]
        conditions = status.get("conditions") or [
            {
                "type": kind,
                "status": "True",
                "lastTransitionTime": now,
                "reason": reason,
                "message": message,
            }
            for kind, reason, message in _ESTABLISHED
        ]
        status = status | {"conditions": conditions, "acceptedNames": definition["spec"]["names"]}
        self._api.overwrite(CRDS, definition | {"status": status})

    def _empty(self, name: str, resources: list[Resource]) -> None:
        def finish_if_empty(*_: object) -> None:
            definition = self._api.peek(CRDS, None, name)
            if definition and not any(self._api.count(resource) for resource in resources):
                finalizers = definition["metadata"].get("finalizers", ())
                others = [each for each in finalizers if each != CLEANUP]
                self._api.overwrite(CRDS, edited(definition, finalizers=others))

        for resource in resources:
            self._emptying[name] = self._api.subscribe(resource, finish_if_empty)
            for obj in self._api.objects(resource):
                self._api.delete(
                    resource, obj["metadata"].get("namespace"), obj["metadata"]["name"]
                )
        finish_if_empty()
