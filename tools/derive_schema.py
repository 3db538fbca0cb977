"""Derive the tables of Kubernetes' fields from an API server's OpenAPI document.

    kubectl get --raw /openapi/v2 | python tools/derive_schema.py

The types that a Job is made of go to the core, and the rest to the fake. The notation is described
in jobcore/validation/schema/shapes.py.
"""

import json
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
CORE_TABLE = ROOT / "jobcore/validation/schema/table.py"
FAKE_TABLE = ROOT / "jobcore_fake/api/schema_table.py"
KINDS = {
    "apps/v1": ["DaemonSet", "Deployment", "StatefulSet"],
    "autoscaling/v2": ["HorizontalPodAutoscaler"],
    "batch/v1": ["CronJob", "Job"],
    "coordination.k8s.io/v1": ["Lease"],
    "networking.k8s.io/v1": ["Ingress", "NetworkPolicy"],
    "policy/v1": ["Eviction", "PodDisruptionBudget"],
    "rbac.authorization.k8s.io/v1": ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"],
    "scheduling.k8s.io/v1": ["PriorityClass"],
    "v1": [
        *("Binding", "ConfigMap", "Event", "Namespace", "Node", "PersistentVolumeClaim", "Pod"),
        *("ResourceQuota", "Secret", "Service", "ServiceAccount"),
    ],
}
SCALARS = {
    "FieldsV1": "any",
    "IntOrString": "int-or-string",
    "MicroTime": "micro-time",
    "Quantity": "quantity",
    "Time": "time",
}


class Deriver:
    def __init__(self, definitions: dict[str, Any]) -> None:
        self.definitions = definitions
        self.structs: dict[str, dict[str, str]] = {}
        self.sources: dict[str, str] = {}

    def struct(self, source: str) -> str:
        name = source.rpartition(".")[2]
        if name in SCALARS:
            return SCALARS[name]
        if self.sources.setdefault(name, source) != source:
            raise SystemExit(f"{source} and {self.sources[name]} share a name")
        if name not in self.structs:
            fields = self.structs[name] = {}
            for field, schema in self.definitions[source]["properties"].items():
                fields[field] = self.notation(schema)
        return name

    def notation(self, schema: dict[str, Any]) -> str:
        if "$ref" in schema:
            return self.struct(schema["$ref"].rpartition("/")[2])
        if schema["type"] == "array":
            merges = "merge" in schema.get("x-kubernetes-patch-strategy", "")
            key = schema.get("x-kubernetes-patch-merge-key", "*") if merges else ""
            return f"[{key}]{self.notation(schema['items'])}"
        if schema["type"] == "object":
            return "{}" + self.notation(schema["additionalProperties"])
        return str(schema.get("format", schema["type"]))


def main() -> None:
    document = json.load(sys.stdin)
    deriver = Deriver(document["definitions"])
    deriver.struct("io.k8s.api.batch.v1.Job")
    of_a_job = dict(deriver.structs)
    kinds = {}
    for source, definition in document["definitions"].items():
        for served in definition.get("x-kubernetes-group-version-kind", []):
            api_version = f"{served['group']}/{served['version']}".lstrip("/")
            if served["kind"] in KINDS.get(api_version, []):
                kinds[f"{api_version} {served['kind']}"] = deriver.struct(source)
    others = {name: fields for name, fields in deriver.structs.items() if name not in of_a_job}
    version = document["info"]["version"]
    write(CORE_TABLE, f"The fields of a Job in Kubernetes {version}", render(of_a_job))
    write(
        FAKE_TABLE,
        f"The fields of the other kinds in Kubernetes {version}",
        f"KINDS = {json.dumps(kinds)}\n{render(others)}",
    )


def render(structs: dict[str, dict[str, str]]) -> str:
    rows = "".join(
        f"    {json.dumps(name)}: {json.dumps(fields)},\n"
        for name, fields in sorted(structs.items())
    )
    return f"STRUCTS = {{\n{rows}}}\n"


def write(path: Path, title: str, code: str) -> None:
    head = f'"""{title}. Written by tools/derive_schema.py."""\n\n# ruff: noqa: E501\n# fmt: off\n'
    path.write_text(head + code, encoding="utf-8")


if __name__ == "__main__":
    main()
