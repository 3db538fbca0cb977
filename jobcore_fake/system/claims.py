"""Every PersistentVolumeClaim is bound at once, to nothing, so that `helm --wait` goes on."""

from jobcore import Json, Resource
from jobcore_fake.api import CLAIMS, ApiServer


def bind_claims(api: ApiServer) -> None:
    def on_write(change: str, _: Resource, old: Json | None, new: Json | None) -> None:
        if change != "ADDED" or new is None:
            return
        # The store may be ahead of this call.
        if claim := api.peek(CLAIMS, new["metadata"]["namespace"], new["metadata"]["name"]):
            spec = {"volumeName": f"pvc-{claim['metadata']['uid']}"} | claim["spec"]
            granted = {
                "accessModes": spec["accessModes"],
                "capacity": spec["resources"]["requests"],
            }
            api.overwrite(CLAIMS, claim | {"spec": spec, "status": {"phase": "Bound", **granted}})

    api.subscribe(CLAIMS, on_write)
