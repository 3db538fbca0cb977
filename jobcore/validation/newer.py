"""Telling a pod field of a newer Kubernetes from a mistake."""

import re

from jobcore.model.resources import JOBS
from jobcore.validation.errors import FieldError
from jobcore.validation.schema import Shape, shape_of
from jobcore.validation.schema.spelling import misspelling_of, proper_place

POD_SPEC = "spec.template.spec"
# What Kubernetes 1.35 to 1.37 added to a pod spec, by the struct that has it.
NEWER_FIELDS = {
    "ClusterTrustBundleProjection": ("user",),
    "ConfigMapVolumeSource": ("defaultUser",),
    "DownwardAPIVolumeFile": ("user",),
    "DownwardAPIVolumeSource": ("defaultUser",),
    "EmptyDirVolumeSource": ("mode",),
    "GRPCAction": ("mode",),
    "HTTPGetAction": ("protocol",),
    "KeyToPath": ("user",),
    "PodCertificateProjection": ("user", "userAnnotations"),
    "PodSpec": ("evictionResponders", "schedulingGroup", "workloadRef"),
    "ProjectedVolumeSource": ("defaultUser",),
    "SecretVolumeSource": ("defaultUser",),
    "ServiceAccountTokenProjection": ("user",),
    "VolumeMount": ("bindMountOptions",),
}
# Values that 1.34 refuses as it comes, and a newer server or a feature gate allows.
_NEWER_VALUES = {"operator": ("Gt", "Lt"), "seLinuxChangePolicy": ("MountOption",)}


def may_be_newer(path: str, owner: Shape, key: str) -> bool:
    """Whether an unknown field of the struct at `path` is for the API server to judge."""
    if not f"{path}.".startswith(f"{POD_SPEC}."):
        return False  # The rest of a Job is for jobcore to act on, and it would not.
    if key in NEWER_FIELDS.get(owner.name, ()):
        return True
    return (
        re.fullmatch("[a-z][a-zA-Z0-9]*", key) is not None
        and not misspelling_of(key, owner)
        and not proper_place(shape_of(JOBS), path, key)
    )


def is_newer_value(error: FieldError) -> bool:
    values = _NEWER_VALUES.get(error.field.rpartition(".")[2], ())
    return (
        error.field.startswith(POD_SPEC) and error.type == "NotSupported" and error.value in values
    )
