"""A pod spec as the API server stores it: defaults in, empty fields out, quantities canonical."""

import math
import re
from collections.abc import Callable, Collection
from fractions import Fraction
from itertools import filterfalse

from jobcore.model.quantities import canonical_quantity, format_quantity, parse_quantity
from jobcore.model.wire import Json
from jobcore_fake.api.validation.pod.probes import PROBES

CONTAINER_LISTS = ("initContainers", "containers")
DEFAULT_PRIORITY: Json = {"priority": 0, "preemptionPolicy": "PreemptLowerPriority"}

_SPEC: Json = {
    "restartPolicy": "Always",
    "terminationGracePeriodSeconds": 30,
    "dnsPolicy": "ClusterFirst",
    "securityContext": {},
    "schedulerName": "default-scheduler",
}
# Strings for which the server tells empty from absent.
_OPTIONAL_TEXTS = frozenset(
    {"runtimeClassName", "preemptionPolicy", "mountPropagation", "recursiveReadOnly"}
    | {"cachingMode", "kind", "initiatorName"}
)
_CONTAINER = {
    "name": "",
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
}
_PROBE = {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}
_VOLUME_SOURCES: dict[str, Json] = {
    "configMap": {"defaultMode": 0o644},
    "secret": {"defaultMode": 0o644},
    "downwardAPI": {"defaultMode": 0o644},
    "projected": {"defaultMode": 0o644},
    "hostPath": {"type": ""},
    "iscsi": {"iscsiInterface": "default"},
    "rbd": {"user": "admin", "pool": "rbd", "keyring": "/etc/ceph/keyring"},
    "scaleIO": {"fsType": "xfs", "storageMode": "ThinProvisioned"},
    "azureDisk": {
        "cachingMode": "ReadWrite",
        "kind": "Shared",
        "fsType": "ext4",
        "readOnly": False,
    },
}
_NODE_TROUBLES = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


def omit_empty(fields: Json, *, also: Collection[str] = ()) -> Json:
    """Without empty strings and lists, as a server stores it. Fields in `also` go if falsy."""
    kept = fields.copy()
    for key in filterfalse(fields.get, fields):
        if fields[key] is None or key in also or isinstance(fields[key], (str, list)):
            del kept[key]
    return kept


def default_template_spec(spec: Json) -> Json:
    """The defaults that a pod shares with a template of one."""
    spec = _SPEC | _omit_unset(spec, also=("nodeSelector", "hostNetwork", "hostPID", "hostIPC"))
    if "resources" in spec:
        spec["resources"] = _default_resources(spec["resources"])
    if "overhead" in spec:
        spec["overhead"] = default_amounts(spec["overhead"])
    for field in CONTAINER_LISTS:
        _map(spec, field, _default_container)
    _map(spec, "volumes", _default_volume)
    _map(spec, "tolerations", omit_empty)
    if account := spec.get("serviceAccountName") or spec.get("serviceAccount"):
        spec["serviceAccountName"] = spec["serviceAccount"] = account
    return spec


