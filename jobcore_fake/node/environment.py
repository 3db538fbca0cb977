"""A container's environment and command line, worked out as the kubelet does."""

from __future__ import annotations

import base64
import math
import re
from collections.abc import Mapping

from jobcore import CONFIG_MAPS, NODES, SECRETS
from jobcore.model.quantities import parse_quantity
from jobcore.model.wire import Json
from jobcore_fake.api import Objects
from jobcore_fake.node.node import ALLOCATABLE

_REFERENCE = re.compile(r"\$\$|\$\(([^)]*)\)")
_SUBSCRIPT = re.compile(r"metadata\.(labels|annotations)\['(.*)'\]")


def environment(api: Objects, pod: Json, container: Json) -> dict[str, str]:
    """A variable whose source is missing is left out."""
    namespace = pod["metadata"]["namespace"]
    variables: dict[str, str] = {}
    for source in container.get("envFrom") or ():
        secret = bool(source.get("secretRef"))
        if reference := source.get("secretRef") or source.get("configMapRef"):
            for key, text in _data(api, namespace, reference, secret).items():
                variables[(source.get("prefix") or "") + key] = text
    for variable in container.get("env") or ():
        if source := variable.get("valueFrom"):
            value = _value_from(api, pod, container, source)
        else:
            value = expand(variable.get("value") or "", variables)
        if value is not None:
            variables[variable["name"]] = value
    return variables


def command_line(container: Json, variables: Mapping[str, str]) -> list[str]:
    words = [*(container.get("command") or ()), *(container.get("args") or ())]
    return [expand(word, variables) for word in words]


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Replace each $(NAME) that is defined. $$ stands for $."""
    return _REFERENCE.sub(
        lambda match: "$" if match[1] is None else variables.get(match[1], match[0]), text
    )


def _value_from(api: Objects, pod: Json, container: Json, source: Json) -> str | None:
    if reference := source.get("fieldRef"):
        return _pod_field(pod, reference["fieldPath"])
    if reference := source.get("resourceFieldRef"):
        return _resource_field(api, pod, container, reference)
    secret = bool(source.get("secretKeyRef"))
    reference = source.get("secretKeyRef") or source.get("configMapKeyRef")
    if not reference:
        return None
    return _data(api, pod["metadata"]["namespace"], reference, secret).get(reference["key"])


def _data(api: Objects, namespace: str, reference: Json, secret: bool) -> dict[str, str]:
    resource, name = SECRETS if secret else CONFIG_MAPS, reference.get("name", "")
    found = api.peek(resource, namespace, name)
    data: dict[str, str] = (found or {}).get("data") or {}
    if not secret:
        return data
    return {
        key: base64.b64decode(text).decode(errors="surrogateescape") for key, text in data.items()
    }


def _pod_field(pod: Json, path: str) -> str:
    if match := _SUBSCRIPT.fullmatch(path):
        return str((pod["metadata"].get(match[1]) or {}).get(match[2], ""))
    section, _, name = path.partition(".")
    value = (pod.get(section) or {}).get(name)
    if name in ("podIPs", "hostIPs"):
        return ",".join(address["ip"] for address in value or ())
    return str(value or ("default" if name == "serviceAccountName" else ""))


def _resource_field(api: Objects, pod: Json, container: Json, reference: Json) -> str:
    if name := reference.get("containerName"):
        everyone = (*pod["spec"]["containers"], *(pod["spec"].get("initContainers") or ()))
        container = next((other for other in everyone if other["name"] == name), {})
    section, _, resource = reference["resource"].partition(".")
    resources = container.get("resources") or {}
    limit = (resources.get("limits") or {}).get(resource)
    if section == "limits":
        node = api.peek(NODES, None, pod["spec"].get("nodeName", "")) or {}
        amount = limit or node.get("status", {}).get("allocatable", ALLOCATABLE).get(resource, 0)
    else:
        amount = (resources.get("requests") or {}).get(resource, limit or 0)
    divisor = parse_quantity(str(reference.get("divisor") or 1)) or 1
    return str(math.ceil(parse_quantity(str(amount)) / divisor))
