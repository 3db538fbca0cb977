"""The hash of a pod template, and the pods that are made from a template."""

from hashlib import sha256
from itertools import count

import orjson

from jobcore import PODS, ApiError, Json
from jobcore.runtime import Client
from jobcore_fake.system.workloads.wait_list import WaitList

BURST = 500  # The most pods that one reconcile creates.
_LETTERS = "bcdfghjklmnpqrstvwxz2456789"
_LONGEST_PREFIX = 58


def name_hash(*parts: object, length: int = 10) -> str:
    """Kubernetes hashes a Go value's dump, so its hashes look like these but are not the same."""
    digest = sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).digest()
    return "".join(_LETTERS[byte % len(_LETTERS)] for byte in digest[:length])


def pod_from(template: Json, owner: Json, labels: Json | None = None) -> Json:
    given = template["metadata"]
    meta = {key: given[key] for key in ("annotations", "finalizers") if key in given}
    meta["labels"] = given.get("labels", {}) | (labels or {})
    meta["generateName"] = owner["metadata"]["name"] + "-"
    return {"metadata": meta, "spec": template["spec"]}


def is_being_terminated(error: ApiError) -> bool:
    """Whether a create was refused because its namespace is being deleted."""
    return any(c.get("reason") == "NamespaceTerminating" for c in error.details.get("causes", ()))


class PodControl:
    """Creates and deletes the nameless pods of ReplicaSets and DaemonSets, with their events."""

    def __init__(self) -> None:
        self.refused = WaitList()
        self._serials = count()

    async def create(self, owner: Json, client: Client, pod: Json) -> str | None:
        """Returns the server's message if it refuses the pod."""
        # `client.create` would pick a deleted pod's name again, which Kubernetes does not.
        prefix = pod["metadata"]["generateName"][:_LONGEST_PREFIX]
        uid = owner["metadata"]["uid"]
        names = (prefix + name_hash(uid, serial, length=5) for serial in self._serials)
        name = next(name for name in names if not client.get(PODS, name))
        try:
            await client.create(PODS, pod | {"metadata": pod["metadata"] | {"name": name}})
        except ApiError as error:
            self.refused.add(owner)
            if not is_being_terminated(error):
                client.event("Warning", "FailedCreate", f"Error creating: {error.message}")
            return error.message
        client.event("Normal", "SuccessfulCreate", f"Created pod: {name}")
        return None

    async def delete(self, client: Client, name: str) -> None:
        if pod := client.get(PODS, name):
            await client.delete(PODS, pod)
            client.event("Normal", "SuccessfulDelete", f"Deleted pod: {name}")
