"""What only a Linux pod or only a Windows pod may have."""

import re

from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_present
from jobcore.validation.names import Problems, dns_subdomain
from jobcore_fake.api.validation.fields import check_choice, check_text, containers_of, given

_LINUX_ONLY = (
    "appArmorProfile",
    "seLinuxOptions",
    "seccompProfile",
    "runAsUser",
    "runAsGroup",
    # Of a pod.
    "fsGroup",
    "fsGroupChangePolicy",
    "supplementalGroups",
    "supplementalGroupsPolicy",
    "seLinuxChangePolicy",
    # Of a container.
    "capabilities",
    "readOnlyRootFilesystem",
    "privileged",
    "allowPrivilegeEscalation",
    "procMount",
)
_CREDENTIAL_BYTES = 64 * 1024
_NET_BIOS = re.compile(r'[^\\/:*?"<>|.][^\\/:*?"<>|]{0,14}')
_DNS_NAME = re.compile(r"(?!-)[a-zA-Z0-9-]{1,63}(?<!-)(\.(?!-)[a-zA-Z0-9-]{1,63}(?<!-))*")
_USER = re.compile(r'(?![. ]+$)[^"/\\:;|=,+*?<>@\[\]]{1,104}')


def check_operating_system(spec: Json, path: str) -> Errors:
    yield from _check_host_processes(spec, path)
    if "os" not in spec:
        return
    system = spec["os"].get("name", "")
    yield from check_present(spec["os"], "name", f"{path}.os")
    yield from check_choice({"os": system}, "os", path, ("linux", "windows"))
    refused = {"linux": ("windowsOptions",), "windows": _LINUX_ONLY}.get(system, ())
    detail = f"cannot be set for a {system} pod"
    for owner, at in ((spec, path), *containers_of(spec, path)):
        for field in given(owner.get("securityContext", {}), refused):
            yield FieldError.forbidden(f"{at}.securityContext.{field}", detail)
    if system == "windows":
        for field in given(spec, ("hostUsers", "hostPID", "hostIPC", "shareProcessNamespace")):
            yield FieldError.forbidden(f"{path}.{field}", detail)
        if spec["securityContext"].get("sysctls"):
            yield FieldError.forbidden(f"{path}.securityContext.sysctls", detail)


def check_windows_options(options: Json, path: str) -> Errors:
    for field, grammar in (
        ("gmsaCredentialSpecName", dns_subdomain),
        ("gmsaCredentialSpec", _credential_spec),
        ("runAsUserName", _user_name),
    ):
        if field in options:
            yield from check_text(options, field, path, grammar)


def _credential_spec(text: str) -> Problems:
    return () if 0 < len(text) <= _CREDENTIAL_BYTES else ("must have between 1 byte and 64 KiB",)


def _user_name(text: str) -> Problems:
    domain, _, user = text.rpartition("\\")
    if re.search(r"[\x00-\x1f\x7f]", text):
        return ("should not contain control characters",)
    if domain and (
        len(domain) > 255 or not any(p.fullmatch(domain) for p in (_NET_BIOS, _DNS_NAME))
    ):
        return ("its domain must be a NetBIOS or DNS name",)
    if not _USER.fullmatch(user):
        return ('its user must have 1 to 104 characters, and none of "/\\:;|=,+*?<>@[]',)
    return ()


def _host_process(owner: Json) -> bool | None:
    options = owner.get("securityContext", {}).get("windowsOptions", {})
    setting: bool | None = options.get("hostProcess")
    return setting


def _check_host_processes(spec: Json, path: str) -> Errors:
    of_pod, settings = _host_process(spec), []
    for container, at in containers_of(spec, path):
        own = _host_process(container)
        if None not in (of_pod, own) and own != of_pod:
            detail = "pod hostProcess value must be identical if both are specified"
            yield FieldError.invalid(
                f"{at}.securityContext.windowsOptions.hostProcess", own, detail
            )
        settings.append(of_pod if own is None else own)
    if any(settings) and not all(settings):
        detail = "If pod contains any hostProcess containers then all containers must be"
        yield FieldError.invalid(path, "", f"{detail} HostProcess containers")
    if any(settings) and not spec.get("hostNetwork"):
        detail = "hostNetwork must be true if pod contains any hostProcess containers"
        yield FieldError.invalid(f"{path}.hostNetwork", False, detail)
