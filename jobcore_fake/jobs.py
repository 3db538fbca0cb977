"""Reading a stored Job. A custom resource may hold anything, so nothing is taken for granted."""

from __future__ import annotations

from typing import Any

from jobcore.model.wire import Json

OUTCOMES = ("Complete", "Failed")


def spec_of(job: Json) -> Json:
    spec = job.get("spec")
    return spec if isinstance(spec, dict) else {}


def status_of(job: Json) -> Json:
    status = job.get("status")
    return status if isinstance(status, dict) else {}


def conditions_of(job: Json) -> list[Json]:
    conditions = status_of(job).get("conditions")
    return [c for c in conditions if isinstance(c, dict)] if isinstance(conditions, list) else []


def verdict_of(job: Json) -> Json:
    """The condition that ended a Job. It is empty until then."""
    held = (c for c in conditions_of(job) if c.get("status") == "True")
    return next((condition for condition in held if condition.get("type") in OUTCOMES), {})


class JobObject(dict[str, Any]):
    """A Job's JSON, with shortcuts to how it ended. They are None until it has."""

    @property
    def outcome(self) -> str | None:
        """Complete or Failed."""
        return verdict_of(self).get("type")

    @property
    def reason(self) -> str | None:
        return verdict_of(self).get("reason")

    @property
    def message(self) -> str | None:
        return verdict_of(self).get("message")
