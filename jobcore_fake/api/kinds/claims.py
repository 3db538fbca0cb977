"""Defaults and checks for PersistentVolumeClaims."""

from jobcore import Json
from jobcore.model.quantities import parse_quantity
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore_fake.api.kinds.stored import StoredKind
from jobcore_fake.api.served import BUILT_IN
from jobcore_fake.api.validation.fields import check_choice

_MODES = ("ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod")
_MUTABLE = dict.fromkeys(("resources", "volumeName", "volumeAttributesClassName"))


def check(claim: Json, old: Json | None) -> Errors:
    spec = claim["spec"]
    if not spec.get("accessModes"):
        yield FieldError.required("spec.accessModes", "at least 1 access mode is required")
    for mode in spec.get("accessModes", ()):
        if mode not in _MODES:
            yield FieldError.unsupported("spec.accessModes", mode, _MODES)
    yield from check_choice(spec, "volumeMode", "spec", ("Block", "Filesystem"))
    size = spec["resources"].get("requests", {}).get("storage")
    if size is None:
        yield FieldError.required("spec.resources[storage]")
    elif parse_quantity(size) <= 0:
        yield FieldError.invalid("spec.resources[storage]", size, "must be greater than zero")
    if old and spec | _MUTABLE != old["spec"] | _MUTABLE:
        yield FieldError.forbidden(
            "spec",
            "spec is immutable after creation except resources.requests and "
            "volumeAttributesClassName for bound claims",
        )


class ClaimKind(StoredKind):
    served = BUILT_IN["v1 persistentvolumeclaims"]

    def check(self, obj: Json, old: Json | None) -> Errors:
        return check(obj, old)
