"""Reading a protobuf body as the JSON that the same Go client would have sent.

`protobuf_fields.json`, which tools/derive_schema.py writes, gives "name type" for each field
number of each message:

- A type is a scalar, a message, `[]T` for a list or `{}T` for a map. `bytes` become base64, and
  `raw` are bytes that are decoded further.
- The name `*` marks one of Go's inline structs, whose fields belong to the enclosing object.
- A type ends in `?` if Go writes its zero value in protobuf, but leaves it out of JSON.
"""

from __future__ import annotations

import struct
from base64 import b64encode
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.resources import files
from typing import Any

import orjson
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from jobcore.model.wire import Json
from jobcore_fake.api.errors import bad_request
from jobcore_fake.api.schema_table import KINDS

_MAGIC = b"k8s\0"
_MAX_DEPTH = 100
_MAX_FIELDS = 200_000  # Bounds the time that one body can take. A large pod has a few thousand.
_VARINT, _FIXED_64, _LENGTH_PREFIXED = 0, 1, 2
_WIRE_TYPES = {"bool": _VARINT, "int": _VARINT, "double": _FIXED_64}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ENVELOPE = {
    "Unknown": {"1": "typeMeta TypeMeta", "2": "raw raw"},
    "TypeMeta": {"1": "apiVersion string?", "2": "kind string?"},
}


def _time(fields: Json, precision: str) -> str | None:
    if not fields:
        return None
    since = timedelta(seconds=fields.get("seconds", 0), microseconds=fields.get("nanos", 0) // 1000)
    return (_EPOCH + since).isoformat(timespec=precision).replace("+00:00", "Z")


def _embedded_json(raw: bytes | None) -> object:
    return orjson.loads(raw) if raw else None


SPECIAL_FORMS: dict[str, Callable[[Json], object]] = {
    "Time": lambda fields: _time(fields, "seconds"),
    "MicroTime": lambda fields: _time(fields, "microseconds"),
    "Quantity": lambda fields: fields.get("string", "0"),
    "IntOrString": lambda fields: (
        fields.get("strVal", "") if fields.get("type") else fields.get("intVal", 0)
    ),
    "ExtraValue": lambda fields: fields.get("items", []),
    "FieldsV1": lambda fields: _embedded_json(fields.get("Raw")),
    "RawExtension": lambda fields: _embedded_json(fields.get("raw")),
    "JSON": lambda fields: _embedded_json(fields.get("raw")),
    "JSONSchemaPropsOrArray": lambda fields: fields.get("jSONSchemas", fields.get("schema")),
    "JSONSchemaPropsOrBool": lambda fields: fields.get("schema", fields.get("allows", False)),
    "JSONSchemaPropsOrStringArray": lambda fields: fields.get("property", fields.get("schema")),
}
"""The messages whose JSON is not an object of their fields."""


def decode(body: bytes, expected_kind: str) -> Json:
    """Raises a 400 for a body that is not a well-formed object of that kind."""
    try:
        if not body.startswith(_MAGIC):
            raise ValueError(r'it does not start with "k8s\x00"')
        envelope = _Decoder().fields("Unknown", body.removeprefix(_MAGIC))
        types: Json = envelope.get("typeMeta", {})
        if (kind := types.get("kind", expected_kind)) != expected_kind:
            raise ValueError(f"it holds a {kind:.63}")
        # Some kinds share a name, such as the two versions of an Event.
        message = KINDS.get(f"{types.get('apiVersion')} {kind}", kind)
        if message not in _messages():
            raise ValueError("its apiVersion is missing or wrong")
        return types | _Decoder().fields(message, envelope.get("raw", b""))
    except (DecodeError, ValueError, OverflowError) as error:
        problem = f"the body of the request is not a {expected_kind} in protobuf: {error}"
        raise bad_request(problem) from None


@cache
def _messages() -> dict[str, dict[str, str]]:
    table: Json = orjson.loads(files(__package__).joinpath("protobuf_fields.json").read_bytes())
    return table | _ENVELOPE


class _Decoder:
    def __init__(self) -> None:
        self._fields_left = _MAX_FIELDS

    def fields(self, message: str, data: bytes, depth: int = 0) -> Json:
        return self._read(_messages()[message], data, depth)

    def _read(self, declared: dict[str, str], data: bytes, depth: int) -> Json:
        # To a message with no fields of its own, every field is unknown, and is kept as it came.
        found = UnknownFieldSet(Empty.FromString(data))
        self._fields_left -= len(found)
        if self._fields_left < 0 or depth > _MAX_DEPTH:
            raise ValueError(f"it has over {_MAX_FIELDS:,} fields, or {_MAX_DEPTH} levels of them")
        obj: Json = {}
        for position in range(len(found)):
            field = found[position]
            # A newer client's fields are skipped, as the real server skips them.
            if declaration := declared.get(str(field.field_number)):
                name, kind = declaration.split()
                self._store(obj, name, kind, field.wire_type, field.data, depth + 1)
        return obj

    def _store(self, obj: Json, name: str, kind: str, wire: int, data: Any, depth: int) -> None:
        item = kind.strip("[]{}?")
        is_map = kind.startswith("{}")
        if wire != (_LENGTH_PREFIXED if is_map else _WIRE_TYPES.get(item, _LENGTH_PREFIXED)):
            raise ValueError(f"{name} has the wrong wire type, {wire}")
        if is_map:
            entry = self._read({"1": "key string", "2": f"value {item}"}, data, depth)
            value = entry["value"] if "value" in entry else self._zero(item, depth)
            obj.setdefault(name, {})[entry.get("key", "")] = value
            return
        value = self._value(item, data, depth)
        if name == "*":
            obj.update(value)
        elif kind.startswith("[]"):
            obj.setdefault(name, []).append(value)
        elif value or not (value is None or kind.endswith("?")):
            obj[name] = value

    def _zero(self, kind: str, depth: int) -> object:
        return self._value(kind, 0 if kind in _WIRE_TYPES else b"", depth)

    def _value(self, kind: str, data: Any, depth: int) -> Any:
        match kind:
            case "string":
                return data.decode(errors="replace")  # As Go does when it writes JSON.
            case "bytes":
                return b64encode(data).decode()
            case "raw":
                return data
            case "bool":
                return bool(data)
            case "int":
                return data - 2**64 if data >= 2**63 else data
            case "double":
                number = struct.unpack("<d", data.to_bytes(8, "little"))[0]
                return int(number) if number.is_integer() else number
        fields = self.fields(kind, data, depth)
        return SPECIAL_FORMS[kind](fields) if kind in SPECIAL_FORMS else fields
