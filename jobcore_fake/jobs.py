"""Reading a stored Job of any kind. A custom resource may hold anything, so nothing is assumed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jobcore import BATCH_JOB, JOB, JobKind
from jobcore.model.wire import Json

OUTCOMES = ("Complete", "Failed")


class JobKinds:
    """The kinds that a cluster takes for Jobs: the two ready-made ones, and perhaps the user's."""

    def __init__(self, own: JobKind | None) -> None:
        self.by_resource = {kind.resource: kind for kind in (JOB, BATCH_JOB, own or JOB)}
        self._by_type = {(r.api_version, r.kind): kind for r, kind in self.by_resource.items()}

    def as_job(self, obj: Json) -> Json:
        """The object with a Job's spec and status in the usual places, even if they are empty."""
        kind = self._by_type.get((obj["apiVersion"], obj["kind"]), JOB)
        spec, status = _object(lambda: kind.spec(obj)), _object(lambda: kind.read_status(obj)[0])
        return {**obj, "spec": spec, "status": status}

    def verdict(self, obj: Json) -> Json:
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

    def __init__(self, obj: Json, verdict: Json) -> None:
        super().__init__(obj)
        self.outcome: str | None = verdict.get("type")
        self.reason: str | None = verdict.get("reason")
        self.message: str | None = verdict.get("message")
