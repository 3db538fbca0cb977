"""The pod fields whose feature gates are off by default in Kubernetes 1.34.

A server drops these fields silently, after defaulting and before validation. The fake turns on
one gate, ContainerRestartRules, as Kubernetes does from 1.35.
"""

from typing import Any

from jobcore.model.wire import Json
from jobcore_fake.api.pod_defaults import CONTAINER_LISTS

# "*" stands for each item of a list.
_GATED = (
    ("hostnameOverride",),
    ("volumes", "*", "projected", "sources", "*", "clusterTrustBundle"),
    ("volumes", "*", "projected", "sources", "*", "podCertificate"),
    *(
        (containers, "*", *field)
        for containers in CONTAINER_LISTS
        for field in (
            ("lifecycle", "stopSignal"),
            ("env", "*", "valueFrom", "fileKeyRef"),
        )
    ),
)


def without_gated_fields(spec: Json) -> Json:
    """A copy of a pod spec."""
    for path in _GATED:
        spec = _without(spec, *path)
    if any("image" in volume for volume in spec.get("volumes", ())):
        spec = _without_image_volumes(spec)
    return spec


def _without_image_volumes(spec: Json) -> Json:
    images = {volume.get("name") for volume in spec["volumes"] if "image" in volume}

    def less_images(owner: Json, field: str) -> Json:
        kept = [each for each in owner.get(field, ()) if each.get("name") not in images]
        return owner | {field: kept} if kept else dict(_without(owner, field))

    return less_images(spec, "volumes") | {
        field: [less_images(container, "volumeMounts") for container in spec[field]]
        for field in CONTAINER_LISTS
        if field in spec
    }


def _without(value: Any, step: str, *rest: str) -> Any:
    if step == "*":
        return [_without(item, *rest) for item in value]
    if not rest:
        return {key: child for key, child in value.items() if key != step}
    return value | {step: _without(value[step], *rest)} if step in value else value
