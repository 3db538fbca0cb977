"""Namespaces, which a finalizer in their spec holds until they are empty."""

from jobcore import NAMESPACES, Json
from jobcore.validation.names import Problems, dns_label
from jobcore_fake.api.errors import forbidden
from jobcore_fake.api.kinds.kind import Kind
from jobcore_fake.api.schema import as_go_stores
from jobcore_fake.api.served import BUILT_IN

_PERMANENT = ("default", "kube-system", "kube-public")
INITIAL_NAMESPACES = (*_PERMANENT, "kube-node-lease")


class NamespaceKind(Kind):
    served = BUILT_IN["v1 namespaces"]
    bare_deletion_mark = True
    replies_with_deleted = True
    field_labels = {path: (path, "") for path in ("metadata.name", "status.phase")}  # noqa: RUF012

    def prepare(self, obj: Json, old: Json | None) -> None:
        _label_with_name(obj["metadata"])
        if old is None:
            finalizers = [*obj.get("spec", {}).get("finalizers", ()), "kubernetes"]
            obj["spec"] = {"finalizers": list(dict.fromkeys(finalizers))}
            obj["status"] = {"phase": "Active"}
        else:
            obj["spec"] = old["spec"]

    def prepare_status(self, obj: Json, status: Json | None, old: Json) -> Json:
        _label_with_name(obj["metadata"])
        return as_go_stores(NAMESPACES, obj | {"status": status})

    def check_name(self, name: str) -> Problems:
        return dns_label(name)

    def begin_deletion(self, obj: Json) -> Json:
        if (name := obj["metadata"]["name"]) in _PERMANENT:
            raise forbidden(NAMESPACES, name, "this namespace may not be deleted")
        return obj | {"status": obj["status"] | {"phase": "Terminating"}}

    def is_held(self, obj: Json) -> bool:
        return super().is_held(obj) or bool(obj["spec"].get("finalizers"))


def _label_with_name(meta: Json) -> None:
    if "name" in meta:
        meta["labels"] = meta.get("labels", {}) | {"kubernetes.io/metadata.name": meta["name"]}
