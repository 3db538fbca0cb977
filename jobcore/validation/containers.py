"""Checks on one container of a pod spec whose types are known to be right."""

import re
from collections.abc import Collection

from jobcore.model.quantities import canonical_quantity, parse_quantity
from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_choice, check_grammar, check_present, entries
from jobcore.validation.names import (
    data_key,
    dns_label,
    dns_subdomain,
    invalid,
    port_name,
    qualified_name,
)

PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_HANDLERS = ("exec", "httpGet", "tcpSocket", "grpc")
_ENV_SOURCES = ("fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef")
_ENV_FIELDS = (
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
)
_VOLUME_ONLY_FIELDS = (
    "metadata.annotations",
    "metadata.labels",
    "spec.restartPolicy",
    "spec.schedulerName",
    "status.phase",
)
_SUBSCRIPT = re.compile(r"metadata\.(labels|annotations)\['(.*)'\]")
_ENV_NAME_RULE = (
    "a valid environment variable name must consist only of printable ASCII characters other "
    "than '='"
)


def check_container(container: Json, volumes: Collection[str], path: str) -> Errors:
    yield from check_present(container, "name", path)
    yield from check_grammar(container, "name", path, dns_label)
    yield from check_present(container, "image", path)
    yield from check_choice(
        container, "terminationMessagePolicy", path, ("File", "FallbackToLogsOnError")
    )
    yield from _check_ports(container, path)
    for variable, at in entries(container, "env", path):
        yield from _check_variable(variable, at)
    for source, at in entries(container, "envFrom", path):
        yield from _check_env_from(source, at, f"{path}.envFrom")
    yield from _check_mounts(container, volumes, path)
    yield from check_choice(container, "imagePullPolicy", path, ("Always", "IfNotPresent", "Never"))
    yield from _check_resources(container.get("resources") or {}, f"{path}.resources")
    for probe in PROBES:
        if container.get(probe) is not None:
            yield from _check_probe(container[probe], f"{path}.{probe}")


def _check_ports(container: Json, path: str) -> Errors:
    names = set()
    for port, at in entries(container, "ports", path):
        if name := port.get("name"):
            yield from invalid(f"{at}.name", name, port_name(name))
            if name in names:
                yield FieldError(f"{at}.name", "Duplicate", value=name)
            names.add(name)
        yield from check_present(port, "containerPort", at)
        for field in ("containerPort", "hostPort"):
            if not 0 <= (port.get(field) or 0) <= 65535:
                detail = "must be between 1 and 65535, inclusive"
                yield FieldError.invalid(f"{at}.{field}", port[field], detail)
        yield from check_choice(port, "protocol", at, ("SCTP", "TCP", "UDP"))


def _check_variable(variable: Json, path: str) -> Errors:
    yield from check_present(variable, "name", path)
    name = variable.get("name") or ""
    if "=" in name or not (name.isascii() and name.isprintable()):
        yield FieldError.invalid(f"{path}.name", name, _ENV_NAME_RULE)
    source = variable.get("valueFrom")
    if source is None:
        return
    path += ".valueFrom"
    given = [kind for kind in _ENV_SOURCES if source.get(kind) is not None]
    if "fieldRef" in given:
        field_path = source["fieldRef"].get("fieldPath") or ""
        yield from _check_field_path(field_path, f"{path}.fieldRef")
    if "resourceFieldRef" in given:
        yield from check_present(source["resourceFieldRef"], "resource", f"{path}.resourceFieldRef")
    for kind in ("configMapKeyRef", "secretKeyRef"):
        if kind in given:
            name = source[kind].get("name") or ""
            yield from invalid(f"{path}.{kind}.name", name, dns_subdomain(name))
            yield from check_present(source[kind], "key", f"{path}.{kind}")
            yield from check_grammar(source[kind], "key", f"{path}.{kind}", data_key)
    if not given:
        choices = "`fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`"
        yield FieldError.invalid(path, "", f"must specify one of: {choices}")
    elif variable.get("value"):
        yield FieldError.invalid(path, "", "may not be specified when `value` is not empty")
    elif len(given) > 1:
        yield FieldError.invalid(path, "", "may not have more than one field specified at a time")


