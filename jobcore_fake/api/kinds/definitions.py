"""CustomResourceDefinitions: what makes one valid, and the resources that it defines."""

from jobcore import Json, Resource
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.fields import check_present, entries
from jobcore.validation.names import dns_label
from jobcore.validation.schema import check_types, shape_outlined
from jobcore_fake.api.kinds.custom import decode_metadata
from jobcore_fake.api.kinds.kind import Kind, check_unchanged
from jobcore_fake.api.kinds.structural import check_structure
from jobcore_fake.api.pod_defaults import omit_empty
from jobcore_fake.api.served import CRDS, Served
from jobcore_fake.api.store import edited
from jobcore_fake.api.validation.fields import check_choice, check_grammar

CLEANUP = "customresourcecleanup.apiextensions.k8s.io"

_SPEC = shape_outlined(
    {
        "group": "string",
        "scope": "string",
        "names": {
            **dict.fromkeys(("plural", "singular", "kind", "listKind"), "string"),
            "shortNames": ["string"],
            "categories": ["string"],
        },
        "versions": [
            {
                "name": "string",
                "served": "boolean",
                "storage": "boolean",
                "schema": {"openAPIV3Schema": {}},
                "subresources": {"status": {}},
                "selectableFields": [{"jsonPath": "string"}],
                "additionalPrinterColumns": [dict.fromkeys(("name", "type", "jsonPath"), "string")],
            }
        ],
    }
)
_STATUS = shape_outlined({"conditions": [{"type": "string"}], "storedVersions": ["string"]})
_BUILTIN_GROUPS = (CRDS.group, "coordination.k8s.io")


def served_versions(definition: Json) -> list[Served]:
    spec, names = definition["spec"], definition["spec"]["names"]
    namespaced = spec["scope"] == "Namespaced"
    return [
        Served(
            Resource(spec["group"], version["name"], names["plural"], names["kind"], namespaced),
            names["singular"],
            tuple(names.get("shortNames", ())),
            tuple(names.get("categories", ())),
            has_status=(version.get("subresources") or {}).get("status") is not None,
            definition=version,
        )
        for version in spec["versions"]
        if version.get("served")
    ]


class DefinitionKind(Kind):
    served = Served(
        CRDS, "customresourcedefinition", ("crd", "crds"), ("api-extensions",), has_status=True
    )
    standard_finalizers_only = False
    counts_generations = True
    needs_version = True
    bare_deletion_mark = True

    def decode(self, body: Json) -> tuple[Json, list[FieldError]]:
        body, found = decode_metadata(body)
        for field, shape in (("spec", _SPEC), ("status", _STATUS)):
            found += check_types(body.get(field) or {}, shape, field)
        return body, found

    def prepare(self, obj: Json, old: Json | None) -> None:
        spec = omit_empty(obj.get("spec") or {}, also=("preserveUnknownFields",))
        names = omit_empty(spec.get("names", {}))
        if kind := names.get("kind"):
            names = {"singular": kind.lower(), "listKind": f"{kind}List"} | names
        obj["spec"] = {"conversion": {"strategy": "None"}} | spec | {"names": names}
        status = obj.get("status") or {
            "acceptedNames": {"plural": "", "kind": ""},
            "conditions": None,
        }
        stored = [each.get("name") for each in spec.get("versions", ()) if each.get("storage")]
        stored = list(dict.fromkeys([*(status.get("storedVersions") or ()), *stored]))
        obj["status"] = status | {"storedVersions": stored}

    def check(self, obj: Json, old: Json | None) -> Errors:
        spec, names = obj["spec"], obj["spec"]["names"]
        name, group = obj["metadata"].get("name", ""), spec.get("group", "")
        if name != f"{names.get('plural', '')}.{group}":
            yield FieldError.invalid(
                "metadata.name", name, 'must be spec.names.plural+"."+spec.group'
            )
        yield from check_present(spec, "group", "spec")
        if group and "." not in group:
            yield FieldError.invalid(
                "spec.group", group, "should be a domain with at least one dot"
            )
        if group in _BUILTIN_GROUPS:
            yield FieldError.invalid("spec.group", group, "is served by the API server itself")
        yield from check_present(spec, "scope", "spec")
        yield from check_choice(spec, "scope", "spec", ("Cluster", "Namespaced"))
        yield from _check_versions(spec)
        for field in ("plural", "singular", "kind", "listKind"):
            yield from check_present(names, field, "spec.names")
        for field in ("plural", "singular"):
            yield from check_grammar(names, field, "spec.names", dns_label)
        if old:
            yield from check_unchanged(spec, old["spec"], "spec", ("scope", "group"))
            yield from check_unchanged(
                names, old["spec"]["names"], "spec.names", ("kind", "plural")
            )

    def begin_deletion(self, obj: Json) -> Json:
        return edited(obj, finalizers=[*obj["metadata"].get("finalizers", ()), CLEANUP])


def _check_versions(spec: Json) -> Errors:
    versions = spec.get("versions", [])
    for version, at in entries(spec, "versions", "spec"):
        yield from check_present(version, "name", at)
        yield from check_grammar(version, "name", at, dns_label)
        for selectable, field_at in entries(version, "selectableFields", at):
            yield from check_present(selectable, "jsonPath", field_at)
        schema = (version.get("schema") or {}).get("openAPIV3Schema")
        if schema is None:
            yield FieldError.required(f"{at}.schema.openAPIV3Schema")
        else:
            # The server reports a schema that all versions share under v1beta1's spec.validation.
            shared = all(each.get("schema") == version["schema"] for each in versions)
            place = "spec.validation" if shared else f"{at}.schema"
            yield from check_structure(schema, f"{place}.openAPIV3Schema")
    if len({version.get("name") for version in versions}) < len(versions):
        yield FieldError.invalid("spec.versions", versions, "must contain unique version names")
    if sum(bool(version.get("storage")) for version in versions) != 1:
        detail = "must have exactly one version marked as storage version"
        yield FieldError.invalid("spec.versions", versions, detail)
