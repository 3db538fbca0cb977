"""CustomResourceDefinitions: what makes one valid, and the resources that it defines."""

import re

from jobcore import Json, Resource
from jobcore.model.batch_job import DEFINITION
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.fields import check_present
from jobcore_fake.api.custom_schema.keywords import decode_schema
from jobcore_fake.api.custom_schema.names import (
    approval_of,
    check_approval,
    check_group,
    check_names,
)
from jobcore_fake.api.custom_schema.nodes import uses
from jobcore_fake.api.custom_schema.versions import (
    check_conversion,
    check_stored_versions,
    check_versions,
    has_status,
    schema_of,
)
from jobcore_fake.api.errors import bad_request
from jobcore_fake.api.kinds.custom import ServedVersion
from jobcore_fake.api.kinds.kind import Kind, check_unchanged
from jobcore_fake.api.schema import as_go_stores
from jobcore_fake.api.served import BUILT_IN, CRDS, Served
from jobcore_fake.api.store import Table, edited
from jobcore_fake.api.validation.fields import check_choice

CLEANUP = "customresourcecleanup.apiextensions.k8s.io"

_BUILT_IN_GROUPS = {each.resource.group for each in BUILT_IN.values()}


def condition_status(definition: Json, kind: str) -> str | None:
    conditions = definition.get("status", {}).get("conditions") or ()
    return next((each["status"] for each in conditions if each["type"] == kind), None)


def served_versions(definition: Json) -> list[ServedVersion]:
    """None while another CRD holds a name that this one has never had."""
    spec, names = definition["spec"], definition["spec"]["names"]
    if condition_status(definition, "NamesAccepted") == "False":
        if condition_status(definition, "Established") != "True":
            return []
        names = names | {"shortNames": ()} | definition["status"]["acceptedNames"]
    group, versions, namespaced = spec["group"], spec["versions"], spec["scope"] == "Namespaced"
    schemas = {f"{group}/{each['name']}": schema_of(each) or {} for each in versions}
    return [
        ServedVersion(
            resource=Resource(group, version["name"], names["plural"], names["kind"], namespaced),
            singular=names["singular"],
            short_names=tuple(names.get("shortNames", ())),
            categories=tuple(names.get("categories", ())),
            has_status=has_status(version),
            definition=version,
            list_kind=names["listKind"],
            schemas=schemas,
            storage=next(f"{group}/{each['name']}" for each in versions if each["storage"]),
            warning=_deprecation(spec, version) if version.get("deprecated") else None,
        )
        for version in versions
        if version["served"]
    ]


def _deprecation(spec: Json, version: Json) -> str:
    def rank(each: Json) -> tuple[int, ...]:
        """Stable above beta above alpha above any other name, and then by number."""
        if parts := re.fullmatch(r"v([0-9]+)(?:(alpha|beta)([0-9]+))?", each["name"]):
            return ("alpha", "beta", None).index(parts[2]), int(parts[1]), int(parts[3] or 0)
        return ()

    def title(each: Json) -> str:
        return f"{spec['group']}/{each['name']} {spec['names']['kind']}"

    current = [each for each in spec["versions"] if each["served"] and not each.get("deprecated")]
    best = max([version, *current], key=rank)
    advice = "" if best is version else f"; use {title(best)}"
    return version.get("deprecationWarning") or f"{title(version)} is deprecated{advice}"


def _is_batch_jobs_own(spec: Json) -> bool:
    """Every cluster starts with that CRD, and a test shows that it needs no decoding or checks."""
    return spec.get("versions") is DEFINITION["spec"]["versions"]


