"""A container's env and envFrom, and the downward API, which volumes use too."""

import re
from collections.abc import Sequence

from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_present, entries
from jobcore.validation.names import Problems, dns_subdomain, invalid, qualified_name
from jobcore_fake.api.validation.fields import check_grammar, check_required, check_text, given
from jobcore_fake.api.validation.names import data_key, name_prefix

_SOURCES = ("fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef")
_IDENTITY = ("metadata.name", "metadata.namespace", "metadata.uid")
VOLUME_FIELDS = ("metadata.annotations", "metadata.labels", *_IDENTITY)
_ENV_FIELDS = (
    *_IDENTITY,
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
)
_POD_FIELDS = (
    *VOLUME_FIELDS,
    *_ENV_FIELDS,
    "spec.restartPolicy",
    "spec.schedulerName",
    "status.phase",
)
_SUBSCRIPT = re.compile(r"metadata\.(labels|annotations)\['(.*)'\]")
_RESOURCES = tuple(
    f"{side}.{resource}"
    for side in ("limits", "requests")
    for resource in ("cpu", "ephemeral-storage", "memory")
)
_BYTE_UNITS = ("1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei")
_ONLY_ONE = "may not have more than one field specified at a time"


def check_environment(container: Json, path: str) -> Errors:
    for variable, at in entries(container, "env", path):
        yield from check_required(variable, "name", at, _variable_name)
        if "valueFrom" in variable:
            yield from _check_value_source(variable, f"{at}.valueFrom")
    for source, at in entries(container, "envFrom", path):
        yield from _check_env_from(source, at, f"{path}.envFrom")


def _variable_name(name: str) -> Problems:
    if "=" not in name and name.isascii() and name.isprintable():
        return ()
    return (
        "a valid environment variable name must consist only of printable ASCII characters other "
        "than '='",
    )


def _check_value_source(variable: Json, path: str) -> Errors:
    source = variable["valueFrom"]
    if "fieldRef" in source:
        yield from check_field_reference(source["fieldRef"], _ENV_FIELDS, f"{path}.fieldRef")
    if "resourceFieldRef" in source:
        yield from check_resource_reference(source["resourceFieldRef"], f"{path}.resourceFieldRef")
    for kind in given(source, ("configMapKeyRef", "secretKeyRef")):
        yield from check_text(source[kind], "name", f"{path}.{kind}", dns_subdomain)
        yield from check_required(source[kind], "key", f"{path}.{kind}", data_key)
    count = len(given(source, _SOURCES))
    if not count:
        choices = "`fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`"
        yield FieldError.invalid(path, "", f"must specify one of: {choices}")
    elif variable.get("value"):
        yield FieldError.invalid(path, "", "may not be specified when `value` is not empty")
    elif count > 1:
        yield FieldError.invalid(path, "", _ONLY_ONE)


def check_field_reference(reference: Json, allowed: Sequence[str], path: str) -> Errors:
    field, version = reference.get("fieldPath", ""), reference["apiVersion"]
    subscript = _SUBSCRIPT.fullmatch(field)
    # The server still accepts spec.host, the name of spec.nodeName before Kubernetes 1.0.
    known = "spec.nodeName" if field == "spec.host" else field
    if not field:
        yield FieldError.required(f"{path}.fieldPath")
    elif version != "v1":
        detail = f"error converting fieldPath: unsupported pod version: {version}"
        yield FieldError.invalid(f"{path}.fieldPath", field, detail)
    elif subscript:
        key = subscript[2]
        problems = qualified_name(key if subscript[1] == "labels" else key.lower())
        yield from invalid(path, key, problems)
    elif known not in _POD_FIELDS:
        detail = f"error converting fieldPath: field label not supported: {field}"
        yield FieldError.invalid(f"{path}.fieldPath", field, detail)
    elif known not in allowed:
        yield FieldError.unsupported(f"{path}.fieldPath", known, allowed)


def check_resource_reference(reference: Json, path: str, *, in_volume: bool = False) -> Errors:
    resource = reference.get("resource", "")
    known = resource in _RESOURCES or resource.startswith(
        ("limits.hugepages-", "requests.hugepages-")
    )
    if in_volume and not reference.get("containerName"):
        yield FieldError.required(f"{path}.containerName")
    elif not resource:
        yield FieldError.required(f"{path}.resource")
    elif not known:
        yield FieldError.unsupported(f"{path}.resource", resource, _RESOURCES)
    units = ("1m", "1") if resource.endswith(".cpu") else _BYTE_UNITS
    if known and reference["divisor"] not in ("0", *units):
        detail = f"only divisor's values {', '.join(units)} are supported with this resource"
        yield FieldError.invalid(f"{path}.divisor", resource, detail)


def _check_env_from(source: Json, path: str, list_path: str) -> Errors:
    yield from check_grammar(source, "prefix", path, _variable_name)
    kinds = given(source, ("configMapRef", "secretRef"))
    for kind in kinds:
        yield from check_present(source[kind], "name", f"{path}.{kind}")
        yield from check_grammar(source[kind], "name", f"{path}.{kind}", name_prefix)
    if not kinds:
        detail = "must specify one of: `configMapRef` or `secretRef`"
        yield FieldError.invalid(list_path, "", detail)
    elif len(kinds) > 1:
        yield FieldError.invalid(list_path, "", _ONLY_ONE)
