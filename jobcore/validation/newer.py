"""Telling a pod field of a newer Kubernetes from a mistake."""

import re

from jobcore.validation.schema import JOB_TYPES, Shape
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


def may_be_newer(path: str, owner: Shape, key: str) -> bool:
    """Whether an unknown field of the struct at `path` is for the API server to judge."""
    if not f"{path}.".startswith(f"{POD_SPEC}."):
        return False  # jobcore itself acts on the rest of a Job, and would ignore the field.
    if key in NEWER_FIELDS.get(owner.name, ()):
        return True
    return (
        re.fullmatch("[a-z][a-zA-Z0-9]*", key) is not None
        and not misspelling_of(key, owner)
        and not proper_place(JOB_TYPES.shape("Job"), path, key)
    )
