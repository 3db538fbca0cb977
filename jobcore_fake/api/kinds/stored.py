"""Every built-in kind as the schema describes it, with the traits that the schema does not give."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore.validation.names import Problems, dns_subdomain
from jobcore_fake.api.kinds.kind import Kind, path_segment, selectable
from jobcore_fake.api.kinds.rules import check_object, check_object_status
from jobcore_fake.api.schema import as_go_stores
from jobcore_fake.api.served import Served
from jobcore_fake.api.store import Table
from jobcore_fake.api.validation.names import ip_address

_RBAC = ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")
_ADMISSION = (
    *("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"),
    *("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"),
)
_DEVICES = ("DeviceClass", "ResourceClaim", "ResourceClaimTemplate", "ResourceSlice")
_ANY_FINALIZER = (*_ADMISSION, "APIService", "Lease", "PodDisruptionBudget", "RuntimeClass")
# The kinds for which each of Kind's flags is true.
_FLAGS = {
    "counts_generations": (
        *(*_ADMISSION, "DeviceClass", "EndpointSlice", "FlowSchema", "Ingress", "IngressClass"),
        *("NetworkPolicy", "PodDisruptionBudget", "PodTemplate", "PriorityClass"),
        *("PriorityLevelConfiguration", "ReplicationController", "ResourceSlice"),
    ),
    "creates_on_update": (
        *(*_RBAC, "Endpoints", "Event", "Lease", "LimitRange", "RuntimeClass", "Service"),
    ),
    "needs_version": (
        *(*_ANY_FINALIZER, "CSIDriver", "CSINode", "CSIStorageCapacity", "VolumeAttachment"),
    ),
    "replies_with_deleted": (
        *(*_DEVICES, "CSIDriver", "CSINode", "PersistentVolume", "PersistentVolumeClaim"),
        *("PodTemplate", "ReplicationController", "ResourceQuota", "Service", "ServiceAccount"),
        *("StorageClass", "VolumeAttachment", "VolumeAttributesClass"),
    ),
    "status_on_create": ("Node",),
}
_NAMES: dict[str, Callable[[str], Problems]] = {
    **dict.fromkeys(_RBAC, path_segment),
    "APIService": path_segment,
    "CertificateSigningRequest": path_segment,
    "IPAddress": ip_address,
    "PodDisruptionBudget": path_segment,
}
_FIELD_LABELS = {
    "CertificateSigningRequest": selectable("spec.signerName"),
    "Node": {
        "metadata.name": ("metadata.name", ""),
        "spec.unschedulable": ("spec.unschedulable", "false"),
    },
    "ReplicationController": selectable("status.replicas"),
    "ResourceSlice": selectable("spec.driver", "spec.nodeName"),
    "Secret": selectable("type"),
    "Service": selectable("spec.clusterIP", "spec.type"),
}
_IMMUTABLE = {
    "CSIDriver": ("spec.attachRequired", "spec.volumeLifecycleModes"),
    "CSIStorageCapacity": ("nodeTopology", "storageClassName"),
    "ClusterRoleBinding": ("roleRef",),
    "ControllerRevision": ("data",),
    "EndpointSlice": ("addressType",),
    "IPAddress": ("spec.parentRef",),
    "IngressClass": ("spec.controller",),
    "PriorityClass": ("value", "preemptionPolicy"),
    "ResourceClaim": ("spec",),
    "ResourceClaimTemplate": ("spec",),
    "ResourceQuota": ("spec.scopes",),
    "ResourceSlice": ("spec.driver", "spec.nodeName", "spec.pool.name"),
    "RoleBinding": ("roleRef",),
    "RuntimeClass": ("handler",),
    "Secret": ("type",),
    "ServiceCIDR": ("spec.cidrs",),
    "StorageClass": ("parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"),
    "VolumeAttachment": ("spec",),
    "VolumeAttributesClass": ("driverName", "parameters"),
}
_TRAITS: dict[str, Json] = {}
for _flag, _kinds in _FLAGS.items():
    for _kind in _kinds:
        _TRAITS.setdefault(_kind, {})[_flag] = True
for _kind in _ANY_FINALIZER:
    _TRAITS[_kind]["standard_finalizers_only"] = False
for _kind, _labels in _FIELD_LABELS.items():
    _TRAITS.setdefault(_kind, {})["field_labels"] = _labels


class StoredKind(Kind):
    """A subclass sets `served`, and adds what needs other objects or the old one."""

    def __init__(self, table: Table, served: Served | None = None) -> None:
        self.served = served or self.served
        super().__init__(table)
        vars(self).update(_TRAITS.get(self.resource.kind, ()))

    def is_known_good(self, body: Json, old: Json | None) -> bool:
        return False  # The round trip needs the right types, in the status too.

    def prepare(self, obj: Json, old: Json | None) -> None:
        stored = as_go_stores(self.resource, obj)
        obj.clear()
        obj.update(stored)

    def prepare_status(self, obj: Json, status: Json | None, old: Json) -> Json:
        return as_go_stores(self.resource, obj | {"status": status})

    def check_name(self, name: str) -> Problems:
        return _NAMES.get(self.resource.kind, dns_subdomain)(name)

    def check(self, obj: Json, old: Json | None) -> Iterable[FieldError]:
        return [*check_object(self.shape, obj), *(self._check_immutable(obj, old) if old else ())]

    def check_status(self, obj: Json, old: Json) -> Iterable[FieldError]:
        return check_object_status(self.shape, obj)

    def desired_state(self, obj: Json) -> object:
        labels = self.resource.kind == "EndpointSlice" and obj["metadata"].get("labels")
        return obj | {"metadata": labels, "status": None}

    def _check_immutable(self, obj: Json, old: Json) -> Errors:
        for path in _IMMUTABLE.get(self.resource.kind, ()):
            if (value := _at(obj, path)) != _at(old, path):
                detail = "cannot change roleRef" if path == "roleRef" else "field is immutable"
                yield FieldError.invalid(path, value, detail)


def _at(value: Any, path: str) -> object:
    for step in path.split("."):
        value = (value or {}).get(step)
    return value
