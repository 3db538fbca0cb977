"""A container's volumeMounts and volumeDevices. `volumes` has the pod's valid volumes by name."""

from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_present, entries
from jobcore.validation.names import invalid
from jobcore_fake.api.validation.fields import check_option, given
from jobcore_fake.api.validation.names import descending_path, no_backsteps


def check_mounts(container: Json, volumes: dict[str, Json], path: str) -> Errors:
    devices = _paths_by_volume(container, "volumeDevices", "devicePath")
    places = set()
    for mount, at in entries(container, "volumeMounts", path):
        name, place = mount.get("name", ""), mount.get("mountPath", "")
        yield from check_present(mount, "name", at)
        if name not in volumes:
            yield FieldError(f"{at}.name", "NotFound", value=name)
        yield from check_present(mount, "mountPath", at)
        if place in places:
            yield FieldError.invalid(f"{at}.mountPath", place, "must be unique")
        if name in devices:
            yield FieldError.invalid(f"{at}.name", name, "must not already exist in volumeDevices")
        if place in devices.values():
            detail = "must not already exist as a path in volumeDevices"
            yield FieldError.invalid(f"{at}.mountPath", place, detail)
        if mount.get("subPath") and mount.get("subPathExpr"):
            detail = "subPathExpr and subPath are mutually exclusive"
            yield FieldError.invalid(f"{at}.subPathExpr", mount["subPathExpr"], detail)
        yield from _check_mount_options(mount, container, f"{path}.volumeMounts")
        places.add(place)
    yield from _check_devices(container, volumes, path)


def _paths_by_volume(container: Json, field: str, path_field: str) -> dict[str, str]:
    return {each.get("name", ""): each.get(path_field, "") for each in container.get(field, ())}


def _check_mount_options(mount: Json, container: Json, path: str) -> Errors:
    for field in given(mount, ("subPath", "subPathExpr")):
        yield from invalid(f"{path}.{field}", mount[field], descending_path(mount[field]))
    modes = ("Bidirectional", "HostToContainer", "None")
    yield from check_option(mount, "mountPropagation", path, modes)
    propagation = mount.get("mountPropagation", "None")
    privileged = container.get("securityContext", {}).get("privileged")
    if propagation == "Bidirectional" and not privileged:
        detail = "Bidirectional mount propagation is available only to privileged containers"
        yield FieldError.forbidden(f"{path}.mountPropagation", detail)
    yield from check_option(mount, "recursiveReadOnly", path, ("Disabled", "Enabled", "IfPossible"))
    if mount.get("recursiveReadOnly") in ("Enabled", "IfPossible"):
        path += ".recursiveReadOnly"
        if not mount.get("readOnly"):
            yield FieldError.forbidden(path, "may only be specified when readOnly is true")
        if propagation != "None":
            detail = "may only be specified when mountPropagation is None or not specified"
            yield FieldError.forbidden(path, detail)


def _check_devices(container: Json, volumes: dict[str, Json], path: str) -> Errors:
    mounted = _paths_by_volume(container, "volumeMounts", "mountPath")
    names, places = set(), set()
    for device, at in entries(container, "volumeDevices", path):
        name, place = device.get("name", ""), device.get("devicePath", "")
        yield from check_present(device, "name", at)
        if name in names:
            yield FieldError.invalid(f"{at}.name", name, "must be unique")
        if name not in volumes:
            yield FieldError(f"{at}.name", "NotFound", value=name)
        elif not given(volumes[name], ("persistentVolumeClaim", "ephemeral")):
            detail = "can only use volume source type of PersistentVolumeClaim or Ephemeral"
            yield FieldError.invalid(f"{at}.name", name, f"{detail} for block mode")
        if name in mounted:
            yield FieldError.invalid(f"{at}.name", name, "must not already exist in volumeMounts")
        yield from check_present(device, "devicePath", at)
        at += ".devicePath"
        if place in places:
            yield FieldError.invalid(at, place, "must be unique")
        yield from invalid(at, place, no_backsteps(place))
        if place in mounted.values():
            yield FieldError.invalid(at, place, "must not already exist as a path in volumeMounts")
        names.add(name)
        places.add(place)
