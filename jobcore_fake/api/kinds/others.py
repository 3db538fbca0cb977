"""The kinds that need a step or two more than StoredKind takes."""

from jobcore import Json
from jobcore.validation import FieldError
from jobcore.validation.errors import Errors
from jobcore_fake.api.errors import forbidden, not_allowed
from jobcore_fake.api.feature_gates import without_gated_fields
from jobcore_fake.api.kinds.rules.common import amounts
from jobcore_fake.api.kinds.rules.scheduling import SYSTEM_PRIORITIES
from jobcore_fake.api.kinds.stored import StoredKind
from jobcore_fake.api.pod_defaults import default_template_spec
from jobcore_fake.api.served import BUILT_IN

USER: Json = {"username": "jobcore-fake", "groups": ["system:masters", "system:authenticated"]}
"""Who every request is from."""

_IS_DEFAULT_INGRESS_CLASS = "ingressclass.kubernetes.io/is-default-class"
_INGRESS_CLASS = "kubernetes.io/ingress.class"


class ComponentStatusKind(StoredKind):
    served = BUILT_IN["v1 componentstatuses"]

    def prepare(self, obj: Json, old: Json | None) -> None:
        raise not_allowed()

    def begin_deletion(self, obj: Json) -> Json:
        raise not_allowed()


class IngressKind(StoredKind):
    served = BUILT_IN["networking.k8s.io/v1 ingresses"]
    unmanaged_fields = ("spec.ingressClassName",)

    def prepare(self, obj: Json, old: Json | None) -> None:
        super().prepare(obj, old)
        if old or _INGRESS_CLASS in obj["metadata"].get("annotations", ()):
            return
        classes = self.table.store.table(BUILT_IN["networking.k8s.io/v1 ingressclasses"].resource)
        for name, each in reversed(classes.namespaces.get("", {}).items()):
            if each["metadata"].get("annotations", {}).get(_IS_DEFAULT_INGRESS_CLASS) == "true":
                obj["spec"].setdefault("ingressClassName", name)

    def check(self, obj: Json, old: Json | None) -> Errors:
        yield from super().check(obj, old)
        annotated = obj["metadata"].get("annotations", {}).get(_INGRESS_CLASS)
        if not old and annotated and obj["spec"].get("ingressClassName", annotated) != annotated:
            detail = "must match `ingressClassName` when both are specified"
            yield FieldError.invalid(f"annotations.{_INGRESS_CLASS}", annotated, detail)


class NodeKind(StoredKind):
    served = BUILT_IN["v1 nodes"]

    def check(self, obj: Json, old: Json | None) -> Errors:
        yield from super().check(obj, old)
        yield from amounts("capacity", "allocatable")(obj["status"], "status")
        for field in ("podCIDRs", "providerID"):
            if old and old["spec"].get(field) not in (None, obj["spec"].get(field)):
                detail = f'node updates may not change {field} except from "" to valid'
                yield FieldError.forbidden(f"spec.{field}", detail)


class PodTemplateKind(StoredKind):
    served = BUILT_IN["v1 podtemplates"]

    def prepare(self, obj: Json, old: Json | None) -> None:
        super().prepare(obj, old)
        _default_pod(obj["template"])


class PriorityClassKind(StoredKind):
    served = BUILT_IN["scheduling.k8s.io/v1 priorityclasses"]

    def check(self, obj: Json, old: Json | None) -> Errors:
        own = obj["metadata"].get("name", "")
        for name, each in self.table.namespaces.get("", {}).items():
            if obj.get("globalDefault") and each.get("globalDefault") and name != own:
                why = (
                    f"PriorityClass {name} is already marked as default. Only one default can exist"
                )
                raise forbidden(self.resource, own, why)
        yield from super().check(obj, old)

    def desired_state(self, obj: Json) -> object:
        return None  # Its generation stays 1.

    def begin_deletion(self, obj: Json) -> Json:
        if (name := obj["metadata"]["name"]) in SYSTEM_PRIORITIES:
            why = "this is a system priority class and cannot be deleted"
            raise forbidden(self.resource, name, why)
        return obj


class ReplicationControllerKind(StoredKind):
    served = BUILT_IN["v1 replicationcontrollers"]
    default_propagation = "Orphan"

    def prepare(self, obj: Json, old: Json | None) -> None:
        super().prepare(obj, old)
        if template := obj["spec"].get("template"):
            _default_pod(template)
            if labels := template["metadata"].get("labels"):
                obj["spec"].setdefault("selector", labels)
                obj["metadata"].setdefault("labels", labels)


class SigningRequestKind(StoredKind):
    served = BUILT_IN["certificates.k8s.io/v1 certificatesigningrequests"]
    unmanaged_fields = ("spec.groups", "spec.username")

    def prepare(self, obj: Json, old: Json | None) -> None:
        super().prepare(obj, old)
        asked = {key: value for key, value in obj["spec"].items() if key not in ("extra", "uid")}
        obj["spec"] = old["spec"] if old else asked | USER


def _default_pod(template: Json) -> None:
    template["spec"] = without_gated_fields(default_template_spec(template["spec"]))
