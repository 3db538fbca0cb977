"""Checks on a pod spec whose types are known to be right.

They cover the mistakes that people make. The API server has the last word when a pod is created.
"""

from jobcore.model.wire import Json
from jobcore.validation.containers import PROBES, check_container
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_choice, check_grammar, check_present, entries
from jobcore.validation.labels import check_labels
from jobcore.validation.names import dns_label, dns_subdomain, qualified_name

_DNS_POLICIES = ("ClusterFirstWithHostNet", "ClusterFirst", "Default", "None")
_SOURCE_NAMES = {
    "hostPath": "path",
    "secret": "secretName",
    "persistentVolumeClaim": "claimName",
    "configMap": "name",
}
# In the order that the API server reads them, which decides the one it blames.
_COMMON_SOURCES = (
    "emptyDir",
    "hostPath",
    "secret",
    "nfs",
    "persistentVolumeClaim",
    "downwardAPI",
    "configMap",
    "projected",
    "csi",
    "ephemeral",
)


def check_pod_spec(spec: Json, path: str) -> Errors:
    volumes: set[str] = set()
    for volume, at in entries(spec, "volumes", path):
        errors = list(_check_volume(volume, at))
        if volume.get("name") in volumes:
            errors.append(FieldError(f"{at}.name", "Duplicate", value=volume["name"]))
        if not errors:
            volumes.add(volume["name"])
        yield from errors
    yield from _check_containers(spec, volumes, path)
    yield from check_choice(spec, "restartPolicy", path, ("Always", "OnFailure", "Never"))
    yield from check_choice(spec, "dnsPolicy", path, _DNS_POLICIES)
    yield from check_labels(spec.get("nodeSelector") or {}, f"{path}.nodeSelector")
    yield from check_grammar(spec, "serviceAccountName", path, dns_subdomain)
    yield from check_grammar(spec, "nodeName", path, dns_subdomain)
    yield from check_pod_deadline(spec, path)
    yield from check_grammar(spec, "hostname", path, dns_label)
    yield from check_grammar(spec, "subdomain", path, dns_label)
    for toleration, at in entries(spec, "tolerations", path):
        yield from _check_toleration(toleration, at)


def check_pod_deadline(spec: Json, path: str) -> Errors:
    deadline = spec.get("activeDeadlineSeconds")
    if deadline is not None and not 1 <= deadline < 1 << 31:
        detail = "must be between 1 and 2147483647, inclusive"
        yield FieldError.invalid(f"{path}.activeDeadlineSeconds", deadline, detail)


def _check_containers(spec: Json, volumes: set[str], path: str) -> Errors:
    yield from check_present(spec, "containers", path)
    names = set()
    for field in ("containers", "initContainers"):
        for container, at in entries(spec, field, path):
            yield from check_container(container, volumes, at)
            if (name := container.get("name") or "") in names:
                yield FieldError(f"{at}.name", "Duplicate", value=name)
            names.add(name)
            if field == "initContainers" and container.get("restartPolicy") != "Always":
                yield from _check_runs_once(container, at)


def _check_runs_once(container: Json, path: str) -> Errors:
    for field in ("lifecycle", *PROBES):
        if container.get(field) is not None:
            detail = "may not be set for init containers without restartPolicy=Always"
            yield FieldError.forbidden(f"{path}.{field}", detail)


def _check_volume(volume: Json, path: str) -> Errors:
    sources = [source for source in _COMMON_SOURCES if volume.get(source) is not None]
    if sources and sources[0] in _SOURCE_NAMES:
        source = sources[0]
        yield from check_present(volume[source], _SOURCE_NAMES[source], f"{path}.{source}")
    for source in sources[1:]:
        yield FieldError.forbidden(f"{path}.{source}", "may not specify more than 1 volume type")
    yield from check_present(volume, "name", path)
    yield from check_grammar(volume, "name", path, dns_label)


def _check_toleration(toleration: Json, path: str) -> Errors:
    yield from check_grammar(toleration, "key", path, qualified_name)
    operator = toleration.get("operator") or ""
    if not toleration.get("key") and operator != "Exists":
        detail = (
            'operator must be Exists when `key` is empty, which means "match all values and all '
            'keys"'
        )
        yield FieldError.invalid(f"{path}.operator", operator, detail)
    if operator == "Exists" and toleration.get("value"):
        detail = "value must be empty when `operator` is 'Exists'"
        yield FieldError.invalid(f"{path}.operator", toleration["value"], detail)
    yield from check_choice(toleration, "operator", path, ("Equal", "Exists"))
    yield from check_choice(
        toleration, "effect", path, ("NoSchedule", "PreferNoSchedule", "NoExecute")
    )