class DefinitionKind(Kind):
    served = Served(
        CRDS, "customresourcedefinition", ("crd", "crds"), ("api-extensions",), has_status=True
    )
    standard_finalizers_only = False
    counts_generations = True
    needs_version = True
    bare_deletion_mark = True

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        table.store.subscribe(CRDS, self._end_outdated_watches)

    def _end_outdated_watches(
        self, _: str, __: Resource, old: Json | None, new: Json | None
    ) -> None:
        """A watch reads through the schema that it began with. A real server ends it too."""
        if old and new and old["spec"] != new["spec"]:
            for served in served_versions(old):
                self.table.store.table(served.resource).close_watches()

    def is_known_good(self, body: Json, old: Json | None) -> bool:
        return body is DEFINITION

    def decode(self, body: Json) -> tuple[Json, list[FieldError]]:
        body, found = super().decode(body)
        if any(error.type != "Unknown" for error in found):
            return body, found
        body = as_go_stores(CRDS, body)
        client = body["spec"].get("conversion", {}).get("webhook", {}).get("clientConfig", {})
        client.get("service", {}).setdefault("port", 443)
        for position, version in enumerate(body["spec"].get("versions") or ()):
            if (schema := schema_of(version)) is not None:
                at = f"spec.versions[{position}].schema.openAPIV3Schema"
                version["schema"] = {"openAPIV3Schema": decode_schema(schema, at, found)}
        return body, found

    def prepare(self, obj: Json, old: Json | None) -> None:
        spec, names = obj["spec"], obj["spec"]["names"]
        if kind := names["kind"]:
            names = {"singular": kind.lower(), "listKind": f"{kind}List"} | names
        obj["spec"] = {"conversion": {"strategy": "None"}} | spec | {"names": names}
        status = obj.get("status") or {
            "acceptedNames": {"plural": "", "kind": ""},
            "conditions": None,
        }
        storage = [each["name"] for each in spec.get("versions") or () if each["storage"]][:1]
        stored = list(dict.fromkeys([*(status.get("storedVersions") or ()), *storage]))
        obj["status"] = status | {"storedVersions": stored}

    def prepare_status(self, obj: Json, status: Json | None, old: Json) -> Json:
        storage = [each["name"] for each in old["spec"]["versions"] if each["storage"]]
        status = {"conditions": None} | (status or {})
        obj["metadata"] = dict(old["metadata"])
        return obj | {
            "status": status | {"storedVersions": status.get("storedVersions") or storage}
        }

    def check(self, obj: Json, old: Json | None) -> list[FieldError]:
        errors = list(_check_definition(obj, old))
        if not errors:
            _require_supported(obj)
        return errors

    def check_status(self, obj: Json, old: Json) -> Errors:
        return check_names(obj["status"]["acceptedNames"], "status.acceptedNames")

    def begin_deletion(self, obj: Json) -> Json:
        return edited(obj, finalizers=[*obj["metadata"].get("finalizers", ()), CLEANUP])


def _check_definition(obj: Json, old: Json | None) -> Errors:
    spec, names, name = obj["spec"], obj["spec"]["names"], obj["metadata"].get("name", "")
    if not old and name != f"{names['plural']}.{spec['group']}":
        yield FieldError.invalid("metadata.name", name, 'must be spec.names.plural+"."+spec.group')
    yield from check_group(spec["group"])
    yield from check_present(spec, "scope", "spec")
    yield from check_choice(spec, "scope", "spec", ("Cluster", "Namespaced"))
    versions = spec.get("versions") or []
    if not _is_batch_jobs_own(spec):
        yield from check_versions(versions)
    for field in ("plural", "singular", "kind", "listKind"):
        yield from check_present(names, field, "spec.names")
    yield from check_names(names, "spec.names")
    yield from check_conversion(spec["conversion"])
    if old:
        in_use = condition_status(old, "Established") != "False"
        yield from check_unchanged(spec, old["spec"], "spec", ["group", *["scope"] * in_use])
        fixed = ["plural", *["kind"] * in_use]
        yield from check_unchanged(names, old["spec"]["names"], "spec.names", fixed)
    yield from check_stored_versions(obj["status"]["storedVersions"], versions)
    if not old or approval_of(obj) != approval_of(old):
        yield from check_approval(obj)
    if spec.get("preserveUnknownFields"):
        path = "spec.preserveUnknownFields"
        if any(uses(schema_of(version) or {}, "default") for version in versions):
            yield FieldError.invalid(
                path, True, "must be false in order to use defaults in the schema"
            )
        detail = (
            "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in "
            "spec.versions[*].schema instead"
        )
        yield FieldError.invalid(path, True, detail)


def _require_supported(definition: Json) -> None:
    """Refuse in words a valid CRD that the fake could not serve as a real server does."""
    spec, refusal = definition["spec"], "jobcore's fake API server does not support"
    if spec["group"] in _BUILT_IN_GROUPS:
        raise bad_request(f"{refusal} a CRD in {spec['group']}, which is a built-in group")
    if spec["conversion"]["strategy"] == "Webhook":
        served = {each["name"] for each in spec["versions"] if each["served"]}
        if len(served.union(definition["status"]["storedVersions"])) > 1:
            raise bad_request(
                f"{refusal} conversion webhooks: in {definition['metadata']['name']}, serve only "
                "the storage version, or set spec.conversion to {strategy: None}"
            )
