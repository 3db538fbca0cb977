"""The volume sources that a storage system provides."""

import re
from collections.abc import Callable

from jobcore.model.quantities import parse_quantity
from jobcore.model.wire import Json
from jobcore.validation.errors import Errors, FieldError
from jobcore.validation.fields import check_present
from jobcore.validation.labels import check_labels, check_selector
from jobcore.validation.names import dns_label, dns_subdomain, invalid
from jobcore_fake.api.validation.fields import (
    check_annotations,
    check_between,
    check_grammar,
    check_option,
    check_required,
    given,
)
from jobcore_fake.api.validation.names import descending_path

_ACCESS_MODES = ("ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod")
_ISCSI_NAME = re.compile(
    r"iqn\.\d{4}-\d\d\.[a-zA-Z0-9.-]+:[^,;*&$|\s]+|eui.[a-zA-Z0-9]{16}|naa.[a-zA-Z0-9]{32}"
)


def needs(*fields: str) -> Callable[[Json, str], Errors]:
    """The check for a source whose only rule is that it has these fields."""

    def check(source: Json, path: str) -> Errors:
        for field in fields:
            yield from check_present(source, field, path)

    return check


def check_ephemeral(source: Json, path: str) -> Errors:
    path += ".volumeClaimTemplate"
    if "volumeClaimTemplate" not in source:
        yield FieldError.required(path)
        return
    template = source["volumeClaimTemplate"]
    metadata, at = template.get("metadata", {}), f"{path}.metadata"
    yield from check_annotations(metadata.get("annotations", {}), f"{at}.annotations")
    yield from check_labels(metadata.get("labels", {}), f"{at}.labels")
    for field, value in metadata.items():
        if value and field not in ("annotations", "labels"):
            yield FieldError.forbidden(f"{at}.{field}", "cannot be set")
    yield from check_claim(template.get("spec", {}), f"{path}.spec")


def check_claim(claim: Json, path: str) -> Errors:
    modes, at = claim.get("accessModes", ()), f"{path}.accessModes"
    yield from check_present(claim, "accessModes", path, "at least 1 access mode is required")
    for mode in modes:
        if mode not in _ACCESS_MODES:
            yield FieldError.unsupported(at, mode, _ACCESS_MODES)
    if "ReadWriteOncePod" in modes and len(set(modes).intersection(_ACCESS_MODES)) > 1:
        yield FieldError.forbidden(at, "may not use ReadWriteOncePod with other access modes")
    yield from check_selector(claim.get("selector", {}), f"{path}.selector")
    size = claim.get("resources", {}).get("requests", {}).get("storage")
    if size is None:
        yield FieldError.required(f"{path}.resources[storage]")
    elif parse_quantity(size) <= 0:
        yield FieldError.invalid(f"{path}.resources[storage]", size, "must be greater than zero")
    for field in ("storageClassName", "volumeAttributesClassName"):
        yield from check_grammar(claim, field, path, dns_subdomain)
    yield from check_option(claim, "volumeMode", path, ("Block", "Filesystem"))
    yield from _check_data_sources(claim, path)


def _check_data_sources(claim: Json, path: str) -> Errors:
    sources = given(claim, ("dataSource", "dataSourceRef"))
    for field in sources:
        source, at = claim[field], f"{path}.{field}"
        yield from needs("name", "kind")(source, at)
        yield from check_grammar(source, "apiGroup", at, dns_subdomain)
        yield from check_grammar(source, "namespace", at, dns_label)
        if not source.get("apiGroup") and source.get("kind") != "PersistentVolumeClaim":
            detail = "must be 'PersistentVolumeClaim' when referencing the default apiGroup"
            yield FieldError.invalid(at, source.get("kind", ""), detail)
    if len(sources) < 2:
        return
    old, new = claim["dataSource"], claim["dataSourceRef"]
    if new.get("namespace"):
        detail = "may not be specified when dataSourceRef.namespace is specified"
        yield FieldError.invalid(path, "dataSource", detail)
    elif any(old.get(field) != new.get(field) for field in ("apiGroup", "kind", "name")):
        yield FieldError.invalid(path, "dataSource", "must match dataSourceRef")


def check_csi(source: Json, path: str) -> Errors:
    driver = source.get("driver", "")
    yield from check_present(source, "driver", path)
    if len(driver) > 63:
        yield FieldError.too_long(f"{path}.driver", 63)
    if driver:
        yield from invalid(f"{path}.driver", driver, dns_subdomain(driver.lower()))
    if "nodePublishSecretRef" in source:
        secret, at = source["nodePublishSecretRef"], f"{path}.nodePublishSecretRef"
        yield from check_present(secret, "name", at)
        if name := secret.get("name"):
            yield from invalid(f"{path}.name", name, dns_subdomain(name))


