"""PersistentVolumeClaims and PersistentVolumes, with the admission that a server gives them."""

from jobcore import Json
from jobcore.model.quantities import parse_quantity
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore_fake.api.errors import forbidden
from jobcore_fake.api.kinds.kind import check_unchanged
from jobcore_fake.api.kinds.rules.storage import VOLUME_SOURCES
from jobcore_fake.api.kinds.stored import StoredKind
from jobcore_fake.api.served import BUILT_IN, STORAGE_CLASSES
from jobcore_fake.api.validation.pod.storage import check_claim

CLAIM_PROTECTION = "kubernetes.io/pvc-protection"
VOLUME_PROTECTION = "kubernetes.io/pv-protection"
IS_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
_CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"
_CLONEABLE = (("", "PersistentVolumeClaim"), ("snapshot.storage.k8s.io", "VolumeSnapshot"))
_IMMUTABLE = (
    "spec is immutable after creation except resources.requests and volumeAttributesClassName for "
    "bound claims"
)


def class_name_of(obj: Json) -> str | None:
    """Of a claim or a volume. For a claim, None asks for the default class, and "" for no class."""
    annotations = obj["metadata"].get("annotations", {})
    name: str | None = annotations.get(_CLASS_ANNOTATION, obj["spec"].get("storageClassName"))
    return name


def default_class(classes: list[Json]) -> str | None:
    """The name of the newest of the StorageClasses that are marked as the default."""
    marked = [
        each["metadata"]["name"]
        for each in classes
        if each["metadata"].get("annotations", {}).get(IS_DEFAULT_CLASS) == "true"
    ]
    return marked[-1] if marked else None


def requested_size(claim: Json) -> str:
    return str(claim["spec"]["resources"].get("requests", {}).get("storage", "0"))


class ClaimKind(StoredKind):
    served = BUILT_IN["v1 persistentvolumeclaims"]
    unmanaged_fields = (
        *("metadata.finalizers", "spec.storageClassName", "spec.dataSource", "spec.dataSourceRef"),
    )

    def prepare(self, obj: Json, old: Json | None) -> None:
        super().prepare(obj, old)
        spec = obj["spec"]
        source, reference = spec.get("dataSource"), spec.get("dataSourceRef")
        if source and not reference:
            if (source["apiGroup"] or "", source["kind"]) in _CLONEABLE or (
                old and "dataSourceRef" in old["spec"]
            ):
                spec["dataSourceRef"] = source
            else:
                del spec["dataSource"]
        elif reference and not source:
            spec["dataSource"] = reference
        if old is None:
            _protect(obj, CLAIM_PROTECTION)
            classes = self.table.store.table(STORAGE_CLASSES).namespaces.get("", {})
            if class_name_of(obj) is None and (name := default_class([*classes.values()])):
                spec["storageClassName"] = name

    def check(self, obj: Json, old: Json | None) -> Errors:
        problems = [
            *check_claim(obj["spec"], "spec"),
            *(_check_claim_update(obj, old) if old else ()),
        ]
        yield from problems
        if old and not problems:
            self._admit_growth(obj, old)

    def _admit_growth(self, claim: Json, old: Json) -> None:
        grows = parse_quantity(requested_size(claim)) > parse_quantity(requested_size(old))
        if not grows or old["status"]["phase"] != "Bound":
            return
        storage_class = self.table.store.table(STORAGE_CLASSES).get("", class_name_of(old) or "")
        if not (storage_class and storage_class.get("allowVolumeExpansion")):
            why = (
                "only dynamically provisioned pvc can be resized and the storageclass that "
                "provisions the pvc must support resize"
            )
            raise forbidden(self.resource, claim["metadata"]["name"], why)


class VolumeKind(StoredKind):
    served = BUILT_IN["v1 persistentvolumes"]
    unmanaged_fields = ("metadata.finalizers",)

    def prepare(self, obj: Json, old: Json | None) -> None:
        super().prepare(obj, old)
        if old is None:
            _protect(obj, VOLUME_PROTECTION)
            obj["status"]["lastPhaseTransitionTime"] = obj["metadata"]["creationTimestamp"]

    def check(self, obj: Json, old: Json | None) -> Errors:
        yield from super().check(obj, old)
        if old:
            fixed = (*VOLUME_SOURCES, "volumeMode", *({"nodeAffinity"} & old["spec"].keys()))
            yield from check_unchanged(obj["spec"], old["spec"], "spec", fixed)


def _protect(obj: Json, finalizer: str) -> None:
    if finalizer not in (finalizers := obj["metadata"].get("finalizers", [])):
        obj["metadata"]["finalizers"] = [*finalizers, finalizer]


def _check_claim_update(claim: Json, old: Json) -> Errors:
    spec, before = dict(claim["spec"]), dict(old["spec"])
    for field in ("volumeName", "storageClassName"):  # Each may be set once.
        if field not in before:
            spec.pop(field, None)
    if old["status"]["phase"] == "Bound":
        for each in (spec, before):
            each.pop("volumeAttributesClassName", None)
            if "requests" in each["resources"]:
                each["resources"] = each["resources"] | {"requests": None}
    if spec != before:
        yield FieldError.forbidden("spec", _IMMUTABLE)
    size, capacity = requested_size(claim), old["status"].get("capacity", {}).get("storage", 0)
    has_shrunk = parse_quantity(size) < parse_quantity(requested_size(old))
    if has_shrunk and parse_quantity(size) <= parse_quantity(capacity):
        detail = "field can not be less than status.capacity"
        yield FieldError.forbidden("spec.resources.requests.storage", detail)
    if spec["volumeMode"] != before["volumeMode"]:
        yield FieldError.invalid("volumeMode", spec["volumeMode"], "field is immutable")
