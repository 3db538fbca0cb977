"""Derive the tables of Kubernetes' resources and fields from a real API server.

    make schema

The types that a Job is made of go to the core. The rest, with the protobuf field numbers, go to the
fake. The notation is described in jobcore/validation/schema/shapes.py, and the fake's tables in
jobcore_fake/api/schema.py.
"""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

from jobcore_fake.real import ControlPlane
from tools.derive_protobuf import ProtobufDeriver, message_of

ROOT = Path(__file__).parents[1]
CORE_TABLE = ROOT / "jobcore/validation/schema/table.py"
FAKE_TABLE = ROOT / "jobcore_fake/api/schema_table.py"
PROTOBUF_TABLE = ROOT / "jobcore_fake/server/protobuf_fields.json"
SCALARS = {
    "FieldsV1": "any",
    "IntOrString": "int-or-string",
    "JSON": "any",
    "JSONSchemaProps": "any",  # It holds itself. The fake checks a CRD's schema by other means.
    "MicroTime": "micro-time",
    "Quantity": "quantity",
    "RawExtension": "any",
    "Time": "time",
}
_LISTED = ("kind", "namespaced", "singularName", "shortNames", "categories", "verbs")
_LISTED_OF_SUBRESOURCE = ("group", "version", "kind", "verbs")


class Deriver:
    def __init__(self, schemas: dict[str, Any]) -> None:
        self.schemas = schemas
        self.uses_of_name = Counter(source.rpartition(".")[2] for source in schemas)
        self.structs: dict[str, dict[str, str]] = {}
        self.defaults: dict[str, dict[str, Any]] = {}
        self.required: dict[str, list[str]] = {}
        self.list_keys: dict[str, list[str]] = {}
        self.atomic: list[str] = []
        self.enums: dict[str, list[str]] = {}

    def name_of(self, source: str) -> str:
        *_, group, version, name = source.split(".")
        is_shared = self.uses_of_name[name] > 1 and group not in ("core", "meta")
        return f"{group}.{version}.{name}" if is_shared else name

    def struct(self, source: str) -> str:
        name = self.name_of(source)
        if name in SCALARS:
            return SCALARS[name]
        if name not in self.structs:
            self.structs[name] = {}
            self._read(name, self.schemas[source])
        return name

    def _read(self, name: str, schema: dict[str, Any]) -> None:
        if schema.get("x-kubernetes-map-type") == "atomic":
            self.atomic.append(name)
        if "required" in schema:
            self.required[name] = schema["required"]
        for field, child in schema.get("properties", {}).items():
            self.structs[name][field] = self.notation(child)
            if "default" in child:
                self.defaults.setdefault(name, {})[field] = child["default"]
            if child.get("x-kubernetes-map-type") == "atomic":
                self.atomic.append(f"{name}.{field}")
            if (keys := _list_keys(child)) is not None:
                self.list_keys[f"{name}.{field}"] = keys
            if choices := child.get("items", child).get("enum"):
                self.enums[f"{name}.{field}"] = choices

    def notation(self, schema: dict[str, Any]) -> str:
        if reference := schema.get("allOf", [schema])[0].get("$ref"):
            return self.struct(reference.rpartition("/")[2])
        if schema["type"] == "array":
            merges = "merge" in schema.get("x-kubernetes-patch-strategy", "")
            key = schema.get("x-kubernetes-patch-merge-key", "*") if merges else ""
            return f"[{key}]{self.notation(schema['items'])}"
        if schema["type"] == "object":
            return "{}" + self.notation(schema["additionalProperties"])
        return str(schema.get("format", schema["type"]))


def _list_keys(schema: dict[str, Any]) -> list[str] | None:
    """How server-side apply tells a list's items apart: by no key for a set. None if atomic."""
    if list_type := schema.get("x-kubernetes-list-type"):
        return None if list_type == "atomic" else schema.get("x-kubernetes-list-map-keys", [])
    if "merge" not in schema.get("x-kubernetes-patch-strategy", ""):
        return None
    return list(filter(None, [schema.get("x-kubernetes-patch-merge-key")]))


