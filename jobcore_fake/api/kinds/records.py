"""The kinds that only hold data: ConfigMaps and Secrets."""

from base64 import b64decode, b64encode

import orjson

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.names import invalid
from jobcore_fake.api.kinds.stored import StoredKind
from jobcore_fake.api.served import BUILT_IN
from jobcore_fake.api.validation.names import data_key

_MOST_DATA_BYTES = 1024 * 1024
_ACCOUNT_NAME = "kubernetes.io/service-account.name"
_JSON_KEYS = {
    "kubernetes.io/dockercfg": ".dockercfg",
    "kubernetes.io/dockerconfigjson": ".dockerconfigjson",
}


class ConfigMapKind(StoredKind):
    served = BUILT_IN["v1 configmaps"]

    def check(self, obj: Json, old: Json | None) -> Errors:
        yield from _check_data(obj, old, "data", "binaryData")
        text, binary = obj.get("data", {}), obj.get("binaryData", {})
        for key in text:
            if key in binary:
                detail = "duplicate of key present in binaryData"
                yield FieldError.invalid(f"data[{key}]", key, detail)
        size = sum(len(value.encode(errors="replace")) for value in text.values())
        if size + _decoded_size(binary) > _MOST_DATA_BYTES:
            yield FieldError.too_long("[]", _MOST_DATA_BYTES)


class SecretKind(StoredKind):
    served = BUILT_IN["v1 secrets"]

    def prepare(self, obj: Json, old: Json | None) -> None:
        if texts := obj.pop("stringData", None):
            obj["data"] = obj.get("data", {}) | {
                key: b64encode(text.encode(errors="replace")).decode()
                for key, text in texts.items()
            }
        super().prepare(obj, old)

    def check(self, obj: Json, old: Json | None) -> Errors:
        yield from super().check(obj, old)
        yield from _check_data(obj, old, "data")
        if _decoded_size(obj.get("data", {})) > _MOST_DATA_BYTES:
            yield FieldError.too_long("data", _MOST_DATA_BYTES)
        yield from _check_secret_type(obj)


def _check_data(obj: Json, old: Json | None, *fields: str) -> Errors:
    if old and old.get("immutable"):
        for field in ("immutable", *fields):
            if obj.get(field) != old.get(field):
                yield FieldError.forbidden(field, "field is immutable when `immutable` is set")
    for field in fields:
        for key in obj.get(field, ()):
            yield from invalid(f"{field}[{key}]", key, data_key(key))


def _decoded_size(data: Json) -> int:
    return sum(len(b64decode(value)) for value in data.values())


def _check_secret_type(secret: Json) -> Errors:
    data, missing = secret.get("data", {}), []
    match secret["type"]:
        case "kubernetes.io/tls":
            missing = [key for key in ("tls.crt", "tls.key") if key not in data]
        case "kubernetes.io/ssh-auth" if not data.get("ssh-privatekey"):
            missing = ["ssh-privatekey"]
        case "kubernetes.io/basic-auth" if not data.keys() & {"username", "password"}:
            missing = ["username", "password"]
        case "kubernetes.io/service-account-token":
            if not secret["metadata"].get("annotations", {}).get(_ACCOUNT_NAME):
                yield FieldError.required(f"metadata.annotations[{_ACCOUNT_NAME}]")
        case kind if key := _JSON_KEYS.get(kind):
            if key not in data:
                missing = [key]
            elif not _is_json_object(b64decode(data[key])):
                detail = "must be a JSON object"
                yield FieldError.invalid(f"data[{key}]", "<secret contents redacted>", detail)
    yield from (FieldError.required(f"data[{key}]") for key in missing)


def _is_json_object(text: bytes) -> bool:
    try:
        return isinstance(orjson.loads(text), dict | None)
    except orjson.JSONDecodeError:
        return False
