"""A schema's objects as protobuf messages, the only structs that the library can type-check."""

from google.protobuf import duration_pb2, struct_pb2, timestamp_pb2
from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pool import DescriptorPool

from jobcore import Json
from jobcore_fake.api.custom_schema.cel.bindings import scalar_type
from jobcore_fake.api.custom_schema.cel.source import spellings
from jobcore_fake.api.custom_schema.nodes import EMBEDDED, map_values

_TEXT = {"type": "string"}
_ENVELOPE = {
    "apiVersion": _TEXT,
    "kind": _TEXT,
    "metadata": {"type": "object", "properties": {"name": _TEXT, "generateName": _TEXT}},
}
_SCALARS = {
    "bool": Field.TYPE_BOOL,
    "int": Field.TYPE_INT64,
    "double": Field.TYPE_DOUBLE,
    "string": Field.TYPE_STRING,
    "bytes": Field.TYPE_BYTES,
}
# Protobuf has no list of lists or of maps, so the inner collection's items go unchecked.
_WELL_KNOWN = {
    "dyn": "google.protobuf.Value",
    "list": "google.protobuf.ListValue",
    "map": "google.protobuf.Struct",
    "duration": "google.protobuf.Duration",
    "timestamp": "google.protobuf.Timestamp",
}


class Messages:
    def __init__(self) -> None:
        self._file = FileDescriptorProto(name="schema.proto", package="schema")

    def type_of(self, schema: Json, *, is_resource: bool = False) -> str | None:
        """The CEL type, or None for a value that rules cannot reach."""
        if scalar := scalar_type(schema):
            return scalar
        if schema.get("type") == "array":
            items = self.type_of(schema["items"])
            return items and f"list<{items}>"
        if schema.get("type") != "object":
            return None
        if described := map_values(schema):
            values = self.type_of(described)
            return values and f"map<string,{values}>"
        return self._message(schema.get("properties", {}), is_resource or EMBEDDED in schema)

    def pool(self) -> DescriptorPool:
        pool = DescriptorPool()
        for module in (duration_pb2, struct_pb2, timestamp_pb2):
            pool.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
            self._file.dependency.append(module.DESCRIPTOR.name)
        pool.Add(self._file)
        return pool

    def _message(self, properties: Json, is_resource: bool) -> str:
        declared = properties.get("metadata", {}).get("properties", {})
        if is_resource and not (
            properties.keys() >= _ENVELOPE.keys() and declared.keys() >= {"name", "generateName"}
        ):
            properties = properties | _ENVELOPE
        message = self._file.message_type.add(name=f"Object{len(self._file.message_type)}")
        taken = set(properties)
        for key, child in properties.items():
            if kind := self.type_of(child):
                for name in spellings(key):
                    _add_field(message, name, kind, taken)
        return f"schema.{message.name}"


def _add_field(message: DescriptorProto, name: str, kind: str, taken: set[str]) -> None:
    """A map needs a nested message with a fixed name. If that is taken, its values go unchecked."""
    outer, _, inner = kind.removesuffix(">").partition("<")
    entry_name = "".join(word[:1].upper() + word[1:] for word in name.split("_")) + "Entry"
    if outer == "list":
        _add_plain_field(message, name, inner).label = Field.LABEL_REPEATED
    elif outer == "map" and entry_name not in taken:
        taken.add(entry_name)
        entry = message.nested_type.add(name=entry_name)
        entry.options.map_entry = True
        _add_plain_field(entry, "key", "string")
        _add_plain_field(entry, "value", inner.removeprefix("string,"))
        entries = f"schema.{message.name}.{entry_name}"
        _add_plain_field(message, name, entries).label = Field.LABEL_REPEATED
    else:
        _add_plain_field(message, name, kind)


def _add_plain_field(message: DescriptorProto, name: str, kind: str) -> Field:
    number = len(message.field) + 1
    field = message.field.add(name=name, json_name=name, number=number, label=Field.LABEL_OPTIONAL)
    if kind in _SCALARS:
        field.type = _SCALARS[kind]
    else:
        field.type = Field.TYPE_MESSAGE
        field.type_name = "." + _WELL_KNOWN.get(kind.partition("<")[0], kind)
    return field
