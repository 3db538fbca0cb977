"""The JSON types of the fields that the checks and the controller read.

A shape is a scalar's name, `[shape]` for a list, `{"*": shape}` for a map, or a dict of an
object's known fields. Other fields may hold anything, and a null field is an absent one.
"""

from __future__ import annotations

from typing import Any, TypeAlias

from jobcore.model.quantities import parse_quantity
from jobcore.validation.errors import Errors, FieldError

Shape: TypeAlias = "str | list[Shape] | dict[str, Shape]"

_STRING_MAP: Shape = {"*": "string"}
_SELECTOR: Shape = {
    "matchLabels": _STRING_MAP,
    "matchExpressions": [{"key": "string", "operator": "string", "values": ["string"]}],
}
_KEY_REFERENCE: Shape = {"name": "string", "key": "string"}
_CONTAINER: Shape = {
    "name": "string",
    "image": "string",
    "imagePullPolicy": "string",
    "restartPolicy": "string",
    "terminationMessagePolicy": "string",
    "workingDir": "string",
    "command": ["string"],
    "args": ["string"],
    "env": [
        {
            "name": "string",
            "value": "string",
            "valueFrom": {
                "fieldRef": {"fieldPath": "string"},
                "resourceFieldRef": {"resource": "string"},
                "configMapKeyRef": _KEY_REFERENCE,
                "secretKeyRef": _KEY_REFERENCE,
            },
        }
    ],
    "envFrom": [{"configMapRef": {"name": "string"}, "secretRef": {"name": "string"}}],
    "ports": [
        {"name": "string", "containerPort": "int32", "hostPort": "int32", "protocol": "string"}
    ],
    "resources": {"limits": {"*": "quantity"}, "requests": {"*": "quantity"}},
    "volumeMounts": [{"name": "string", "mountPath": "string", "subPath": "string"}],
    "livenessProbe": {},
    "readinessProbe": {},
    "startupProbe": {},
}
POD_SPEC: Shape = {
    "containers": [_CONTAINER],
    "initContainers": [_CONTAINER],
    "volumes": [
        {
            "name": "string",
            "configMap": {"name": "string"},
            "secret": {"secretName": "string"},
            "hostPath": {"path": "string"},
            "persistentVolumeClaim": {"claimName": "string"},
        }
    ],
    "tolerations": [{"key": "string", "operator": "string", "value": "string", "effect": "string"}],
    "nodeSelector": _STRING_MAP,
    "restartPolicy": "string",
    "dnsPolicy": "string",
    "hostname": "string",
    "subdomain": "string",
    "nodeName": "string",
    "serviceAccountName": "string",
    "activeDeadlineSeconds": "int64",
    "terminationGracePeriodSeconds": "int64",
}
JOB_SPEC: dict[str, Shape] = {
    "parallelism": "int32",
    "completions": "int32",
    "activeDeadlineSeconds": "int64",
    "backoffLimit": "int32",
    "backoffLimitPerIndex": "int32",
    "maxFailedIndexes": "int32",
    "ttlSecondsAfterFinished": "int32",
    "completionMode": "string",
    "podReplacementPolicy": "string",
    "managedBy": "string",
    "suspend": "boolean",
    "manualSelector": "boolean",
    "selector": _SELECTOR,
    "podFailurePolicy": {
        "rules": [
            {
                "action": "string",
                "onExitCodes": {
                    "containerName": "string",
                    "operator": "string",
                    "values": ["int32"],
                },
                "onPodConditions": [{"type": "string", "status": "string"}],
            }
        ]
    },
    "successPolicy": {"rules": [{"succeededIndexes": "string", "succeededCount": "int32"}]},
    "template": {
        "metadata": {"labels": _STRING_MAP, "annotations": _STRING_MAP, "finalizers": ["string"]},
        "spec": POD_SPEC,
    },
}


def check_shape(value: Any, shape: Shape, path: str) -> Errors:
    if isinstance(shape, str):
        if problem := _scalar_problem(value, shape):
            yield FieldError(path, "TypeInvalid", problem, value)
    elif isinstance(shape, list):
        if not isinstance(value, list):
            yield FieldError(path, "TypeInvalid", "must be a list", value)
            return
        for position, item in enumerate(value):
            yield from check_shape(item, shape[0], f"{path}[{position}]")
    elif not isinstance(value, dict) or not all(isinstance(key, str) for key in value):
        yield FieldError(path, "TypeInvalid", "must be an object", value)
    elif "*" in shape:
        for key, item in value.items():
            yield from check_shape(item, shape["*"], f"{path}[{key}]")
    else:
        for key, item in value.items():
            if item is not None and key in shape:
                yield from check_shape(item, shape[key], f"{path}.{key}")


def _scalar_problem(value: Any, scalar: str) -> str | None:
    match scalar:
        case "string":
            return None if isinstance(value, str) else "must be a string"
        case "boolean":
            return None if isinstance(value, bool) else "must be true or false"
        case "quantity":
            try:
                parse_quantity(value if isinstance(value, str | int | float) else "")
            except ValueError as error:
                return str(error)
            return None
    if type(value) is not int:
        return "must be an integer"
    bits = int(scalar.removeprefix("int"))
    return None if -(1 << bits - 1) <= value < 1 << bits - 1 else f"must fit in {bits} bits"
