"""A pod's volumes, and the sources that Kubernetes itself fills."""

from collections.abc import Callable
from functools import partial

from jobcore.model.quantities import parse_quantity
from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_present, entries
from jobcore.validation.names import dns_label
from jobcore_fake.api.validation.fields import check_choice, check_required, given
from jobcore_fake.api.validation.names import no_backsteps, projected_path
from jobcore_fake.api.validation.pod import storage
from jobcore_fake.api.validation.pod.environment import (
    VOLUME_FIELDS,
    check_field_reference,
    check_resource_reference,
)

_HOST_PATH_TYPES = (
    "",
    "BlockDevice",
    "CharDevice",
    "Directory",
    "DirectoryOrCreate",
    "File",
    "FileOrCreate",
    "Socket",
)
_PROJECTIONS = ("secret", "configMap", "downwardAPI", "serviceAccountToken")
_ONLY_ONE = "may not specify more than 1 volume type"


def check_volumes(spec: Json, path: str) -> tuple[dict[str, Json], list[FieldError]]:
    """The valid volumes by name, which alone may be mounted, and the faults of the others."""
    valid: dict[str, Json] = {}
    errors = []
    for volume, at in entries(spec, "volumes", path):
        found = [*_check_source(volume, at), *check_required(volume, "name", at, dns_label)]
        if volume.get("name") in valid:
            found.append(FieldError(f"{at}.name", "Duplicate", value=volume["name"]))
        if not found:
            valid[volume["name"]] = volume
        errors += found
    return valid, errors


def _check_source(volume: Json, path: str) -> Errors:
    sources = given(volume, _SOURCES)
    if not sources:
        yield FieldError.required(path, "must specify a volume type")
        return
    yield from _SOURCES[sources[0]](volume[sources[0]], f"{path}.{sources[0]}")
    iscsi, name = volume.get("iscsi", {}), volume.get("name", "")
    if "initiatorName" in iscsi and len(f"{name}:{iscsi.get('targetPortal', '')}") > 64:
        detail = "<volume name>:<iscsi.targetPortal> must be under 64 characters"
        yield FieldError.invalid(f"{path}.name", name, f"{detail} if there is an initiatorName")
    for extra in sources[1:]:
        yield FieldError.forbidden(f"{path}.{extra}", _ONLY_ONE)


def _check_empty_dir(source: Json, path: str) -> Errors:
    if parse_quantity(source.get("sizeLimit", 0)) < 0:
        detail = "SizeLimit field must be a valid resource quantity"
        yield FieldError.forbidden(f"{path}.sizeLimit", detail)


def _check_host_path(source: Json, path: str) -> Errors:
    yield from check_required(source, "path", path, no_backsteps)
    if source.get("path"):
        yield from check_choice(source, "type", path, _HOST_PATH_TYPES)


def _check_mode(owner: Json, field: str, path: str) -> Errors:
    if not 0 <= owner.get(field, 0) <= 0o777:
        detail = "must be a number between 0 and 0777 (octal), both inclusive"
        yield FieldError.invalid(f"{path}.{field}", owner[field], detail)


def _check_keys(source: Json, path: str, name_field: str = "name") -> Errors:
    """A ConfigMap or a Secret, as files."""
    yield from check_present(source, name_field, path)
    yield from _check_mode(source, "defaultMode", path)
    for item, at in entries(source, "items", path):
        yield from check_present(item, "key", at)
        yield from check_required(item, "path", at, projected_path)
        yield from _check_mode(item, "mode", at)


def _check_downward_api(source: Json, path: str) -> Errors:
    yield from _check_mode(source, "defaultMode", path)
    for item in source.get("items", ()):
        yield from check_required(item, "path", path, projected_path)
        yield from _check_mode(item, "mode", path)
        if "fieldRef" in item:
            yield from check_field_reference(item["fieldRef"], VOLUME_FIELDS, f"{path}.fieldRef")
            if "resourceFieldRef" in item:
                detail = "fieldRef and resourceFieldRef can not be specified simultaneously"
                yield FieldError.invalid(path, "resource", detail)
        elif "resourceFieldRef" in item:
            reference, at = item["resourceFieldRef"], f"{path}.resourceFieldRef"
            yield from check_resource_reference(reference, at, in_volume=True)
        else:
            yield FieldError.required(path, "one of fieldRef and resourceFieldRef is required")


def _check_projected(volume: Json, path: str) -> Errors:
    yield from _check_mode(volume, "defaultMode", path)
    files = set()
    for source, at in entries(volume, "sources", path):
        for kind in given(source, ("secret", "configMap", "downwardAPI")):
            check = _check_downward_api if kind == "downwardAPI" else _check_keys
            yield from check(source[kind], f"{at}.{kind}")
            for item in source[kind].get("items", ()):
                if (file := item.get("path")) and file in files:
                    yield FieldError.invalid(path, file, "conflicting duplicate paths")
                files.add(file)
        if "serviceAccountToken" in source:
            yield from _check_token(source["serviceAccountToken"], at, path)
        if len(given(source, _PROJECTIONS)) > 1:
            yield FieldError.forbidden(at, f"{_ONLY_ONE} per source")


def _check_token(token: Json, path: str, volume_path: str) -> Errors:
    seconds, at = token["expirationSeconds"], f"{path}.serviceAccountToken.expirationSeconds"
    if seconds < 600:
        yield FieldError.invalid(at, seconds, "may not specify a duration less than 10 minutes")
    if seconds > 2**32:
        yield FieldError.invalid(at, seconds, "may not specify a duration larger than 2^32 seconds")
    yield from check_required(token, "path", volume_path, projected_path)


# In the order that the API server reads them, which decides the one it blames.
_SOURCES: dict[str, Callable[[Json, str], Errors]] = {
    "emptyDir": _check_empty_dir,
    "hostPath": _check_host_path,
    "gitRepo": storage.check_git_repo,
    "gcePersistentDisk": storage.check_gce_disk,
    "awsElasticBlockStore": storage.check_aws_disk,
    "secret": partial(_check_keys, name_field="secretName"),
    "nfs": storage.check_nfs,
    "iscsi": storage.check_iscsi,
    "glusterfs": storage.needs("endpoints", "path"),
    "flocker": storage.check_flocker,
    "persistentVolumeClaim": storage.needs("claimName"),
    "rbd": storage.needs("monitors", "image"),
    "cinder": storage.check_cinder,
    "cephfs": storage.needs("monitors"),
    "quobyte": storage.check_quobyte,
    "downwardAPI": _check_downward_api,
    "fc": storage.check_fibre_channel,
    "flexVolume": storage.check_flex_volume,
    "configMap": _check_keys,
    "azureFile": storage.needs("secretName", "shareName"),
    "vsphereVolume": storage.needs("volumePath"),
    "photonPersistentDisk": storage.needs("pdID"),
    "portworxVolume": storage.needs("volumeID"),
    "azureDisk": storage.check_azure_disk,
    "storageos": storage.check_storage_os,
    "projected": _check_projected,
    "scaleIO": storage.needs("gateway", "system", "volumeName"),
    "csi": storage.check_csi,
    "ephemeral": storage.check_ephemeral,
}
