"""Derive the table of protobuf field numbers for the kinds that the fake serves.

    python tools/derive_protobuf.py .tools/kubernetes-1.34.3/bin \\
        > jobcore_fake/server/protobuf_fields.json

The folder holds kube-apiserver and kubectl, and KUBECONFIG leads to a server of that version.
Numbers and types come from the descriptors inside the binary. The server's OpenAPI gives each
field's JSON name, and tells which zero values Go writes in JSON. The notation is described in
jobcore_fake/server/protobuf.py.
"""

import json
import re
import subprocess
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from jobcore_fake import VirtualClock
from jobcore_fake.api import ApiServer
from jobcore_fake.server.protobuf import SPECIAL_FORMS
from jobcore_fake.server.reviews import REVIEWS

OTHER_KINDS = [("v1", "Binding"), ("policy/v1", "Eviction"), ("v1", "DeleteOptions")]
SCALARS = {
    Field.TYPE_BOOL: "bool",
    Field.TYPE_BYTES: "bytes",
    Field.TYPE_DOUBLE: "double",
    Field.TYPE_INT32: "int",
    Field.TYPE_INT64: "int",
    Field.TYPE_STRING: "string",
}
GZIP_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00"
GOGOPROTO_NULLABLE = 65001


def descriptors(binary: bytes) -> Iterator[tuple[str, DescriptorProto]]:
    """Go keeps each .proto file as a gzipped descriptor."""
    for header in re.finditer(GZIP_HEADER, binary):
        with suppress(zlib.error, DecodeError):
            packed = binary[header.start() : header.start() + 2**20]
            file = FileDescriptorProto.FromString(zlib.decompressobj(wbits=31).decompress(packed))
            if file.package.startswith("k8s.io."):
                yield from ((f".{file.package}.{each.name}", each) for each in file.message_type)


def openapi_schemas(kubectl: Path, api_versions: set[str]) -> dict[str, Any]:
    """By the full name of the matching protobuf message."""
    schemas = {}
    for version in api_versions:
        path = f"/openapi/v3/{'apis' if '/' in version else 'api'}/{version}"
        document = json.loads(subprocess.check_output([kubectl, "get", "--raw", path]))
        for name, schema in document["components"]["schemas"].items():
            schemas[name.replace("io.k8s.", ".k8s.io.").replace("-", "_")] = schema
    return schemas


def letters(name: str) -> str:
    """What `xKubernetesListType` and `x-kubernetes-list-type` have in common."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


def is_pointer(field: Field) -> bool:
    options = {option.field_number: option.data for option in UnknownFieldSet(field.options)}
    return options.get(GOGOPROTO_NULLABLE) != 0


class Deriver:
    def __init__(self, messages: dict[str, DescriptorProto], schemas: dict[str, Any]) -> None:
        self.messages = messages
        self.schemas = schemas
        self.table: dict[str, dict[int, str]] = {}
        self.sources: dict[str, str] = {}

    def message(self, source: str, properties: dict[str, Any] | None = None) -> str:
        """`properties` are those of the struct that an inline one is a part of."""
        name = source.rpartition(".")[2]
        if self.sources.setdefault(name, source) != source:
            raise SystemExit(f"{source} and {self.sources[name]} share a name")
        if name not in self.table:
            fields = self.table[name] = {}
            properties = self.schemas.get(source, {}).get("properties", properties)
            for field in sorted(self.messages[source].field, key=lambda each: each.number):
                if name in SPECIAL_FORMS:  # Their bytes are JSON text, and not data for base64.
                    fields[field.number] = (
                        f"{field.name} {self.type_of(field).replace('bytes', 'raw')}"
                    )
                else:
                    fields[field.number] = self.notation(name, field, properties)
        return name

    def notation(self, owner: str, field: Field, properties: dict[str, Any]) -> str:
        name = next((each for each in properties if letters(each) == letters(field.name)), None)
        if name is None:
            if field.type != Field.TYPE_MESSAGE or is_pointer(field):
                raise SystemExit(f"{owner}.{field.name} is neither in the OpenAPI nor inline")
            return f"* {self.message(field.type_name, properties)}"
        plain = field.type in SCALARS and field.label != Field.LABEL_REPEATED
        # OpenAPI gives a zero default to the fields that lack `omitempty`, and to this one.
        zero_is_written = properties[name].get("default") in ("", 0)
        zero_is_written &= owner != "LocalObjectReference"
        omitted = plain and not is_pointer(field) and not zero_is_written
        return f"{name} {self.type_of(field)}{'?' * omitted}"

    def type_of(self, field: Field) -> str:
        owner, _, nested = field.type_name.rpartition(".")
        for entry in self.messages[owner].nested_type if owner in self.messages else ():
            if entry.name == nested:  # The only nested messages are the entries of maps.
                return "{}" + self.type_of(entry.field[1])
        item = SCALARS.get(field.type) or self.message(field.type_name)
        return "[]" * (field.label == Field.LABEL_REPEATED) + item


def main() -> None:
    folder = Path(sys.argv[1])
    resources = [*(each.resource for each in ApiServer(VirtualClock()).served()), *REVIEWS]
    wanted = [*((each.api_version, each.kind) for each in resources), *OTHER_KINDS]
    schemas = openapi_schemas(folder / "kubectl", {version for version, _ in wanted})
    deriver = Deriver(dict(descriptors((folder / "kube-apiserver").read_bytes())), schemas)
    for source, schema in sorted(schemas.items()):
        for served in schema.get("x-kubernetes-group-version-kind", ()):
            if (f"{served['group']}/{served['version']}".lstrip("/"), served["kind"]) in wanted:
                deriver.message(source)
    rows = (
        f'"{name}":{json.dumps(fields, separators=(",", ":"))}'
        for name, fields in sorted(deriver.table.items())
    )
    print("{\n" + ",\n".join(rows) + "\n}")


if __name__ == "__main__":
    main()
