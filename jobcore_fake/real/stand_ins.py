"""Objects that the fake would take for granted, and that a real control plane must be given."""

from collections.abc import Callable
from contextlib import suppress

from jobcore import ApiError, Backend, Json, Resource
from jobcore_fake.api import CLAIMS, STORAGE_CLASSES, VOLUMES, Objects
from jobcore_fake.api.admission import PodAdmission, describe
from jobcore_fake.remote import Tasks

_LEAST_FIELDS: dict[str, Json] = {
    "PriorityClass": {"value": 0},
    "RuntimeClass": {"handler": "runc"},
}


class StandIns:
    """Provisions a volume for each claim. With `assume`, also makes what a template refers to."""

    def __init__(
        self, api: Objects, backend: Backend, tasks: Tasks, assume: Callable[[str], object] | None
    ) -> None:
        self._api, self._backend, self._tasks, self._assume = api, backend, tasks, assume
        api.subscribe(None, self._on_write)

    def _on_write(self, _: str, resource: Resource, old: Json | None, new: Json | None) -> None:
        if new and resource in (CLAIMS, STORAGE_CLASSES):
            for claim in [new] if resource == CLAIMS else self._api.objects(CLAIMS):
                self._provision(claim)
        elif new and self._assume and resource.group in ("apps", "batch", "jobcore.dev"):
            namespace = new["metadata"]["namespace"]
            spec = new.get("spec", {}).get("template", {}).get("spec", {})
            for kind, name in PodAdmission(self._api).missing(spec, namespace):
                self._assume(describe(kind, namespace, name))
                body = {"metadata": {"name": name}} | _LEAST_FIELDS.get(kind.kind, {})
                self._tasks.start(self._create(kind, namespace if kind.namespaced else None, body))

    def _provision(self, claim: Json) -> None:
        spec, meta = claim["spec"], claim["metadata"]
        has_class = self._api.peek(STORAGE_CLASSES, None, spec.get("storageClassName", ""))
        if has_class and "volumeName" not in spec:
            kept = ("accessModes", "storageClassName", "volumeMode")
            volume = {key: spec[key] for key in kept if key in spec} | {
                "capacity": {"storage": spec["resources"]["requests"]["storage"]},
                "claimRef": {key: meta[key] for key in ("namespace", "name", "uid")},
                "csi": {"driver": "fake.jobcore.dev", "volumeHandle": meta["uid"]},
            }
            body = {"metadata": {"name": f"pvc-{meta['uid']}"}, "spec": volume}
            self._tasks.start(self._create(VOLUMES, None, body))

    async def _create(self, resource: Resource, namespace: str | None, body: Json) -> None:
        with suppress(ApiError):  # It exists by now. Any other refusal shows as a pod that waits.
            await self._backend.create(resource, namespace, body)
