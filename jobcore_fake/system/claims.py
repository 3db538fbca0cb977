"""Binding claims to volumes, and keeping both from deletion while they are in use.

A StorageClass stands for a provisioner that works at once. No volume holds any data.
"""

from fractions import Fraction

from jobcore import EVENTS, PODS, Json, Resource
from jobcore.model.quantities import parse_quantity
from jobcore.model.selector import Selector
from jobcore.model.wire import format_time
from jobcore_fake.api import CLAIMS, STORAGE_CLASSES, VOLUMES, ApiServer
from jobcore_fake.api.kinds.claims import (
    CLAIM_PROTECTION,
    VOLUME_PROTECTION,
    class_name_of,
    default_class,
    requested_size,
)
from jobcore_fake.api.schema import as_go_stores
from jobcore_fake.api.store import edited

_NO_PROVISIONER = "kubernetes.io/no-provisioner"
_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
_BIND_COMPLETED = {"pv.kubernetes.io/bind-completed": "yes"}


class VolumeController:
    """The store may be ahead of a callback, so each decision reads the objects anew."""

    def __init__(self, api: ApiServer) -> None:
        self._api = api
        self._hears_of_pods = False
        api.subscribe(CLAIMS, self._on_claim)
        api.subscribe(VOLUMES, self._on_volume)
        api.subscribe(STORAGE_CLASSES, lambda *_: self._sync_pending())

    def _on_claim(self, _: str, __: Resource, old: Json | None, new: Json | None) -> None:
        if not self._hears_of_pods:
            self._hears_of_pods = True
            self._api.subscribe(PODS, self._on_pod)
        if new:
            self._sync_claim(new["metadata"]["namespace"], new["metadata"]["name"])
        elif old and "volumeName" in old["spec"]:
            self._sync_volume(old["spec"]["volumeName"])

    def _on_volume(self, _: str, __: Resource, old: Json | None, new: Json | None) -> None:
        if new:
            self._sync_volume(new["metadata"]["name"])
            if _PROVISIONED_BY not in new["metadata"].get("annotations", ()):
                self._sync_pending()

    def _on_pod(self, change: str, _: Resource, old: Json | None, new: Json | None) -> None:
        if change != "MODIFIED" and (pod := new or old):
            for name in _claims_of(pod):
                self._sync_claim(pod["metadata"]["namespace"], name)

    def _sync_pending(self) -> None:
        for claim in self._api.objects(CLAIMS):
            if claim["status"]["phase"] == "Pending":
                self._sync_claim(claim["metadata"]["namespace"], claim["metadata"]["name"])

    def _sync_claim(self, namespace: str, name: str) -> None:
        if (claim := self._api.peek(CLAIMS, namespace, name)) is None:
            return
        if "deletionTimestamp" in claim["metadata"]:
            if not any("nodeName" in pod["spec"] for pod in self._users(claim)):
                self._unprotect(CLAIMS, claim, CLAIM_PROTECTION)
        elif claim["status"]["phase"] == "Pending":
            self._find_volume(claim)
        else:
            self._grow(claim)

    def _grow(self, claim: Json) -> None:
        volume = self._api.peek(VOLUMES, None, claim["spec"].get("volumeName", ""))
        if volume and parse_quantity(size := requested_size(claim)) > _size_of(volume):
            self._bind(claim, volume | {"spec": volume["spec"] | {"capacity": {"storage": size}}})

    def _find_volume(self, claim: Json) -> None:
        name = class_name_of(claim)
        if name is None and (name := default_class(self._api.objects(STORAGE_CLASSES))):
            claim = claim | {"spec": claim["spec"] | {"storageClassName": name}}
        storage_class = self._api.peek(STORAGE_CLASSES, None, name or "") or {}
        volumes = [each for each in self._api.objects(VOLUMES) if _fits(each, claim)]
        reserved = [each for each in volumes if "claimRef" in each["spec"]]
        is_chosen = reserved or "volumeName" in claim["spec"]
        waits = storage_class.get("volumeBindingMode") == "WaitForFirstConsumer" and not is_chosen
        if waits and not self._users(claim):
            message = "waiting for first consumer to be created before binding"
            self._record(claim, "Normal", "WaitForFirstConsumer", message)
        elif volumes:
            self._bind(claim, min(reserved or volumes, key=_size_of))
        elif is_chosen:
            return
        elif not name:
            message = "no persistent volumes available for this claim and no storage class is set"
            self._record(claim, "Normal", "FailedBinding", message)
        elif not storage_class:
            message = f'storageclass.storage.k8s.io "{name}" not found'
            self._record(claim, "Warning", "ProvisioningFailed", message)
        elif storage_class["provisioner"] != _NO_PROVISIONER:
            self._bind(claim, self._api.insert(VOLUMES, _provisioned(claim, storage_class)))

    def _bind(self, claim: Json, volume: Json) -> None:
        spec = volume["spec"] | {"claimRef": _reference_to(claim)}
        self._set_phase(volume | {"spec": spec}, "Bound")
        annotations = claim["metadata"].get("annotations", {}) | _BIND_COMPLETED
        bound = {
            "spec": claim["spec"] | {"volumeName": volume["metadata"]["name"]},
            "status": {
                "phase": "Bound",
                "accessModes": spec["accessModes"],
                "capacity": spec["capacity"],
            },
        }
        self._api.overwrite(CLAIMS, edited(claim, annotations=annotations) | bound)

    def _sync_volume(self, name: str) -> None:
        if (volume := self._api.peek(VOLUMES, None, name)) is None:
            return
        wanted = volume["spec"].get("claimRef", {})
        claim = self._api.peek(CLAIMS, wanted.get("namespace"), wanted.get("name", ""))
        if claim and claim["metadata"]["uid"] == wanted.get("uid"):
            return
        if "deletionTimestamp" in volume["metadata"]:
            self._unprotect(VOLUMES, volume, VOLUME_PROTECTION)
        elif "uid" in wanted and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete":
            self._api.delete(VOLUMES, None, name)
        else:
            self._set_phase(volume, "Released" if "uid" in wanted else "Available")

    def _set_phase(self, volume: Json, phase: str) -> None:
        if volume["status"]["phase"] != phase:
            status = {"phase": phase, "lastPhaseTransitionTime": format_time(self._api.clock.now())}
            volume = volume | {"status": status}
        self._api.overwrite(VOLUMES, volume)

    def _users(self, claim: Json) -> list[Json]:
        pods = self._api.objects(PODS, claim["metadata"]["namespace"])
        return [pod for pod in pods if claim["metadata"]["name"] in _claims_of(pod)]

    def _unprotect(self, resource: Resource, obj: Json, finalizer: str) -> None:
        others = [each for each in obj["metadata"].get("finalizers", ()) if each != finalizer]
        self._api.overwrite(resource, edited(obj, finalizers=others))

    def _record(self, claim: Json, kind: str, reason: str, message: str) -> None:
        """Once for each claim and reason."""
        meta, now = claim["metadata"], format_time(self._api.clock.now())
        name = f"{meta['name'][:200]}.{meta['uid'][:8]}-{reason.lower()}"
        if not self._api.peek(EVENTS, meta["namespace"], name):
            event = {
                "metadata": {"name": name, "namespace": meta["namespace"]},
                "involvedObject": _reference_to(claim),
                "source": {"component": "persistentvolume-controller"},
                "type": kind,
                "reason": reason,
                "message": message,
                "firstTimestamp": now,
                "lastTimestamp": now,
                "count": 1,
            }
            self._api.insert(EVENTS, as_go_stores(EVENTS, event))


