"""The kinds that only hold data: ConfigMaps, Secrets, events, leases and quotas."""

from base64 import b64decode, b64encode

from jobcore import LEASES, Json
from jobcore.model.quantities import parse_quantity
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.fields import check_not_negative
from jobcore.validation.names import invalid, qualified_name
from jobcore_fake.api.kinds.kind import Kind, check_unchanged, selectable
from jobcore_fake.api.pod_defaults import default_amounts, omit_empty
from jobcore_fake.api.served import CONFIG_MAPS, QUOTAS, SECRETS, Served
from jobcore_fake.api.validation.names import data_key

_MOST_DATA_BYTES = 1024 * 1024
_REQUIRED_SECRET_KEYS = {
    "kubernetes.io/dockercfg": (".dockercfg",),
    "kubernetes.io/dockerconfigjson": (".dockerconfigjson",),
    "kubernetes.io/ssh-auth": ("ssh-privatekey",),
    "kubernetes.io/tls": ("tls.crt", "tls.key"),
}
_COMPUTE = ("cpu", "memory", "ephemeral-storage")
_QUOTA_NAMES = (
    *(prefix + name for prefix in ("", "requests.", "limits.") for name in _COMPUTE),
    "requests.storage",
    "pods",
    "configmaps",
    "secrets",
    "resourcequotas",
    "replicationcontrollers",
    "persistentvolumeclaims",
    "services",
    "services.nodeports",
    "services.loadbalancers",
)


def _drop_empty(obj: Json, *fields: str) -> None:
    for field in fields:
        if not obj.get(field):
            obj.pop(field, None)


def _check_data(obj: Json, old: Json | None, *fields: str) -> Errors:
    if old and old.get("immutable"):
        for field in ("immutable", *fields):
            if obj.get(field) != old.get(field):
                yield FieldError.forbidden(field, "field is immutable when `immutable` is set")
    for field in fields:
        for key in obj.get(field, ()):
            yield from invalid(f"{field}[{key}]", key, data_key(key))
            if key == "." or key.startswith(".."):
                rule = f"must not be '{key}'" if key in (".", "..") else "must not start with '..'"
                yield FieldError.invalid(f"{field}[{key}]", key, rule)


def _decoded_size(data: Json) -> int:
    return sum(len(b64decode(value)) for value in data.values())


class ConfigMapKind(Kind):
    served = Served(CONFIG_MAPS, "configmap", ("cm",))

    def prepare(self, obj: Json, old: Json | None) -> None:
        _drop_empty(obj, "data", "binaryData")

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


class SecretKind(Kind):
    served = Served(SECRETS, "secret")
    field_labels = selectable("type")

    def prepare(self, obj: Json, old: Json | None) -> None:
        obj["data"] = obj.get("data", {}) | {
            key: b64encode(value.encode(errors="replace")).decode()
            for key, value in obj.pop("stringData", {}).items()
        }
        _drop_empty(obj, "data")
        obj["type"] = obj.get("type") or "Opaque"

    def check(self, obj: Json, old: Json | None) -> Errors:
        if old:
            yield from check_unchanged(obj, old, "", ("type",))
        yield from _check_data(obj, old, "data")
        if _decoded_size(obj.get("data", {})) > _MOST_DATA_BYTES:
            yield FieldError.too_long("data", _MOST_DATA_BYTES)
        for key in _REQUIRED_SECRET_KEYS.get(obj["type"], ()):
            if key not in obj.get("data", ()):
                yield FieldError.required(f"data[{key}]")


class LeaseKind(Kind):
    served = Served(LEASES, "lease")
    creates_on_update = True
    needs_version = True

    def prepare(self, obj: Json, old: Json | None) -> None:
        obj.setdefault("spec", {})

    def check(self, obj: Json, old: Json | None) -> Errors:
        spec = obj["spec"]
        if (duration := spec.get("leaseDurationSeconds", 1)) <= 0:
            yield FieldError.invalid(
                "spec.leaseDurationSeconds", duration, "must be greater than 0"
            )
        yield from check_not_negative(spec, "leaseTransitions", "spec")


class QuotaKind(Kind):
    served = Served(QUOTAS, "resourcequota", ("quota",), has_status=True)
    replies_with_deleted = True

    def prepare(self, obj: Json, old: Json | None) -> None:
        spec = obj.get("spec", {})
        spec = spec | {"hard": default_amounts(spec.get("hard", {}))}
        obj["spec"] = omit_empty(spec, also=("hard",))
        obj.setdefault("status", {})

    def check(self, obj: Json, old: Json | None) -> Errors:
        for name, amount in obj["spec"].get("hard", {}).items():
            path = f"spec.hard[{name}]"
            yield from invalid(path, name, qualified_name(name))
            if "/" not in name and name not in _QUOTA_NAMES and "hugepages-" not in name:
                detail = "must be a standard resource type or fully qualified"
                yield FieldError.invalid(path, name, detail)
                yield FieldError.invalid(path, name, "must be a standard resource for quota")
            if parse_quantity(amount) < 0:
                yield FieldError.invalid(path, amount, "must be greater than or equal to 0")
        if old:
            yield from check_unchanged(obj["spec"], old["spec"], "spec", ("scopes",))