def _resources(discovery: dict[str, Any]) -> dict[str, Any]:
    resources: dict[str, Any] = {}
    for entry in sorted(discovery["resources"], key=lambda entry: entry["name"]):
        plural, _, subresource = entry["name"].partition("/")
        key = f"{discovery['groupVersion']} {plural}"
        if subresource:
            resources[key].setdefault("subresources", []).append(subresource)
        else:
            resources[key] = {field: entry[field] for field in _LISTED if field in entry}
    return resources


def _subresources(discovery: dict[str, Any]) -> dict[str, Any]:
    return {
        f"{discovery['groupVersion']} {entry['name']}": {
            field: entry[field] for field in _LISTED_OF_SUBRESOURCE if field in entry
        }
        for entry in discovery["resources"]
        if "/" in entry["name"]
    }


def main() -> None:
    schemas, resources, subresources = {}, {}, {}
    assets = Path(os.environ["KUBEBUILDER_ASSETS"])
    with ControlPlane(assets) as plane:

        def get(path: str) -> Any:
            kubectl = [str(assets / "kubectl"), f"--kubeconfig={plane.kubeconfig}"]
            return json.loads(subprocess.check_output([*kubectl, "get", "--raw", path]))

        version = "{major}.{minor}".format(**get("/version"))
        for path in sorted(get("/openapi/v3")["paths"]):
            if path == "api/v1" or (path.startswith("apis/") and path.count("/") == 2):
                schemas |= get(f"/openapi/v3/{path}")["components"]["schemas"]
                resources |= _resources(discovery := get(f"/{path}"))
                subresources |= _subresources(discovery)
    deriver = Deriver(schemas)
    binary = (assets / "kube-apiserver").read_bytes()
    protobuf = ProtobufDeriver(binary, schemas, deriver.name_of)
    deriver.struct("io.k8s.api.batch.v1.Job")
    of_a_job = dict(deriver.structs)
    wanted = {f"{key.split()[0]} {entry['kind']}" for key, entry in resources.items()}
    wanted |= {"autoscaling/v1 Scale", "policy/v1 Eviction"}
    kinds = {}
    for source, schema in sorted(schemas.items()):
        for served in schema.get("x-kubernetes-group-version-kind", []):
            if (name := "{group}/{version} {kind}".format(**served).lstrip("/")) in wanted:
                kinds[name] = deriver.struct(source)
                protobuf.message(message_of(source))
    PROTOBUF_TABLE.write_text(protobuf.text(), encoding="utf-8")
    others = {name: fields for name, fields in deriver.structs.items() if name not in of_a_job}
    write(CORE_TABLE, f"The fields of a Job in Kubernetes {version}", STRUCTS=of_a_job)
    write(
        FAKE_TABLE,
        f"The resources of Kubernetes {version}, and their fields",
        RESOURCES=resources,
        SUBRESOURCES=subresources,
        KINDS=kinds,
        STRUCTS=others,
        DEFAULTS=deriver.defaults,
        OMITTED_ZEROS=protobuf.omitted_zeros,
        NEVER_OMITTED=protobuf.never_omitted,
        REQUIRED=deriver.required,
        ENUMS=deriver.enums,
        LIST_KEYS=deriver.list_keys,
        ATOMIC=dict.fromkeys(deriver.atomic, True),
    )


def write(path: Path, title: str, **tables: dict[str, Any]) -> None:
    text = f'"""{title}. Written by tools/derive_schema.py."""\n\n'
    text += "# ruff: noqa: E501\n# fmt: off\nfrom typing import Any\n\n"
    for name, table in tables.items():
        rows = "".join(f"    {key!r}: {value!r},\n" for key, value in sorted(table.items()))
        text += f"{name}: dict[str, Any] = {{\n{rows}}}\n".replace("'", '"')
    path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