def check_nfs(source: Json, path: str) -> Errors:
    yield from needs("server", "path")(source, path)
    if not (export := source.get("path", "")).startswith("/"):
        yield FieldError.invalid(f"{path}.path", export, "must be an absolute path")


def check_git_repo(source: Json, path: str) -> Errors:
    yield from check_present(source, "repository", path)
    yield from check_grammar(source, "directory", path, descending_path)


def check_gce_disk(source: Json, path: str) -> Errors:
    path = path.removesuffix("gcePersistentDisk") + "persistentDisk"
    yield from check_present(source, "pdName", path)
    yield from check_between(source, "partition", path, 0, 255)


def check_aws_disk(source: Json, path: str) -> Errors:
    yield from check_present(source, "volumeID", path)
    yield from check_between(source, "partition", path, 0, 255)


def check_azure_disk(source: Json, path: str) -> Errors:
    yield from needs("diskName", "diskURI")(source, path)
    yield from check_option(source, "cachingMode", path, ("None", "ReadOnly", "ReadWrite"))
    yield from check_option(source, "kind", path, ("Dedicated", "Managed", "Shared"))
    start = "/subscriptions/" if source.get("kind") == "Managed" else "https://"
    if not (uri := source.get("diskURI", "")).startswith(start):
        yield FieldError.unsupported(f"{path}.diskURI", uri, [f"{start}..."])


def check_iscsi(source: Json, path: str) -> Errors:
    yield from needs("targetPortal", "iqn")(source, path)
    for field, spelt in (("iqn", "iqn"), ("initiatorName", "initiatorname")):
        if field in source and not _ISCSI_NAME.fullmatch(name := source[field]):
            detail = "must be valid format starting with iqn, eui, or naa"
            yield FieldError.invalid(f"{path}.{spelt}", name, detail)
    yield from check_between(source, "lun", path, 0, 255)
    authenticates = source.get("chapAuthDiscovery") or source.get("chapAuthSession")
    if authenticates and "secretRef" not in source:
        yield FieldError.required(f"{path}.secretRef")


def check_fibre_channel(source: Json, path: str) -> Errors:
    targets, at = source.get("targetWWNs"), f"{path}.targetWWNs"
    if not targets and not source.get("wwids"):
        yield FieldError.required(at, "must specify either targetWWNs or wwids, but not both")
    if targets and source.get("wwids"):
        yield FieldError.invalid(at, targets, "targetWWNs and wwids can not both be specified")
    if targets and "lun" not in source:
        yield FieldError.required(f"{path}.lun", "lun is required if targetWWNs is specified")
    elif targets:
        yield from check_between(source, "lun", path, 0, 255)


def check_flocker(source: Json, path: str) -> Errors:
    name, uuid = source.get("datasetName", ""), source.get("datasetUUID")
    if not name and not uuid:
        yield FieldError.required(path, "one of datasetName and datasetUUID is required")
    if name and uuid:
        yield FieldError.invalid(path, name, "datasetName and datasetUUID can not both be given")
    if "/" in name:
        yield FieldError.invalid(f"{path}.datasetName", name, "must not contain '/'")


def check_quobyte(source: Json, path: str) -> Errors:
    yield from needs("registry", "volume")(source, path)
    registry = source.get("registry", "")
    if len(source.get("tenant", "")) > 64:
        yield FieldError.required(f"{path}.tenant", "may not exceed a length of 64 characters")
    elif registry and not all(":" in address for address in registry.split(",")):
        detail = "must be a host:port pair or multiple pairs separated by commas"
        yield FieldError.invalid(f"{path}.registry", registry, detail)


def check_flex_volume(source: Json, path: str) -> Errors:
    yield from check_present(source, "driver", path)
    for key in source.get("options", ()):
        if f".{key.partition('/')[0].lower()}".endswith((".kubernetes.io", ".k8s.io")):
            detail = "kubernetes.io and k8s.io namespaces are reserved"
            yield FieldError.invalid(f"{path}.options[{key}]", key, detail)


def check_cinder(source: Json, path: str) -> Errors:
    yield from check_present(source, "volumeID", path)
    yield from _check_secret_named(source, path)


def check_storage_os(source: Json, path: str) -> Errors:
    yield from check_required(source, "volumeName", path, dns_label)
    yield from check_grammar(source, "volumeNamespace", path, dns_label)
    yield from _check_secret_named(source, path)


def _check_secret_named(source: Json, path: str) -> Errors:
    if "secretRef" in source:
        yield from check_present(source["secretRef"], "name", f"{path}.secretRef")
