"""What the protobuf descriptors inside kube-apiserver say, for tools/derive_schema.py.

The descriptors give each field's number and type, and whether Go holds the field by a pointer. The
server's OpenAPI gives the field's JSON name. The notation is described in
jobcore_fake/server/protobuf.py.
"""

import json
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from jobcore_fake.server.protobuf import SPECIAL_FORMS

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
# The JSON of the zero value of each struct that has a JSON form of its own.
ZEROS = {"IntOrString": 0, "MicroTime": None, "Quantity": "0", "RawExtension": None, "Time": None}
# Go leaves these out when they are zero, though neither the OpenAPI nor a descriptor says so.
OMITTED_ANYWAY = (
    "LocalObjectReference.name",
    "ObjectMeta.creationTimestamp",
    "ReplicationControllerSpec.minReadySeconds",
)


def descriptors(binary: bytes) -> Iterator[tuple[str, DescriptorProto]]:
    """Go keeps each .proto file as a gzipped descriptor."""
    for header in re.finditer(GZIP_HEADER, binary):
        with suppress(zlib.error, DecodeError):
            packed = binary[header.start() : header.start() + 2**20]
            file = FileDescriptorProto.FromString(zlib.decompressobj(wbits=31).decompress(packed))
            if file.package.startswith("k8s.io."):
                yield from ((f".{file.package}.{each.name}", each) for each in file.message_type)


def message_of(source: str) -> str:
    """The full name of the message for a full name in the OpenAPI."""
    return source.replace("io.k8s.", ".k8s.io.").replace("-", "_")


def letters(name: str) -> str:
    """What `xKubernetesListType` and `x-kubernetes-list-type` have in common."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


def is_pointer(field: Field) -> bool:
    options = {option.field_number: option.data for option in UnknownFieldSet(field.options)}
    return options.get(GOGOPROTO_NULLABLE) != 0


class ProtobufDeriver:
    """`name_of` gives the name in the tables for a full name in the OpenAPI."""

    def __init__(
        self, binary: bytes, schemas: dict[str, Any], name_of: Callable[[str], str]
    ) -> None:
        self.messages = dict(descriptors(binary))
        self.schemas = {message_of(source): schema for source, schema in schemas.items()}
        self.names = {message_of(source): name_of(source) for source in schemas}
        self.table: dict[str, dict[int, str]] = {}
        self.omitted_zeros: dict[str, list[str]] = {}
        self.never_omitted: dict[str, dict[str, object]] = {}

    def text(self) -> str:
        rows = (
            f'"{name}":{json.dumps(fields, separators=(",", ":"))}'
            for name, fields in sorted(self.table.items())
        )
        return "{\n" + ",\n".join(rows) + "\n}\n"

    def message(self, source: str, properties: dict[str, Any] | None = None) -> str:
        """`properties` are those of the struct that an inline one is a part of."""
        name = self.names.get(source, source.rpartition(".")[2])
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
            inline = self.message(field.type_name, properties)
            if omitted := self.omitted_zeros.get(inline):
                self.omitted_zeros.setdefault(owner, []).extend(omitted)
            return f"* {inline}"
        kind = self.type_of(field)
        if field.label == Field.LABEL_REPEATED or is_pointer(field):
            return f"{name} {kind}"
        if kind in ZEROS and f"{owner}.{name}" not in OMITTED_ANYWAY:
            self.never_omitted.setdefault(owner, {})[name] = ZEROS[kind]
        # OpenAPI gives a zero default to the fields that lack `omitempty`.
        written = properties[name].get("default") in ("", 0)
        if field.type not in SCALARS or (written and f"{owner}.{name}" not in OMITTED_ANYWAY):
            return f"{name} {kind}"
        self.omitted_zeros.setdefault(owner, []).append(name)
        return f"{name} {kind}?"

    def type_of(self, field: Field) -> str:
        owner, _, nested = field.type_name.rpartition(".")
        for entry in self.messages[owner].nested_type if owner in self.messages else ():
            if entry.name == nested:  # The only nested messages are the entries of maps.
                return "{}" + self.type_of(entry.field[1])
        item = SCALARS.get(field.type) or self.message(field.type_name)
        return "[]" * (field.label == Field.LABEL_REPEATED) + item
