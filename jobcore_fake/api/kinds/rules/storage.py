"""PersistentVolumes, StorageClasses and what describes a storage driver."""

from jobcore import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_present
from jobcore.validation.names import Problems, dns_subdomain, qualified_name
from jobcore_fake.api.kinds.rules.common import (
    Rules,
    among,
    distinct,
    driver_name,
    needed,
    no_repeats,
    not_negative,
    one_of,
    positive,
    spelt,
)
from jobcore_fake.api.schema_table import STRUCTS
from jobcore_fake.api.validation.names import no_backsteps

VOLUME_SOURCES = tuple(
    field for field, kind in STRUCTS["PersistentVolumeSpec"].items() if kind.endswith("Source")
)


def _check_volume(spec: Json, path: str) -> Errors:
    modes, capacity = spec.get("accessModes", ()), spec.get("capacity", {})
    if "ReadWriteOncePod" in modes and len(set(modes)) > 1:
        detail = "may not use ReadWriteOncePod with other access modes"
        yield FieldError.forbidden(f"{path}.accessModes", detail)
    if capacity.keys() != {"storage"}:
        yield FieldError.unsupported(f"{path}.capacity", capacity, ["storage"])
    yield from spelt(positive, "storage")(capacity, f"{path}.capacity")
    if "local" in spec:
        yield from check_present(spec, "nodeAffinity", path, "Local volume requires node affinity")


def _absolute(path: str) -> Problems:
    return () if path.startswith("/") else ("must be an absolute path",)


def _lifecycle_mode(mode: str) -> Problems:
    return () if mode in ("Persistent", "Ephemeral") else ("must be Persistent or Ephemeral",)


RULES: Rules = {
    "CSIDriverSpec": [
        among("fsGroupPolicy", "File", "None", "ReadWriteOnceWithFSType"),
        spelt(_lifecycle_mode, "volumeLifecycleModes"),
        distinct("tokenRequests", "audience"),
    ],
    "CSINodeDriver": [spelt(driver_name, "name")],
    "CSINodeSpec": [distinct("drivers", "name")],
    "CSIPersistentVolumeSource": [spelt(driver_name, "driver")],
    "CSIStorageCapacity": [
        spelt(dns_subdomain, "storageClassName"),
        spelt(not_negative, "capacity"),
    ],
    "HostPathVolumeSource": [spelt(no_backsteps, "path")],
    "LocalVolumeSource": [spelt(no_backsteps, "path")],
    "NFSVolumeSource": [spelt(_absolute, "path")],
    "PersistentVolumeSpec": [
        needed("accessModes", "capacity"),
        one_of(*VOLUME_SOURCES),
        spelt(dns_subdomain, "storageClassName", "volumeAttributesClassName"),
        _check_volume,
    ],
    "StorageClass": [
        spelt(lambda name: qualified_name(name.lower()), "provisioner"),
        among("reclaimPolicy", "Delete", "Retain"),
        no_repeats("allowedTopologies"),
    ],
    "TopologySelectorLabelRequirement": [spelt(qualified_name, "key"), no_repeats("values")],
    "TopologySelectorTerm": [
        needed("matchLabelExpressions"),
        distinct("matchLabelExpressions", "key"),
    ],
    "VolumeAttachmentSource": [
        one_of("persistentVolumeName", "inlineVolumeSpec"),
        spelt(dns_subdomain, "persistentVolumeName"),
    ],
    "VolumeAttachmentSpec": [spelt(driver_name, "attacher"), spelt(dns_subdomain, "nodeName")],
    "VolumeAttributesClass": [needed("parameters"), spelt(qualified_name, "driverName")],
    "VolumeNodeAffinity": [needed("required")],
}