def default_pod_spec(spec: Json) -> Json:
    """A template's defaults, plus those of a pod alone and of the default admission plugins."""
    spec = {"enableServiceLinks": True} | default_template_spec(spec)
    for field in CONTAINER_LISTS:
        _map(spec, field, _request_the_limits)
    if spec["terminationGracePeriodSeconds"] < 0:
        spec["terminationGracePeriodSeconds"] = 1
    tolerations = spec.get("tolerations", [])
    spec["tolerations"] = tolerations + [
        {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
        for key in _NODE_TROUBLES
        if not any(
            each.get("key", key) == key and each.get("effect", "NoExecute") == "NoExecute"
            for each in tolerations
        )
    ]
    return spec if "priorityClassName" in spec else DEFAULT_PRIORITY | spec


def default_amounts(amounts: Json) -> Json:
    """Quantities by resource name, rounded up to thousandths."""
    return {
        name: format_quantity(Fraction(math.ceil(parse_quantity(amount) * 1000), 1000), like=amount)
        for name, amount in amounts.items()
    }


def _omit_unset(fields: Json, *, also: Collection[str] = ()) -> Json:
    optional = {key: value for key, value in fields.items() if key in _OPTIONAL_TEXTS}
    return omit_empty(fields, also=also) | optional


def _map(owner: Json, field: str, default: Callable[[Json], Json]) -> None:
    if field in owner:
        owner[field] = [default(item) for item in owner[field]]


def _default_container(container: Json) -> Json:
    policy = {"restartPolicy": ""} if container.get("restartPolicy") == "" else {}  # Not absent.
    container = _CONTAINER | omit_empty(container, also=("stdin", "stdinOnce", "tty")) | policy
    container.setdefault("imagePullPolicy", _pull_policy(container.get("image", "")))
    container["resources"] = _default_resources(container.get("resources", {}))
    _map(
        container, "ports", lambda port: {"protocol": "TCP"} | omit_empty(port, also=("hostPort",))
    )
    _map(container, "env", _default_variable)
    _map(container, "volumeMounts", lambda mount: _omit_unset(mount, also=("readOnly",)))
    for probe in PROBES:
        if probe in container:
            given = omit_empty(container[probe], also=(*_PROBE, "initialDelaySeconds"))
            container[probe] = _PROBE | _default_handler(given)
    if "lifecycle" in container:
        container["lifecycle"] = {
            hook: _default_handler(handler) if isinstance(handler, dict) else handler
            for hook, handler in container["lifecycle"].items()
        }
    return container


def _default_resources(resources: Json) -> Json:
    return {
        key: default_amounts(value) if key in ("limits", "requests") else value
        for key, value in omit_empty(resources, also=("limits", "requests")).items()
    }


_HOST = r"(?:[A-Za-z0-9](?:[A-Za-z0-9.-]*[A-Za-z0-9])?|\[[0-9A-Fa-f:]+\])(?::[0-9]+)?"
_PATH_PART = r"[a-z0-9]++(?:(?:\.|__?|-+)[a-z0-9]++)*"
_IMAGE = re.compile(
    rf"(?:{_HOST}/)?{_PATH_PART}(?:/{_PATH_PART})*(?::(?P<tag>\w[\w.-]{{0,127}}))?(?P<digest>@.+)?",
    re.ASCII,
)


def _pull_policy(image: str) -> str:
    """Always for the tag `latest`, stated or implied. A name that does not parse has no tag."""
    parts = _IMAGE.fullmatch(image)
    is_latest = parts and (parts["tag"] or parts["digest"] or "latest") == "latest"
    return "Always" if is_latest else "IfNotPresent"


def _default_handler(handler: Json) -> Json:
    if "httpGet" in handler:
        return handler | {
            "httpGet": {"path": "/", "scheme": "HTTP"} | omit_empty(handler["httpGet"])
        }
    if "grpc" in handler:
        return handler | {"grpc": {"service": ""} | handler["grpc"]}
    return handler


def _default_variable(variable: Json) -> Json:
    variable = {"name": ""} | omit_empty(variable)
    if "valueFrom" in variable:
        return variable | {"valueFrom": _default_reference(variable["valueFrom"])}
    return variable


def _default_reference(source: Json) -> Json:
    """Default a fieldRef or resourceFieldRef, in an environment variable or a downward API file."""
    source = dict(source)
    if "fieldRef" in source:
        source["fieldRef"] = {"apiVersion": "v1"} | omit_empty(source["fieldRef"])
    if "resourceFieldRef" in source:
        divisor = canonical_quantity(source["resourceFieldRef"].get("divisor", 0))
        source["resourceFieldRef"] = source["resourceFieldRef"] | {"divisor": divisor}
    return source


def _default_volume(volume: Json) -> Json:
    volume = dict(volume)
    if volume.keys() <= {"name"}:
        volume["emptyDir"] = {}
    for source, defaults in _VOLUME_SOURCES.items():
        if source in volume:
            volume[source] = defaults | _omit_unset(volume[source])
    if "downwardAPI" in volume:
        _map(volume["downwardAPI"], "items", _default_reference)
    if "projected" in volume:
        _map(volume["projected"], "sources", _default_projection)
    if "sizeLimit" in volume.get("emptyDir", ()):
        limit = canonical_quantity(volume["emptyDir"]["sizeLimit"])
        volume["emptyDir"] = volume["emptyDir"] | {"sizeLimit": limit}
    return volume


def _default_projection(source: Json) -> Json:
    source = dict(source)
    if "downwardAPI" in source:
        source["downwardAPI"] = dict(source["downwardAPI"])
        _map(source["downwardAPI"], "items", _default_reference)
    if "serviceAccountToken" in source:
        source["serviceAccountToken"] = {"expirationSeconds": 3600} | source["serviceAccountToken"]
    return source


def _request_the_limits(container: Json) -> Json:
    resources = container["resources"]
    if "limits" not in resources:
        return container
    requests = resources["limits"] | resources.get("requests", {})
    return container | {"resources": resources | {"requests": requests}}