def _check_field_path(field_path: str, path: str) -> Errors:
    if not field_path:
        yield FieldError.required(f"{path}.fieldPath")
    elif subscript := _SUBSCRIPT.fullmatch(field_path):
        key = subscript[2]
        yield from invalid(
            path, key, qualified_name(key if subscript[1] == "labels" else key.lower())
        )
    elif field_path in _VOLUME_ONLY_FIELDS:
        yield FieldError.unsupported(f"{path}.fieldPath", field_path, _ENV_FIELDS)
    elif field_path not in _ENV_FIELDS:
        detail = f"error converting fieldPath: field label not supported: {field_path}"
        yield FieldError.invalid(f"{path}.fieldPath", field_path, detail)


def _check_env_from(source: Json, path: str, list_path: str) -> Errors:
    given = [kind for kind in ("configMapRef", "secretRef") if source.get(kind) is not None]
    for kind in given:
        yield from check_present(source[kind], "name", f"{path}.{kind}")
        yield from check_grammar(source[kind], "name", f"{path}.{kind}", dns_subdomain)
    if not given:
        yield FieldError.invalid(
            list_path, "", "must specify one of: `configMapRef` or `secretRef`"
        )
    elif len(given) > 1:
        detail = "may not have more than one field specified at a time"
        yield FieldError.invalid(list_path, "", detail)


def _check_mounts(container: Json, volumes: Collection[str], path: str) -> Errors:
    places = set()
    for mount, at in entries(container, "volumeMounts", path):
        yield from check_present(mount, "name", at)
        if (name := mount.get("name") or "") not in volumes:
            yield FieldError(f"{at}.name", "NotFound", value=name)
        yield from check_present(mount, "mountPath", at)
        if (place := mount.get("mountPath") or "") in places:
            yield FieldError.invalid(f"{at}.mountPath", place, "must be unique")
        places.add(place)
        sub_path, at = mount.get("subPath") or "", f"{path}.volumeMounts.subPath"
        if sub_path.startswith("/"):
            yield FieldError.invalid(at, sub_path, "must be a relative path")
        if ".." in sub_path.split("/"):
            yield FieldError.invalid(at, sub_path, "must not contain '..'")


def _check_resources(resources: Json, path: str) -> Errors:
    limits, requests = resources.get("limits") or {}, resources.get("requests") or {}
    for name, amount in limits.items():
        yield from _check_amount(name, amount, f"{path}.limits[{name}]")
    for name, amount in requests.items():
        yield from _check_amount(name, amount, f"{path}.requests[{name}]")
        exact = _is_extended(name) or name.startswith("hugepages-")
        if name not in limits:
            if exact:
                detail = "Limit must be set for non overcommitable resources"
                yield FieldError.required(f"{path}.limits", detail)
            continue
        excess = parse_quantity(amount) - parse_quantity(limits[name])
        if excess > 0 or (exact and excess):
            relation = "equal to" if exact else "less than or equal to"
            detail = f"must be {relation} {name} limit of {canonical_quantity(limits[name])}"
            yield FieldError.invalid(f"{path}.requests", canonical_quantity(amount), detail)


def _check_amount(name: str, amount: str | float, path: str) -> Errors:
    yield from invalid(path, name, qualified_name(name))
    standard = name in ("cpu", "memory", "ephemeral-storage") or name.startswith("hugepages-")
    if "/" not in name and not standard:
        yield FieldError.invalid(path, name, "must be a standard resource type or fully qualified")
        yield FieldError.invalid(path, name, "must be a standard resource for containers")
    value = parse_quantity(amount)
    if value < 0:
        detail = "must be greater than or equal to 0"
        yield FieldError.invalid(path, canonical_quantity(amount), detail)
    if _is_extended(name) and value.denominator != 1:
        yield FieldError.invalid(path, canonical_quantity(amount), "must be an integer")


def _is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


def _check_probe(probe: Json, path: str) -> Errors:
    given = [handler for handler in _HANDLERS if probe.get(handler) is not None]
    if not given:
        yield FieldError.required(path, "must specify a handler type")
    for handler in given[1:]:
        yield FieldError.forbidden(f"{path}.{handler}", "may not specify more than 1 handler type")
