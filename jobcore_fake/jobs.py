"""Reading a stored Job of any kind. A custom resource may hold anything, so nothing is assumed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from jobcore import BATCH_JOB, JOB, PODS, JobKind, Json, Resource

OUTCOMES = ("Complete", "Failed")

ObjectKey: TypeAlias = tuple[Resource, str | None, str]
"""A resource, a namespace and a name."""


def key_of(resource: Resource, obj: Json) -> ObjectKey:
    return resource, obj["metadata"].get("namespace"), obj["metadata"]["name"]


class JobKinds:
    """The kinds that a cluster takes for Jobs: the two ready-made ones, and perhaps the user's."""

    def __init__(self, own: JobKind | None) -> None:
        self.by_resource = {kind.resource: kind for kind in (JOB, BATCH_JOB, own or JOB)}
        self._by_type = {(r.api_version, r.kind): kind for r, kind in self.by_resource.items()}

    def is_job(self, obj: Json) -> bool:
        """Whether a manifest, or an owner reference, is of one of these kinds."""
        return (str(obj.get("apiVersion")), str(obj.get("kind"))) in self._by_type

    def owner_key(self, pod: Json) -> ObjectKey | None:
        """The Job that a pod belongs to, if any."""
        for owner in pod["metadata"].get("ownerReferences") or ():
            if kind := self._by_type.get((owner["apiVersion"], owner["kind"])):
                return kind.resource, pod["metadata"].get("namespace"), owner["name"]
        return None

    def has_ended(self, resource: Resource, obj: Json) -> bool:
        """Whether a Job, or a pod, has succeeded or failed."""
        if resource == PODS:
            return obj["status"].get("phase") in ("Succeeded", "Failed")
        return bool(self.final_condition(obj))

    def as_job(self, obj: Json) -> Json:
        """The object with a Job's spec and status in the usual places, even if they are empty."""
        kind = self._by_type.get((obj["apiVersion"], obj["kind"]), JOB)
        if obj["apiVersion"] == "batch/v1" and kind is JOB and "status" in obj:
            return obj  # The API server has validated its shape.
        spec, status = _object(lambda: kind.spec(obj)), _object(lambda: kind.read_status(obj)[0])
        return {**obj, "spec": spec, "status": status}

    def final_condition(self, obj: Json) -> Json:
        """The condition that ended a Job. It is empty until then."""
        held = (c for c in conditions_of(self.as_job(obj)) if c.get("status") == "True")
        return next((condition for condition in held if condition.get("type") in OUTCOMES), {})


def conditions_of(job: Json) -> list[Json]:
    conditions = job["status"].get("conditions")
    return [c for c in conditions if isinstance(c, dict)] if isinstance(conditions, list) else []


def _object(read: Callable[[], object]) -> Json:
    try:
        value = read()
    except Exception:  # The controller reports a mapping that fails, as InvalidSpec.
        return {}
    return value if isinstance(value, dict) else {}


class JobObject(dict[str, Any]):
    """A Job's JSON, with how it ended: `outcome` is Complete or Failed, or None until then."""

    def __init__(self, obj: Json, final_condition: Json) -> None:
        super().__init__(obj)
        self.outcome: str | None = final_condition.get("type")
        self.reason: str | None = final_condition.get("reason")
        self.message: str | None = final_condition.get("message")
