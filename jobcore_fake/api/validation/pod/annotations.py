"""The annotations of a pod that the API server reads."""

import re

from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.names import invalid
from jobcore_fake.api.validation.fields import LARGEST_INT32, containers_of
from jobcore_fake.api.validation.names import descending_path

_MIRROR = "kubernetes.io/config.mirror"
_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
_POD_SECCOMP = "seccomp.security.alpha.kubernetes.io/pod"
_CONTAINER_SECCOMP = "container.seccomp.security.alpha.kubernetes.io/"
_APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/"
_PROFILES = (_POD_SECCOMP, _CONTAINER_SECCOMP, _APP_ARMOR)
_READ = (*_PROFILES, _MIRROR, _DELETION_COST)
_SPELLINGS = {
    "Unconfined": ("unconfined",),
    "RuntimeDefault": ("runtime/default", "docker/default"),
    "Localhost": ("localhost/",),
}


def check_pod_annotations(annotations: Json, spec: Json, path: str, spec_path: str) -> Errors:
    read = {key: value for key, value in annotations.items() if key.startswith(_READ)}
    if read and any(key.startswith(_PROFILES) for key in read):
        yield from _check_profiles_agree(annotations, spec, spec_path)
    for key, value in read.items():
        if key == _MIRROR and not spec.get("nodeName"):
            detail = "must set spec.nodeName if mirror pod annotation is set"
            yield FieldError.invalid(f"{path}[{key}]", value, detail)
        elif key == _DELETION_COST and not _is_int32(value):
            yield FieldError.invalid(f"{path}[{key}]", value, "must be a 32bit integer")
        elif key == _POD_SECCOMP or key.startswith(_CONTAINER_SECCOMP):
            yield from _check_seccomp(value, f"{path}.{key}")
        elif key.startswith(_APP_ARMOR):
            yield from _check_app_armor(key.removeprefix(_APP_ARMOR), value, spec, f"{path}[{key}]")


def _check_profiles_agree(annotations: Json, spec: Json, path: str) -> Errors:
    """A profile may be given both by its old annotation and by its field, if they say the same."""
    yield from _check_agrees(annotations.get(_POD_SECCOMP), spec, "seccompProfile", path)
    for container, at in containers_of(spec, path):
        seccomp = annotations.get(_CONTAINER_SECCOMP + container["name"])
        yield from _check_agrees(seccomp, container, "seccompProfile", at)
        owner = container if "appArmorProfile" in container.get("securityContext", {}) else spec
        app_armor = annotations.get(_APP_ARMOR + container["name"])
        yield from _check_agrees(app_armor, owner, "appArmorProfile", at)


def _check_agrees(annotation: str | None, owner: Json, field: str, path: str) -> Errors:
    profile = owner.get("securityContext", {}).get(field, {})
    if annotation is None or (start := _SPELLINGS.get(profile.get("type"))) is None:
        return
    path, detail = f"{path}.securityContext.{field}", "in annotation and field must match"
    if not annotation.startswith(start):
        yield FieldError.forbidden(f"{path}.type", f"the type {detail}")
    elif profile["type"] == "Localhost" and (
        annotation.removeprefix("localhost/") != profile.get("localhostProfile")
    ):
        yield FieldError.forbidden(f"{path}.localhostProfile", f"the profile {detail}")


def _is_int32(text: str) -> bool:
    number = re.fullmatch("0|-[0-9]{1,10}|[1-9][0-9]{0,9}", text)
    return number is not None and -LARGEST_INT32 - 1 <= int(text) <= LARGEST_INT32


def _check_seccomp(profile: str, path: str) -> Errors:
    if profile.startswith("localhost/"):
        yield from invalid(path, profile, descending_path(profile.removeprefix("localhost/")))
    elif profile not in ("runtime/default", "docker/default", "unconfined"):
        yield FieldError.invalid(path, profile, "must be a valid seccomp profile")


def _check_app_armor(container: str, profile: str, spec: Json, path: str) -> Errors:
    if all(each["name"] != container for each, _ in containers_of(spec, "")):
        yield FieldError.invalid(path, container, "container not found")
    if profile not in ("", "runtime/default", "unconfined") and not profile.startswith(
        "localhost/"
    ):
        yield FieldError.invalid(path, profile, "invalid AppArmor profile name")
