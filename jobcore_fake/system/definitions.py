"""The upkeep of CRDs: free names are accepted, and a deleted CRD takes its objects with it."""

from collections.abc import Callable
from typing import NamedTuple

from jobcore import Json, Resource
from jobcore.model.wire import format_time
from jobcore_fake.api import CRDS, ApiServer
from jobcore_fake.api.custom_schema.names import approval_of, is_protected
from jobcore_fake.api.kinds.definitions import CLEANUP, condition_status, served_versions
from jobcore_fake.api.store import edited


class _Condition(NamedTuple):
    type: str
    status: str
    reason: str
    message: str


_NO_CONFLICTS = _Condition("NamesAccepted", "True", "NoConflicts", "no conflicts found")
_ESTABLISHED = _Condition(
    "Established", "True", "InitialNamesAccepted", "the initial names have been accepted"
)
_NOT_ESTABLISHED = _Condition("Established", "False", "NotAccepted", "not all names are accepted")
_TERMINATING = _Condition(
    "Terminating", "True", "InstanceDeletionInProgress", "CustomResource deletion is in progress"
)
_NAME_SPACES = (("plural", "singular", "shortNames"), ("kind", "listKind"))
"""Within a group, no two CRDs may share a name in the same one of these."""


class DefinitionController:
    def __init__(self, api: ApiServer) -> None:
        self._api = api
        self._emptying: dict[str, Callable[[], None]] = {}
        api.subscribe(CRDS, self._on_definition)

    def _on_definition(self, _: str, __: Resource, old: Json | None, new: Json | None) -> None:
        changed = new or old or {}
        name, group = changed["metadata"]["name"], changed["spec"]["group"]
        definition = self._api.peek(CRDS, None, name)
        if definition is None:
            if stop := self._emptying.pop(name, None):
                stop()
        elif "deletionTimestamp" not in definition["metadata"]:
            self._establish(definition)
        elif name not in self._emptying:
            self._set_status(definition, [_TERMINATING])
            self._empty(name, [each.resource for each in served_versions(definition)][:1])
        # The change may have freed a name that another CRD waits for.
        for other in self._in_group(group, but=name):
            if condition_status(other, "NamesAccepted") == "False":
                self._establish(other)

    def _in_group(self, group: str, *, but: str) -> list[Json]:
        return [
            each
            for each in self._api.objects(CRDS)
            if each["spec"]["group"] == group and each["metadata"]["name"] != but
        ]

    def _establish(self, definition: Json) -> None:
        group = definition["spec"]["group"]
        others = self._in_group(group, but=definition["metadata"]["name"])
        accepted, verdict = _accept_names(definition, others)
        established = (
            verdict.status == "True" or condition_status(definition, "Established") == "True"
        )
        conditions = [verdict, _ESTABLISHED if established else _NOT_ESTABLISHED]
        if is_protected(group):
            conditions.append(_approval(approval_of(definition)))
        self._set_status(definition, conditions, acceptedNames=accepted)

    def _set_status(self, definition: Json, changes: list[_Condition], **fields: Json) -> None:
        conditions = {each["type"]: each for each in definition["status"].get("conditions") or ()}
        for change in changes:
            before = conditions.get(change.type, {})
            since = (
                before.get("lastTransitionTime") if before.get("status") == change.status else None
            )
            conditions[change.type] = change._asdict() | {
                "lastTransitionTime": since or format_time(self._api.clock.now())
            }
        status = definition["status"] | fields | {"conditions": list(conditions.values())}
        if status != definition["status"]:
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


def _accept_names(definition: Json, others: list[Json]) -> tuple[Json, _Condition]:
    """A field that wants a name that is in use keeps the value that was accepted before."""
    wanted, before = definition["spec"]["names"], definition["status"]["acceptedNames"]
    accepted, verdict = dict(wanted), _NO_CONFLICTS
    for fields in _NAME_SPACES:
        taken = {
            name
            for other in (definition, *others)
            for field in fields
            for name in _names(other["status"]["acceptedNames"], field)
        }
        for field in fields:
            new = [name for name in _names(wanted, field) if name not in _names(before, field)]
            if clashes := [name for name in new if name in taken]:
                texts = ", ".join(f'"{name}" is already in use' for name in clashes)
                message = f"[{texts}]" if len(clashes) > 1 else texts
                reason = f"{field[0].upper()}{field[1:]}Conflict"
                verdict = _Condition("NamesAccepted", "False", reason, message)
                del accepted[field]
    kept = {field: before[field] for field in wanted.keys() - accepted.keys() if field in before}
    return accepted | dict(sorted(kept.items())), verdict


def _names(names: Json, field: str) -> list[str]:
    value = names.get(field, [])
    return [value] if isinstance(value, str) else value


def _approval(annotation: str) -> _Condition:
    kind = "KubernetesAPIApprovalPolicyConformant"
    if annotation.startswith("unapproved"):
        return _Condition(kind, "False", "UnapprovedAnnotation", f'not approved: "{annotation}"')
    return _Condition(kind, "True", "ApprovedAnnotation", f"approved in {annotation}")