def _claims_of(pod: Json) -> list[str]:
    sources = (each.get("persistentVolumeClaim") for each in pod["spec"].get("volumes", ()))
    return [source["claimName"] for source in sources if source]


def _size_of(volume: Json) -> Fraction:
    return parse_quantity(volume["spec"]["capacity"]["storage"])


def _reference_to(claim: Json) -> Json:
    identity = {key: claim["metadata"][key] for key in ("namespace", "name", "uid")}
    return {"kind": CLAIMS.kind, "apiVersion": CLAIMS.api_version} | identity


def _fits(volume: Json, claim: Json) -> bool:
    offered, wanted, name = volume["spec"], claim["spec"], volume["metadata"]["name"]
    if reserved := offered.get("claimRef"):
        is_open = all(claim["metadata"][key] == reserved.get(key) for key in ("namespace", "name"))
        is_open &= reserved.get("uid") in (None, claim["metadata"]["uid"])
    else:
        selector = Selector.from_json({} if "volumeName" in wanted else wanted.get("selector", {}))
        is_open = selector.matches(volume["metadata"].get("labels", {}))
        is_open &= (class_name_of(volume) or "") == (class_name_of(claim) or "")
    return (
        is_open
        and "deletionTimestamp" not in volume["metadata"]
        and wanted.get("volumeName", name) == name
        and offered["volumeMode"] == wanted["volumeMode"]
        and set(offered["accessModes"]) >= set(wanted["accessModes"])
        and _size_of(volume) >= parse_quantity(requested_size(claim))
    )


def _provisioned(claim: Json, storage_class: Json) -> Json:
    name = f"pvc-{claim['metadata']['uid']}"
    return {
        "metadata": {
            "name": name,
            "annotations": {_PROVISIONED_BY: storage_class["provisioner"]},
            "finalizers": [VOLUME_PROTECTION],
        },
        "spec": {
            "accessModes": claim["spec"]["accessModes"],
            "capacity": {"storage": requested_size(claim)},
            "hostPath": {"path": f"/var/lib/jobcore/{name}", "type": "DirectoryOrCreate"},
            "persistentVolumeReclaimPolicy": storage_class["reclaimPolicy"],
            "storageClassName": storage_class["metadata"]["name"],
            "volumeMode": claim["spec"]["volumeMode"],
        },
        "status": {"phase": "Pending"},
    }
