"""Owners that a change to something other than their own children must wake."""

from jobcore import SERVICE_ACCOUNTS, Json, Resource
from jobcore.runtime import Watched
from jobcore_fake.api import LIMIT_RANGES, PRIORITY_CLASSES, QUOTAS

_ADMISSION_READS = (
    QUOTAS,
    LIMIT_RANGES,
    SERVICE_ACCOUNTS,
    PRIORITY_CLASSES,
    Resource("node.k8s.io", "v1", "runtimeclasses", "RuntimeClass", namespaced=False),
)


class WaitList:
    def __init__(self) -> None:
        self._keys: dict[tuple[str, str], None] = {}

    def add(self, owner: Json) -> None:
        self._keys[owner["metadata"]["namespace"], owner["metadata"]["name"]] = None

    def discard(self, owner: Json) -> None:
        self._keys.pop((owner["metadata"]["namespace"], owner["metadata"]["name"]), None)

    def keys(self, changed: Json) -> list[tuple[str, str]]:
        """The owners in the changed object's namespace, or all if it has none."""
        namespace = changed["metadata"].get("namespace")
        return [key for key in self._keys if namespace in (None, key[0])]

    def for_admission(self) -> list[Watched]:
        """Watches on whatever may end a refusal to create a child.

        Kubernetes retries on a timer instead, for ever. The cluster would then never be idle.
        """
        return [Watched(resource, self.keys) for resource in _ADMISSION_READS]
