"""The security contexts of a pod and of its containers, and the host's namespaces."""

import re

from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_present, entries
from jobcore.validation.names import Problems, invalid
from jobcore_fake.api.validation.fields import (
    LARGEST_INT32,
    check_between,
    check_grammar,
    check_option,
    check_unique,
    containers_of,
)
from jobcore_fake.api.validation.names import descending_path
from jobcore_fake.api.validation.pod.operating_system import check_windows_options

_PROFILE_TYPES = ("Localhost", "RuntimeDefault", "Unconfined")
_LONGEST_PATH = 4095
_SEGMENT = "[a-z0-9]([-_a-z0-9]*[a-z0-9])?"
_SYSCTL = rf"({_SEGMENT}[\./])*{_SEGMENT}"
# The sysctls that belong to a namespace, by the field that makes a pod share it with the host.
_NAMESPACED_SYSCTLS = {
    "hostNetwork": r"net\..*",
    "hostIPC": r"kernel\.(sem|shm(all|max|mni|_rmid_forced)?|msg(max|mnb|mni)?)|fs\.mqueue\..*",
}
_POLICIES = {
    "fsGroupChangePolicy": ("Always", "OnRootMismatch"),
    "supplementalGroupsPolicy": ("Merge", "Strict"),
    "seLinuxChangePolicy": ("Recursive",),
}


def check_pod_security(spec: Json, path: str) -> Errors:
    context, at = spec["securityContext"], f"{path}.securityContext"
    yield from _check_shared_fields(context, at)
    yield from check_between(context, "fsGroup", at, 0, LARGEST_INT32)
    for group, group_path in entries(context, "supplementalGroups", at):
        if not 0 <= group <= LARGEST_INT32:
            detail = f"must be between 0 and {LARGEST_INT32}, inclusive"
            yield FieldError.invalid(group_path, group, detail)
    for field, choices in _POLICIES.items():
        yield from check_option(context, field, at, choices)
    yield from _check_sysctls(spec, at)
    if spec.get("shareProcessNamespace") and spec.get("hostPID"):
        detail = "ShareProcessNamespace and HostPID cannot both be enabled"
        yield FieldError.invalid(f"{at}.shareProcessNamespace", True, detail)
    if spec.get("hostUsers") is False:
        yield from _check_user_namespace(spec, path)


def check_container_security(container: Json, spec: Json, path: str) -> Errors:
    context, path = container.get("securityContext", {}), f"{path}.securityContext"
    yield from _check_shared_fields(context, path)
    yield from check_option(context, "procMount", path, ("Default", "Unmasked"))
    if context.get("procMount") == "Unmasked" and spec.get("hostUsers", True):
        detail = "`hostUsers` must be false to use `Unmasked`"
        yield FieldError.invalid(f"{path}.procMount", "Unmasked", detail)
    if context.get("allowPrivilegeEscalation") is False:
        detail = "cannot set `allowPrivilegeEscalation` to false and"
        if context.get("privileged"):
            yield FieldError.invalid(path, context, f"{detail} `privileged` to true")
        if "CAP_SYS_ADMIN" in context.get("capabilities", {}).get("add", ()):
            yield FieldError.invalid(path, context, f"{detail} `capabilities.Add` CAP_SYS_ADMIN")


def _check_shared_fields(context: Json, path: str) -> Errors:
    for field in ("runAsUser", "runAsGroup"):
        yield from check_between(context, field, path, 0, LARGEST_INT32)
    if "seccompProfile" in context:
        yield from _check_seccomp(context["seccompProfile"], f"{path}.seccompProfile")
    if "appArmorProfile" in context:
        yield from _check_app_armor(context["appArmorProfile"], f"{path}.appArmorProfile")
    if "windowsOptions" in context:
        yield from check_windows_options(context["windowsOptions"], f"{path}.windowsOptions")


def _check_profile_type(profile: Json, path: str) -> Errors:
    yield from check_present(profile, "type", path)
    if profile.get("type"):
        yield from check_option(profile, "type", path, _PROFILE_TYPES)


def _check_seccomp(profile: Json, path: str) -> Errors:
    yield from _check_profile_type(profile, path)
    name, at = profile.get("localhostProfile"), f"{path}.localhostProfile"
    if profile.get("type") != "Localhost":
        if name is not None:
            yield FieldError.invalid(at, name, "can only be set when seccomp type is Localhost")
    elif name is None:
        yield FieldError.required(at, "must be set when seccomp type is Localhost")
    else:
        yield from invalid(at, name, descending_path(name))


def _check_app_armor(profile: Json, path: str) -> Errors:
    yield from _check_profile_type(profile, path)
    name, at = profile.get("localhostProfile"), f"{path}.localhostProfile"
    if profile.get("type") == "Localhost":
        if not name:
            yield FieldError.required(at, "must be set when AppArmor type is Localhost")
        elif name != name.strip():
            yield FieldError.invalid(at, name, "must not be padded with whitespace")
        elif len(name) > _LONGEST_PATH:
            yield FieldError.too_long(at, _LONGEST_PATH)
    elif name is not None and profile.get("type") in _PROFILE_TYPES:
        yield FieldError.invalid(at, name, "can only be set when AppArmor type is Localhost")


def _check_sysctls(spec: Json, path: str) -> Errors:
    names: set[str] = set()
    for sysctl, at in entries(spec["securityContext"], "sysctls", path):
        yield from check_present(sysctl, "name", at)
        yield from check_grammar(sysctl, "name", at, _sysctl_name)
        if (name := sysctl.get("name", "")) and not _sysctl_name(name):
            yield from check_unique(name, names, f"{at}.name")
        for field, pattern in _NAMESPACED_SYSCTLS.items():
            if spec.get(field) and re.fullmatch(pattern, name.replace("/", ".")):
                detail = f"may not be specified when '{field}' is true"
                yield FieldError.invalid(f"{at}.name", name, detail)


def _sysctl_name(name: str) -> Problems:
    if len(name) <= 253 and re.fullmatch(_SYSCTL, name):
        return ()
    return (f"must have at most 253 characters and match regex ^{_SYSCTL}$",)


def _check_user_namespace(spec: Json, path: str) -> Errors:
    detail = "when `hostUsers` is false"
    for field, spelt in (
        ("hostNetwork", "hostNetwork"),
        ("hostPID", "HostPID"),
        ("hostIPC", "HostIPC"),
    ):
        if spec.get(field):
            yield FieldError.forbidden(f"{path}.{spelt}", detail)
    for container, at in containers_of(spec, path):
        if "volumeDevices" in container:
            yield FieldError.forbidden(f"{at}.volumeDevices", detail)
